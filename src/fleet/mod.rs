//! Keeps agents running on the study's hosts, and carries their messages.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::mpsc;

use crate::engine::{Dismissal, HostEvent, HostId};
use crate::spec::Spec;
use crate::wire::ToAgent;

pub struct FleetConfig {
    pub spec: Arc<Spec>,
    /// The study file's folder, absolute.
    pub root: PathBuf,
    /// Absolute.
    pub study_dir: PathBuf,
    /// The text in the study's `lock` file that is this process's alone.
    pub owner_token: String,
}

pub struct Fleet {}

impl Fleet {
    /// Must be called on a tokio runtime. The channel is bounded, so a slow coordinator slows its agents down.
    pub fn start(_config: FleetConfig, _events: mpsc::Sender<HostEvent>) -> Self {
        todo!()
    }

    /// Never waits. A message for a host that is gone is dropped.
    pub fn send(&mut self, _host: HostId, _message: ToAgent) {
        todo!()
    }

    /// Ends an agent that has no attempts. A `Down` follows.
    pub fn dismiss(&mut self, _host: HostId, _why: Dismissal) {
        todo!()
    }

    /// How many runs could start now if there were slots for them.
    pub fn set_backlog(&mut self, _runs: u64) {
        todo!()
    }

    /// Ends every agent with any attempts that it has, and gives back every allocation. The receiver may be gone.
    pub async fn close(self) {
        todo!()
    }
}
