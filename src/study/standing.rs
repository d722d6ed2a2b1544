//! How trials stand: their states, their scores and their order.

use super::{Purpose, Run, State, Study, Trial, TrialId};
use crate::spec::Mode;

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let values: Vec<f64> = values.collect();
    let count = values.len() as f64;
    let exact = Some(values.iter().sum::<f64>() / count).filter(|mean| mean.is_finite());
    // Dividing first rounds more, but keeps the sum of huge scores finite.
    (count > 0.0).then(|| exact.unwrap_or_else(|| values.iter().map(|value| value / count).sum()))
}

impl Study {
    /// A trial's runs without its confirmations. In a search, only the first is judged at rungs.
    pub fn own_runs<'a>(&'a self, trial: &'a Trial) -> impl Iterator<Item = &'a Run> {
        trial.runs.iter().map(|id| self.run(*id)).filter(|run| run.purpose != Purpose::Confirm)
    }

    pub fn confirmation_runs<'a>(&'a self, trial: &'a Trial) -> impl Iterator<Item = &'a Run> {
        trial.runs.iter().map(|id| self.run(*id)).filter(|run| run.purpose == Purpose::Confirm)
    }

    /// The entries of `[seeds]` that a trial has no run for yet.
    pub fn missing_replicates<'a>(&'a self, trial: &'a Trial) -> impl Iterator<Item = u64> {
        let wanted = self.spec.seeds.values.as_deref().unwrap_or(&[0]);
        let any_will_do = self.spec.seeds.values.is_none();
        let is_missing = move |wanted: &u64| !self.own_runs(trial).any(|run| any_will_do || run.replicate == *wanted);
        wanted.iter().copied().filter(is_missing)
    }

    pub fn trial_state(&self, trial: &Trial) -> State {
        let any = |state| self.own_runs(trial).any(|run| run.state == state);
        let unfinished = [State::Pruned, State::Running, State::Waiting, State::Failed];
        unfinished.into_iter().find(|state| any(*state)).unwrap_or_else(|| {
            let owed = self.spec.mode == Mode::Search && self.missing_replicates(trial).next().is_some();
            if owed || !any(State::Completed) { State::Waiting } else { State::Completed }
        })
    }

    /// The mean score of the trial's own runs that have one.
    pub fn trial_score(&self, trial: &Trial) -> Option<f64> {
        mean(self.own_runs(trial).filter_map(Run::score))
    }

    /// The score of each seed that the trial has completed, over all its tasks.
    pub fn seed_scores(&self, trial: &Trial) -> Vec<f64> {
        self.own_runs(trial).filter(|run| run.state == State::Completed).filter_map(Run::score).collect()
    }

    pub fn estimates(&self) -> std::collections::BTreeMap<TrialId, super::ExpectedScore> {
        super::estimate::estimates(self)
    }

    /// The mean over the trial's confirmations that completed.
    pub fn confirmed_score(&self, trial: &Trial) -> Option<f64> {
        mean(self.confirmation_runs(trial).filter_map(Run::score))
    }

    /// The score of a trial whose own runs all completed.
    pub fn completed_score(&self, trial: &Trial) -> Option<f64> {
        self.trial_score(trial).filter(|_| self.trial_state(trial) == State::Completed)
    }

    /// The score of a trial that can be the best: one that completed, with no failed run.
    pub fn eligible_score(&self, trial: &Trial) -> Option<f64> {
        self.completed_score(trial).filter(|_| self.confirmation_runs(trial).all(|run| run.state != State::Failed))
    }

    /// The trials that can be the best, best first: confirmed ones by their confirmed mean, then the rest.
    pub fn ranking(&self) -> Vec<TrialId> {
        self.rank_by(|trial| {
            let score = self.eligible_score(trial)?;
            Some(self.confirmed_score(trial).map_or((false, score), |confirmed| (true, confirmed)))
        })
    }

    /// The completed trials by their own scores, whatever their confirmations say.
    pub fn search_ranking(&self) -> Vec<TrialId> {
        self.rank_by(|trial| Some((false, self.completed_score(trial)?)))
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
