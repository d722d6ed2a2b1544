//! Trials, runs and attempts.

use serde::{Deserialize, Serialize};

use super::Spared;
use crate::primitives::{Code, Decision, Reward, RunId, Step};
use crate::space::Params;

/// A moment in the study's running time, which stands still while no `tune` runs it.
pub type Millis = u64;

pub fn millis(duration: std::time::Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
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
    pub state: State,
    pub attempts: Vec<Attempt>,
    /// One per rung, lowest first.
    pub verdicts: Vec<Verdict>,
    /// As of the last verdict or ending; the curve's file has anything later.
    pub progress: Option<Progress>,
    /// Failures that have used up `retries` since the run was last queued afresh.
    pub failures: u32,
}

impl Run {
    /// Finite, and only for a run that completed or was pruned.
    pub fn score(&self) -> Option<f64> {
        self.progress.filter(|_| self.state.ended_well()).and_then(|progress| progress.score.finite())
    }

    /// Only for a run whose state is `Failed`.
    pub fn failure(&self) -> Option<&Failure> {
        match &self.attempts.last()?.ended {
            Some((_, Ending::Failed(failure))) if self.state == State::Failed => Some(failure),
            _ => None,
        }
    }

    pub fn live_attempt(&self) -> Option<&Attempt> {
        self.attempts.last().filter(|attempt| attempt.ended.is_none())
    }

    /// Relative to the study directory.
    pub fn folder(&self) -> String {
        run_folder(self.trial, self.seed)
    }
}

pub fn run_folder(trial: TrialId, seed: u64) -> String {
    format!("runs/trial-{trial}-seed-{seed}")
}

/// One process tree of a run.
#[derive(Clone, Debug, PartialEq)]
pub struct Attempt {
    pub host: String,
    pub place: Placement,
    pub started: Millis,
    pub ended: Option<(Millis, Ending)>,
}

/// Where an attempt ran, and what it ran there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    pub slot: u32,
    pub gpus: Vec<String>,
    pub command: Vec<String>,
    /// Absolute, on the attempt's host.
    pub workdir: String,
    /// The run's folder: absolute, on the attempt's host.
    pub dir: String,
    /// The attempt began in an empty folder, so no earlier attempt's reports are its own. Format 1 did not say.
    #[serde(default)]
    pub fresh: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    /// The values that the attempt was given, where an edit has made them differ from its trial's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub params: Option<Params>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Completed,
    Pruned,
    /// Cut off through no fault of its own, for this cause.
    Interrupted(String),
    Failed(Failure),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub reason: Reason,
    /// One line, such as `exit code 1` or `killed by SIGSEGV`.
    pub detail: String,
    /// The last lines of output.
    pub tail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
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
}

/// What a run's reports add up to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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
