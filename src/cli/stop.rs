//! `tune stop`.

use std::process::ExitCode;
use std::time::Duration;

use super::control;
use super::reading::Named;
use super::submit::submission;
use crate::engine::ControlRequest;
use crate::journal::{self, requests};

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
        return Ok(control::tell("the study is not running"));
    }
    let stopping = journal::owner(&dir);
    while stopping.is_some() && journal::owner(&dir) == stopping {
        std::thread::sleep(POLL);
    }
    Ok(control::tell("stopped"))
}
