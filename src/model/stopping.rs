//! The value below which a run is not worth finishing.
//!
//! A run is worth its remaining training while that is expected to improve on the leader about as
//! quickly as a new trial would, with the new trial's own chance of being stopped early. This is
//! the rule of Weitzman, "Optimal Search for the Best Alternative" (1979), with one look. It prunes
//! boldly where a stage tells much about the end, and not at all where it tells nothing.

use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use super::curves::CurveModel;
use super::regression::Belief;
use super::unit_cube::Features;
use crate::statistics::mean;

/// A run goes on while it promises this share of what a new trial does. It is below 1 because a
/// finished run also teaches the model more than a stopped one.
const SHARE_OF_A_NEW_TRIAL: f64 = 0.5;
/// A stage prunes nobody until this many runs have gone from it to the end.
const FEWEST_WITNESSES: usize = 4;
/// Their levels there and at the end must correlate by at least this much, and by more than the
/// standard error of a correlation.
const LEAST_CORRELATION: f64 = 0.25;
/// The model must also expect this share of a lead at the stage to last until the end. Otherwise a
/// run would be stopped for its parameters, whatever it had shown.
const LEAST_CARRIED: f64 = 0.1;
/// A run's level at a stage is integrated over on this grid, in standard deviations.
const GRID_STEP: f64 = 0.4;
const GRID_REACH: i32 = 8;
/// What a new trial promises is averaged over at most this many of the latest running ones.
const MOST_AVERAGED: usize = 8;

/// By how much a normal quantity is expected to exceed a bar that its mean leads by `lead`.
pub fn expected_improvement(lead: f64, deviation: f64) -> f64 {
    let (normal, deviations) = (Normal::standard(), lead / deviation);
    lead * normal.cdf(deviations) + deviation * normal.pdf(deviations)
}

/// What one stage will tell of one run, in levels.
struct Outlook {
    mean_here: f64,
    deviation_here: f64,
    /// How far the run is expected to end above the leader, before the stage has been seen.
    lead: f64,
    /// How much that rises for each standard deviation by which the run does better here.
    revealed: f64,
    /// The standard deviation of its end after that.
    left: f64,
}

impl Outlook {
    fn improvement(&self, deviations: f64) -> f64 {
        expected_improvement(self.lead + self.revealed * deviations, self.left)
    }

    /// The level at which finishing the run promises this improvement.
    fn level_that_promises(&self, improvement: f64) -> f64 {
        let (mut low, mut high) = (-8.0 * self.left, improvement + self.left);
        for _ in 0..24 {
            let lead = low.midpoint(high);
            if expected_improvement(lead, self.left) < improvement {
                low = lead;
            } else {
                high = lead;
            }
        }
        self.mean_here + self.deviation_here * (low - self.lead) / self.revealed
    }
}

impl CurveModel {
    /// For each running trial, oldest first, its cutoff at each stage before the last. `leader` is
    /// the level of the best estimate, and `noises` has a seed's noise in the unit of each stage. A
    /// stage that must not prune has `None`.
    pub fn cutoffs(
        &self,
        running: &[Features],
        leader: f64,
        noises: &[f64],
    ) -> Vec<Vec<Option<f64>>> {
        let surfaces = self.surfaces(running);
        let stages = 0..self.links.len() - 1;
        let outlooks_at = |stage: usize| {
            let beliefs = surfaces[stage].iter().zip(&surfaces[stages.end]);
            Vec::from_iter(beliefs.map(|(here, end)| self.outlook(stage, here, end, leader)))
        };
        let outlooks = Vec::from_iter(stages.clone().map(outlooks_at));
        let latest = running.len().saturating_sub(MOST_AVERAGED);
        let rate = stages
            .clone()
            .map(|stage| improvement_rate(&outlooks[stage][latest..], self.shares[stage]))
            .fold(0.0, f64::max);

        let mut cutoffs = vec![vec![None; stages.end]; running.len()];
        for stage in stages.filter(|stage| self.is_proven(*stage)) {
            let wanted = SHARE_OF_A_NEW_TRIAL * rate * (1.0 - self.shares[stage]);
            for (cutoffs, outlook) in cutoffs.iter_mut().zip(&outlooks[stage]) {
                cutoffs[stage] = self.cutoff(stage, outlook, wanted, noises[stage]);
            }
        }
        cutoffs
    }

    fn cutoff(&self, stage: usize, outlook: &Outlook, wanted: f64, noise: f64) -> Option<f64> {
        if outlook.revealed < LEAST_CARRIED * outlook.deviation_here {
            return None;
        }
        let warp = &self.links[stage].stage.warp;
        let cutoff = warp.value_at(outlook.level_that_promises(wanted))?;
        // A gap that two seeds of one trial could have at the end decides nothing.
        let within_noise = warp.best_value()? - noise;
        Some(cutoff.min(within_noise)).filter(|cutoff| cutoff.is_finite())
    }

    fn outlook(&self, stage: usize, here: &Belief, end: &Belief, leader: f64) -> Outlook {
        let (mut surface_slope, mut residual_slope) = (1.0, 1.0);
        for later in &self.links[stage + 1..] {
            surface_slope *= later.stage.surface_slope().max(0.0);
            residual_slope *= later.stage.residual_slope().max(0.0);
        }
        let residual_variance = self.links[stage].residual_variance;
        let deviation_here = (here.variance + residual_variance).sqrt();
        let covariance = surface_slope * here.variance + residual_slope * residual_variance;
        let revealed = covariance / deviation_here;
        let left = end.variance + self.end().residual_variance - revealed * revealed;
        Outlook {
            mean_here: here.mean,
            deviation_here,
            lead: end.mean - leader,
            revealed,
            left: left.max(1e-6).sqrt(),
        }
    }

    /// The model expects a stage to tell something before it has any results. That is enough to
    /// propose by, but a run is only stopped on the study's own evidence.
    fn is_proven(&self, stage: usize) -> bool {
        let both = self.links[stage].levels.iter().zip(&self.end().levels);
        let (here, end): (Vec<f64>, Vec<f64>) = both.filter_map(|(a, b)| a.zip(*b)).unzip();
        let standard_error = 1.0 / (here.len() as f64).sqrt();
        here.len() >= FEWEST_WITNESSES
            && correlation(&here, &end) > standard_error.max(LEAST_CORRELATION)
    }
}

/// It is not a number if either has no spread.
fn correlation(one: &[f64], other: &[f64]) -> f64 {
    let covariance = |one: &[f64], other: &[f64]| -> f64 {
        let centres = [one, other].map(|values| mean(values).unwrap_or_default());
        let pairs = one.iter().zip(other);
        pairs
            .map(|(a, b)| (a - centres[0]) * (b - centres[1]))
            .sum()
    };
    covariance(one, other) / (covariance(one, one) * covariance(other, other)).sqrt()
}

/// The improvement for each full training that trials like these give, if only those are finished
/// that look best after this share of it.
fn improvement_rate(outlooks: &[Outlook], share: f64) -> f64 {
    struct Case {
        improvement: f64,
        chance: f64,
    }
    let mut cases = Vec::new();
    for outlook in outlooks {
        for step in -GRID_REACH..=GRID_REACH {
            let deviations = f64::from(step) * GRID_STEP;
            cases.push(Case {
                improvement: outlook.improvement(deviations),
                chance: GRID_STEP * Normal::standard().pdf(deviations) / outlooks.len() as f64,
            });
        }
    }
    cases.sort_by(|a, b| b.improvement.total_cmp(&a.improvement));
    let (mut improvement, mut cost, mut rate) = (0.0, share, 0.0);
    for case in cases {
        improvement += case.chance * case.improvement;
        cost += case.chance * (1.0 - share);
        rate = f64::max(rate, improvement / cost);
    }
    rate
}
