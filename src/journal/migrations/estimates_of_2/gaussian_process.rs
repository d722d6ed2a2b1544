//! Gaussian process regression, as in Rasmussen and Williams, "Gaussian Processes for Machine
//! Learning" (2006), chapters 2 and 5.

use super::cholesky::{Cholesky, dot};
use super::kernel::{Kernel, LogNormalPrior, NOISE, VariancePriors, prior_mean};
use crate::model::{Dimension, Features};

const LEARNING_RATE: f64 = 0.4;
/// The share of a slope's mean square that is carried from one step to the next, as in RMSProp.
const SLOPE_MEMORY: f64 = 0.8;

/// One trial's result, on a scale where results have a mean near 0 and a variance near 1.
#[derive(Clone, Debug)]
pub struct TrainingPoint {
    pub input: Features,
    /// The mean over its seeds.
    pub value: f64,
    pub seeds: usize,
}

/// How results vary among the seeds of one trial, summed over trials.
#[derive(Clone, Copy, Default)]
pub struct Scatter {
    /// The sum of the squared deviations from each trial's own mean.
    pub squares: f64,
    /// The number of seeds beyond each trial's first.
    pub degrees_of_freedom: usize,
}

/// What is believed of the smooth surface at one point, so without the noise and the nugget.
#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    pub mean: f64,
    pub variance: f64,
}

pub struct GaussianProcess<'a> {
    axes: &'a [Dimension],
    pub kernel: Kernel<'a>,
    inputs: Vec<Features>,
    factor: Cholesky,
    whitened_values: Vec<f64>,
}

impl<'a> GaussianProcess<'a> {
    fn new(axes: &'a [Dimension], log_settings: &[f64], samples: &[TrainingPoint]) -> Self {
        let kernel = Kernel::new(axes, log_settings);
        let factor = Cholesky::default();
        let mut process = Self {
            axes,
            kernel,
            inputs: Vec::new(),
            factor,
            whitened_values: Vec::new(),
        };
        samples
            .iter()
            .for_each(|sample| process.push(sample.input.clone(), sample.seeds));
        let residuals = samples
            .iter()
            .map(|sample| sample.value - prior_mean(axes, &sample.input));
        process.whitened_values = process.factor.whiten(residuals.collect());
        process
    }

    pub fn predict(&self, input: &[f64]) -> Prediction {
        let whitened = self.factor.whiten(self.covariances(input));
        Prediction {
            mean: prior_mean(self.axes, input) + dot(&whitened, &self.whitened_values),
            variance: (self.kernel.covariance(input, input) - dot(&whitened, &whitened)).max(0.0),
        }
    }

    /// For each of the samples that were fitted, what the others predict at its input.
    pub fn leave_one_out(&self, samples: &[TrainingPoint]) -> Vec<Prediction> {
        let predict = |(sample, (weight, precision)): (&TrainingPoint, (f64, f64))| Prediction {
            mean: sample.value - weight / precision,
            variance: (1.0 / precision - self.unexplained(sample.seeds)).max(0.0),
        };
        samples
            .iter()
            .zip(self.factor.weights_and_precisions(&self.whitened_values))
            .map(predict)
            .collect()
    }

    /// The variance of a mean over this many seeds around the smooth surface.
    pub fn unexplained(&self, seeds: usize) -> f64 {
        self.kernel.nugget() + self.kernel.noise() / seeds as f64
    }

    fn push(&mut self, input: Features, seeds: usize) {
        self.factor.push(
            self.covariances(&input),
            self.kernel.covariance(&input, &input) + self.unexplained(seeds),
        );
        self.inputs.push(input);
    }

    fn covariances(&self, input: &[f64]) -> Vec<f64> {
        self.inputs
            .iter()
            .map(|other| self.kernel.covariance(input, other))
            .collect()
    }

    /// The derivative of the samples' log likelihood by the logarithm of each of this many
    /// hyperparameters.
    fn slope(&self, samples: &[TrainingPoint], settings: usize) -> Vec<f64> {
        let mut slope = vec![0.0; settings];
        for (index, row) in self
            .factor
            .likelihood_slope(&self.whitened_values)
            .iter()
            .enumerate()
        {
            let input = &self.inputs[index];
            for (other, weight) in self.inputs.iter().zip(&row[..index]) {
                self.kernel.add_slope(input, other, *weight, &mut slope);
            }
            self.kernel
                .add_slope(input, input, row[index] / 2.0, &mut slope);
            self.kernel
                .add_diagonal_slope(samples[index].seeds, row[index] / 2.0, &mut slope);
        }
        slope
    }
}

/// The kernel's settings. They climb their posterior step by step, so a later fit can go on from an
/// earlier one.
#[derive(Clone, Debug)]
pub struct Hyperparameters {
    priors: Vec<LogNormalPrior>,
    logs: Vec<f64>,
    squared_slopes: Vec<f64>,
}

impl Hyperparameters {
    pub fn new(priors: VariancePriors, axes: usize) -> Self {
        let priors = priors.for_each_hyperparameter(axes);
        let logs = priors.iter().map(|prior| prior.mean).collect();
        Self {
            logs,
            squared_slopes: vec![1.0; priors.len()],
            priors,
        }
    }

    pub fn process<'a>(
        &self,
        axes: &'a [Dimension],
        samples: &[TrainingPoint],
    ) -> GaussianProcess<'a> {
        GaussianProcess::new(axes, &self.logs, samples)
    }

    /// Takes this many steps, and at least one. The process that it returns is the one that guided
    /// the last step.
    pub fn fit<'a>(
        &mut self,
        axes: &'a [Dimension],
        samples: &[TrainingPoint],
        scatter: Scatter,
        steps: usize,
    ) -> GaussianProcess<'a> {
        let mut step = || {
            let process = self.process(axes, samples);
            let mut slopes = process.slope(samples, self.logs.len());
            slopes[NOISE] += (scatter.squares / process.kernel.noise()
                - scatter.degrees_of_freedom as f64)
                / 2.0;
            self.climb(&slopes);
            process
        };
        (1..steps).fold(step(), |_, _| step())
    }

    fn climb(&mut self, likelihood_slopes: &[f64]) {
        for (index, prior) in self.priors.iter().enumerate() {
            let slope = likelihood_slopes[index]
                - (self.logs[index] - prior.mean) / prior.deviation.powi(2);
            let squared = &mut self.squared_slopes[index];
            *squared = SLOPE_MEMORY * *squared + (1.0 - SLOPE_MEMORY) * slope * slope;
            self.logs[index] += LEARNING_RATE * slope / (*squared + 0.5).sqrt();
        }
    }
}
