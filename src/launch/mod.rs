//! The command lines that start an agent: here, through ssh, or through Slurm.

mod local;

pub use local::{OwnBinary, local_agent};

/// The argument that makes `tune` an agent.
const AGENT_ROLE: &str = "__agent";
