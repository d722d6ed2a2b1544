//! What goes into the engine, and what comes out.

use super::{Dismissal, HostEvent, HostId};
use crate::sampler::{Observation, Sampler};
use crate::space::Params;
use crate::spec::{Confirm, Source};
use crate::study::{Record, RunId, TrialId};
use crate::wire::{Report, ToAgent};

/// What one start of `tune` asks of a study.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub source: Source,
    /// The study file's folder, relative to the study directory.
    pub root: String,
    /// Used when neither the file nor the journal has a study seed.
    pub drawn_seed: u64,
    pub unix_time: u64,
    pub retry_failed: bool,
    /// Skip the search, and confirm its best trials.
    pub confirm: Option<Confirm>,
}

#[derive(Clone, Debug)]
pub enum Input {
    Host(HostEvent),
    Proposed(Params),
    /// The answer to `Output::Recall`.
    Recalled(RunId, Vec<Report>),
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
    /// Append these to the live attempt's curve.
    Store(RunId, Vec<Report>),
    /// Give the run's stored curve as the very next input.
    Recall(RunId),
    Notice(Notice),
}

/// A job for the sampler, which may take long enough to need its own thread.
#[derive(Clone, Debug)]
pub struct Proposal {
    pub(super) trial: TrialId,
    pub(super) fixed: Params,
    pub(super) news: Vec<Observation>,
}

impl Proposal {
    pub fn make(self, sampler: &mut Sampler) -> Params {
        self.news.into_iter().for_each(|observation| sampler.observe(observation));
        sampler.propose(self.trial, &self.fixed)
    }
}

/// Something for the user that no record says.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// The trial of this run now has the best score.
    Best(RunId),
    Info(String),
    Warning(String),
}

/// How far the study is: in trials for a search, in runs for a grid or a confirmation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub ended: u64,
    pub failed: u64,
    pub total: Option<u64>,
}
