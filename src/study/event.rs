//! The decisions that make up a study. Their JSON is the journal's format: see `proto/journal.md`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Checkpoint, Confirmation, Ending, Estimates, Ladder, MetricValues, Millis, Origin, Placement,
    Progress, Purpose, RunId, TrialId, Verdict, Warning,
};
use crate::primitives::{Code, CodeSnapshot, Reward, Step};
use crate::space::Params;
use crate::spec::Source;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Record(pub Millis, pub Event);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The first event of a study, and again after each edit.
    Configured {
        source: Box<Source>,
        /// The study file's folder, relative to the study directory, so that both can move together.
        root: String,
        seed: u64,
        ladder: Option<Ladder>,
        /// The rungs of the tasks that have their own `max_step`.
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        task_ladders: BTreeMap<String, Ladder>,
    },
    /// A `tune` process took the study.
    Opened {
        unix_time: u64,
        /// A random number. The first one tells this study from every other.
        nonce: u64,
    },
    TrialCreated {
        trial: TrialId,
        #[cfg_attr(test, schemars(with = "serde_json::Map<String, serde_json::Value>"))]
        params: Params,
        bracket: Option<u32>,
        origin: Origin,
    },
    /// An edit changed a trial that had no result yet.
    TrialRevised {
        trial: TrialId,
        #[cfg_attr(test, schemars(with = "serde_json::Map<String, serde_json::Value>"))]
        params: Params,
    },
    /// A trial is so far behind on its first tasks that it does not start the others.
    TrialDropped {
        trial: TrialId,
        reason: String,
    },
    RunCreated {
        run: RunId,
        trial: TrialId,
        seed: u64,
        replicate: u64,
        purpose: Purpose,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        task: Option<String>,
        /// A further seed that a leader earned under `count = "auto"`.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        extra: bool,
    },
    /// A new trial, with a run for each checkpoint, which goes on from a copy of that.
    Forked {
        trial: TrialId,
        #[cfg_attr(test, schemars(with = "serde_json::Map<String, serde_json::Value>"))]
        params: Params,
        sources: Vec<Checkpoint>,
        max_step: Option<Step>,
        /// Without it, the user has asked for the fork.
        seat: Option<Seat>,
    },
    /// The trial's runs that had ended well are waiting again, to go on in their folders.
    Extended {
        trial: TrialId,
        /// It is `None` for a pruned trial that is to reach the study file's `max_step`.
        max_step: Option<Step>,
    },
    /// A resting member trains for another interval.
    Retained {
        run: RunId,
    },
    AttemptStarted {
        run: RunId,
        host: String,
        place: Placement,
    },
    /// The live attempt has loaded more files. This replaces the code that it started with.
    CodeLoaded {
        run: RunId,
        code: Arc<Code>,
    },
    Judged {
        run: RunId,
        verdict: Verdict,
        progress: Progress,
    },
    /// The run's latest values of the metrics that `[metric] require` and `also` name.
    Measured {
        run: RunId,
        metrics: MetricValues,
    },
    /// A run that keeps checkpoints has called `finish`.
    Finished {
        run: RunId,
        score: Reward,
    },
    /// A lasting warning about the run's latest attempt.
    Warned {
        run: RunId,
        warning: Warning,
    },
    /// After a failure with `retry` the run is waiting again.
    AttemptEnded {
        run: RunId,
        ending: Ending,
        progress: Option<Progress>,
        retry: bool,
    },
    /// A failed run is waiting again, with all its retries.
    Requeued {
        run: RunId,
    },
    /// The run's verdicts and its result rest on a wrong setting, so it is waiting again.
    Voided {
        run: RunId,
    },
    /// An ended run's stored reports were scored by today's `[metric]`. It now ends like this.
    Rescored {
        run: RunId,
        ending: Ending,
        progress: Option<Progress>,
    },
    /// The files that a start found with other contents than attempts had, with their digests.
    CodeSeen(BTreeMap<String, String>),
    /// `--accept-changes`: the edits so far do not affect scores.
    ChangesAccepted,
    /// `--rerun-outdated`: the trial's results no longer count, and neither does the trial.
    TrialSuperseded {
        trial: TrialId,
    },
    /// The events so far come from a directory of an older format. Their results keep their
    /// places in the ranking, whatever was edited between them.
    Migrated,
    /// Whether scores are the means of the curves' tails, from now on and for every run.
    ScoringChosen {
        averages_tails: bool,
    },
    /// These replace the earlier ones.
    Estimated(Box<Estimates>),
    /// The study cannot go on, and has no best trial, until the user has answered.
    Asked(Question),
    Answered,
    /// A confirmation from before an edit no longer counts, since it is being run anew.
    Superseded {
        run: RunId,
    },
    ConfirmationPlanned(Confirmation),
    Requested(Request),
    /// Attempts start from this copy of the code from now on, for as long as the study file asks for a snapshot.
    SnapshotTaken(CodeSnapshot),
    /// Keeps the running time current while nothing else happens.
    Tick,
    Closed {
        closing: Closing,
    },
}

/// The place in a population that a fork takes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Seat {
    /// That of this resting member, which is pruned.
    Of(RunId),
    /// One that a failed or killed member has left.
    Vacant,
}

/// Something that the reports have made ambiguous.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Question {
    pub topic: Topic,
    /// What was seen, and how to go on.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    /// The curves fall, and the study file gives no `direction`.
    Direction,
    /// A run went far past `max_step`.
    StepUnits,
    /// A run's steps started again.
    Restart,
}

/// What the user asked of the study with a command of its own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Stop,
    Drain,
    /// It follows the `configured` that it caused.
    Reload,
    /// The trial is pruned, and so is each of its runs that has not ended or is yet to be created.
    Kill(TrialId),
    /// It follows the `trial_created` that it caused.
    Add(TrialId),
}

impl Request {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stop => "stop",
            Self::Drain => "drain",
            Self::Reload => "reload",
            Self::Kill(_) => "kill",
            Self::Add(_) => "add",
        }
    }

    pub fn trial(self) -> Option<TrialId> {
        if let Self::Kill(trial) | Self::Add(trial) = self {
            Some(trial)
        } else {
            None
        }
    }
}

impl Event {
    /// The existing run that the event changes.
    pub fn run(&self) -> Option<RunId> {
        match self {
            Self::AttemptStarted { run, .. }
            | Self::Judged { run, .. }
            | Self::Measured { run, .. }
            | Self::Finished { run, .. }
            | Self::Warned { run, .. }
            | Self::AttemptEnded { run, .. }
            | Self::CodeLoaded { run, .. }
            | Self::Voided { run }
            | Self::Retained { run }
            | Self::Rescored { run, .. }
            | Self::Requeued { run }
            | Self::Superseded { run } => Some(*run),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Closing {
    /// Every run that was owed has ended.
    Done,
    TargetReached,
    TimeLimit,
    /// Under `trials = "auto"`, more trials are unlikely to find anything better.
    Converged,
    /// By a signal.
    Interrupted,
    /// Too many runs failed before any ended well.
    Aborted,
    /// Nothing can run, for this cause.
    Stuck(String),
}

impl Closing {
    /// Whether the study has done all that its file asks for.
    pub fn is_finished(&self) -> bool {
        matches!(
            self,
            Self::Done | Self::TargetReached | Self::TimeLimit | Self::Converged
        )
    }
}
