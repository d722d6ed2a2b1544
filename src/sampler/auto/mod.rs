//! The `auto` sampler: model every trial's merit with a Gaussian process, and draw a point that may well be better.
//!
//! The acquisition is the upper confidence bound of Srinivas et al., "Gaussian Process Optimization in the Bandit
//! Setting" (2010). Drawing by it in place of maximising it follows Garcia-Barcos and Martinez-Cantin, "Fully
//! Distributed Bayesian Optimization with Stochastic Policies" (2019).

mod candidates;
mod feasibility;
mod front;
mod subset;
mod surrogate;
mod transfer;

use super::cube::{CandidatePoint, Cube, Rng};
use super::rated::RatedTrials;
use crate::model::{PriorMean, UnitPoint, features};
use crate::spec::Spec;
use candidates::{Nudge, draw_by, spread_out, vary};
use feasibility::Feasibility;
use surrogate::Surrogate;
pub use transfer::EarlierModel;
use transfer::Transfer;

const RESULTS_BEFORE_MODEL: usize = 8;

/// A point's acquisition is its expected merit plus this many standard deviations.
const OPTIMISM: f64 = 1.5;
/// A point whose acquisition is lower by the temperature is e times less likely to be drawn. The temperature is this
/// divided by the root of the number of results.
const TEMPERATURE: f64 = 0.7;

const FIRST_CANDIDATES: usize = 24;
const ROUNDS: usize = 3;
const VARIATIONS: usize = 12;
const NUDGE: Nudge = Nudge::Reflected(0.15);

pub struct AutoSampler {
    merit: Surrogate,
    /// Under `also`, one for the reward and one for each further objective.
    objectives: Vec<Surrogate>,
    /// One for each condition of `require`.
    margins: Vec<Surrogate>,
    /// From `warm_start`.
    pub earlier: Vec<EarlierModel>,
}

impl AutoSampler {
    pub fn new(spec: &Spec) -> Self {
        let (axes, also) = (spec.space.axes().count(), spec.metric.also.len());
        // A cost rises from one end of a range to the other, and a front runs along it, so neither favours the centre.
        let flat = |count: usize| vec![Surrogate::new(PriorMean::Flat, axes); count];
        Self {
            merit: Surrogate::new(PriorMean::Centred, axes),
            objectives: flat(if also == 0 { 0 } else { 1 + also }),
            margins: flat(spec.metric.require.len()),
            earlier: Vec::new(),
        }
    }

    pub fn propose(
        &mut self,
        cube: &Cube,
        evidence: &RatedTrials,
        rng: &mut Rng,
    ) -> CandidatePoint {
        let is_early = evidence.rated.len() < RESULTS_BEFORE_MODEL;
        if is_early && self.earlier.is_empty() {
            return spread_out(cube, evidence, rng);
        }
        let trials = subset::select(
            evidence,
            &self
                .objectives
                .first()
                .unwrap_or(&self.merit)
                .kernel(&cube.axes),
        );
        let feasibility = Feasibility::fit(&mut self.margins, &cube.axes, &trials);
        if !is_early && !self.objectives.is_empty() {
            return front::propose(
                &mut self.objectives,
                cube,
                evidence,
                &trials,
                &feasibility,
                rng,
            );
        }
        let samples = surrogate::samples(&trials, |trial| Some(trial.merit));
        let mut process = self.merit.fit(&cube.axes, &samples);
        let transfer = Transfer::draw(&self.earlier, &cube.axes, &samples, &mut process, rng);
        if is_early && transfer.is_none() {
            return spread_out(cube, evidence, rng);
        }
        surrogate::add_pending(&mut process, evidence);
        let optimism = OPTIMISM * transfer.as_ref().map_or(1.0, Transfer::unexplained_share);
        let acquisition = |point: &UnitPoint| {
            let input = features(point);
            let prediction = process.predict(&input);
            let mean = prediction.mean
                + transfer
                    .as_ref()
                    .map_or(0.0, |transfer| transfer.shift(&input));
            mean + optimism * prediction.variance.sqrt() + feasibility.log_chance(&input)
        };
        let results = evidence.rated.len() + transfer.as_ref().map_or(0, Transfer::results);
        let temperature = TEMPERATURE / (results as f64).sqrt();
        let mut candidates: Vec<CandidatePoint> =
            (0..FIRST_CANDIDATES).map(|_| cube.draw(rng)).collect();
        candidates.extend(
            transfer
                .iter()
                .flat_map(Transfer::best_points)
                .map(|point| cube.around(point, rng)),
        );
        for _ in 0..ROUNDS {
            let chosen = draw_by(cube, acquisition, temperature, candidates, rng);
            candidates = (0..VARIATIONS)
                .map(|_| vary(cube, &chosen, NUDGE, rng))
                .collect();
            candidates.push(chosen);
        }
        draw_by(cube, acquisition, temperature, candidates, rng)
    }
}
