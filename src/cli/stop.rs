//! `tune stop`.

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use super::control;
use super::reading::Named;
use super::submit::submission;
use crate::engine::ControlRequest;
use crate::journal::{self, Lock, requests};

const POLL: Duration = Duration::from_millis(50);

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tune stop study.toml\n  tune stop study.toml --drain")]
pub struct StopArgs {
    #[command(flatten)]
    study: Named,
    /// Let the live runs end first
    #[arg(long)]
    drain: bool,
}

pub fn execute(args: StopArgs) -> anyhow::Result<ExitCode> {
    let dir = args.study.dir()?;
    requests::check_may_steer(&dir)?;
    let chain = submission::withdraw(&dir)?;
    let answer = control::ask(
        &dir,
        &if args.drain {
            ControlRequest::Drain
        } else {
            ControlRequest::Stop
        },
    );
    if let Ok(Some(done)) = &answer {
        control::tell(done);
    }
    // The job that runs the study ends by itself, after its runs have saved.
    let cancelled = chain.map(|chain| chain.cancel(matches!(answer, Ok(None))));
    match cancelled {
        Some(Ok(jobs)) if !jobs.is_empty() => drop(control::tell(&format!(
            "cancelled Slurm job {}",
            jobs.join(", ")
        ))),
        Some(Err(cause)) => drop(control::tell(&format!(
            "its next Slurm job will end as it starts, since {cause}"
        ))),
        _ => {}
    }
    if answer?.is_none() {
        wait_for_hooks(&dir);
        return Ok(control::tell("the study is not running"));
    }
    let owner_token = || journal::owner(&dir).map(|owner| owner.token);
    let stopping = owner_token();
    while stopping.is_some() && owner_token() == stopping {
        std::thread::sleep(POLL);
    }
    wait_for_hooks(&dir);
    Ok(control::tell("stopped"))
}

/// The hooks of a study that has been started again meanwhile are not waited for.
fn wait_for_hooks(dir: &Path) {
    let is_waiting = || Lock::hooks_are_running(dir) && journal::owner(dir).is_none();
    if is_waiting() {
        control::tell("waiting for the hooks");
    }
    while is_waiting() {
        std::thread::sleep(POLL);
    }
}
