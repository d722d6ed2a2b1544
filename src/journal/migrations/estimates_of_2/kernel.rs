//! The covariance between the results at two points, and the priors of its hyperparameters.

use crate::model::Dimension;

/// How quickly the effect of one parameter alone varies along its range.
const MAIN_EFFECT_SHARPNESS: f64 = 4.0;
/// The variance of the level that all results share.
const LEVEL: f64 = 0.1;
/// A floor under the nugget keeps the covariance matrix well conditioned when two trials coincide.
const LEAST_NUGGET: f64 = 0.003;
/// The relevances of all parameters add up to about this before there are results.
const TOTAL_RELEVANCE: f64 = 9.0;

/// The hyperparameters come in this order, followed by a relevance for each parameter.
pub const NOISE: usize = 0;
const NUGGET: usize = 1;
const JOINT: usize = 2;
const MAIN_EFFECTS: usize = 3;
const RELEVANCES: usize = 4;

/// A normal prior on the logarithm of a hyperparameter.
#[derive(Clone, Debug)]
pub struct LogNormalPrior {
    pub mean: f64,
    pub deviation: f64,
}

/// Where the variance of standardised results is expected to come from, before any are seen.
#[derive(Clone, Copy)]
pub struct VariancePriors {
    /// From the seed, so that further seeds average it away.
    pub noise: f64,
    /// From the trial's own values, without any likeness to its neighbours.
    pub nugget: f64,
    /// From the smooth effect of all parameters together. Their separate effects are expected to
    /// add half as much again.
    pub signal: f64,
    /// The standard deviation of the logarithm of `signal`.
    pub signal_deviation: f64,
}

impl VariancePriors {
    pub fn for_each_hyperparameter(self, axes: usize) -> Vec<LogNormalPrior> {
        let prior = |typical: f64, deviation| LogNormalPrior {
            mean: typical.ln(),
            deviation,
        };
        let variances = [
            prior(self.noise, 1.0),
            prior(self.nugget, 1.0),
            prior(self.signal, self.signal_deviation),
            prior(1.5 * self.signal / TOTAL_RELEVANCE, self.signal_deviation),
        ];
        // These priors are wide, since a few parameters usually matter far more than the rest.
        variances
            .into_iter()
            .chain((0..axes).map(|_| prior(TOTAL_RELEVANCE / axes as f64, 1.5)))
            .collect()
    }
}

/// One rational quadratic kernel over all parameters together, plus one for each alone, as in
/// Duvenaud et al., "Additive Gaussian Processes" (2011). The second kind lets a few trials show
/// what a learning rate does, whatever the rest were.
pub struct Kernel<'a> {
    axes: &'a [Dimension],
    settings: Vec<f64>,
}

impl<'a> Kernel<'a> {
    pub fn new(axes: &'a [Dimension], log_settings: &[f64]) -> Self {
        Self {
            axes,
            settings: log_settings.iter().map(|log| log.exp()).collect(),
        }
    }

    /// The variance of one seed's result around its trial's mean.
    pub fn noise(&self) -> f64 {
        self.settings[NOISE]
    }

    /// The variance of a trial's mean around the smooth surface.
    pub fn nugget(&self) -> f64 {
        self.settings[NUGGET] + LEAST_NUGGET
    }

    pub fn covariance(&self, one: &[f64], other: &[f64]) -> f64 {
        let (distance, main_effects) = self.compare(one, other);
        LEVEL
            + self.settings[JOINT] * rational_quadratic(distance)
            + self.settings[MAIN_EFFECTS] * main_effects
    }

    /// Adds `weight` times the derivative of the covariance by each setting's logarithm.
    pub fn add_slope(&self, one: &[f64], other: &[f64], weight: f64, slope: &mut [f64]) {
        let (distance, main_effects) = self.compare(one, other);
        let joint = weight * self.settings[JOINT] * rational_quadratic(distance);
        let alone = weight * self.settings[MAIN_EFFECTS];
        slope[JOINT] += joint;
        slope[MAIN_EFFECTS] += alone * main_effects;
        let by_distance = -2.0 * joint / (1.0 + distance);
        let relevances = &self.settings[RELEVANCES..];
        let slope = &mut slope[RELEVANCES..];
        for axis in 0..self.axes.len() {
            let gap = self.axes[axis].squared_gap(one[axis], other[axis]);
            slope[axis] += relevances[axis]
                * (by_distance * gap + alone * rational_quadratic(MAIN_EFFECT_SHARPNESS * gap));
        }
    }

    /// The same for the noise and the nugget, which only a trial's covariance with itself has.
    pub fn add_diagonal_slope(&self, seeds: usize, weight: f64, slope: &mut [f64]) {
        slope[NOISE] += weight * self.settings[NOISE] / seeds as f64;
        slope[NUGGET] += weight * self.settings[NUGGET];
    }

    /// The squared distance, and the sum of the kernels of the single axes.
    fn compare(&self, one: &[f64], other: &[f64]) -> (f64, f64) {
        let mut distance = 0.0;
        let mut main_effects = 0.0;
        let relevances = &self.settings[RELEVANCES..];
        for axis in 0..self.axes.len() {
            let gap = self.axes[axis].squared_gap(one[axis], other[axis]);
            distance += relevances[axis] * gap;
            main_effects += relevances[axis] * rational_quadratic(MAIN_EFFECT_SHARPNESS * gap);
        }
        (distance, main_effects)
    }
}

fn rational_quadratic(squared_distance: f64) -> f64 {
    1.0 / ((1.0 + squared_distance) * (1.0 + squared_distance))
}

/// It favours the centre of the cube by 0.9 standard deviations, and averages zero.
pub fn prior_mean(axes: &[Dimension], features: &[f64]) -> f64 {
    let mut total = 0.0;
    for (axis, position) in axes.iter().zip(features) {
        if axis.ordered && axis.null != Some(*position) {
            let start = 2.0 * axis.null.unwrap_or(0.0);
            let along = ((position - start) / (1.0 - start)).clamp(0.0, 1.0);
            total += 1.0 - 12.0 * (along - 0.5).powi(2);
        }
    }
    0.9 * total / axes.len().max(1) as f64
}
