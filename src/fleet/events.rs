//! What a connection reports to the state machine that asked for it.

use std::time::Duration;

use crate::wire::Dismissal;

pub enum ConnectionEvent {
    /// A shell has answered on the host of this name, so the login has succeeded or the job has been granted.
    Reached(String),
    /// The agent has told the coordinator how many slots it has.
    Slots(u32),
    /// Nothing follows this.
    Ended(ConnectionEnd),
}

#[derive(Debug)]
pub struct ConnectionEnd {
    pub reason: EndReason,
    /// In words for the user.
    pub cause: String,
    /// How long the agent was up, if it came up.
    pub life: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EndReason {
    /// We stopped waiting for the handshake.
    Withdrawn,
    /// The host or the job could not be reached, or went away. That may pass by itself.
    Unreachable,
    /// The login or the job was refused, and asking often could get the user banned.
    Refused,
    /// The host was reached, but something there must be mended before an agent can start.
    Broken,
    /// The agent said that it cannot work on its host.
    Fatal,
    /// The agent's output ended with no explanation.
    Crashed,
    Dismissed(Dismissal),
}

impl EndReason {
    /// The end of a connection whose agent never came up.
    pub fn because(self, cause: impl Into<String>) -> ConnectionEnd {
        ConnectionEnd {
            reason: self,
            cause: cause.into(),
            life: None,
        }
    }
}
