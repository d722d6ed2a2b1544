//! A Gaussian process, as in Rasmussen and Williams, "Gaussian Processes for Machine Learning" (2006), chapters 2
//! and 5.

use super::cholesky::{Cholesky, dot};
use super::kernel::{self, Kernel};
use super::unit_cube::{Dimension, Features};

const LEARNING_RATE: f64 = 0.4;
/// How much of its size a setting's slope is remembered for, from one step to the next.
const SLOPE_MEMORY: f64 = 0.8;

pub struct GaussianProcess<'a> {
    kernel: Kernel<'a>,
    /// Those with a value, then the pending ones.
    inputs: Vec<Features>,
    factor: Cholesky,
    whitened_values: Vec<f64>,
}

impl<'a> GaussianProcess<'a> {
    pub fn through(kernel: Kernel<'a>, inputs: &[Features], values: &[f64]) -> Self {
        let mut process = Self { kernel, inputs: Vec::new(), factor: Cholesky::default(), whitened_values: Vec::new() };
        inputs.iter().for_each(|input| process.expect(input.clone()));
        process.whitened_values = process.factor.whiten(values.to_vec());
        process
    }

    /// A result to come lowers the uncertainty around its input, and leaves the mean as it is.
    pub fn expect(&mut self, input: Features) {
        self.factor.push(self.covariances(&input), self.kernel.covariance(&input, &input) + self.kernel.noise());
        self.inputs.push(input);
    }

    /// The mean and the standard deviation, without the noise.
    pub fn predict(&self, input: &Features) -> (f64, f64) {
        let whitened = self.factor.whiten(self.covariances(input));
        let variance = self.kernel.covariance(input, input) - dot(&whitened, &whitened);
        (dot(&whitened, &self.whitened_values), variance.max(0.0).sqrt())
    }

    /// The variance of the values that the inputs do not explain.
    pub fn noise(&self) -> f64 {
        self.kernel.noise()
    }

    fn covariances(&self, input: &Features) -> Vec<f64> {
        self.inputs.iter().map(|other| self.kernel.covariance(input, other)).collect()
    }

    /// The derivative of the values' log likelihood by each setting's logarithm.
    fn slope(&self, settings: usize) -> Vec<f64> {
        let mut slope = vec![0.0; settings];
        for (index, row) in self.factor.likelihood_slope(&self.whitened_values).iter().enumerate() {
            let input = &self.inputs[index];
            for (other, weight) in self.inputs.iter().zip(&row[..index]) {
                self.kernel.add_slope(input, other, *weight, &mut slope);
            }
            self.kernel.add_slope(input, input, row[index] / 2.0, &mut slope);
            self.kernel.add_noise_slope(row[index] / 2.0, &mut slope);
        }
        slope
    }
}

/// The kernel's settings. They climb their posterior a step with each proposal, so no proposal pays for a whole fit.
pub struct Hyperparameters {
    logs: Vec<f64>,
    squared_slopes: Vec<f64>,
}

impl Hyperparameters {
    pub fn from_priors(axes: usize) -> Self {
        let logs: Vec<f64> = kernel::priors(axes).iter().map(|prior| prior.mean).collect();
        Self { squared_slopes: vec![1.0; logs.len()], logs }
    }

    pub fn kernel<'a>(&self, axes: &'a [Dimension]) -> Kernel<'a> {
        Kernel::new(axes, &self.logs)
    }

    pub fn learn_from(&mut self, process: &GaussianProcess, axes: usize) {
        let slopes = process.slope(self.logs.len());
        for (index, prior) in kernel::priors(axes).iter().enumerate() {
            let slope = slopes[index] - (self.logs[index] - prior.mean) / prior.deviation.powi(2);
            let squared = &mut self.squared_slopes[index];
            *squared = SLOPE_MEMORY * *squared + (1.0 - SLOPE_MEMORY) * slope * slope;
            self.logs[index] += LEARNING_RATE * slope / (*squared + 0.5).sqrt();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AXES: [Dimension; 2] =
        [Dimension { ordered: true, spacing: 0.0 }, Dimension { ordered: false, spacing: 0.5 }];

    fn fitted(logs: &[f64]) -> GaussianProcess<'static> {
        let inputs = [[0.1, 0.25], [0.3, 0.75], [0.5, 0.25], [0.6, 0.75], [0.8, 0.25], [0.9, 0.25]].map(Vec::from);
        GaussianProcess::through(Kernel::new(&AXES, logs), &inputs, &[-1.0, 0.2, 1.5, 0.9, -0.3, -1.2])
    }

    #[test]
    fn the_slope_is_that_of_the_likelihood() {
        let likelihood = |logs: &[f64]| {
            let GaussianProcess { factor, whitened_values, .. } = fitted(logs);
            // Whitening the last unit vector of each size gives one over that row's pivot.
            let log_inverse_pivot = |row: usize| factor.whiten([vec![0.0; row], vec![1.0]].concat())[row].ln();
            (0..6).map(log_inverse_pivot).sum::<f64>() - dot(&whitened_values, &whitened_values) / 2.0
        };
        let logs = Hyperparameters::from_priors(2).logs;
        for (index, slope) in fitted(&logs).slope(logs.len()).into_iter().enumerate() {
            let mut nudged = logs.clone();
            nudged[index] += 1e-6;
            let measured = (likelihood(&nudged) - likelihood(&logs)) / 1e-6;
            assert!((measured - slope).abs() < 1e-4, "setting {index}: {slope} against {measured}");
        }
    }

    #[test]
    fn a_pending_trial_lowers_only_the_uncertainty() {
        let (mut process, input) = (fitted(&Hyperparameters::from_priors(2).logs), vec![0.95, 0.75]);
        let before = process.predict(&input);
        process.expect(input.clone());
        let after = process.predict(&input);
        assert!((after.0 - before.0).abs() < 1e-12 && after.1 < 0.7 * before.1, "{before:?} to {after:?}");
    }
}
