//! One host's side of a study: its GPUs, sockets, supervisors and logs. It knows nothing about tuning.
//!
//! `session` takes the coordinator's messages and gives each `attempt` a task on one thread. An attempt's `runner`
//! carries out its `plan` with a `supervisor` process from the `pool`, while the attempt gathers `reports` from its
//! `socket` and from the files that `follow` reads.

mod attempt;
mod catch_up;
mod claim;
mod client;
pub mod code;
mod context;
mod deadline;
mod environment;
pub mod follow;
mod includes;
mod launchers;
mod log_pipe;
mod logs;
mod outbox;
mod plan;
mod platform;
mod pool;
mod ports;
pub mod protocol;
pub mod report_log;
mod reports;
mod runner;
mod scratch;
mod session;
mod session_inputs;
mod signals;
mod slots;
mod snapshot;
mod socket;
mod stdio;
mod supervisor;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod transcripts;

use std::io::Write;
use std::process::ExitCode;

use crate::wire::{Capacity, GpuStatus, Resources};

pub use slots::check as check_resources;
pub use supervisor::main as supervisor_main;

/// `tune __agent`: speaks `wire` on stdin and stdout until its input ends.
pub fn main() -> ExitCode {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let outcome = runtime.and_then(|runtime| {
        let outcome = tokio::task::LocalSet::new().block_on(&runtime, session::run());
        // A thread may be stuck in a broken GPU driver.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "tune's agent cannot start: {error}");
        ExitCode::FAILURE
    })
}

/// This host's cards and the slots that they would give. It claims and writes nothing, and is not for async code.
pub fn survey(resources: &Resources) -> Result<(Vec<GpuStatus>, Capacity), String> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build();
    runtime
        .map_err(|error| error.to_string())?
        .block_on(slots::survey(resources))
}
