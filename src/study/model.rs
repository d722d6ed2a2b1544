//! Trials, runs and attempts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Spared;
use crate::primitives::{Code, Decision, Reward, RunId, Step};
use crate::space::Params;
use crate::spec::{RunFacts, Spec, Task};

/// A moment in the study's running time, which stands still while no `tune` runs it.
pub type Millis = u64;

pub fn millis(duration: std::time::Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TrialId(pub u32);

impl std::fmt::Display for TrialId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Waiting,
    Running,
    Completed,
    Pruned,
    Failed,
}

impl State {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Waiting | Self::Running)
    }

    pub fn ended_well(self) -> bool {
        matches!(self, Self::Completed | Self::Pruned)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Search,
    Grid,
    Confirm,
}

/// One set of parameter values.
#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    pub id: TrialId,
    pub params: Params,
    /// `None` when the study had no pruner.
    pub bracket: Option<u32>,
    /// In order of creation, confirmations included.
    pub runs: Vec<RunId>,
    /// Why its remaining tasks were not started.
    pub dropped: Option<String>,
    /// By `tune add`.
    pub added: bool,
    /// By `tune kill`.
    pub killed: bool,
}

/// One trial on one seed.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub id: RunId,
    pub trial: TrialId,
    pub seed: u64,
    /// Which entry of `[seeds]` this run stands for. It differs from `seed` when every run has its own.
    pub replicate: u64,
    pub purpose: Purpose,
    /// The name of one of `[tasks]`.
    pub task: Option<String>,
    /// A further seed that a leader earned under `count = "auto"`.
    pub extra: bool,
    /// A confirmation from before an edit, in whose place another was planned.
    pub superseded: bool,
    pub state: State,
    pub attempts: Vec<Attempt>,
    /// One per rung, lowest first.
    pub verdicts: Vec<Verdict>,
    /// As of the last verdict or ending; the curve's file has anything later.
    pub progress: Option<Progress>,
    /// What it passed to `finish`, kept for an attempt that resumes with nothing left to do.
    pub finished: Option<Reward>,
    /// Failures that have used up `retries` since the run was last queued afresh.
    pub failures: u32,
}

impl Run {
    pub(super) fn new(
        id: RunId,
        trial: TrialId,
        seed: u64,
        replicate: u64,
        purpose: Purpose,
    ) -> Self {
        Self {
            id,
            trial,
            seed,
            replicate,
            purpose,
            task: None,
            extra: false,
            superseded: false,
            state: State::Waiting,
            attempts: Vec::new(),
            verdicts: Vec::new(),
            progress: None,
            finished: None,
            failures: 0,
        }
    }

    /// Whether it counts toward its trial's scores. It does not once it is superseded, or its task is taken out.
    pub fn is_current(&self, spec: &Spec) -> bool {
        !self.superseded
            && (self.task.is_none() && spec.tasks.is_none() || self.task_in(spec).is_some())
    }

    pub fn task_in<'a>(&self, spec: &'a Spec) -> Option<&'a Task> {
        spec.tasks.as_ref()?.tasks.get(self.task.as_ref()?)
    }

    /// A trial's values together with those that this run's task adds.
    pub fn with_task(&self, spec: &Spec, params: &Params) -> Params {
        let mut params = params.clone();
        params.extend(
            self.task_in(spec)
                .map(|task| task.params.clone())
                .unwrap_or_default(),
        );
        params
    }

    /// Finite, and only for a run that completed or was pruned.
    pub fn score(&self) -> Option<f64> {
        self.progress
            .filter(|_| self.state.ended_well())
            .and_then(|progress| progress.score.finite())
    }

    /// Only for a run whose state is `Failed`.
    pub fn failure(&self) -> Option<&Failure> {
        match &self.attempts.last()?.ended {
            Some((_, Ending::Failed(failure))) if self.state == State::Failed => Some(failure),
            _ => None,
        }
    }

    /// Whether it is a further seed whose latest attempt failed without diverging. The trial did not ask for that seed,
    /// and trials that were never repeated may crash as often, so its completed runs still stand.
    pub fn is_crashed_repeat(&self) -> bool {
        let ending = self
            .attempts
            .last()
            .and_then(|attempt| attempt.ended.as_ref());
        let is_finite = self
            .progress
            .is_none_or(|progress| progress.score.0.is_finite());
        self.extra
            && is_finite
            && matches!(ending, Some((_, Ending::Failed(failure))) if failure.reason != Reason::Diverged)
    }

    /// Whether it had failed for good by this moment.
    pub fn had_failed_by(&self, moment: Option<Millis>) -> bool {
        let ended = self
            .attempts
            .last()
            .and_then(|attempt| Some(attempt.ended.as_ref()?.0));
        self.state == State::Failed && ended <= moment
    }

    pub fn live_attempt(&self) -> Option<&Attempt> {
        self.attempts
            .last()
            .filter(|attempt| attempt.ended.is_none())
    }

    /// What a command is built from, for this run with these values in this folder.
    pub fn facts<'a>(&'a self, folder: &'a str, params: &'a Params) -> RunFacts<'a> {
        let (confirming, task) = (self.purpose == Purpose::Confirm, self.task.as_deref());
        RunFacts {
            trial: self.trial.0,
            run: self.id.0,
            seed: self.seed,
            confirming,
            task,
            folder,
            params,
        }
    }

    /// Relative to the study directory.
    pub fn folder(&self) -> String {
        run_folder(self.trial, self.seed, self.task.as_deref())
    }
}

/// A task's name may hold anything, so where it had to be altered, a digest keeps two names apart.
pub fn run_folder(trial: TrialId, seed: u64, task: Option<&str>) -> String {
    const LONGEST_NAME: usize = 60;
    let folder = format!("runs/trial-{trial}-seed-{seed}");
    let Some(task) = task else { return folder };
    let plain = |letter: char| {
        if letter.is_ascii_alphanumeric() || letter == '-' {
            letter
        } else {
            '_'
        }
    };
    match task
        .chars()
        .take(LONGEST_NAME)
        .map(plain)
        .collect::<String>()
    {
        name if name == task => format!("{folder}-{name}"),
        name => format!("{folder}-{name}-{:08x}", crc32c::crc32c(task.as_bytes())),
    }
}

/// One process tree of a run.
#[derive(Clone, Debug, PartialEq)]
pub struct Attempt {
    pub host: String,
    pub place: Placement,
    pub started: Millis,
    pub ended: Option<(Millis, Ending)>,
    pub warnings: Vec<Warning>,
    /// Which version of the study file it ran under.
    pub(super) version: usize,
    /// Which of the study's snapshots it started from.
    pub(super) snapshot: Option<usize>,
    /// It failed before any report, so it has no part in a later attempt's score.
    pub(super) failed_silently: bool,
}

/// Something that may make an attempt's score wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Warning {
    /// Warnings with one topic are shown as one, with the first one's text.
    pub topic: String,
    /// The cause, an example and the key that settles it, in words that can follow "trial 3: ".
    pub text: String,
    /// The reports that did not count for this cause.
    pub dropped: u64,
}

/// Where an attempt ran, and what it ran there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Placement {
    pub slot: u32,
    pub gpus: Vec<String>,
    pub command: Vec<String>,
    /// Absolute, on the attempt's host.
    pub workdir: String,
    /// The run's folder: absolute, on the attempt's host.
    pub dir: String,
    /// `TUNE_DEVICE`, under `mask = false`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
    /// The `CUDA_VISIBLE_DEVICES` that the attempt inherited, under `mask = false`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub visible_devices: Option<String>,
    /// The attempt began in an empty folder, so no earlier attempt's reports are its own. Format 1 did not say.
    #[serde(default)]
    pub fresh: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Arc<Code>>,
    /// The values that the attempt was given, where an edit has made them differ from its trial's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(
        test,
        schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")
    )]
    pub params: Option<Params>,
    /// The version of the study file that its command was made from, counted from 0, if a reload has come since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Completed,
    Pruned,
    /// Cut off through no fault of its own, for this cause.
    Interrupted(String),
    Failed(Failure),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Failure {
    pub reason: Reason,
    /// One line, such as `exit code 1` or `killed by SIGSEGV`.
    pub detail: String,
    /// The last lines of output.
    pub tail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    ExitCode,
    Signal,
    OutOfMemory,
    Timeout,
    Stalled,
    NoReport,
    Diverged,
    NotStarted,
    /// It gave no finite value for a metric that `[metric] require` or `also` names.
    MissingMetric,
}

/// What a run's reports add up to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Progress {
    pub reports: u64,
    /// The highest step reported; 0 for a run that only called `finish`.
    pub step: Step,
    /// By `[metric]`, or from `finish`.
    pub score: Reward,
    /// A less noisy score for samplers: the mean of the last part of the reports.
    pub smoothed: Reward,
    /// A hash of every step and reward, which shows when two seeds gave one curve.
    pub fingerprint: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Verdict {
    pub rung: Step,
    /// The step of the report that was judged.
    pub step: Step,
    pub value: Reward,
    /// One more than the number of strictly better values.
    pub rank: u32,
    /// The values at the rung, this one included.
    pub of: u32,
    /// The worst value that would have gone on; `None` when there was nothing to compare with.
    pub cutoff: Option<f64>,
    pub decision: Decision,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spared: Option<Spared>,
}

/// What a fresh seed of a trial is expected to score, in the reward's unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ExpectedScore {
    pub mean: f64,
    /// Holds the true mean over seeds 95 times in 100.
    pub interval: [f64; 2],
}

/// Each of these trials is owed a run on each of these seeds, for every task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Confirmation {
    /// The leaders of the search.
    pub trials: Vec<TrialId>,
    /// Baselines, and the trials of `tune confirm --trial`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub named: Vec<TrialId>,
    pub seeds: Vec<u64>,
}

impl Confirmation {
    pub fn all_trials(&self) -> impl Iterator<Item = TrialId> + Clone {
        self.trials.iter().chain(&self.named).copied()
    }
}
