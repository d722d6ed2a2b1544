//! Chooses the trial that earns a further seed under `count = "auto"`: the one with the highest upper confidence bound
//! on its mean, as in Auer et al., "Finite-time Analysis of the Multiarmed Bandit Problem" (2002).

#[cfg(test)]
mod tests;

use super::history::TrialHistory;
use crate::model::{self, CompletedTrial, Dimension, Posterior, SeedMeans};
use crate::study::TrialId;

/// Among fewer completed trials than this, the leader is unlikely to stay one.
const FEWEST_COMPLETED: usize = 4;
/// This many repeats may run before the first of them has shown whether the seed matters.
const MOST_BEFORE_EVIDENCE: usize = 2;
/// A mean that is known to within this share of the spread of all scores needs no further seed.
const SETTLED_SHARE: f64 = 0.05;

pub fn choose(axes: &[Dimension], history: &TrialHistory) -> Option<TrialId> {
    let completed: Vec<_> = history.completed().collect();
    let trials: Vec<_> = completed
        .iter()
        .map(|(_, point, results)| CompletedTrial { input: Some(model::features(point)), seeds: &results.seeds })
        .collect();
    let pending: usize = completed.iter().map(|(.., results)| results.pending_seeds).sum();
    let awaits_evidence = pending >= MOST_BEFORE_EVIDENCE && trials.iter().all(|trial| trial.seeds.len() == 1);
    if trials.len() < FEWEST_COMPLETED || awaits_evidence || model::is_noiseless(&trials) {
        return None;
    }
    let means = SeedMeans::fit(axes, &trials);
    // Seeds that are under way will narrow a trial's posterior, so free workers turn to its rivals.
    let deviation = |posterior: &Posterior, pending: usize| {
        posterior.deviation / (1.0 + pending as f64 * (posterior.deviation / means.noise).powi(2)).sqrt()
    };
    let bounds = completed.iter().zip(&means.posteriors).map(|((id, _, results), posterior)| {
        let deviation = deviation(posterior, results.pending_seeds);
        // An outlier's wide interval is no sign of promise.
        (posterior.mean + deviation.min(means.noise), deviation, results.seeds.len() + results.pending_seeds, *id)
    });
    // Of equal bounds the earliest is taken, as it is in the ranking.
    let (_, deviation, seeds, id) = bounds.rev().max_by(|a, b| a.0.total_cmp(&b.0))?;
    // A leader always gets a second seed, since the noise may be larger there than where it was measured.
    (seeds == 1 || deviation > SETTLED_SHARE * means.spread).then_some(id)
}
