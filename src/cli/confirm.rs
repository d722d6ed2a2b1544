//! `tune confirm`: reruns the best trials of a study on unseen seeds.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{bail, ensure};

use super::run::{self, Detach, Flags};
use super::{Usage, load};
use crate::journal;
use crate::spec::Confirm;
use crate::study::{State, Study, TrialId};
use crate::view::text;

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
    /// Confirm although an edit makes new scores incomparable with the search's
    #[arg(long)]
    accept_changes: bool,
    /// Run failed confirmations again
    #[arg(long)]
    retry_failed: bool,
    #[command(flatten)]
    detach: Detach,
}

pub fn execute(args: ConfirmArgs) -> anyhow::Result<ExitCode> {
    let dir = load::study_dir(&args.study)?;
    let study = journal::read(&dir)?;
    if let Some(refusal) = args
        .trials
        .iter()
        .find_map(|trial| why_not_confirmed(&study, *trial))
    {
        bail!(Usage(refusal));
    }
    ensure!(
        !args.trials.is_empty() || !study.search_ranking().is_empty(),
        "no trial has completed with a score{}, so there is nothing to confirm",
        if study.spec.metric.require.is_empty() {
            ""
        } else {
            " and met `[metric] require`"
        }
    );
    // A study directory brings its overrides along.
    let earlier = if args.study.is_dir() {
        Vec::new()
    } else {
        study.source.overrides.clone()
    };
    drop(study);
    let file = load::study_file(&args.study, &[earlier, args.overrides].concat())?;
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
        accept_changes,
        retry_failed,
        detach,
        ..
    } = args;
    let flags = Flags {
        accept_changes,
        retry_failed,
        detach,
        keeps_code: true,
        ..Flags::default()
    };
    run::run_study(
        &file,
        &flags,
        Some((confirm, args.trials.into_iter().map(TrialId).collect())),
    )
}

/// A trial that cannot become the best would only waste its runs.
fn why_not_confirmed(study: &Study, number: u32) -> Option<String> {
    let Some(trial) = study.trials.get(number as usize) else {
        return Some(format!(
            "there is no trial {number}: the study has {}, numbered from 0",
            study.trials.len()
        ));
    };
    if trial.killed {
        Some(format!(
            "trial {number} was killed for good\n  = hint: `tune add` runs its values as a new trial"
        ))
    } else if study.trial_state(trial) == State::Failed {
        let hint = "run the study again with `--retry-failed` first";
        Some(format!(
            "trial {number} has a failed run, so it cannot become the best\n  = hint: {hint}"
        ))
    } else {
        let constraint = text::printable(&study.broken_constraint(trial)?.to_string());
        Some(format!(
            "trial {number} breaks the constraint `{constraint}`"
        ))
    }
}
