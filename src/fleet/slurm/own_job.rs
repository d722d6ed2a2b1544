//! Hears what Slurm tells the job that `tune` itself runs in, and passes that on.
//!
//! Slurm sends its warnings, and the SIGTERM that begins a preempted job's grace time, to a job's
//! steps and not to its batch script. So a `tune` that is no step keeps one that only listens.

use std::future::pending;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

use super::allocation;
use super::queue::JobQueue;
use super::tools::InstalledTools;
use crate::fleet::context::FleetContext;
use crate::fleet::transport::{Transport, read_line};
use crate::launch::slurm::listening_step;
use crate::wire::{HostEvent, ToAgent};

const LONGEST_LINE: u64 = 1000;
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
/// Slurm gives no time left for a job that has no limit, but ends it by itself after its grace time.
const UNKNOWN_GRACE: Duration = Duration::from_secs(15 * 60);

/// Returns when the fleet has closed.
pub async fn listen(context: &FleetContext) {
    let Some(job) = allocation::own_job() else {
        return;
    };
    let mut step = None;
    if !allocation::is_in_step() {
        step = Transport::spawn(listening_step()).ok();
    }
    let listening = async {
        tokio::join!(
            pass_on_signal(context, libc::SIGUSR1),
            pass_on_signal(context, libc::SIGUSR2),
            listen_to_step(context, &job, step.as_mut()),
        );
        pending::<()>().await
    };
    context.unless_closed(listening).await;
    if let Some(step) = step {
        let exit = step.finish(EXIT_TIMEOUT).await;
        tracing::info!("the step that listened for Slurm's signals has ended: {exit}");
    }
}

async fn pass_on_signal(context: &FleetContext, number: i32) {
    let Ok(mut signals) = signal(SignalKind::from_raw(number)) else {
        return;
    };
    while signals.recv().await.is_some() {
        context.send_to_all(&ToAgent::Warn(number));
    }
}

async fn listen_to_step(context: &FleetContext, job: &str, step: Option<&mut Transport>) {
    let Some(step) = step else { return };
    let mut line = Vec::new();
    while read_line(&mut step.output, &mut line, LONGEST_LINE).await {
        match line.trim_ascii() {
            b"USR1" => context.send_to_all(&ToAgent::Warn(libc::SIGUSR1)),
            b"USR2" => context.send_to_all(&ToAgent::Warn(libc::SIGUSR2)),
            b"TERM" => {
                let queue = JobQueue::new(InstalledTools, "", None);
                let left = queue.time_left(job).await.unwrap_or(UNKNOWN_GRACE);
                context.tell(HostEvent::JobEnding(left)).await;
            }
            _ => {}
        }
        line.clear();
    }
}
