//! Everything that a study's events add up to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::index::Index;
use super::lazy::Lazy;
use super::measurements::Measurements;
use super::versions::Versions;
use super::{
    Closing, Confirmation, Estimates, Ladder, Millis, Question, Request, Run, RunId, Trial, TrialId,
};
use crate::primitives::CodeSnapshot;
use crate::spec::{Source, Spec};

#[derive(Clone, Debug, PartialEq)]
pub struct Study {
    pub spec: Arc<Spec>,
    pub source: Source,
    /// The study file's folder, relative to the study directory.
    pub root: String,
    pub seed: u64,
    pub ladder: Option<Ladder>,
    /// The rungs of the tasks that have their own `max_step`.
    pub task_ladders: BTreeMap<String, Ladder>,
    pub trials: Vec<Trial>,
    pub runs: Vec<Run>,
    /// The latest plan.
    pub confirmation: Option<Confirmation>,
    /// The latest plan that confirmed leaders, and not only trials that the user named.
    pub confirmation_of_leaders: Option<Confirmation>,
    /// The trials that were ever chosen for confirmation because they led.
    pub finalists: BTreeSet<TrialId>,
    /// Empty unless a search has recorded some since the last edit.
    pub estimates: Estimates,
    pub requests: Vec<(Millis, Request)>,
    /// What the user has yet to answer.
    pub question: Option<Question>,
    /// The time of the last event.
    pub now: Millis,
    /// When the study was first opened, in seconds since 1970.
    pub created: Option<u64>,
    /// `None` while the study is open, and after a crash.
    pub closing: Option<Closing>,
    /// The names that any version of the study file has varied. The others are constants.
    pub varied: BTreeSet<String>,
    /// Grows whenever results that the study already had may count differently, as after an edit.
    pub revision: u64,
    pub(super) nonce: Option<u64>,
    /// The study's curves have turned out to be noisy.
    pub(super) has_noisy_curves: bool,
    pub(super) versions: Versions,
    /// Oldest first.
    pub(super) snapshots: Vec<CodeSnapshot>,
    pub(super) measurements: Measurements,
    pub(super) attempts_started: usize,
    pub(super) index: Lazy<Index>,
}

impl Study {
    pub fn trial(&self, id: TrialId) -> &Trial {
        &self.trials[id.0 as usize]
    }

    /// For a number that a user has typed. The error is in words for them.
    pub fn find_trial(&self, id: TrialId) -> Result<&Trial, String> {
        self.trials.get(id.0 as usize).ok_or_else(|| {
            let count = self.trials.len();
            format!("there is no trial {id}: the study has {count}, numbered from 0")
        })
    }

    pub fn run(&self, id: RunId) -> &Run {
        &self.runs[id.0 as usize]
    }

    /// The rungs that a run meets, which differ for a task with its own `max_step`.
    pub fn ladder_of(&self, run: &Run) -> Option<&Ladder> {
        let own = run
            .task
            .as_ref()
            .and_then(|task| self.task_ladders.get(task));
        own.or(self.ladder.as_ref())
    }

    /// Whether a run scores the mean of its curve's tail, in place of its last report.
    pub fn averages_tails(&self) -> bool {
        self.has_noisy_curves && self.spec.metric.averages_noisy_tails
    }

    /// Tells this study's folders on a host from those of another with the same path.
    pub fn identity(&self) -> String {
        format!("{}-{}", self.created.unwrap_or(0), self.nonce.unwrap_or(0))
    }

    /// An edited study file, with the defaults that this study began with.
    pub fn with_own_defaults(&self, source: Source) -> Source {
        Source {
            defaults: self.source.defaults.clone(),
            ..source
        }
    }
}
