//! `tune run`: starts a study, or continues it.

mod closing;
mod code;
pub mod detach;
mod dry_run;
pub mod earlier;
mod flags;
pub mod opening;

use std::path::PathBuf;
use std::process::ExitCode;

pub use self::flags::{Detach, EditFlags, Flags, SubmittedJob, request};
use super::load::{self, StudyFile};
use super::submit::submission;
use super::{Usage, reload};
use crate::engine::{Continuation, Engine, StudyRequest};
use crate::fleet::FleetConfig;
use crate::hooks::{Hooks, StudyEnd};
use crate::journal::requests::RequestInbox;
use crate::runtime::{self, Control, Store};
use crate::spec::Confirm;
use crate::study::{StudyError, TrialId};
use crate::terminal::progress::{Line, ProgressDisplay, plan};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tune study.toml
  tune study.toml --set trials=200 --set pruner.kind=asha
  tune study.toml --detach
  tune study.toml --dry-run")]
pub struct RunArgs {
    /// A study file or a study directory
    study: PathBuf,
    #[command(flatten)]
    flags: Flags,
}

pub fn execute(mut args: RunArgs) -> anyhow::Result<ExitCode> {
    if args.flags.detach.is_asked && args.study.as_os_str() == load::STANDARD_INPUT {
        let message = "a study on standard input cannot be detached\n  = hint: save it as a file";
        return Err(Usage(message.to_owned()).into());
    }
    // A study directory goes on as it last ran, with its code as with its study file.
    args.flags.keeps_code = args.study.is_dir() && args.flags.edits.settlement().is_none();
    start(
        load::study_file(&args.study, &args.flags.overrides)?,
        &args.flags,
    )
}

/// Runs a study whose `--set` overrides are already applied.
pub fn start(file: StudyFile, flags: &Flags) -> anyhow::Result<ExitCode> {
    if flags.dry_run {
        dry_run::print(&file, flags)
    } else {
        run_study(&file, flags, None)
    }
}

/// What a start runs in place of the search or the grid.
pub enum Sequel {
    /// Of the best trials, and of the listed ones.
    Confirmation(Confirm, Vec<TrialId>),
    Continuation(Continuation),
}

pub fn run_study(
    file: &StudyFile,
    flags: &Flags,
    sequel: Option<Sequel>,
) -> anyhow::Result<ExitCode> {
    if flags.job.is_none() {
        submission::check_not_submitted(file)?;
    }
    if flags.detach.is_asked {
        return detach::start(file, flags.fresh);
    }
    let is_whole_study = sequel.is_none();
    let (confirm, confirm_trials, continuation) = match sequel {
        None => (None, Vec::new(), None),
        Some(Sequel::Confirmation(rules, trials)) => (Some(rules), trials, None),
        Some(Sequel::Continuation(asked)) => (None, Vec::new(), Some(asked)),
    };
    runtime::survive_harmless_signals()?;
    let mut opened = opening::open(file, flags)?;
    let inbox = RequestInbox::open(&file.dir, &opened.lock)?;
    // A disk that cannot take this fails the journal too, with a better message.
    let _ = crate::export::secrets::remember_inherited(&file.dir);

    let is_new = opened
        .study
        .as_ref()
        .is_none_or(|study| study.trials.is_empty());
    let (earlier, lines) = earlier::at_start(file, &opened)?;
    opened
        .notes
        .extend(lines.into_iter().filter(|_| is_whole_study));
    let request = StudyRequest {
        confirm,
        confirm_trials,
        continuation,
        earlier,
        snapshot: opened.snapshot,
        ..request(file, flags)
    };
    // No edit stops a study that is running, and a submitted one runs on from job to job.
    if let Some(stored) = &opened.study
        && flags.job.is_none()
    {
        opened
            .notes
            .extend(opening::review_edits(stored, &request)?);
    }
    if flags.detach.is_done {
        detach::move_output_to_log(file)?;
    }
    opened.notes.extend(
        runtime::diagnostics::start(&file.dir)
            .err()
            .map(|cause| Line::caution("Warning", &cause)),
    );
    let mut engine = Engine::open(opened.study, &request).map_err(|error| match error {
        StudyError::Refused(cause) => Usage(cause).into(),
        other => anyhow::Error::from(other),
    })?;

    let mut progress = ProgressDisplay::new(&file.argument);
    let mut lines = opened.notes;
    if is_whole_study {
        lines.extend(plan::lines(
            if is_new { "Starting" } else { "Continuing" },
            &file.argument,
            engine.study(),
        ));
        let ended = engine.search_completion().ended;
        lines.extend(
            (ended > 0).then(|| Line::plain("Keeping", &format!("the {ended} that have ended"))),
        );
    }
    lines.into_iter().for_each(|line| progress.print(line));

    let config = FleetConfig {
        snapshot: engine.study().snapshot().cloned(),
        root: file.root.clone(),
        study_dir: file.dir.clone(),
        owner_token: opened.lock.owner.token.clone(),
    };
    let check = |study: &_, request: &mut _| {
        reload::check_here(study, request)?;
        earlier::add_to(request, study, &file.dir)
    };
    let (store, control) = (
        Store::new(&file.dir, opened.journal),
        Control {
            inbox,
            check: &check,
        },
    );
    let mut hooks = Hooks::new(&file.dir, &file.argument);
    let outcome = runtime::run(
        &mut engine,
        store,
        config,
        control,
        &mut hooks.watching(&mut progress),
    );
    drop(opened.lock);
    let failure = outcome.as_ref().err().map(ToString::to_string);
    let status = outcome
        .map_err(Into::into)
        .and_then(|signal| closing::close(&engine, file, flags, progress, signal, &request));
    let goes_on_in_next_job = flags.job.is_some() && submission::goes_on(engine.study(), &file.dir);
    hooks.finish(
        engine.study(),
        (!goes_on_in_next_job).then_some(StudyEnd { failure }),
    );
    status
}
