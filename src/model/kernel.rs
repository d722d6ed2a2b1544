//! How alike the merits of two points are expected to be, and the settings of that belief.

use super::unit_cube::Dimension;

/// How quickly the effect of one axis alone varies along it.
const MAIN_EFFECT_SHARPNESS: f64 = 4.0;
/// The variance of the level that all merits share.
const LEVEL: f64 = 0.1;
/// Keeps the covariance well conditioned, also when a trial is repeated.
const LEAST_NOISE: f64 = 0.003;

/// The settings come in this order, followed by a relevance for each axis.
const NOISE: usize = 0;
const JOINT: usize = 1;
const MAIN_EFFECTS: usize = 2;
const RELEVANCES: usize = 3;

/// A normal prior on the logarithm of a setting.
pub struct Prior {
    pub mean: f64,
    pub deviation: f64,
}

pub fn priors(axes: usize) -> Vec<Prior> {
    let prior = |typical: f64, deviation| Prior { mean: typical.ln(), deviation };
    // Wide, since a few axes usually matter far more than the rest.
    let relevances = (0..axes).map(|_| prior(9.0 / axes as f64, 1.5));
    [prior(0.15, 1.0), prior(1.0, 0.4), prior(0.5, 0.4)].into_iter().chain(relevances).collect()
}

/// One rational quadratic kernel over all axes together, plus one for each axis alone. The second kind lets a few
/// trials show what a learning rate does, whatever the other parameters were.
pub struct Kernel<'a> {
    axes: &'a [Dimension],
    settings: Vec<f64>,
}

impl<'a> Kernel<'a> {
    pub fn new(axes: &'a [Dimension], log_settings: &[f64]) -> Self {
        Self { axes, settings: log_settings.iter().map(|log| log.exp()).collect() }
    }

    pub fn noise(&self) -> f64 {
        self.settings[NOISE] + LEAST_NOISE
    }

    pub fn covariance(&self, one: &[f64], other: &[f64]) -> f64 {
        let (distance, main_effects) = self.compare(one, other);
        LEVEL + self.settings[JOINT] * rational_quadratic(distance) + self.settings[MAIN_EFFECTS] * main_effects
    }

    /// Squared, with each axis weighed by its relevance.
    pub fn distance(&self, one: &[f64], other: &[f64]) -> f64 {
        let gaps = self.axes.iter().zip(one).zip(other).map(|((axis, one), other)| axis.squared_gap(*one, *other));
        gaps.zip(&self.settings[RELEVANCES..]).map(|(gap, relevance)| gap * relevance).sum()
    }

    /// Adds `weight` times the derivative of the covariance by each setting's logarithm.
    pub fn add_slope(&self, one: &[f64], other: &[f64], weight: f64, slope: &mut [f64]) {
        let (distance, main_effects) = self.compare(one, other);
        let joint = weight * self.settings[JOINT] * rational_quadratic(distance);
        let alone = weight * self.settings[MAIN_EFFECTS];
        slope[JOINT] += joint;
        slope[MAIN_EFFECTS] += alone * main_effects;
        let by_distance = -2.0 * joint / (1.0 + distance);
        let (relevances, slope) = (&self.settings[RELEVANCES..], &mut slope[RELEVANCES..]);
        for axis in 0..self.axes.len() {
            let gap = self.axes[axis].squared_gap(one[axis], other[axis]);
            slope[axis] +=
                relevances[axis] * (by_distance * gap + alone * rational_quadratic(MAIN_EFFECT_SHARPNESS * gap));
        }
    }

    /// Likewise for the noise, which only a trial's covariance with itself has.
    pub fn add_noise_slope(&self, weight: f64, slope: &mut [f64]) {
        slope[NOISE] += weight * self.settings[NOISE];
    }

    fn compare(&self, one: &[f64], other: &[f64]) -> (f64, f64) {
        let (mut distance, mut main_effects) = (0.0, 0.0);
        let relevances = &self.settings[RELEVANCES..];
        for axis in 0..self.axes.len() {
            let gap = self.axes[axis].squared_gap(one[axis], other[axis]);
            distance += relevances[axis] * gap;
            main_effects += relevances[axis] * rational_quadratic(MAIN_EFFECT_SHARPNESS * gap);
        }
        (distance, main_effects)
    }
}

pub fn rational_quadratic(squared_distance: f64) -> f64 {
    1.0 / ((1.0 + squared_distance) * (1.0 + squared_distance))
}
