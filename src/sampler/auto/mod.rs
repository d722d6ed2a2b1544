//! The `auto` sampler: model every trial's merit with a Gaussian process, and draw a point that may well be better.
//!
//! The acquisition is the upper confidence bound of Srinivas et al., "Gaussian Process Optimization in the Bandit
//! Setting" (2010). Drawing by it in place of maximising it follows Garcia-Barcos and Martinez-Cantin, "Fully
//! Distributed Bayesian Optimization with Stochastic Policies" (2019).

mod candidates;
mod subset;

use super::cube::{CandidatePoint, Cube, Rng};
use super::history::RatedTrials;
use crate::model::{
    Dimension, GaussianProcess, Hyperparameters, PriorMean, Scatter, UnitPoint, VariancePriors, features,
};
use candidates::{Nudge, draw_by, spread_out, vary};

const PRIORS: VariancePriors = VariancePriors { noise: 0.3, nugget: 0.001, signal: 0.5, signal_deviation: 0.4 };
const RESULTS_BEFORE_MODEL: usize = 8;
/// The hyperparameters take one step with each proposal, but this many in their first fit, as after a restart.
const FIRST_FIT_STEPS: usize = 8;
/// Each pending trial adds a row to the model, so only the latest are counted.
const MOST_PENDING: usize = 64;

/// A point's acquisition is its expected merit plus this many standard deviations.
const OPTIMISM: f64 = 1.5;
/// A point whose acquisition is lower by the temperature is e times less likely to be drawn. The temperature is this
/// divided by the root of the number of results.
const TEMPERATURE: f64 = 0.7;

const FIRST_CANDIDATES: usize = 24;
const ROUNDS: usize = 3;
const VARIATIONS: usize = 12;
const NUDGE: Nudge = Nudge::Reflected(0.15);

#[derive(Default)]
pub struct AutoSampler {
    settings: Option<Hyperparameters>,
}

impl AutoSampler {
    pub fn propose(&mut self, cube: &Cube, evidence: &RatedTrials, rng: &mut Rng) -> CandidatePoint {
        if evidence.rated.len() < RESULTS_BEFORE_MODEL {
            return spread_out(cube, evidence, rng);
        }
        let process = self.fit(&cube.axes, evidence);
        let acquisition = |point: &UnitPoint| {
            let prediction = process.predict(&features(point));
            prediction.mean + OPTIMISM * prediction.variance.sqrt()
        };
        let temperature = TEMPERATURE / (evidence.rated.len() as f64).sqrt();
        let mut candidates: Vec<CandidatePoint> = (0..FIRST_CANDIDATES).map(|_| cube.draw(rng)).collect();
        for _ in 0..ROUNDS {
            let chosen = draw_by(cube, acquisition, temperature, candidates, rng);
            candidates = (0..VARIATIONS).map(|_| vary(cube, &chosen, NUDGE, rng)).collect();
            candidates.push(chosen);
        }
        draw_by(cube, acquisition, temperature, candidates, rng)
    }

    fn fit<'a>(&mut self, axes: &'a [Dimension], evidence: &RatedTrials) -> GaussianProcess<'a> {
        let steps = if self.settings.is_some() { 1 } else { FIRST_FIT_STEPS };
        let settings =
            self.settings.get_or_insert_with(|| Hyperparameters::new(PriorMean::Centred, PRIORS, axes.len()));
        let samples = subset::select(evidence, &settings.kernel(axes));
        let mut process = settings.fit(axes, &samples, Scatter::default(), steps);
        evidence.pending.iter().rev().take(MOST_PENDING).for_each(|point| process.add_pending(features(point)));
        process
    }
}
