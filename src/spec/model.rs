//! What a valid study file says, with its defaults filled in.

use std::time::Duration;

use serde::Serialize;

use super::invocation::Invocation;
use crate::space::{Params, Space};
use crate::wire::{ReportSource, Resources};

#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub mode: Mode,
    pub direction: Direction,
    /// `None` is unlimited.
    pub trials: Option<u64>,
    pub time_limit: Option<Duration>,
    pub target: Option<f64>,
    pub study_seed: Option<u64>,
    pub dir: Option<String>,
    pub space: Space,
    /// Each may leave parameters out, which are then sampled.
    pub starts: Vec<Params>,
    pub sampler: SamplerKind,
    /// `None` also for `kind = "none"`.
    pub pruner: Option<Pruner>,
    /// `[pruner] max_step`, which `kind = "none"` may give too.
    pub max_step: Option<u64>,
    pub metric: Metric,
    pub seeds: Seeds,
    pub confirm: Option<Confirm>,
    pub shuffle: bool,
    pub resources: Resources,
    pub run: RunRules,
    pub hosts: Hosts,
    pub(super) invocation: Invocation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Search,
    Grid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Maximize,
    Minimize,
}

impl Direction {
    /// The value on a scale where higher is better. It is its own inverse.
    pub fn upward(self, value: f64) -> f64 {
        match self {
            Self::Maximize => value,
            Self::Minimize => -value,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SamplerKind {
    Auto,
    Random,
    Tpe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrunerKind {
    Auto,
    Hyperband,
    Asha,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pruner {
    pub kind: PrunerKind,
    pub max_step: u64,
    /// At least 1 and at most `max_step`.
    pub min_step: Option<u64>,
    /// At least 2.
    pub reduction_factor: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metric {
    pub score: Score,
    pub window: Option<u32>,
    pub source: ReportSource,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Score {
    #[default]
    Last,
    Best,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Seeds {
    /// From `count` or `values`: never empty, and without repeats.
    pub values: Option<Vec<u64>>,
    /// As written in the file.
    pub distinct: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Confirm {
    pub top: u32,
    pub seeds: u32,
}

impl Default for Confirm {
    fn default() -> Self {
        Self { top: 3, seeds: 5 }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct RunRules {
    pub timeout: Option<Duration>,
    pub stall_timeout: Option<Duration>,
    pub grace: Duration,
    pub retries: u32,
    pub abort_after: u32,
    pub checkpoints: bool,
    pub stagger: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Hosts {
    /// This machine, or every node of the Slurm allocation that `tune` was started in.
    Here,
    Ssh(Ssh),
    Slurm(Slurm),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ssh {
    pub hosts: Vec<SshHost>,
    pub options: Vec<String>,
    pub program: Option<String>,
}

/// With the defaults from `[ssh]` and `[resources]` filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct SshHost {
    /// `local` is this machine.
    pub name: String,
    pub workdir: Option<String>,
    pub setup: Option<String>,
    pub resources: Resources,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Slurm {
    pub jobs: u32,
    pub gpus_per_job: u32,
    pub time: Option<Duration>,
    pub options: Vec<String>,
    pub setup: Option<String>,
}
