//! A bounded memory of trials, and one scale of merit for all of them, however far each trained.

use std::collections::BTreeMap;

use statrs::distribution::{ContinuousCDF, Normal};

use super::cube::Point;
use super::observation::{Results, Stage};
use crate::study::TrialId;

/// The earliest trials cover the space, so they are kept for good.
const KEPT_EARLIEST: usize = 64;
const KEPT_BEST: usize = 64;
const KEPT_LATEST: usize = 256;
/// Forgetting needs a ranking, so it is done this many trials at a time.
const FORGOTTEN_AT_ONCE: usize = 32;

/// A failure's merit, unless some result has less.
const FAILURE_MERIT: f64 = -1.5;

#[derive(Default)]
pub struct History {
    trials: BTreeMap<TrialId, (Point, Results)>,
}

pub struct Rated<'a> {
    pub point: &'a Point,
    /// Roughly standard normal over all trials; higher is better.
    pub merit: f64,
    pub failed: bool,
}

/// Both lists are in the order of creation.
#[derive(Default)]
pub struct Evidence<'a> {
    pub rated: Vec<Rated<'a>>,
    /// Trials with no result yet.
    pub pending: Vec<&'a Point>,
}

impl Evidence<'_> {
    /// Every trial's point, with a result or not.
    pub fn tried(&self) -> impl Iterator<Item = &Point> {
        self.rated.iter().map(|trial| trial.point).chain(self.pending.iter().copied())
    }

    /// Indices into `rated`.
    pub fn best_first(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.rated.len()).collect();
        order.sort_by(|a, b| self.rated[*b].merit.total_cmp(&self.rated[*a].merit));
        order
    }
}

impl History {
    pub fn record(&mut self, trial: TrialId, point: Point, results: Results) {
        self.trials.insert(trial, (point, results));
        if self.trials.len() > KEPT_EARLIEST + KEPT_BEST + KEPT_LATEST + FORGOTTEN_AT_ONCE {
            self.forget();
        }
    }

    fn forget(&mut self) {
        let merits = self.merits().into_iter().map(|merit| merit.unwrap_or(f64::MIN));
        let trials = self.trials.keys().copied().zip(merits);
        let mut middle: Vec<_> = trials.take(self.trials.len() - KEPT_LATEST).skip(KEPT_EARLIEST).collect();
        middle.sort_by(|a, b| b.1.total_cmp(&a.1));
        for (trial, _) in &middle[KEPT_BEST..] {
            self.trials.remove(trial);
        }
    }

    pub fn evidence(&self) -> Evidence<'_> {
        let merits = self.merits();
        let worst = merits.iter().flatten().copied().fold(FAILURE_MERIT, f64::min);
        let mut evidence = Evidence::default();
        for ((point, results), merit) in self.trials.values().zip(merits) {
            let failed = matches!(results, Results::Failed);
            match merit.or(failed.then_some(worst)) {
                Some(merit) => evidence.rated.push(Rated { point, merit, failed }),
                None => evidence.pending.push(point),
            }
        }
        evidence
    }

    /// Trials get normal scores among those that were first measured at the same stage. At each stage, all that
    /// reached it then trade their scores by their values there. So values are only ever compared within a stage,
    /// and a later stage overrules an earlier one.
    fn merits(&self) -> Vec<Option<f64>> {
        let mut stages: BTreeMap<Stage, Vec<(usize, f64)>> = BTreeMap::new();
        for (index, (_, results)) in self.trials.values().enumerate() {
            if let Results::Values(values) = results {
                values.iter().for_each(|(stage, value)| stages.entry(*stage).or_default().push((index, *value)));
            }
        }
        let mut merits = vec![None; self.trials.len()];
        for mut present in stages.into_values() {
            let mut scores: Vec<f64> = present.iter().filter_map(|(index, _)| merits[*index]).collect();
            scores.extend(normal_scores(present.len() - scores.len()));
            scores.sort_unstable_by(f64::total_cmp);
            present.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
            let mut scores = scores.into_iter();
            for tied in present.chunk_by(|a, b| a.1 == b.1) {
                let shared = scores.by_ref().take(tied.len()).sum::<f64>() / tied.len() as f64;
                tied.iter().for_each(|(index, _)| merits[*index] = Some(shared));
            }
        }
        merits
    }
}

fn normal_scores(count: usize) -> impl Iterator<Item = f64> {
    (0..count).map(move |rank| Normal::standard().inverse_cdf((rank as f64 + 0.5) / count as f64))
}
