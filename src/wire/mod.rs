//! The messages between the coordinator and an agent, one JSON object per line, and the plain data they carry.

mod hosts;
mod launch;
mod messages;
mod setup;

pub use hosts::{Dismissal, HostEvent, HostId};
pub use launch::*;
pub use messages::{
    Addendum, AttemptId, Capacity, Doubt, Ended, Exit, FromAgent, GpuStatus, Inheritance, Started,
    ToAgent,
};
pub use setup::{Gpus, Idle, ReportSource, Resources, Setup, StopSignal};

pub use crate::primitives::{Code, CodeSnapshot, Decision, Metrics, Report, Reward, RunId, Step};

/// An agent and a coordinator work together only when they agree on this.
pub const VERSION: u32 = 3;
