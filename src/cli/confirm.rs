//! `tune confirm`: reruns the best trials of a study on unseen seeds.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{bail, ensure};

use super::run::{self, Detach, EditFlags, Flags, Sequel};
use super::{Usage, load};
use crate::assessment::{Assessment, Excluded};
use crate::journal;
use crate::spec::Confirm;
use crate::study::TrialId;
use crate::view;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tune confirm study.toml --top 3 --seeds 10\n  tune confirm study.toml --trial 7 --trial 12"
)]
pub struct ConfirmArgs {
    /// A study file or a study directory
    study: PathBuf,
    /// How many of the best trials to rerun [default: `[confirm] top`, or 3]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    top: Option<u32>,
    /// Confirm this trial, also a pruned one, in place of the best ones unless --top is given; may be repeated
    #[arg(long = "trial", value_name = "N")]
    trials: Vec<u32>,
    /// How many unseen seeds each gets, counting those it has had [default: `[confirm] seeds`, or 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    seeds: Option<u32>,
    /// Override a key of the study file, on top of the overrides that the study last ran with
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<String>,
    #[command(flatten)]
    edits: EditFlags,
    /// Run failed confirmations again
    #[arg(long)]
    retry_failed: bool,
    #[command(flatten)]
    detach: Detach,
}

pub fn execute(args: ConfirmArgs) -> anyhow::Result<ExitCode> {
    let dir = load::study_dir(&args.study)?;
    let study = journal::read(&dir)?;
    let assessment = Assessment::of(&study);
    if let Some(refusal) = args
        .trials
        .iter()
        .find_map(|trial| why_not_confirmed(&assessment, *trial))
    {
        bail!(Usage(refusal));
    }
    ensure!(
        !args.trials.is_empty() || !assessment.finalists(1, &[]).leaders.is_empty(),
        "no trial has completed with a score{}, so there is nothing to confirm",
        if study.spec.metric.require.is_empty() {
            ""
        } else {
            " and met `[metric] require`"
        }
    );
    drop(assessment);
    let file = load::study_file_as_last_run(&args.study, study, &args.overrides)?;
    let default = file.spec.confirm.unwrap_or_default();
    let top = args.top.unwrap_or(if args.trials.is_empty() {
        default.top
    } else {
        0
    });
    let confirm = Confirm {
        top,
        seeds: args.seeds.unwrap_or(default.seeds),
        ..default
    };
    let ConfirmArgs {
        edits,
        retry_failed,
        detach,
        ..
    } = args;
    let flags = Flags {
        edits,
        retry_failed,
        detach,
        keeps_code: true,
        ..Flags::default()
    };
    run::run_study(
        &file,
        &flags,
        Some(Sequel::Confirmation(
            confirm,
            args.trials.into_iter().map(TrialId).collect(),
        )),
    )
}

/// A trial that cannot become the best would only waste its runs.
fn why_not_confirmed(assessment: &Assessment, number: u32) -> Option<String> {
    let study = assessment.study;
    let trial = match study.find_trial(TrialId(number)) {
        Ok(trial) => trial,
        Err(unknown) => return Some(unknown),
    };
    let row = assessment.row_of(trial.id);
    let hint = match row.excluded()? {
        Excluded::Crashed | Excluded::Diverged => "run the study again with `--retry-failed` first",
        _ if assessment.may_confirm(trial.id) => return None,
        Excluded::Infeasible => "relax `constraints` first",
        _ => "`tune add` runs its values as a new trial",
    };
    let why = view::why_excluded(study, row)?;
    Some(format!(
        "trial {number} cannot become the best, since {why}\n  = hint: {hint}"
    ))
}
