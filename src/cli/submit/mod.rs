//! `tune submit`: runs a study in a chain of Slurm jobs, each of which submits the next.

mod job;
mod progress;
pub mod submission;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{anyhow, bail};

use super::run::{self, EditFlags, Flags, detach, earlier, opening};
use super::{Usage, control, load, reading};
use crate::engine::{self, StudyRequest};
use crate::study::Study;
use crate::terminal;
use crate::view::text;
use submission::Submission;

/// With any of these, `sbatch` would not make the one job that the chain needs.
const REFUSED_OPTIONS: [&str; 6] = ["--array", "-a", "--wrap", "--wait", "-W", "--test-only"];

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tune submit study.toml -- --gres=gpu:4 --time=24:00:00 --partition=gpu"
)]
pub struct SubmitArgs {
    /// A study file or a study directory
    study: PathBuf,
    /// Override a key of the study file, such as pruner.kind=asha
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<String>,
    /// Move the study's directory aside and start again
    #[arg(long, conflicts_with_all = ["accept_changes", "rerun_outdated"])]
    fresh: bool,
    #[command(flatten)]
    edits: EditFlags,
    /// Run the failed runs again
    #[arg(long)]
    retry_failed: bool,
    /// What each job runs, with the token of its submission
    #[arg(long, hide = true)]
    job: Option<String>,
    /// Options for sbatch, after `--`
    #[arg(last = true, value_name = "SBATCH OPTIONS")]
    options: Vec<String>,
}

pub fn execute(
    SubmitArgs {
        study,
        overrides,
        fresh,
        edits,
        retry_failed,
        job,
        options,
    }: SubmitArgs,
) -> anyhow::Result<ExitCode> {
    if let Some(token) = job {
        return job::run(&study, &token);
    }
    check_options(&options)?;
    let file = load::study_file(&study, &overrides)?;
    let argument = text::shell_word(&file.argument);
    submission::check_not_submitted(&file)?;
    // The jobs run what is stored now, so that a half-made edit next week cannot stop them.
    let flags = Flags {
        fresh,
        edits,
        keeps_code: study.is_dir() && edits.settlement().is_none(),
        ..Flags::default()
    };
    let opened = opening::open(&file, &flags)?;
    let (earlier, _) = earlier::at_start(&file, &opened)?;
    opened
        .notes
        .iter()
        .for_each(|line| reading::note(&line.to_string()));
    let retry_failed = retry_failed || !opened.study.as_ref().is_some_and(Study::has_results);
    let start = StudyRequest {
        retry_failed,
        earlier,
        snapshot: opened.snapshot,
        ..run::request(&file, &flags)
    };
    if let Some(stored) = &opened.study {
        for line in opening::review_edits(stored, &start)? {
            reading::note(&line.to_string());
        }
    }
    control::store(
        &file.dir,
        opened.journal,
        &engine::amend(opened.study, &start, None)?.0,
    )?;
    detach::open_log(&file)?;
    let submission = Submission::create(&file.dir, options, retry_failed)?;
    drop(opened.lock);

    let job = submission.submit(&file, None).map_err(|cause| {
        let _ = Submission::remove(&file.dir);
        anyhow!("Slurm did not take the job: {cause}")
    })?;
    let chain = submission.chain(&file.dir);
    let mut standing = String::new();
    if let Ok(state) = chain.first_state() {
        if let Some(obstacle) = state.obstacle {
            Submission::remove(&file.dir)?;
            // A job that stays finds no submission, and ends at once.
            let _ = chain.cancel(false);
            bail!(
                "{obstacle}\n  = hint: job {job} was cancelled; submit it again within the limits \
                 that `scontrol show partition` lists"
            );
        }
        standing.extend(state.jobs.first().map(|job| format!("{job}\n")));
    }
    Ok(control::tell(&format!(
        "submitted Slurm job {job}, which writes to {} and submits its successor\n{standing}`tune status {argument}` shows the \
         study, and `tune stop {argument}` ends it and its jobs",
        terminal::path(&detach::log_path(&file))
    )))
}

fn check_options(options: &[String]) -> Result<(), Usage> {
    let find = |names: &[&str]| {
        options.iter().find(|option| {
            let name = if option.starts_with("--") {
                option.split('=').next()
            } else {
                option.get(..2)
            };
            name.is_some_and(|name| names.contains(&name))
        })
    };
    if let Some(option) = find(&REFUSED_OPTIONS) {
        return Err(Usage(format!(
            "`{option}` cannot be used: `tune submit` makes one plain job at a time"
        )));
    }
    match find(&["--job-name", "-J"]).and(find(&["--comment"])) {
        Some(_) => Err(Usage(
            "give a job name or a comment, not both: `tune` knows its jobs by the other".to_owned(),
        )),
        None => Ok(()),
    }
}
