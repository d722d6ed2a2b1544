//! What a running study tells whoever displays it. A display needs these events and the study, and nothing else.

use crate::study::{Millis, RunId, Study, TrialId, Verdict};

#[derive(Clone, Debug, PartialEq)]
pub enum ProgressEvent {
    AttemptStarted(RunId),
    Pruned(RunId, Verdict),
    /// The run's latest attempt has ended. One that the study's own stop cut off is not told.
    AttemptEnded {
        run: RunId,
        /// Its trial now has the best score.
        is_best: bool,
    },
    /// The trial does not start its remaining tasks.
    TrialDropped(TrialId),
    /// By `tune kill`. Its live attempts have yet to end.
    TrialKilled(TrialId),
    Slots(HostSlots),
    /// What the hosts have begun to wait for, such as Slurm's queue.
    Waiting(String),
    Note(String),
    Warning(String),
    /// The study is ending this many runs, and then closes.
    Stopping(usize),
    /// Comes several times a second.
    Heartbeat(StudyStatus),
}

#[derive(Clone, Debug, PartialEq)]
pub struct HostSlots {
    pub host: String,
    pub slots: u32,
    /// The cards behind those slots; 0 for CPU slots.
    pub gpus: u32,
    /// Which cards are left out, and why.
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StudyStatus {
    pub now: Millis,
    pub activity: Activity,
    pub completion: Completion,
    pub live_attempts: usize,
    /// The best score of a completed trial.
    pub best: Option<f64>,
    /// When `time_limit` ends the study.
    pub time_limit_at: Option<Millis>,
    /// The expected time until the study is done.
    pub remaining: Option<Millis>,
    pub more_trials_help: Option<bool>,
    /// Why hosts have no slots, or have not come.
    pub waiting_for: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Searching,
    Confirming,
    Stopping,
}

/// How far the study is: in trials for a search, in runs for a grid or a confirmation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Completion {
    pub ended: u64,
    pub failed: u64,
    pub total: Option<u64>,
}

/// Whoever shows the study's progress. It must not block.
pub trait Reporter {
    fn report(&mut self, study: &Study, event: ProgressEvent);
}
