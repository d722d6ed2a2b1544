//! The decisions that make up a study. Their JSON is the journal's format: see `proto/journal.md`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    Confirmation, Ending, Ladder, MetricValues, Millis, Placement, Progress, Purpose, RunId,
    TrialId, Verdict, Warning,
};
use crate::primitives::{CodeSnapshot, Reward};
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
    },
    TrialCreated {
        trial: TrialId,
        #[cfg_attr(test, schemars(with = "serde_json::Map<String, serde_json::Value>"))]
        params: Params,
        bracket: Option<u32>,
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
    AttemptStarted {
        run: RunId,
        host: String,
        place: Placement,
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
    /// By a signal.
    Interrupted,
    /// Too many runs failed before any ended well.
    Aborted,
    /// Nothing can run, for this cause.
    Stuck(String),
}
