//! Decides what to start, answer and stop, and when.

mod hosts;

pub use hosts::{Dismissal, HostEvent, HostId};
