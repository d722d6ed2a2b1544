//! The command lines that start an agent: here, through ssh, or through Slurm.

mod local;
mod script;
pub mod slurm;
mod ssh;
#[cfg(test)]
mod tests;

pub use local::{OwnBinary, local_agent, local_shell};
pub use script::{Mark, Program, Script};
pub use ssh::ssh_shell;

/// The argument that makes `tune` an agent.
const AGENT_ROLE: &str = "__agent";
