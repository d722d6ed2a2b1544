//! One host's side of a study: its GPUs, sockets, supervisors and logs. It knows nothing about tuning.

use std::process::ExitCode;

use crate::wire::{Capacity, GpuStatus, Resources};

/// `tune __agent`: speaks `wire` on stdin and stdout until its input ends.
pub fn main() -> ExitCode {
    todo!()
}

/// `tune __supervisor`.
pub fn supervisor_main() -> ExitCode {
    todo!()
}

/// This host's cards and the slots that they would give. It claims and writes nothing.
pub fn survey(_resources: &Resources) -> Result<(Vec<GpuStatus>, Capacity), String> {
    todo!()
}
