//! Which trials can be the best, and their order.

use std::collections::{BTreeMap, BTreeSet};

use super::{ExpectedScore, State, Study, Trial, TrialId};

impl Study {
    /// What a fresh seed of each completed trial is expected to score. It is empty without `count = "auto"`.
    pub fn estimates(&self) -> &BTreeMap<TrialId, ExpectedScore> {
        self.estimates.0.get_or_init(|| super::estimate::estimates(self))
    }

    /// The trial's own score if it can be the best. That takes a completed trial or a pruned one that was confirmed,
    /// with no failed run.
    pub fn eligible_score(&self, trial: &Trial) -> Option<f64> {
        // Where no confirmation at all has worked, the fault lies with the set-up and says nothing about the trials.
        let has_failed = self.confirmation_runs(trial).any(|run| run.state == State::Failed)
            && self.is_any_confirmed(&self.confirmed_trials);
        let has_finished = match self.trial_state(trial) {
            State::Completed => true,
            State::Pruned => self.confirmed_score(trial).is_some(),
            State::Waiting | State::Running | State::Failed => false,
        };
        (has_finished && !has_failed).then(|| self.trial_score(trial)).flatten()
    }

    /// The trials that can be the best, best first: confirmed ones by their confirmed mean, then the rest.
    ///
    /// While only trials that the user named are confirmed, being confirmed says nothing about being good, so their
    /// confirmed means compete with the others' scores. Means of longer runs cannot even do that, and are left out.
    pub fn ranking(&self) -> Vec<TrialId> {
        let has_finalists = self.is_any_confirmed(&self.finalists);
        if !has_finalists && self.spec.confirm.is_some_and(|confirm| confirm.max_step.is_some()) {
            return self.search_ranking();
        }
        self.rank_by(|trial| {
            let score = self.or_estimate(trial, self.eligible_score(trial)?);
            Some(self.confirmed_score(trial).map_or((false, score), |confirmed| (has_finalists, confirmed)))
        })
    }

    fn is_any_confirmed(&self, trials: &BTreeSet<TrialId>) -> bool {
        trials.iter().any(|id| self.confirmed_score(self.trial(*id)).is_some())
    }

    /// The completed trials as the search orders them, whatever their confirmations say.
    pub fn search_ranking(&self) -> Vec<TrialId> {
        self.rank_by(|trial| Some((false, self.or_estimate(trial, self.completed_score(trial)?))))
    }

    fn or_estimate(&self, trial: &Trial, score: f64) -> f64 {
        self.estimates().get(&trial.id).map_or(score, |estimate| estimate.mean)
    }

    fn rank_by(&self, key: impl Fn(&Trial) -> Option<(bool, f64)>) -> Vec<TrialId> {
        let keyed = |trial: &Trial| {
            let (first, score) = key(trial)?;
            Some((first, self.spec.direction.upward(score), trial.id))
        };
        let mut ranked: Vec<_> = self.trials.iter().filter_map(keyed).collect();
        ranked.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
        ranked.into_iter().map(|(_, _, id)| id).collect()
    }
}
