//! The messages between the coordinator and an agent, one JSON object per line, and the plain data they carry.

mod launch;
mod messages;
mod reward;
mod setup;

pub use launch::{Hole, Launch, Param, Piece, Text};
pub use messages::{
    AttemptId, Capacity, Decision, Ended, Exit, FromAgent, GpuStatus, Metrics, Report, RunId, Started, ToAgent,
};
pub use reward::Reward;
pub use setup::{Gpus, Idle, ReportSource, Resources, Setup};

/// An agent and a coordinator work together only when they agree on this.
pub const VERSION: u32 = 1;
