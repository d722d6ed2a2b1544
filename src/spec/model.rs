//! What a valid study file says, with its defaults filled in.

use std::time::Duration;

use indexmap::IndexMap;

use super::invocation::Invocation;
use super::keys::{Confirm, Pbt, RunRules, Slurm, Snapshot};
use super::keywords::{Aggregate, Direction, Mode, PrunerKind, Restarts, SamplerKind, Score};
use crate::primitives::{Repeats, Step};
use crate::space::{Expression, Params, Space};
use crate::wire::{ReportSource, Resources};

#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub mode: Mode,
    pub direction: Direction,
    /// The file gives `direction`, so it is not in doubt.
    pub has_direction: bool,
    /// `None` means that there is no fixed number.
    pub trials: Option<u64>,
    /// `trials = "auto"`.
    pub ends_when_converged: bool,
    pub time_limit: Option<Duration>,
    pub target: Option<f64>,
    pub study_seed: Option<u64>,
    pub dir: Option<String>,
    /// What `{tune.study}` holds.
    pub(super) name: String,
    pub private: bool,
    pub space: Space,
    /// The `[[start]]` trials. Each may leave parameters out, which are then sampled.
    pub starts: Vec<Params>,
    /// The paths of earlier studies, as they are written.
    pub warm_start: Vec<String>,
    pub sampler: SamplerKind,
    /// `None` if there is no `[pruner]`, or if its kind is "none".
    pub pruner: Option<Pruner>,
    /// There is one exactly if the mode is `Pbt`.
    pub pbt: Option<Pbt>,
    /// `[pruner] max_step`, which `kind = "none"` may give too, or `[pbt] max_step`.
    pub max_step: Option<Step>,
    pub metric: Metric,
    pub seeds: Seeds,
    pub tasks: Option<Tasks>,
    pub confirm: Option<Confirm>,
    /// A range that the study finds for a task is at least this share of the size of its scores.
    pub least_range_share: f64,
    pub shuffle: bool,
    pub resources: Resources,
    pub run: RunRules,
    pub hosts: Hosts,
    /// `[slurm]` holds only `warn`, so a study that is started inside a job uses that job and asks for no other.
    pub only_warns: bool,
    pub snapshot: Snapshot,
    pub hook_timeout: Duration,
    pub(super) invocation: Invocation,
    /// The keys that are not deferred, in one spelling, for `changes` to compare.
    pub(super) settings: serde_json::Map<String, serde_json::Value>,
}

impl Spec {
    /// The task with this name. It is `None` for a run without a task, and for a task that an edit has removed.
    pub fn task(&self, name: Option<&str>) -> Option<&Task> {
        self.tasks.as_ref()?.tasks.get(name?)
    }

    /// The step at which a full run ends by itself, which `{tune.max_step}` holds.
    pub fn max_step_of(&self, task: Option<&str>, confirming: bool) -> Option<Step> {
        let longer = self
            .confirm
            .filter(|_| confirming)
            .and_then(|confirm| confirm.max_step);
        longer
            .or_else(|| self.task(task)?.max_step)
            .or(self.max_step)
    }

    /// Whether a run's command tells it where to stop. With `at_its_end`, `{tune.max_step}` does.
    pub fn passes_stop_step(&self, at_its_end: bool) -> bool {
        self.invocation.uses_stop_step || (at_its_end && self.invocation.uses_max_step)
    }

    /// `[slurm] warn`.
    pub fn job_warning(&self) -> Option<Duration> {
        if let Hosts::Slurm(slurm) = &self.hosts {
            slurm.warn
        } else {
            None
        }
    }

    /// The parameter that carries the seed. It is empty if the script reads `TUNE_SEED`.
    pub fn seed_name(&self) -> &str {
        &self.invocation.seed_name
    }

    /// Whether this name is only a label, as that of a choice of sets is, and so is not passed to runs.
    pub fn is_label(&self, name: &str) -> bool {
        self.invocation.labels.contains(name)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pruner {
    pub kind: PrunerKind,
    pub max_step: Step,
    /// It is above 0 and at most `max_step`.
    pub min_step: Option<Step>,
    /// It is at least 2.
    pub reduction_factor: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metric {
    pub score: Score,
    pub window: Option<u32>,
    pub source: ReportSource,
    /// The score is the mean of a curve's tail if the study's curves turn out to be noisy.
    pub averages_noisy_tails: bool,
    pub repeats: Repeats,
    pub restarts: Restarts,
    /// Conditions on a run's last metrics.
    pub require: Vec<Expression>,
    /// The metrics that are objectives beside the reward.
    pub also: IndexMap<String, Direction>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Seeds {
    /// The seeds that `count` or `values` gives. The list is never empty, and has no repeats.
    pub values: Option<Vec<u64>>,
    /// What the file says. A search without `values` gives every run its own seed even if this is false.
    pub distinct: bool,
    /// `count = "auto"`, the default of a search, with which `values` is `None`.
    pub auto: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tasks {
    /// The parameter that carries the task.
    pub name: String,
    /// By the task's name, in the order in which a trial runs them. It is never empty.
    pub tasks: IndexMap<String, Task>,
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

/// One host, with the defaults from `[ssh]` and `[resources]` filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct SshHost {
    /// The name `local` means this machine.
    pub name: String,
    pub workdir: Option<String>,
    pub setup: Option<String>,
    pub resources: Resources,
}
