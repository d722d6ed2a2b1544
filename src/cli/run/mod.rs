//! `tune run`: starts a study, or continues it.

mod closing;
mod dry_run;
mod opening;

use std::path::PathBuf;
use std::process::ExitCode;

use super::load::{self, StudyFile};
use crate::engine::{Engine, StudyRequest};
use crate::fleet::FleetConfig;
use crate::runtime::{self, Store};
use crate::spec::Confirm;
use crate::study::TrialId;
use crate::terminal::progress::{Line, ProgressDisplay, plan};
use crate::terminal::text;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tune study.toml
  tune study.toml --set trials=200 --set pruner.kind=asha
  tune study.toml --dry-run")]
pub struct Args {
    /// A study file or a study directory
    study: PathBuf,
    #[command(flatten)]
    flags: Flags,
}

/// The flags of every command that starts runs.
#[derive(clap::Args, Default)]
pub struct Flags {
    /// Override a key of the study file, such as pruner.kind=asha
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<String>,
    /// Print the commands and the plan, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Move the study's directory aside and start again
    #[arg(long, conflicts_with_all = ["accept_changes", "repair"])]
    pub fresh: bool,
    /// Keep the results although an edit makes new scores incomparable with them
    #[arg(long)]
    pub accept_changes: bool,
    /// Run the failed runs again
    #[arg(long)]
    pub retry_failed: bool,
    /// Go on from the good part of a damaged journal, keeping a copy of the whole
    #[arg(long)]
    pub repair: bool,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    start(load::study_file(&args.study, &args.flags.overrides)?, &args.flags)
}

/// Runs a study whose `--set` overrides are already applied.
pub fn start(file: StudyFile, flags: &Flags) -> anyhow::Result<ExitCode> {
    if flags.dry_run { dry_run::print(&file, flags) } else { run_study(&file, flags, None) }
}

/// With `confirm`, only the confirmation is run, of the best trials and of the listed ones.
pub fn run_study(
    file: &StudyFile,
    flags: &Flags,
    confirm: Option<(Confirm, Vec<TrialId>)>,
) -> anyhow::Result<ExitCode> {
    let (confirm, confirm_trials) = confirm.map_or((None, Vec::new()), |(rules, trials)| (Some(rules), trials));
    runtime::survive_harmless_signals()?;
    let mut opened = opening::open(file, flags)?;
    opened.notes.extend(runtime::diagnostics::start(&file.dir).err().map(|cause| Line::caution("Warning", &cause)));
    let is_new = opened.study.as_ref().is_none_or(|study| study.trials.is_empty());
    let mut engine = Engine::open(opened.study, &StudyRequest { confirm, confirm_trials, ..request(file, flags) })?;

    let mut progress = ProgressDisplay::new(&file.argument);
    let mut lines = opened.notes;
    if confirm.is_none() {
        lines.extend(plan::lines(if is_new { "Starting" } else { "Continuing" }, &name(file), engine.study()));
        let ended = engine.search_completion().ended;
        lines.extend((ended > 0).then(|| Line::plain("Keeping", &format!("the {ended} that have ended"))));
    }
    lines.into_iter().for_each(|line| progress.print(line));

    let config = FleetConfig {
        spec: engine.study().spec.clone(),
        root: file.root.clone(),
        study_dir: file.dir.clone(),
        owner_token: opened.lock.owner.token.clone(),
    };
    let signal = runtime::run(&mut engine, Store::new(&file.dir, opened.journal), config, &mut progress)?;
    drop(opened.lock);
    closing::close(&engine, file, progress, signal, confirm.is_some())
}

fn request(file: &StudyFile, flags: &Flags) -> StudyRequest {
    let root = pathdiff::diff_paths(&file.root, &file.dir).unwrap_or_else(|| file.root.clone());
    StudyRequest {
        source: file.source.clone(),
        root: root.to_string_lossy().into_owned(),
        // Short enough to type into `study_seed`.
        drawn_seed: u64::from(getrandom::u32().unwrap_or_else(|_| std::process::id())) % 1_000_000,
        unix_time: std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs()),
        retry_failed: flags.retry_failed,
        ..StudyRequest::default()
    }
}

fn name(file: &StudyFile) -> String {
    text::printable(&file.argument)
}
