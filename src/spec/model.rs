//! What a valid study file says, with its defaults filled in.

use std::time::Duration;

use serde::Serialize;

use super::invocation::Invocation;
use crate::primitives::{Repeats, Step};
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
    pub max_step: Option<Step>,
    pub metric: Metric,
    pub seeds: Seeds,
    pub tasks: Option<Tasks>,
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
    pub max_step: Step,
    /// Above 0 and at most `max_step`.
    pub min_step: Option<Step>,
    /// At least 2.
    pub reduction_factor: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metric {
    pub score: Score,
    pub window: Option<u32>,
    pub source: ReportSource,
    /// As written in the file. The default depends on where a report comes from.
    pub repeats: Option<Repeats>,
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
    /// `count = "auto"`, with which `values` is `None`.
    pub auto: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Confirm {
    pub top: u32,
    pub seeds: u32,
    /// The `[[start]]` trials are never pruned, and are confirmed too.
    pub baseline: bool,
    /// What `{tune.max_step}` holds in confirmation runs.
    pub max_step: Option<Step>,
}

impl Default for Confirm {
    fn default() -> Self {
        Self { top: 3, seeds: 5, baseline: false, max_step: None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tasks {
    /// The parameter that carries the task.
    pub name: String,
    /// By the task's name, in the order in which a trial runs them. It is never empty.
    pub tasks: indexmap::IndexMap<String, Task>,
    pub aggregate: Aggregate,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Task {
    /// What a run of this task is given beside its trial's values: the task's parameter, and a set's members.
    pub params: Params,
    /// The scores that count as 0 and 1. The first is below the second, in either `direction`.
    pub range: Option<[f64; 2]>,
    /// Stands in for `[pruner] max_step` in this task's runs.
    pub max_step: Option<Step>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Aggregate {
    #[default]
    Mean,
    Iqm,
    Median,
    Worst,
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
