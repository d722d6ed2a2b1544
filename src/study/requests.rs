//! What the user's requests mean for trials: those that were added, and those that were killed.

use super::{Millis, Request, Run, State, Study, Trial, TrialId};

impl Study {
    /// The trial that the request names must exist.
    pub(super) fn apply_request(&mut self, at: Millis, request: Request) {
        self.requests.push((at, request));
        match request {
            Request::Add(trial) => self.trials[trial.0 as usize].added = true,
            Request::Kill(trial) => {
                let trial = &mut self.trials[trial.0 as usize];
                trial.killed = true;
                for id in &trial.runs {
                    let run = &mut self.runs[id.0 as usize];
                    if !run.state.has_ended() {
                        let former = std::mem::replace(&mut run.state, State::Pruned);
                        self.index.recount(&self.spec, run, Some(former));
                    }
                }
            }
            Request::Stop | Request::Drain | Request::Reload => {}
        }
    }

    pub(super) fn state_when_queued(&self, trial: TrialId) -> State {
        if self.trial(trial).killed {
            State::Pruned
        } else {
            State::Waiting
        }
    }

    /// Whether `tune kill` ended this run, and not a rung.
    pub fn was_killed(&self, run: &Run) -> bool {
        let was_judged = run
            .verdicts
            .last()
            .is_some_and(|last| last.decision == crate::primitives::Decision::Prune);
        run.state == State::Pruned && !was_judged
    }

    /// Whether the run shows that the script works, which a killed one does not.
    pub fn is_result(&self, run: &Run) -> bool {
        run.state.ended_well() && !self.was_killed(run)
    }

    pub fn has_results(&self) -> bool {
        self.runs.iter().any(|run| self.is_result(run))
    }

    /// Whether a search is to run this trial. An added one counts toward `trials`, but runs even past it.
    pub fn is_within_budget(&self, trial: &Trial) -> bool {
        trial.added
            || self
                .spec
                .trials
                .is_none_or(|budget| u64::from(trial.id.0) < budget)
    }

    /// A search's `trials`, and the trials that were added past it.
    pub fn planned_trials(&self) -> Option<u64> {
        let budget = self.spec.trials?;
        let is_past = |(_, request): &&(_, Request)| matches!(request, Request::Add(id) if u64::from(id.0) >= budget);
        Some(budget + self.requests.iter().filter(is_past).count() as u64)
    }
}
