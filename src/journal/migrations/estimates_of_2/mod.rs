//! The estimates that readers of format 2 fitted for themselves. The model is kept exactly as it
//! was, so that such a study names the winner that it always named.

mod cholesky;
mod gaussian_process;
mod kernel;
mod score_scale;
mod seed_means;

use self::seed_means::{CompletedTrial, SeedMeans, is_noiseless};
use crate::model::{self, Dimension};
use crate::policy::search::estimates::Evidence;
use crate::study::{Estimates, ExpectedScore, Study};

/// An interval reaches this many posterior standard deviations to each side.
const INTERVAL_DEVIATIONS: f64 = 3.0;

pub fn of(study: &Study) -> Option<Estimates> {
    if !study.spec.seeds.auto || !study.has_results() {
        return None;
    }
    let evidence = Evidence::of(study);
    let completed = Vec::from_iter(evidence.trials.iter().map(|trial| CompletedTrial {
        input: trial.point.as_ref().map(model::features),
        seeds: &trial.seeds,
    }));
    let means = SeedMeans::fit(&Dimension::all_of(&study.spec.space), &completed);
    let estimated = evidence.trials.iter().zip(means.posteriors);
    let trials = estimated.filter_map(|(trial, posterior)| {
        let mean = study.spec.direction.upward(posterior.mean);
        let reach = INTERVAL_DEVIATIONS * posterior.deviation;
        Some(trial.estimated_at(ExpectedScore::around(mean, reach)?))
    });
    Some(Estimates {
        trials: trials.collect(),
        is_noiseless: is_noiseless(&completed),
        is_final: true,
        ..Estimates::default()
    })
}
