//! The command lines that start an agent: here, through ssh, or through Slurm.

mod grant;
mod local;
mod script;
pub mod slurm;
mod ssh;
#[cfg(test)]
mod tests;

pub use grant::Grant;
pub use local::{OwnBinary, local_agent, local_shell};
pub use script::{AgentBinary, Mark, StartScript};
pub use ssh::{PASSWORD_WANTED, askpass, ssh_shell};
