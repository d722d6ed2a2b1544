//! A bounded memory of trials, and one scale for all of them, however far each trained.

use std::collections::BTreeMap;

use statrs::distribution::{ContinuousCDF, Normal};

use super::observation::TrialResults;
use super::preference::preferences;
use super::projection::final_values;
use super::rated::{Rated, RatedTrials};
use crate::assessment::stages::{self, StageValues};
use crate::model::{self, SeedOutcome, UnitPoint};
use crate::study::TrialId;

/// The earliest trials cover the space, so they are kept for good.
const KEPT_EARLIEST: usize = 64;
const KEPT_BEST: usize = 64;
const KEPT_LATEST: usize = 256;
/// Forgetting needs a ranking, so it is done this many trials at a time.
const FORGOTTEN_AT_ONCE: usize = 32;

/// A failure's normal score, unless some result has less.
const FAILURE_SCORE: f64 = -1.5;

pub struct Remembered {
    pub id: TrialId,
    pub point: UnitPoint,
    pub results: TrialResults,
}

#[derive(Default)]
pub struct TrialHistory {
    trials: BTreeMap<TrialId, Remembered>,
}

impl TrialHistory {
    pub fn record(&mut self, id: TrialId, point: UnitPoint, results: TrialResults) {
        self.trials.insert(id, Remembered { id, point, results });
        if self.trials.len() > KEPT_EARLIEST + KEPT_BEST + KEPT_LATEST + FORGOTTEN_AT_ONCE {
            self.forget_the_least_useful();
        }
    }

    pub fn forget(&mut self, id: TrialId) {
        self.trials.remove(&id);
    }

    fn forget_the_least_useful(&mut self) {
        struct Candidate {
            id: TrialId,
            seeds: usize,
            preference: f64,
        }
        let sound = self.rated().rated.into_iter().filter(|trial| !trial.failed);
        let preferences = BTreeMap::from_iter(sound.map(|trial| (trial.id, trial.preference)));
        let older = self.trials().take(self.trials.len() - KEPT_LATEST);
        let mut middle = Vec::from_iter(older.skip(KEPT_EARLIEST).map(|trial| Candidate {
            id: trial.id,
            seeds: trial.results.seeds.len(),
            preference: preferences.get(&trial.id).copied().unwrap_or(f64::MIN),
        }));
        // Seeds come first, since a leader's mean is often below the luckiest single scores.
        middle.sort_by(|a, b| {
            let by_seeds = b.seeds.cmp(&a.seeds);
            by_seeds.then(b.preference.total_cmp(&a.preference))
        });
        for candidate in &middle[KEPT_BEST..] {
            self.forget(candidate.id);
        }
    }

    /// In the order of their creation.
    pub fn trials(&self) -> impl DoubleEndedIterator<Item = &Remembered> + Clone {
        self.trials.values()
    }

    pub fn get(&self, id: TrialId) -> Option<&Remembered> {
        self.trials.get(&id)
    }

    /// The trials that have completed a seed and have not failed.
    pub fn completed(&self) -> impl DoubleEndedIterator<Item = &Remembered> + Clone {
        self.trials()
            .filter(|trial| !trial.results.seeds.is_empty())
    }

    /// The seeds of each completed trial.
    pub fn seeds(&self) -> Vec<&[SeedOutcome]> {
        Vec::from_iter(self.completed().map(|trial| &trial.results.seeds[..]))
    }

    pub fn is_noiseless(&self) -> bool {
        let inputs = self.completed().map(|trial| model::features(&trial.point));
        model::is_noiseless(&self.seeds(), || inputs.collect())
    }

    /// Each trial's rank across stages, as a quantile of the standard normal distribution.
    pub fn normal_scores(&self) -> Vec<Option<f64>> {
        let values = self.trials().map(|trial| trial.results.ranked_stages());
        stages::ranks(values, |quantile| Normal::standard().inverse_cdf(quantile))
    }

    pub fn rated(&self) -> RatedTrials<'_> {
        let scores = self.normal_scores();
        let worst = scores
            .iter()
            .flatten()
            .copied()
            .fold(FAILURE_SCORE, f64::min);
        let objectives = self.final_objectives();
        let margins = self.final_values_of(|results| &results.margins);
        let mut all = RatedTrials::default();
        for (index, (trial, score)) in self.trials().zip(scores).enumerate() {
            let failed = trial.results.failed;
            let Some(normal_score) = score.or(failed.then_some(worst)) else {
                all.pending.push(&trial.point);
                continue;
            };
            all.rated.push(Rated {
                id: trial.id,
                point: &trial.point,
                normal_score,
                failed,
                seeds: trial.results.seeds.len().max(1),
                objectives: objectives.iter().map(|each| each[index]).collect(),
                margins: margins.iter().map(|each| each[index]).collect(),
                preference: normal_score,
            });
        }
        if !objectives.is_empty() || !margins.is_empty() {
            let preferences = preferences(&all.rated);
            for (trial, preference) in all.rated.iter_mut().zip(preferences) {
                trial.preference = preference;
            }
        }
        all
    }

    /// For each of several quantities, every trial's value.
    fn final_values_of(
        &self,
        quantities: fn(&TrialResults) -> &Vec<StageValues>,
    ) -> Vec<Vec<Option<f64>>> {
        let all = self.trials().map(|trial| quantities(&trial.results));
        let count = all.clone().next().map_or(0, Vec::len);
        (0..count)
            .map(|quantity| final_values(all.clone().map(|each| &each[quantity][..])))
            .collect()
    }

    /// The reward, which is the worst one for a failure, and the objectives of `also`. Without
    /// those it is empty.
    fn final_objectives(&self) -> Vec<Vec<Option<f64>>> {
        let mut objectives = self.final_values_of(|results| &results.objectives);
        if objectives.is_empty() {
            return objectives;
        }
        let mut rewards = final_values(self.trials().map(|trial| trial.results.ranked_stages()));
        let worst = rewards.iter().flatten().copied().reduce(f64::min);
        for (reward, trial) in rewards.iter_mut().zip(self.trials()) {
            if trial.results.failed {
                *reward = worst;
            }
        }
        objectives.insert(0, rewards);
        objectives
    }
}
