//! Runs' folders after their attempts, on this machine or on an ssh host: moving checkpoints,
//! deleting what nobody will miss, and pointing to the winner.

pub mod best_link;
pub mod deletion;
mod shell;
pub mod transfer;
pub mod usage;

pub use shell::Machine;
