//! Trials and runs.

use serde::{Deserialize, Serialize};

use super::{Attempt, Checkpoint, Ending, Failure, Millis, Reason, Stretch, Verdict};
use crate::primitives::{Reward, RunId, Step};
use crate::space::Params;
use crate::spec::{OwnSteps, RunFacts, Spec, Task};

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

/// Where a trial's values come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Sampled,
    /// A `[[start]]` table.
    Start,
    /// `tune add`.
    Added,
    /// The search's own choice from the whole space.
    Recommended,
    /// `tune fork`, or a population that replaces a member.
    Fork,

    Grid,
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
    pub origin: Origin,
    /// By `tune kill`.
    pub killed: bool,
    /// By `--rerun-outdated`: its results stay stored, but nothing counts them any more.
    pub superseded: bool,
    /// The step that it trains to, if that is not the study file's.
    pub max_step: Option<Step>,
    /// The user has extended it or made it as a fork, so it runs whatever the budgets say.
    pub is_continued: bool,
    /// The version of the study file that gave it its values.
    pub(super) version: usize,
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
    /// Its earlier attempts were voided, so the next one must not resume their folder.
    pub must_begin_anew: bool,
    /// The step that it trains to, if that is not the study file's.
    pub max_step: Option<Step>,
    /// The checkpoint of another run that it began as a copy of.
    pub source: Option<Checkpoint>,
    pub stretches: Vec<Stretch>,
    /// It is a member at the end of an interval, and the population has yet to decide on it.
    pub is_resting: bool,

    /// What it goes back to if its extension fails.
    pub(super) before_extension: Option<Box<Outcome>>,
    /// The study has found its curves to be noisy.
    pub(super) is_scored_by_tail: bool,
    /// The version of the study file whose `[metric]` has scored it again.
    pub(super) rescored_under: Option<usize>,
}

/// How a run had ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Outcome {
    pub state: State,
    pub progress: Option<Progress>,
    pub max_step: Option<Step>,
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
            must_begin_anew: false,
            max_step: None,
            source: None,
            stretches: Vec::new(),
            is_resting: false,
            before_extension: None,
            is_scored_by_tail: false,
            rescored_under: None,
        }
    }

    /// Whether it counts toward its trial's scores. It does not once it is superseded, or its task is taken out.
    pub fn is_current(&self, spec: &Spec) -> bool {
        let has_todays_task = match &self.task {
            Some(_) => self.task_in(spec).is_some(),
            None => spec.tasks.is_none(),
        };
        has_todays_task && !self.superseded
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
        if !self.state.ended_well() {
            return None;
        }
        let progress = self.progress?;
        if self.is_scored_by_tail {
            progress.smoothed.finite()
        } else {
            progress.score.finite()
        }
    }

    /// Only for a run whose state is `Failed`.
    pub fn failure(&self) -> Option<&Failure> {
        if self.state == State::Failed {
            self.last_failure()
        } else {
            None
        }
    }

    /// Whether its latest attempt failed with a reward that is not finite.
    pub fn has_diverged(&self) -> bool {
        let Some(failure) = self.last_failure() else {
            return false;
        };
        let ends_badly = self
            .progress
            .is_some_and(|progress| !progress.score.0.is_finite());
        failure.reason == Reason::Diverged || ends_badly
    }

    /// Whether its latest attempt failed for any other cause, which may not be the fault of its values.
    pub fn has_crashed(&self) -> bool {
        self.last_failure().is_some() && !self.has_diverged()
    }

    /// Whether it is a further seed that crashed. Its trial did not ask for that seed, and stays completed.
    pub fn is_crashed_repeat(&self) -> bool {
        self.extra && self.has_crashed()
    }

    /// The failure of its latest attempt, also if the run keeps its result from before an extension.
    pub fn last_failure(&self) -> Option<&Failure> {
        match &self.attempts.last()?.ended {
            Some((_, Ending::Failed(failure))) => Some(failure),
            _ => None,
        }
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
        let confirming = self.purpose == Purpose::Confirm;
        let task = self.task.as_deref();
        RunFacts {
            trial: self.trial.0,
            run: self.id.0,
            seed: self.seed,
            confirming,
            task,
            folder,
            params,
            steps: OwnSteps {
                max_step: self.max_step,
                pause: self.attempts.last().and_then(|attempt| attempt.place.pause),
            },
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

/// What a run's reports add up to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Progress {
    pub reports: u64,
    /// The highest step reported; 0 for a run that only called `finish`.
    pub step: Step,
    /// By `[metric]`, or from `finish`.
    pub score: Reward,
    /// The mean of the last part of the reports.
    pub smoothed: Reward,
    /// A hash of every step and reward, which shows when two seeds gave one curve.
    pub fingerprint: u32,
    #[serde(default, skip_serializing_if = "Shape::is_unknown")]
    pub shape: Shape,
}

/// What a curve looks like. Each part is `None` where the curve is too short or too flat to tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Shape {
    pub trend: Option<Trend>,
    pub texture: Option<Texture>,
}

impl Shape {
    fn is_unknown(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Trend {
    Rises,
    /// From a positive start, all the way, as a loss does.
    Falls,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Texture {
    Smooth,
    /// The mean of its tail says more about where it ended than its last report does.
    Noisy,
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
