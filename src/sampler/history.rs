//! A bounded memory of trials, and one scale of merit for all of them, however far each trained.

use std::collections::BTreeMap;

use statrs::distribution::{ContinuousCDF, Normal};

use super::observation::TrialResults;
use crate::model::UnitPoint;
use crate::study::{TrialId, stages};

/// The earliest trials cover the space, so they are kept for good.
const KEPT_EARLIEST: usize = 64;
const KEPT_BEST: usize = 64;
const KEPT_LATEST: usize = 256;
/// Forgetting needs a ranking, so it is done this many trials at a time.
const FORGOTTEN_AT_ONCE: usize = 32;

/// A failure's merit, unless some result has less.
const FAILURE_MERIT: f64 = -1.5;

#[derive(Default)]
pub struct TrialHistory {
    trials: BTreeMap<TrialId, (UnitPoint, TrialResults)>,
}

pub struct Rated<'a> {
    pub point: &'a UnitPoint,
    /// Merits are roughly standard normal over all trials, and higher is better.
    pub merit: f64,
    pub failed: bool,
    /// How many seeds the merit rests on.
    pub seeds: usize,
}

/// Both lists are in the order of creation.
#[derive(Default)]
pub struct RatedTrials<'a> {
    pub rated: Vec<Rated<'a>>,
    /// Trials with no result yet.
    pub pending: Vec<&'a UnitPoint>,
}

impl RatedTrials<'_> {
    /// Every trial's point, with a result or not.
    pub fn tried(&self) -> impl Iterator<Item = &UnitPoint> {
        self.rated.iter().map(|trial| trial.point).chain(self.pending.iter().copied())
    }

    /// Indices into `rated`.
    pub fn best_first(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.rated.len()).collect();
        order.sort_by(|a, b| self.rated[*b].merit.total_cmp(&self.rated[*a].merit));
        order
    }
}

impl TrialHistory {
    pub fn record(&mut self, trial: TrialId, point: UnitPoint, results: TrialResults) {
        self.trials.insert(trial, (point, results));
        if self.trials.len() > KEPT_EARLIEST + KEPT_BEST + KEPT_LATEST + FORGOTTEN_AT_ONCE {
            self.forget();
        }
    }

    fn forget(&mut self) {
        // A trial's number of seeds comes first, since a leader's mean is often below the luckiest single scores.
        let seeds = self.trials.values().map(|(_, results)| results.seeds.len());
        let merits = seeds.zip(self.merits().into_iter().map(|merit| merit.unwrap_or(f64::MIN)));
        let trials = self.trials.keys().copied().zip(merits);
        let mut middle: Vec<_> = trials.take(self.trials.len() - KEPT_LATEST).skip(KEPT_EARLIEST).collect();
        middle.sort_by(|a, b| b.1.0.cmp(&a.1.0).then(b.1.1.total_cmp(&a.1.1)));
        for (trial, _) in &middle[KEPT_BEST..] {
            self.trials.remove(trial);
        }
    }

    pub fn evidence(&self) -> RatedTrials<'_> {
        let merits = self.merits();
        let worst = merits.iter().flatten().copied().fold(FAILURE_MERIT, f64::min);
        let mut evidence = RatedTrials::default();
        for ((point, results), merit) in self.trials.values().zip(merits) {
            let (failed, seeds) = (results.failed, results.seeds.len().max(1));
            match merit.or(failed.then_some(worst)) {
                Some(merit) => evidence.rated.push(Rated { point, merit, failed, seeds }),
                None => evidence.pending.push(point),
            }
        }
        evidence
    }

    /// The trials that have completed a seed and failed on none.
    pub fn completed(&self) -> impl Iterator<Item = (TrialId, &UnitPoint, &TrialResults)> {
        let all = self.trials.iter().map(|(trial, (point, results))| (*trial, point, results));
        all.filter(|(.., results)| !results.seeds.is_empty())
    }

    /// Ranks across stages, as normal scores.
    fn merits(&self) -> Vec<Option<f64>> {
        let values = self.trials.values().map(|(_, results)| &results.stages[..]);
        stages::ranks(values, |quantile| Normal::standard().inverse_cdf(quantile))
    }
}
