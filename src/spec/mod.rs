//! From a study file's text to a validated `Spec`, and from a `Spec` to a run's command.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::space::{Params, Space};
use crate::wire::{Launch, ReportSource, Resources};

/// All that a `Spec` is read from. The journal stores this, since study files stay readable for good.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// The file's name, for messages.
    pub name: String,
    pub text: String,
    /// Each `KEY=VALUE` of `--set`.
    pub overrides: Vec<String>,
    /// The sorted matches of each `glob`.
    pub globs: BTreeMap<String, Vec<String>>,
}

/// Displays as the whole message, from `error:` to the hint.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct SpecError(String);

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

/// The run that a command is built for.
#[derive(Clone, Copy, Debug)]
pub struct RunFacts<'a> {
    pub trial: u32,
    pub run: u32,
    pub seed: u64,
    /// A confirmation passes its seed even when the file has no `[seeds]` or `[confirm]` table.
    pub confirming: bool,
    pub folder: &'a str,
    pub params: &'a Params,
}

/// One difference between two versions of a study file.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// One line, such as `trials: 20 -> 40`. It never holds a value of `[env]`.
    pub description: String,
    /// Scores from before and after cannot be compared.
    pub breaking: bool,
}

impl Spec {
    pub fn parse(_source: &Source) -> Result<Self, SpecError> {
        todo!()
    }

    /// It cannot fail, also for a trial that an earlier version of the file gave other parameters.
    pub fn launch(&self, _run: RunFacts) -> Launch {
        todo!()
    }

    pub fn changes_from(&self, _old: &Self) -> Vec<Change> {
        todo!()
    }
}
