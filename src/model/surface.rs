//! A model of one quantity that has no stages, such as a cost or a run's duration.

use nalgebra::{DMatrix, SMatrix};

use super::hyperparameter::Hyperparameter;
use super::kernel::{Kernel, KernelSettings};
use super::regression::{Belief, Regression, Row, Terms, Trend};
use super::unit_cube::{Dimension, Features, PriorMean};

/// The hyperparameters take one step with each fit, but this many in the first.
const FIRST_FIT_STEPS: usize = 8;
/// It multiplies the kernel, and is above 1 since results cover only a part of the space.
const AMPLITUDE: f64 = 1.25;
/// The variance of the level that all results share.
const LEVEL_VARIANCE: f64 = 0.1;
/// It keeps the covariance matrix well conditioned when two trials coincide.
const LEAST_NOISE: f64 = 0.004;
/// A cost changes gently along a range.
const SHARPNESS: f64 = 4.0;

/// One trial's result, on a scale where results have a mean near 0 and a variance near 1.
#[derive(Clone, Debug)]
pub struct TrainingPoint {
    pub input: Features,
    /// The mean over its seeds.
    pub value: f64,
    pub seeds: usize,
}

/// The hyperparameters, which are carried from each fit to the next.
#[derive(Clone, Debug)]
pub struct SurfaceLearner {
    axes: Vec<Dimension>,
    prior_mean: PriorMean,
    kernel: KernelSettings,
    noise: Hyperparameter,
    is_fitted: bool,
}

impl SurfaceLearner {
    pub fn new(axes: &[Dimension], prior_mean: PriorMean) -> Self {
        Self {
            axes: axes.to_vec(),
            prior_mean,
            kernel: KernelSettings::new(axes.len(), SHARPNESS),
            noise: Hyperparameter::new(0.3, 1.0),
            is_fitted: false,
        }
    }

    pub fn kernel(&self) -> Kernel {
        self.kernel.kernel(&self.axes)
    }

    /// Improves the hyperparameters, and returns the surface that guided their last step. `pending`
    /// has the inputs of results to come.
    pub fn fit(&mut self, points: &[TrainingPoint], pending: &[Features]) -> Surface {
        if !self.is_fitted && !points.is_empty() {
            self.is_fitted = true;
            for _ in 1..FIRST_FIT_STEPS {
                self.fit(points, &[]);
            }
        }
        let surface = self.as_fitted(points, pending);
        let mut by_kernel = DMatrix::zeros(surface.inputs.len(), surface.inputs.len());
        let slopes = surface.regression.slopes(&surface.matrix, &mut by_kernel);
        self.noise.climb(slopes.by_log_noise);
        self.kernel
            .climb(&surface.kernel, &surface.inputs, &by_kernel);
        surface
    }

    /// With the hyperparameters as they stand.
    pub fn as_fitted(&self, points: &[TrainingPoint], pending: &[Features]) -> Surface {
        let known = points.iter().map(|point| &point.input);
        let inputs = Vec::from_iter(known.chain(pending).cloned());
        let kernel = self.kernel();
        let matrix = kernel.matrix(&inputs, &inputs);
        let row = |(point, input): (usize, &Features)| {
            let known = points.get(point);
            let seeds = known.map_or(1, |known| known.seeds);
            Row {
                point,
                terms: terms(self.prior_mean, &self.axes, input),
                noise: self.noise.value() / seeds as f64 + LEAST_NOISE,
                value: known.map(|known| known.value),
            }
        };
        let rows = inputs.iter().enumerate().map(row).collect();
        let trend = Trend {
            mean: Terms::new(0.0, 1.0, 0.0, 0.0),
            covariance: SMatrix::from_diagonal(&Terms::new(LEVEL_VARIANCE, 0.0, 0.0, 0.0)),
        };
        Surface {
            regression: Regression::fit(rows, &matrix, AMPLITUDE, trend),
            prior_mean: self.prior_mean,
            noise: self.noise.value() + LEAST_NOISE,
            inputs,
            kernel,
            matrix,
        }
    }
}

fn terms(prior_mean: PriorMean, axes: &[Dimension], input: &[f64]) -> Terms {
    Terms::new(1.0, prior_mean.at(axes, input), 0.0, 0.0)
}

pub struct Surface {
    inputs: Vec<Features>,
    kernel: Kernel,
    matrix: DMatrix<f64>,
    prior_mean: PriorMean,
    regression: Regression,
    /// The variance of one seed's result around the surface.
    pub noise: f64,
}

impl Surface {
    pub fn predict(&self, inputs: &[Features]) -> Vec<Belief> {
        let terms_at = |input: &Features| terms(self.prior_mean, &self.kernel.axes, input);
        let terms = Vec::from_iter(inputs.iter().map(terms_at));
        let matrix = self.kernel.matrix(&self.inputs, inputs);
        self.regression
            .predict(&terms, &matrix, self.kernel.variance())
    }

    /// What the results add to the prior mean at each input.
    pub fn learned_effects(&self, inputs: &[Features]) -> Vec<f64> {
        let effect = |(belief, input): (Belief, &Features)| {
            belief.mean - self.prior_mean.at(&self.kernel.axes, input)
        };
        let beliefs = self.predict(inputs).into_iter();
        beliefs.zip(inputs).map(effect).collect()
    }

    /// How much the results' log likelihood rises if this effect on each is added to the prior
    /// mean.
    pub fn gain_by(&self, effect: &[f64]) -> f64 {
        self.regression.gain_by(effect)
    }
}
