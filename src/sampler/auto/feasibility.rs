//! The chance that a point meets `require`, from a model of each condition's margin.
//!
//! Weighing the acquisition by it follows Gardner et al., "Bayesian Optimization with Inequality
//! Constraints" (2014).

use statrs::distribution::{ContinuousCDF, Normal};

use super::subset;
use crate::model::{Features, Surface, SurfaceLearner, TrainingPoint};
use crate::sampler::rated::Rated;
use crate::statistics::mean;

/// Further out than this many standard deviations, the normal tail underflows.
const FURTHEST_TAIL: f64 = -20.0;

/// A condition that some trial has broken.
struct Condition {
    margin: Surface,
    /// The condition holds above this value of the surface.
    bound: f64,
}

#[derive(Default)]
pub struct Feasibility {
    conditions: Vec<Condition>,
}

impl Feasibility {
    /// There is a learner for each condition.
    pub fn fit(learners: &mut [SurfaceLearner], trials: &[&Rated]) -> Self {
        let mut conditions = Vec::new();
        for (condition, learner) in learners.iter_mut().enumerate() {
            let mut points = subset::training_points(trials, |trial| trial.margins[condition]);
            if let Some(bound) = standardise(&mut points) {
                let margin = learner.fit(&points, &[]);
                conditions.push(Condition { margin, bound });
            }
        }
        Self { conditions }
    }

    pub fn log_chances(&self, inputs: &[Features]) -> Vec<f64> {
        let mut log_chances = vec![0.0; inputs.len()];
        for Condition { margin, bound } in &self.conditions {
            for (log_chance, belief) in log_chances.iter_mut().zip(margin.predict(inputs)) {
                let deviations = (belief.mean - bound) / (belief.variance + margin.noise).sqrt();
                // Beyond the furthest tail, a parabola keeps its shape.
                let near = deviations.max(FURTHEST_TAIL);
                *log_chance += Normal::standard().cdf(near).ln()
                    - (deviations * deviations - near * near) / 2.0;
            }
        }
        log_chances
    }
}

/// Puts the margins on a scale for a model, and returns the bound on that scale. It is `None` if no
/// margin is negative.
fn standardise(points: &mut [TrainingPoint]) -> Option<f64> {
    let sizes = points.iter().map(|point| point.value.abs());
    let mut sizes = Vec::from_iter(sizes.filter(|size| size.is_normal()));
    sizes.sort_unstable_by(f64::total_cmp);
    let typical = sizes.get(sizes.len() / 2).copied().unwrap_or(1.0);
    // A cost often spans orders of magnitude, and only its values near the bound need telling
    // apart.
    let warp = |margin: f64| (margin / typical).clamp(-1e9, 1e9).asinh();
    let margins = || points.iter().map(|point| point.value);
    let nearest_miss = margins().filter(|margin| *margin < 0.0).reduce(f64::max)?;
    let nearest_hit = margins().filter(|margin| *margin >= 0.0).reduce(f64::min);
    // A count that must be 0 has no margin at all where it holds, so its bound lies halfway out.
    let bound = if nearest_hit == Some(0.0) {
        warp(nearest_miss) / 2.0
    } else {
        0.0
    };
    let warped = Vec::from_iter(margins().map(warp));
    let centre = mean(&warped)?;
    let squares = Vec::from_iter(warped.iter().map(|value| (value - centre).powi(2)));
    let spread = mean(&squares)?.sqrt();
    let spread = if spread > 1e-9 { spread } else { 1.0 };
    for (point, value) in points.iter_mut().zip(warped) {
        point.value = (value - centre) / spread;
    }
    Some((bound - centre) / spread)
}
