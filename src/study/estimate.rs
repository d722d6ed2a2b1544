//! What a fresh seed of each trial is expected to score, and whether a study's scores are noisy at all.

use std::collections::BTreeMap;

use super::{ExpectedScore, State, Study, Trial, TrialId};
use crate::model::{self, CompletedTrial, Dimension, SeedMeans, SeedOutcome};
use crate::spec::Mode;

/// An interval reaches this many posterior standard deviations to each side. A normal posterior would need 1.96, but
/// the noise is itself estimated, differs between trials and has heavy tails. `docs/performance.md` has the coverage.
const INTERVAL_DEVIATIONS: f64 = 3.0;

/// With one seed for each trial, a fit to fewer trials than this mostly repeats its prior.
const FEWEST_FOR_NOISE: usize = 12;
/// Noise is worth a remark once its standard deviation is this share of the scores'.
const NOTABLE_NOISE: f64 = 0.5;

/// For the completed trials of a search with `count = "auto"`. `Study::estimates` keeps the result until the next
/// event.
pub(super) fn estimates(study: &Study) -> BTreeMap<TrialId, ExpectedScore> {
    if !study.spec.seeds.auto || study.spec.mode != Mode::Search {
        return BTreeMap::new();
    }
    let (ids, means) = fit(study);
    let expected = |posterior: model::Posterior| {
        let (mean, reach) = (
            study.spec.direction.upward(posterior.mean),
            INTERVAL_DEVIATIONS * posterior.deviation,
        );
        ExpectedScore {
            mean,
            interval: [(mean - reach).max(f64::MIN), (mean + reach).min(f64::MAX)],
        }
    };
    ids.into_iter()
        .zip(means.posteriors.into_iter().map(expected))
        .collect()
}

impl Study {
    /// The standard deviation of one seed's score, if the search's scores look so noisy that luck may have chosen its
    /// winner. Without repeats, scores that jump between similar trials cannot be told from noise.
    pub fn seed_noise(&self) -> Option<f64> {
        let (ids, means) = (self.spec.mode == Mode::Search).then(|| fit(self))?;
        let first_score = self.trial_score(self.trial(*ids.first()?));
        let scores_differ = ids
            .iter()
            .any(|id| self.trial_score(self.trial(*id)) != first_score);
        (ids.len() >= FEWEST_FOR_NOISE
            && scores_differ
            && means.noise >= NOTABLE_NOISE * means.spread)
            .then_some(means.noise)
    }

    /// What each seed that the trial has completed gave, with higher being better.
    pub fn seed_outcomes(&self, trial: &Trial) -> Vec<SeedOutcome> {
        let completed = self
            .own_runs(trial)
            .filter(|run| run.state == State::Completed && run.score().is_some());
        let mut curves = completed
            .filter(|_| self.spec.tasks.is_none())
            .filter_map(|run| run.progress);
        let result = |score: f64| {
            // An aggregate over tasks has no curve of its own.
            let curve = curves.next();
            SeedOutcome {
                score: self.spec.direction.upward(score),
                smoothed: self.spec.direction.upward(
                    curve
                        .and_then(|curve| curve.smoothed.finite())
                        .unwrap_or(score),
                ),
                fingerprint: curve.map_or(0, |curve| curve.fingerprint),
            }
        };
        self.seed_scores(trial)
            .into_iter()
            .filter(|score| score.is_finite())
            .map(result)
            .collect()
    }
}

fn fit(study: &Study) -> (Vec<TrialId>, SeedMeans) {
    let completed = study
        .trials
        .iter()
        .filter(|trial| study.trial_state(trial) == State::Completed);
    let results: Vec<_> = completed
        .map(|trial| (trial, study.seed_outcomes(trial)))
        .filter(|(_, seeds)| !seeds.is_empty())
        .collect();
    let input = |trial: &Trial| {
        model::locate(&study.spec.space, &trial.params).map(|point| model::features(&point))
    };
    let trials: Vec<_> = results
        .iter()
        .map(|(trial, seeds)| CompletedTrial {
            input: input(trial),
            seeds,
        })
        .collect();
    let ids = results.iter().map(|(trial, _)| trial.id).collect();
    (
        ids,
        SeedMeans::fit(&Dimension::all_of(&study.spec.space), &trials),
    )
}
