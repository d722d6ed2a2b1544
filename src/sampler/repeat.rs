//! Chooses the trial that earns a further seed under `count = "auto"`: the one with the highest upper confidence bound
//! on its mean, as in Auer et al., "Finite-time Analysis of the Multiarmed Bandit Problem" (2002). Under `also` it is
//! the least certain trial on the front of those bounds.

#[cfg(test)]
mod tests;

use super::history::TrialHistory;
use super::observation::TrialResults;
use crate::model::{self, CompletedTrial, Dimension, Posterior, SeedMeans};
use crate::study::TrialId;

/// Among fewer completed trials than this, the leader is unlikely to stay one.
const FEWEST_COMPLETED: usize = 4;
/// This many repeats may run before the first of them has shown whether the seed matters.
const MOST_BEFORE_EVIDENCE: usize = 2;
/// A trial is not repeated again after this many of its repeats have crashed, and none is if no repeat has completed.
const MOST_CRASHES: usize = 3;
/// A mean that is known to within this share of the spread of all scores needs no further seed.
const SETTLED_SHARE: f64 = 0.05;

pub fn choose(axes: &[Dimension], history: &TrialHistory) -> Option<TrialId> {
    let completed: Vec<_> = history.completed().collect();
    let trials: Vec<_> = completed
        .iter()
        .map(|(_, point, results)| CompletedTrial {
            input: Some(model::features(point)),
            seeds: &results.seeds,
        })
        .collect();
    let pending: usize = completed
        .iter()
        .map(|(.., results)| results.pending_seeds)
        .sum();
    let awaits_evidence =
        pending >= MOST_BEFORE_EVIDENCE && trials.iter().all(|trial| trial.seeds.len() == 1);
    let crashed: usize = completed
        .iter()
        .map(|(.., results)| results.crashed_seeds)
        .sum();
    let always_crashes =
        crashed >= MOST_CRASHES && trials.iter().all(|trial| trial.seeds.len() == 1);
    if trials.len() < FEWEST_COMPLETED
        || awaits_evidence
        || always_crashes
        || model::is_noiseless(&trials)
    {
        return None;
    }
    let means = SeedMeans::fit(axes, &trials);
    // Seeds that are under way will narrow a trial's posterior, so free workers turn to its rivals.
    let deviation = |posterior: &Posterior, pending: usize| {
        posterior.deviation
            / (1.0 + pending as f64 * (posterior.deviation / means.noise).powi(2)).sqrt()
    };
    let contender = |((id, _, results), posterior): (&(TrialId, _, &TrialResults), &Posterior)| {
        let deviation = deviation(posterior, results.pending_seeds);
        let further = results
            .objectives
            .iter()
            .map(|values| Some(values.last()?.1))
            .collect::<Option<_>>()?;
        // An outlier's wide interval is no sign of promise.
        let (bound, seeds) = (
            posterior.mean + deviation.min(means.noise),
            results.seeds.len() + results.pending_seeds,
        );
        (results.is_feasible && results.crashed_seeds < MOST_CRASHES).then_some(Contender {
            id: *id,
            bound,
            deviation,
            seeds,
            further,
        })
    };
    let mut contenders: Vec<Contender> = completed
        .iter()
        .zip(&means.posteriors)
        .filter_map(contender)
        .collect();
    // Of equal bounds the earliest is taken, as it is in the ranking.
    contenders.sort_by(|a, b| b.bound.total_cmp(&a.bound));
    // Without `also`, the one with the highest bound is the only leader.
    let mut leaders: Vec<Contender> = Vec::new();
    for contender in contenders {
        if !leaders.iter().any(|leader| {
            leader
                .further
                .iter()
                .zip(&contender.further)
                .all(|(a, b)| a >= b)
        }) {
            leaders.push(contender);
        }
    }
    // A leader always gets a second seed, since the noise may be larger there than where it was measured.
    leaders.retain(|leader| leader.seeds == 1 || leader.deviation > SETTLED_SHARE * means.spread);
    leaders
        .into_iter()
        .rev()
        .max_by(|a, b| a.deviation.total_cmp(&b.deviation))
        .map(|leader| leader.id)
}

/// A completed trial that meets `require`.
struct Contender {
    id: TrialId,
    bound: f64,
    deviation: f64,
    seeds: usize,
    /// On the objectives of `also`.
    further: Vec<f64>,
}
