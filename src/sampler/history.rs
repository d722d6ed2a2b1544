//! A bounded memory of trials, and one scale of merit for all of them, however far each trained.

use std::collections::BTreeMap;

use statrs::distribution::{ContinuousCDF, Normal};

use super::observation::TrialResults;
use super::projection::final_values;
use super::rated::{Rated, RatedTrials};
use super::standing::standings;
use crate::assessment::stages::{self, StageValues};
use crate::model::UnitPoint;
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
pub struct TrialHistory {
    trials: BTreeMap<TrialId, (UnitPoint, TrialResults)>,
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
        let rated = self
            .evidence()
            .rated
            .into_iter()
            .filter(|trial| !trial.failed);
        let standings: BTreeMap<TrialId, f64> =
            rated.map(|trial| (trial.id, trial.standing)).collect();
        let standing = |id: &TrialId| standings.get(id).copied().unwrap_or(f64::MIN);
        let trials = self
            .trials
            .iter()
            .map(|(id, (_, results))| (*id, (results.seeds.len(), standing(id))));
        let mut middle: Vec<_> = trials
            .take(self.trials.len() - KEPT_LATEST)
            .skip(KEPT_EARLIEST)
            .collect();
        middle.sort_by(|a, b| b.1.0.cmp(&a.1.0).then(b.1.1.total_cmp(&a.1.1)));
        for (trial, _) in &middle[KEPT_BEST..] {
            self.trials.remove(trial);
        }
    }

    pub fn evidence(&self) -> RatedTrials<'_> {
        let merits = self.merits();
        let worst = merits
            .iter()
            .flatten()
            .copied()
            .fold(FAILURE_MERIT, f64::min);
        let (objectives, margins) = (
            self.final_objectives(),
            self.final_values_of(|results| &results.margins),
        );
        let mut evidence = RatedTrials::default();
        for (index, ((&id, (point, results)), merit)) in self.trials.iter().zip(merits).enumerate()
        {
            let (failed, seeds) = (results.failed, results.seeds.len().max(1));
            let [objectives, margins] =
                [&objectives, &margins].map(|all| all.iter().map(|each| each[index]).collect());
            match merit.or(failed.then_some(worst)) {
                Some(merit) => {
                    evidence.rated.push(Rated {
                        id,
                        point,
                        merit,
                        failed,
                        seeds,
                        objectives,
                        margins,
                        standing: merit,
                    });
                }
                None => evidence.pending.push(point),
            }
        }
        if !objectives.is_empty() || !margins.is_empty() {
            let standings = standings(&evidence.rated);
            evidence
                .rated
                .iter_mut()
                .zip(standings)
                .for_each(|(trial, standing)| trial.standing = standing);
        }
        evidence
    }

    /// For each of several quantities, every trial's value.
    fn final_values_of(
        &self,
        quantities: fn(&TrialResults) -> &Vec<StageValues>,
    ) -> Vec<Vec<Option<f64>>> {
        let all = self.trials.values().map(|(_, results)| quantities(results));
        let count = all.clone().next().map_or(0, Vec::len);
        (0..count)
            .map(|quantity| final_values(all.clone().map(|each| &each[quantity])))
            .collect()
    }

    /// The reward, which is the worst one for a failure, and the objectives of `also`. Without those it is empty.
    fn final_objectives(&self) -> Vec<Vec<Option<f64>>> {
        let mut objectives = self.final_values_of(|results| &results.objectives);
        if !objectives.is_empty() {
            let all = self.trials.values().map(|(_, results)| results);
            let rewards = final_values(all.clone().map(|results| &results.stages));
            let worst = rewards.iter().flatten().copied().reduce(f64::min);
            objectives.insert(
                0,
                all.zip(rewards)
                    .map(|(results, own)| if results.failed { worst } else { own })
                    .collect(),
            );
        }
        objectives
    }

    /// The trials that have completed a seed and failed on none.
    pub fn completed(&self) -> impl Iterator<Item = (TrialId, &UnitPoint, &TrialResults)> {
        let all = self
            .trials
            .iter()
            .map(|(trial, (point, results))| (*trial, point, results));
        all.filter(|(.., results)| !results.seeds.is_empty())
    }

    /// Ranks across stages, as normal scores.
    fn merits(&self) -> Vec<Option<f64>> {
        let values = self.trials.values().map(|(_, results)| &results.stages[..]);
        stages::ranks(values, |quantile| Normal::standard().inverse_cdf(quantile))
    }
}
