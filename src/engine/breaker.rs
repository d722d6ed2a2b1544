//! Holds back new runs while everything fails, so that a typo does not spend the budget.

use std::collections::{BTreeMap, BTreeSet};

use super::attempt::LiveAttempt;
use crate::study::{Closing, RunId, State, Study};
use crate::wire::AttemptId;

pub struct CircuitBreaker {
    /// `abort_after`, or 0 once a run has ended well.
    limit: u32,
    failed: BTreeSet<RunId>,
    /// The attempts that were live when the limit was reached. Only these can lift the hold by reporting, or a script
    /// that crashes after its first report would lift it for ever.
    live_when_tripped: Option<Vec<AttemptId>>,
}

impl CircuitBreaker {
    /// Also says whether the failed runs are to run again, as they do after an abort or a correction.
    pub fn open(study: &Study, edited: bool, retry_failed: bool) -> (Self, bool) {
        let none_ended_well = !study.has_results();
        let limit = if none_ended_well {
            study.spec.run.abort_after
        } else {
            0
        };
        let failed = study
            .runs
            .iter()
            .filter(|run| run.state == State::Failed)
            .map(|run| run.id)
            .collect();
        let mut breaker = Self {
            limit,
            failed,
            live_when_tripped: None,
        };
        let was_aborted = study.closing == Some(Closing::Aborted);
        let retry =
            retry_failed || breaker.is_tripped() || (none_ended_well && (edited || was_aborted));
        if retry {
            breaker.failed.clear();
        }
        (breaker, retry)
    }

    pub fn is_tripped(&self) -> bool {
        self.limit > 0 && self.failed.len() >= self.limit as usize
    }

    pub fn on_changed(&mut self, study: &Study, run: RunId, live: &BTreeMap<RunId, LiveAttempt>) {
        match study.run(run).state {
            _ if study.is_result(study.run(run)) => self.limit = 0,
            State::Failed => drop(self.failed.insert(run)),
            _ => drop(self.failed.remove(&run)),
        }
        if self.is_tripped() {
            self.live_when_tripped
                .get_or_insert_with(|| live.values().map(|attempt| attempt.id).collect());
        } else {
            self.live_when_tripped = None;
        }
    }

    pub fn holds(&self, live: &BTreeMap<RunId, LiveAttempt>) -> bool {
        let has_reported = |id: &AttemptId| {
            live.get(&id.run)
                .is_some_and(|live| live.id == *id && live.last_report.is_some())
        };
        self.live_when_tripped
            .as_ref()
            .is_some_and(|live_when_tripped| !live_when_tripped.iter().any(has_reported))
    }
}
