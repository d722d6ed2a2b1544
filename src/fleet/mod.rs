//! Keeps agents running on the study's hosts, and carries their messages.
//!
//! A `post` is a place for an agent. A `carrier` is started for it, the `greeting` brings that as far as the agent's
//! hello, and a `session` serves it from there. The `keeper` does so again and again for hosts that are known from the
//! start, and `slurm` for the jobs that it asks for.

mod backoff;
mod carrier;
mod greeting;
mod keeper;
mod post;
mod session;
mod slurm;
mod survey;
mod switchboard;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::engine::{Dismissal, HostEvent, HostId};
use crate::spec::{Hosts, Spec};
use crate::wire::ToAgent;
use post::Post;
pub use survey::{HostSurvey, survey};
use switchboard::{Order, Switchboard};

pub struct FleetConfig {
    pub spec: Arc<Spec>,
    /// The study file's folder, absolute.
    pub root: PathBuf,
    /// Absolute.
    pub study_dir: PathBuf,
    /// The text in the study's `lock` file that is this process's alone.
    pub owner_token: String,
}

pub struct Fleet {
    board: Arc<Switchboard>,
    task: JoinHandle<()>,
}

impl Fleet {
    /// Must be called on a tokio runtime. The channel is bounded, so a slow coordinator slows its agents down.
    pub fn start(config: FleetConfig, events: mpsc::Sender<HostEvent>) -> Self {
        let board = Arc::new(Switchboard::new(config, events));
        let has_leases = board.config.spec.hosts != Hosts::Here || std::env::var_os("SLURM_JOB_ID").is_some();
        let shared = Arc::clone(&board);
        // A thread of its own keeps the heartbeat going while the coordinator is held up by a paused terminal or a
        // slow disk. A local agent needs none, and is answered sooner without.
        let task =
            if has_leases { tokio::task::spawn_blocking(|| run_apart(shared)) } else { tokio::spawn(run(shared)) };
        Self { board, task }
    }

    /// Never waits. A message for a host that is gone is dropped.
    pub fn send(&mut self, host: HostId, message: ToAgent) {
        self.board.order(host, Order::Send(message));
    }

    /// Ends an agent that has no attempts. A `Down` follows.
    pub fn dismiss(&mut self, host: HostId, why: Dismissal) {
        self.board.order(host, Order::Dismiss(why));
    }

    /// How many runs could start now if there were slots for them.
    pub fn set_backlog(&mut self, runs: u64) {
        self.board.backlog.send_if_modified(|backlog| std::mem::replace(backlog, runs) != runs);
    }

    /// Ends every agent with any attempts that it has, and gives back every allocation. The receiver may be gone.
    pub async fn close(mut self) {
        self.board.close();
        // Each step of the task's way out has its own bound.
        let _ = (&mut self.task).await;
    }
}

/// Otherwise the runtime would wait for the fleet's thread for ever, after a panic.
impl Drop for Fleet {
    fn drop(&mut self) {
        self.board.close();
    }
}

fn run_apart(board: Arc<Switchboard>) {
    match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => runtime.block_on(run(board)),
        Err(error) => {
            let failure = HostEvent::Exhausted(format!("cannot start the hosts' event loop: {error}"));
            tokio::runtime::Handle::current().block_on(board.tell(failure));
        }
    }
}

async fn run(board: Arc<Switchboard>) {
    let FleetConfig { spec, root, .. } = &board.config;
    if let Hosts::Slurm(request) = &spec.hosts {
        return slurm::rent(&board, request).await;
    }
    let posts = Post::all(&spec.hosts, &spec.resources, root);
    let Some((posts, notice)) = board.unless_closed(posts).await else { return };
    if let Some(notice) = notice {
        board.tell(HostEvent::Notice(notice)).await;
    }
    keeper::keep(&board, posts).await;
}
