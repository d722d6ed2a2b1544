//! Keeps agents running on the study's hosts, and carries their messages.
//!
//! A `connection` to a `host` starts a `transport`, brings it as far as the agent's hello in a `handshake`, and then
//! serves a `session`. Three state machines decide what happens when: `lease` for one session's heartbeat, `reconnect`
//! for hosts that are known from the start, and `slurm::allocator` for the jobs that a study asks for. They take the
//! time as an argument and do no I/O; `drivers` joins the last two to the clock and to processes.

mod backoff;
mod connection;
mod context;
mod diagnosis;
mod drivers;
mod events;
mod handshake;
mod host;
mod lease;
mod reconnect;
mod session;
mod slurm;
mod survey;
#[cfg(test)]
mod tests;
mod transport;

use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::spec::{Hosts, Spec};
use crate::wire::{Dismissal, HostEvent, HostId, ToAgent};
pub use context::FleetConfig;
use context::{FleetContext, SessionCommand};
pub use host::hosts_of;
pub use slurm::chain::{ChainState, JobChain};
pub use survey::{HostSurvey, survey};

pub struct Fleet {
    context: Arc<FleetContext>,
    task: JoinHandle<()>,
}

impl Fleet {
    /// Must be called on a tokio runtime. The channel is bounded, so a slow coordinator slows its agents down.
    pub fn start(
        config: FleetConfig,
        study: String,
        spec: Arc<Spec>,
        events: mpsc::Sender<HostEvent>,
    ) -> Self {
        let has_leases = spec.hosts != Hosts::Here || std::env::var_os("SLURM_JOB_ID").is_some();
        let context = Arc::new(FleetContext::new(config, study, spec, events));
        let shared = Arc::clone(&context);
        // A thread of its own keeps the heartbeat going while the coordinator is held up by a slow disk. A local agent
        // has no lease, and is answered sooner without the step from one thread to another.
        let task = if has_leases {
            tokio::task::spawn_blocking(|| run_on_own_runtime(shared))
        } else {
            tokio::spawn(drivers::run(shared))
        };
        Self { context, task }
    }

    /// Never waits. A message for a host that is gone is dropped.
    pub fn send(&mut self, host: HostId, message: ToAgent) {
        self.context.command(host, SessionCommand::Send(message));
    }

    /// Ends an agent that has no attempts. A `Down` follows.
    pub fn dismiss(&mut self, host: HostId, why: Dismissal) {
        self.context.command(host, SessionCommand::Dismiss(why));
    }

    /// Agents hear of it before any message that is sent later. One whose host is taken out, or is now reached in another
    /// way, finishes its attempts and goes. The study must not begin or cease to ask for Slurm jobs.
    pub fn reconfigure(&mut self, spec: Arc<Spec>) {
        self.context.reconfigure(spec);
    }

    /// How many runs could start now if there were slots for them.
    pub fn set_backlog(&mut self, runs: u64) {
        self.context
            .backlog
            .send_if_modified(|backlog| std::mem::replace(backlog, runs) != runs);
    }

    /// Ends every agent with any attempts that it has, and gives back every allocation. The receiver may be gone.
    pub async fn close(mut self) {
        self.context.close();
        // This needs no timeout, since each step of the task's way out has its own.
        let _ = (&mut self.task).await;
    }
}

/// Otherwise the runtime would wait for the fleet's thread for ever, after a panic.
impl Drop for Fleet {
    fn drop(&mut self) {
        self.context.close();
    }
}

fn run_on_own_runtime(context: Arc<FleetContext>) {
    match tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
    {
        Ok(runtime) => runtime.block_on(drivers::run(context)),
        Err(error) => {
            let failure =
                HostEvent::Exhausted(format!("cannot start the hosts' event loop: {error}"));
            tokio::runtime::Handle::current().block_on(context.tell(failure));
        }
    }
}
