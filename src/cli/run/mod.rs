//! `tune run`: starts a study, or continues it.

mod closing;
mod dry_run;
mod flags;
mod opening;

use std::path::PathBuf;
use std::process::ExitCode;

pub use self::flags::Flags;
use self::flags::request;
use super::load::{self, StudyFile};
use crate::engine::{Engine, StudyRequest};
use crate::fleet::FleetConfig;
use crate::journal::requests::RequestInbox;
use crate::runtime::{self, Control, Store};
use crate::spec::Confirm;
use crate::study::TrialId;
use crate::terminal::progress::{Line, ProgressDisplay, plan};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tune study.toml
  tune study.toml --set trials=200 --set pruner.kind=asha
  tune study.toml --dry-run")]
pub struct RunArgs {
    /// A study file or a study directory
    study: PathBuf,
    #[command(flatten)]
    flags: Flags,
}

pub fn execute(args: RunArgs) -> anyhow::Result<ExitCode> {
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
        lines.extend(plan::lines(if is_new { "Starting" } else { "Continuing" }, &file.argument, engine.study()));
        let ended = engine.search_completion().ended;
        lines.extend((ended > 0).then(|| Line::plain("Keeping", &format!("the {ended} that have ended"))));
    }
    lines.into_iter().for_each(|line| progress.print(line));

    let config = FleetConfig {
        snapshot: engine.study().snapshot().cloned(),
        root: file.root.clone(),
        study_dir: file.dir.clone(),
        owner_token: opened.lock.owner.token.clone(),
    };
    let control = Control { inbox: RequestInbox::open(&file.dir, &opened.lock)?, check: &|_, _| Ok(()) };
    let signal = runtime::run(&mut engine, Store::new(&file.dir, opened.journal), config, control, &mut progress)?;
    drop(opened.lock);
    closing::close(&engine, file, progress, signal, confirm.is_some())
}
