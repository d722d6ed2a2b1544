//! `tune extend` and `tune fork`: train on from checkpoints.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::run::{self, Detach, EditFlags, Flags, Sequel};
use super::{Usage, control, load};
use crate::engine::{Continuation, ControlRequest};
use crate::journal;
use crate::primitives::Step;
use crate::spec::Spec;
use crate::study::TrialId;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tune extend study.toml --max-step 2e6
  tune extend study.toml --max-step 2e6 --top 3 --trial 12")]
pub struct ExtendArgs {
    /// A study file or a study directory
    study: PathBuf,
    /// The step to train to
    #[arg(long, value_name = "S")]
    max_step: Step,
    /// How many of the best trials [default: 1, or none with --trial]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    top: Option<u32>,
    /// Extend this trial, also a pruned one; may be repeated
    #[arg(long = "trial", value_name = "N")]
    trials: Vec<u32>,
    #[command(flatten)]
    start: StartFlags,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tune fork study.toml 12 lr=1e-4 --max-step 2e6")]
pub struct ForkArgs {
    /// A study file or a study directory
    study: PathBuf,
    /// The trial to copy
    trial: u32,
    /// A parameter and its new value. The others stay as they are
    #[arg(value_name = "NAME=VALUE")]
    values: Vec<String>,
    /// The step to train to [default: that of the copied trial]
    #[arg(long, value_name = "S")]
    max_step: Option<Step>,
    #[command(flatten)]
    start: StartFlags,
}

#[derive(clap::Args)]
struct StartFlags {
    #[command(flatten)]
    edits: EditFlags,
    #[command(flatten)]
    detach: Detach,
}

pub fn extend(args: ExtendArgs) -> anyhow::Result<ExitCode> {
    let continuation = Continuation::Extend {
        max_step: args.max_step,
        top: args.top.unwrap_or(args.trials.is_empty().into()) as usize,
        trials: args.trials.into_iter().map(TrialId).collect(),
    };
    carry_out(&args.study, args.start, |_| Ok(continuation.clone()))
}

pub fn fork(args: ForkArgs) -> anyhow::Result<ExitCode> {
    carry_out(&args.study, args.start, |spec| {
        let values = spec.values_to_try(&args.values).map_err(Usage)?;
        Ok(Continuation::Fork {
            trial: TrialId(args.trial),
            values,
            max_step: args.max_step,
        })
    })
}

/// A running study takes the work on. Otherwise this process does it, and nothing else.
fn carry_out(
    argument: &Path,
    StartFlags { edits, detach }: StartFlags,
    continuation: impl Fn(&Spec) -> Result<Continuation, Usage>,
) -> anyhow::Result<ExitCode> {
    let dir = load::study_dir(argument)?;
    let turn = control::wait_for_turn(&dir)?;
    let study = journal::read(&dir)?;
    if let Some(done) = control::ask(&dir, &ControlRequest::Continue(continuation(&study.spec)?))? {
        return Ok(control::tell(&done));
    }
    drop(turn);
    let file = load::study_file_as_last_run(argument, study, &[])?;
    let flags = Flags {
        edits,
        detach,
        keeps_code: true,
        ..Flags::default()
    };
    run::run_study(
        &file,
        &flags,
        Some(Sequel::Continuation(continuation(&file.spec)?)),
    )
}
