//! The process that holds a study's lock.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Owner {
    pub host: String,
    pub pid: u32,
    /// An agent that can read this shares the owner's file system.
    pub token: String,
    /// It lives, but its heartbeat has stopped, as that of a suspended process does.
    #[serde(skip)]
    pub is_silent: bool,
}

impl std::fmt::Display for Owner {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.pid {
            0 => formatter.write_str("another tune"),
            pid if self.is_silent => write!(
                formatter,
                "process {pid} on {}, which does not answer and may be suspended",
                self.host
            ),
            pid => write!(formatter, "process {pid} on {}", self.host),
        }
    }
}
