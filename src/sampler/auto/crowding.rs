//! How near a point lies to the trials so far, whatever the model thinks of each axis.
//!
//! The model is smooth, and real results are not: a narrow peak can hide between two ordinary trials, or along an axis
//! that has not mattered yet.

use crate::model::{Dimension, Features, features, rational_quadratic};
use crate::sampler::history::RatedTrials;

/// The mean squared gap per axis at which a trial counts a sixteenth as much as one on the very spot.
const REACH: f64 = 0.05;
/// With fewer axes than this, trials lie closer together anyway, so the reach shrinks in proportion.
const FULL_REACH_AXES: f64 = 9.0;

pub struct Crowding<'a> {
    axes: &'a [Dimension],
    inputs: Vec<Features>,
}

impl<'a> Crowding<'a> {
    pub fn new(axes: &'a [Dimension], evidence: &RatedTrials) -> Self {
        Self { axes, inputs: evidence.tried().map(features).collect() }
    }

    /// Zero far from every trial, and the logarithm of one more than their number where they coincide.
    pub fn around(&self, input: &Features) -> f64 {
        let count = self.axes.len() as f64;
        let squared_reach = count * REACH * (count / FULL_REACH_AXES).min(1.0);
        let nearness = |other: &Features| {
            let distance: f64 = (0..input.len()).map(|at| self.axes[at].squared_gap(input[at], other[at])).sum();
            rational_quadratic(distance / squared_reach).powi(2)
        };
        self.inputs.iter().map(nearness).sum::<f64>().ln_1p()
    }
}
