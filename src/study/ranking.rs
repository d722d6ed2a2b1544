//! Which trials can be the best, their order, and the Pareto front among them.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::{ExpectedScore, State, Study, Trial, TrialId};

/// A trial's place in an order. Every value is turned so that higher is better.
struct Place {
    id: TrialId,
    /// Whether it goes before all trials without this mark, and then its score.
    key: (bool, f64),
    /// On the objectives of `also`.
    further: Option<Vec<f64>>,
}

impl Study {
    /// What a fresh seed of each completed trial is expected to score. It is empty without `count = "auto"`.
    pub fn estimates(&self) -> &BTreeMap<TrialId, ExpectedScore> {
        self.estimates
            .0
            .get_or_init(|| super::estimate::estimates(self))
    }

    /// The trial's own score if it can be the best. That takes a completed trial or a pruned one that was confirmed,
    /// with no failed run and none that breaks `require`.
    pub fn eligible_score(&self, trial: &Trial) -> Option<f64> {
        let has_finished = match self.trial_state(trial) {
            State::Completed => true,
            State::Pruned => self.confirmed_score(trial).is_some() && !trial.killed,
            State::Waiting | State::Running | State::Failed => false,
        };
        let is_sound = || !self.has_failed_confirmation(trial) && self.is_feasible(trial);
        (has_finished && is_sound())
            .then(|| self.trial_score(trial))
            .flatten()
    }

    /// Where no confirmation at all has worked, the fault lies with the set-up and says nothing about the trials.
    pub fn has_failed_confirmation(&self, trial: &Trial) -> bool {
        self.confirmation_runs(trial)
            .any(|run| run.state == State::Failed)
            && self
                .confirmed_trials
                .iter()
                .any(|id| self.confirmed_score(self.trial(*id)).is_some())
    }

    /// The trials that can be the best, best first: confirmed ones by their confirmed mean, then the rest.
    ///
    /// While only trials that the user named are confirmed and sound, being confirmed says nothing about being good, so their
    /// confirmed means compete with the others' scores. Means of longer runs cannot even do that, and are left out.
    pub fn ranking(&self) -> Vec<TrialId> {
        self.places().into_iter().map(|place| place.id).collect()
    }

    /// The ranked trials that no other matches on the reward and on every objective of `also` while beating it on one,
    /// best first. Rewards compare as they do in the ranking. There is no front without `also`.
    pub fn pareto_front(&self) -> Option<Vec<TrialId>> {
        self.spec.metric.also.first()?;
        let mut front: Vec<(Place, Vec<f64>)> = Vec::new();
        for mut place in self.places() {
            let Some(own) = place.further.take() else {
                continue;
            };
            let dominates = |(other, theirs): &(Place, Vec<f64>)| {
                theirs.iter().zip(&own).all(|(theirs, own)| theirs >= own)
                    && (other.key, theirs) != (place.key, &own)
            };
            // The latest member is the cheapest so far, and so the likeliest to dominate.
            if !front.iter().rev().any(dominates) {
                front.push((place, own));
            }
        }
        Some(front.into_iter().map(|(place, _)| place.id).collect())
    }

    fn places(&self) -> Vec<Place> {
        let has_finalists = self.has_confirmed_finalist();
        if !has_finalists
            && self
                .spec
                .confirm
                .is_some_and(|confirm| confirm.max_step.is_some())
        {
            let score = |trial: &Trial| self.eligible_score(trial).and(self.completed_score(trial));
            return self.rank_by(|trial| Some((false, self.or_estimate(trial, score(trial)?))));
        }
        self.rank_by(|trial| {
            let score = self.or_estimate(trial, self.eligible_score(trial)?);
            Some(
                self.confirmed_score(trial)
                    .map_or((false, score), |confirmed| (has_finalists, confirmed)),
            )
        })
    }

    /// Whether a trial that was confirmed for leading the search can still be the best.
    pub fn has_confirmed_finalist(&self) -> bool {
        let mut finalists = self.finalists.iter().map(|id| self.trial(*id));
        finalists.any(|trial| {
            self.confirmed_score(trial)
                .and(self.eligible_score(trial))
                .is_some()
        })
    }

    /// The completed trials that meet `require`, as the search orders them, whatever their confirmations say.
    pub fn search_ranking(&self) -> Vec<TrialId> {
        let key = |trial: &Trial| {
            let score = self
                .completed_score(trial)
                .filter(|_| self.first_breach(self.own_runs(trial)).is_none())?;
            Some((false, self.or_estimate(trial, score)))
        };
        self.rank_by(key)
            .into_iter()
            .map(|place| place.id)
            .collect()
    }

    fn or_estimate(&self, trial: &Trial, score: f64) -> f64 {
        self.estimates()
            .get(&trial.id)
            .map_or(score, |estimate| estimate.mean)
    }

    /// The objectives of `also` break ties, so that the best trial is always on the front. A trial that breaks one of
    /// today's constraints has no place, since a confirmation would run it again.
    fn rank_by(&self, key: impl Fn(&Trial) -> Option<(bool, f64)>) -> Vec<Place> {
        let place = |trial: &Trial| {
            let (first, score) = key(trial)?;
            // Adding zero turns -0 into 0, which would otherwise sort apart from it.
            let key = (first, self.spec.direction.upward(score) + 0.0);
            Some(Place {
                id: trial.id,
                key,
                further: self.further_objectives(trial),
            })
        };
        let mut places: Vec<_> = self
            .trials
            .iter()
            .filter(|trial| self.broken_constraint(trial).is_none())
            .filter_map(place)
            .collect();
        places.sort_by(|a, b| {
            let by_further = || b.further.partial_cmp(&a.further).unwrap_or(Ordering::Equal);
            b.key
                .0
                .cmp(&a.key.0)
                .then(b.key.1.total_cmp(&a.key.1))
                .then_with(by_further)
        });
        places
    }
}
