//! The `auto` sampler: model every trial's merit with a Gaussian process, and draw a point that may well be better.
//!
//! The acquisition is the upper confidence bound of Srinivas et al., "Gaussian Process Optimization in the Bandit
//! Setting" (2010). Drawing by it in place of maximising it follows Garcia-Barcos and Martinez-Cantin, "Fully
//! Distributed Bayesian Optimization with Stochastic Policies" (2019).

mod subset;

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

use super::cube::{CandidatePoint, Cube, Rng};
use super::history::RatedTrials;
use crate::model::{Dimension, GaussianProcess, Hyperparameters, Scatter, VariancePriors, features};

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

const SPREAD_CANDIDATES: usize = 10;
const FIRST_CANDIDATES: usize = 24;
const ROUNDS: usize = 3;
const VARIATIONS: usize = 12;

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
        let acquisition = |candidate: &CandidatePoint| {
            let point = cube.settle(candidate);
            if !cube.is_welcome(&point) {
                return f64::MIN;
            }
            let prediction = process.predict(&features(&point));
            prediction.mean + OPTIMISM * prediction.variance.sqrt()
        };
        let temperature = TEMPERATURE / (evidence.rated.len() as f64).sqrt();
        let mut candidates: Vec<CandidatePoint> = (0..FIRST_CANDIDATES).map(|_| cube.uniform(rng)).collect();
        for _ in 0..ROUNDS {
            let chosen = draw_by(acquisition, temperature, candidates, rng);
            candidates = (0..VARIATIONS).map(|_| vary(&chosen, &cube.axes, rng)).collect();
            candidates.push(chosen);
        }
        draw_by(acquisition, temperature, candidates, rng)
    }

    fn fit<'a>(&mut self, axes: &'a [Dimension], evidence: &RatedTrials) -> GaussianProcess<'a> {
        let steps = if self.settings.is_some() { 1 } else { FIRST_FIT_STEPS };
        let settings = self.settings.get_or_insert_with(|| Hyperparameters::new(PRIORS, axes.len()));
        let samples = subset::select(evidence, &settings.kernel(axes));
        let mut process = settings.fit(axes, &samples, Scatter::default(), steps);
        evidence.pending.iter().rev().take(MOST_PENDING).for_each(|point| process.add_pending(features(point)));
        process
    }
}

/// The candidate whose values lie furthest from those tried, axis by axis.
fn spread_out(cube: &Cube, evidence: &RatedTrials, rng: &mut Rng) -> CandidatePoint {
    let room = |candidate: &CandidatePoint| {
        let point = cube.settle(candidate);
        let gaps = evidence.tried().flat_map(|other| other.iter().zip(&point)).filter_map(|(a, b)| Some((*a)? - (*b)?));
        -gaps.map(|gap| 1.0 / (gap.abs() + 0.05)).sum::<f64>()
    };
    let candidates = (0..SPREAD_CANDIDATES).map(|_| cube.uniform(rng)).collect();
    draw_by(room, 0.0, candidates, rng)
}

/// Draws in proportion to `exp(worth / temperature)`. Unlike the maximum, that leaves the axes that seem not to matter
/// as varied as they were, and keeps workers apart.
fn draw_by(
    worth: impl Fn(&CandidatePoint) -> f64,
    temperature: f64,
    candidates: Vec<CandidatePoint>,
    rng: &mut Rng,
) -> CandidatePoint {
    let shaken = candidates
        .into_iter()
        .map(|candidate| (worth(&candidate) - temperature * rng.sample::<f64, _>(Exp1).ln(), candidate));
    shaken.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate).unwrap_or_default()
}

/// Changes one axis and perhaps a few more. Each is drawn anew, or nudged and reflected back into the cube.
fn vary(candidate: &CandidatePoint, axes: &[Dimension], rng: &mut Rng) -> CandidatePoint {
    let certain = rng.random_range(0..axes.len());
    let position = |(index, axis): (usize, &Dimension)| {
        if index != certain && !rng.random_bool(0.15) {
            candidate[index]
        } else if axis.ordered && rng.random_bool(0.5) {
            let nudged = (candidate[index] + 0.15 * rng.sample::<f64, _>(StandardNormal)).abs();
            nudged.min(2.0 - nudged).max(0.0)
        } else {
            rng.random()
        }
    };
    axes.iter().enumerate().map(position).collect()
}
