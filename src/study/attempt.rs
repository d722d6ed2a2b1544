//! One process tree of a run: where it ran, and how it ended.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::primitives::{Code, RunId, Step};
use crate::space::Params;

/// A moment in the study's running time, which stands still while no `tune` runs it.
pub type Millis = u64;

pub fn millis(duration: std::time::Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}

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
    /// How many attempts of the study had started before it.
    pub(super) serial: usize,
    /// One of the run's verdicts is on its reports.
    pub(super) was_judged: bool,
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
    /// The attempt began in an empty folder, so no earlier attempt's reports are its own.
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
    /// The step at which it was to save and exit, if that is before the run's end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pause: Option<Step>,
}

/// A run's folder as one of its attempts left it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Checkpoint {
    pub run: RunId,
    /// Counts from 1.
    pub attempt: u32,
    pub step: Step,
}

/// How well a run did toward the end of a stretch.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Standing {
    pub score: f64,
    /// The standard error of the score, if there were enough reports to tell.
    pub error: Option<f64>,
}

/// A part of a run that its next attempt goes on from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch {
    pub end: Checkpoint,
    /// The step of its last report, which may lie short of its end.
    pub reported: Step,
    /// It is `None` where the run had ended, and was extended.
    pub standing: Option<Standing>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Completed,
    Pruned,
    /// It has trained one stretch of its run, and left a checkpoint for the next.
    Paused(Standing),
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
    /// It was to go on from a checkpoint, but began again or trained no further.
    NotResumed,
}
