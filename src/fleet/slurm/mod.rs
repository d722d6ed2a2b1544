//! What the fleet knows of Slurm: its tools, its queue, the job around `tune`, and how many jobs to hold.

pub mod allocation;
pub mod allocator;
pub mod chain;
pub mod own_job;
pub mod queue;
pub mod tools;
