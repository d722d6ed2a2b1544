//! What the user's requests mean for trials: those that were added, and those that were killed.

use super::{Origin, Request, Run, State, Study, Trial};
use crate::primitives::Decision;

impl Study {
    /// Whether `tune kill` ended this run, and not a rung.
    pub fn was_killed(&self, run: &Run) -> bool {
        let was_judged = run
            .verdicts
            .last()
            .is_some_and(|last| last.decision == Decision::Prune);
        run.state == State::Pruned && !was_judged && self.trial(run.trial).killed
    }

    /// Whether the run completed, or was pruned at a rung.
    pub fn is_result(&self, run: &Run) -> bool {
        run.state.ended_well() && !self.was_killed(run)
    }

    pub fn has_results(&self) -> bool {
        self.runs.iter().any(|run| self.is_result(run))
    }

    /// Whether a search is to run this trial. An added one counts toward `trials`, but runs even
    /// past it.
    pub fn is_within_budget(&self, trial: &Trial) -> bool {
        !trial.superseded
            && (trial.origin == Origin::Added || trial.is_continued || !self.is_past_budget(trial))
    }

    /// How many trials count toward `trials`.
    pub fn budgeted_trials(&self) -> u64 {
        self.index().budgeted_trials
    }

    /// A search's `trials`, and the trials that were added past it.
    pub fn planned_trials(&self) -> Option<u64> {
        let added = self
            .requests
            .iter()
            .filter_map(|(_, request)| match request {
                Request::Add(trial) => Some(self.trial(*trial)),
                _ => None,
            });
        let added_past = added.filter(|trial| !trial.superseded && self.is_past_budget(trial));
        Some(self.spec.trials? + added_past.count() as u64)
    }

    fn is_past_budget(&self, trial: &Trial) -> bool {
        let place = self.index().counts(trial.id).place_in_budget;
        self.spec.trials.is_some_and(|budget| place >= budget)
    }
}
