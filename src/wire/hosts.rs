//! What the fleet tells the engine about hosts, and what the engine asks in return.

use std::time::Duration;

use super::FromAgent;

/// One connection to one agent. A host that rejoins gets a new id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct HostId(pub u32);

#[derive(Clone, Debug, PartialEq)]
pub enum HostEvent {
    /// An agent has said hello and been sent its setup. Its slots follow in a `Capacity` message.
    Up {
        host: HostId,
        name: String,
        /// It holds an allocation, which is given back when idle.
        rented: bool,
        /// Until the allocation expires.
        time_left: Option<Duration>,
    },
    Message(HostId, FromAgent),
    Down {
        host: HostId,
        cause: String,
        /// How long its attempts may live on, so that their runs must not start elsewhere.
        linger: Duration,
    },
    /// A permanent line for the user, such as why a host cannot be reached.
    Notice(String),
    /// What is being waited for, such as the jobs in Slurm's queue. It replaces the last one.
    Waiting(Option<String>),
    /// Slurm has said that the job which `tune` runs in has only this long left, as at a preemption.
    JobEnding(Duration),
    /// No agent is up and none will come, for this cause.
    Exhausted(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dismissal {
    /// Its allocation is idle, or too near its end for a run. Another is asked for when there is a backlog.
    Release,
    /// It fails every run while other hosts succeed, and is not used again.
    SetAside,
}
