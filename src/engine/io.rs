//! What goes into the engine, and what comes out.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::policy::{Proposal, Suggestion};
use crate::primitives::{CodeSnapshot, CurveHeader, Report, Step};
use crate::progress::ProgressEvent;
use crate::sampler::EarlierStudy;
use crate::space::Params;
use crate::spec::{Confirm, Source};
use crate::study::{Checkpoint, Ending, MetricValues, Progress, Record, RunId, TrialId, Warning};
use crate::wire::{AttemptId, Dismissal, HostEvent, HostId, ToAgent};

/// What one start of `tune` asks of a study.
#[derive(Clone, Debug, Default)]
pub struct StudyRequest {
    pub source: Source,
    /// The study file's folder, relative to the study directory.
    pub root: String,
    /// Used when neither the file nor the journal has a study seed.
    pub drawn_seed: u64,
    pub unix_time: u64,
    /// A random number, which becomes the identity of a new study.
    pub nonce: u64,
    pub settlement: Option<Settlement>,
    pub retry_failed: bool,
    /// Skip the search, and confirm its best trials.
    pub confirm: Option<Confirm>,
    /// Confirm these as well.
    pub confirm_trials: Vec<TrialId>,
    /// Skip the search, and run only this.
    pub continuation: Option<Continuation>,
    pub earlier: EarlierResults,
    /// The copy of the code to start from, if it is not the stored one.
    pub snapshot: Option<CodeSnapshot>,
    /// How long the job that `tune submit` has started this process in has left.
    pub time_left: Option<Duration>,
}

/// What `tune extend` or `tune fork` asks for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Continuation {
    /// The best `top` configurations and those of these trials.
    Extend {
        max_step: Step,
        top: usize,
        trials: Vec<TrialId>,
    },
    Fork {
        trial: TrialId,
        values: Params,
        max_step: Option<Step>,
    },
}

/// A checkpoint is to be copied to the host of an attempt that waits for it.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub attempt: AttemptId,
    pub checkpoint: Checkpoint,
    pub host: String,
    /// The attempt's folder, on its host.
    pub folder: String,
}

/// What the user says of the results from before an edit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Settlement {
    /// The edit does not affect scores, so they count as current.
    AcceptChanges,
    /// It does, so they stay stored and count no more.
    RerunOutdated,
}

/// What a version of the study file needs from disk, beside the journal.
#[derive(Clone, Debug, Default)]
pub struct EarlierResults {
    /// The studies of `warm_start`.
    pub studies: Vec<EarlierStudy>,
    /// The ended runs that today's `[metric]` scores otherwise, or finds more metrics for.
    pub rescored: Vec<Rescoring>,
    /// Today's digests of the files that attempts have loaded. A file that is left out is unchanged.
    pub code: BTreeMap<String, String>,
}

/// What an edit of `[metric]` changes for one run.
#[derive(Clone, Debug)]
pub struct Rescoring {
    pub run: RunId,
    pub metrics: Option<MetricValues>,
    /// `None` if its result stays as it is.
    pub result: Option<NewResult>,
}

#[derive(Clone, Debug)]
pub struct NewResult {
    pub ending: Ending,
    pub progress: Option<Progress>,
    pub warnings: Vec<Warning>,
    /// `None` if the stored curve stays.
    pub curve: Option<Arc<[Report]>>,
    /// Its steps went back.
    pub disorder: Option<Warning>,
}

/// What another `tune` command asks of a study.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ControlRequest {
    Stop,
    Drain,
    Reload {
        source: Box<Source>,
        settlement: Option<Settlement>,
        /// The process that carries the request out reads these, since only it knows which runs have ended by then.
        #[serde(skip)]
        earlier: EarlierResults,
    },
    Kill(TrialId),
    Continue(Continuation),
    Add {
        params: Params,
        /// The `Study::version` whose space the values were checked against.
        version: usize,
    },
}

/// What was done, or why nothing was, in words for the user.
pub type ControlAnswer = Result<String, String>;

#[derive(Clone, Debug)]
pub enum Input {
    Host(HostEvent),
    /// The answer to `Output::Propose`.
    Proposed(Box<Suggestion>),
    /// The answer to `Output::Recall`.
    Recalled(RunId, Vec<Report>),
    /// The answer to an `Output::Transfer` that has failed, with the cause.
    TransferFailed(AttemptId, String),
    /// Gets one `Output::Answer`.
    Control(ControlRequest),
    /// The first one stops the runs with their grace, the next one kills them.
    Interrupt,
    /// Stops the study for a cause outside the engine.
    Halt(String),
    /// `next_deadline` has come.
    Deadline,
}

/// To be carried out in order. Every record must be written before any message that follows it is sent.
#[derive(Clone, Debug)]
pub enum Output {
    Record(Record),
    Send(HostId, ToAgent),
    Dismiss(HostId, Dismissal),
    Propose(Proposal),
    /// Begin the live attempt's part of the run's curve with this.
    BeginCurve(RunId, CurveHeader),
    /// Append these to the live attempt's curve.
    Store(RunId, Vec<Report>),
    /// Give the run's stored curve as the very next input.
    Recall(RunId),
    Transfer(Transfer),
    Progress(ProgressEvent),
    Answer(ControlAnswer),
    /// The hosts are to follow today's study file.
    Reconfigure,
    /// Make a new sampler, and drop any suggestion that the old one still owes.
    RestartSampler,
}
