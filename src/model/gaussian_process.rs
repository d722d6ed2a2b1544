//! Gaussian process regression, as in Rasmussen and Williams, "Gaussian Processes for Machine Learning" (2006),
//! chapters 2 and 5.

use super::cholesky::{Cholesky, dot};
use super::kernel::{Kernel, LogNormalPrior, NOISE, VariancePriors};
use super::unit_cube::{Dimension, Features, PriorMean};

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
    mean: PriorMean,
    pub kernel: Kernel<'a>,
    /// The inputs of the samples, and then those of the pending trials.
    inputs: Vec<Features>,
    factor: Cholesky,
    whitened_values: Vec<f64>,
}

impl<'a> GaussianProcess<'a> {
    fn new(
        axes: &'a [Dimension],
        mean: PriorMean,
        log_settings: &[f64],
        samples: &[TrainingPoint],
    ) -> Self {
        let (kernel, factor) = (Kernel::new(axes, log_settings), Cholesky::default());
        let mut process = Self {
            axes,
            mean,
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
            .map(|sample| sample.value - mean.at(axes, &sample.input));
        process.whitened_values = process.factor.whiten(residuals.collect());
        process
    }

    /// A result to come lowers the uncertainty around its input, and leaves the mean as it is.
    pub fn add_pending(&mut self, input: Features) {
        self.push(input, 1);
    }

    pub fn predict(&self, input: &[f64]) -> Prediction {
        let whitened = self.factor.whiten(self.covariances(input));
        Prediction {
            mean: self.mean.at(self.axes, input) + dot(&whitened, &self.whitened_values),
            variance: (self.kernel.covariance(input, input) - dot(&whitened, &whitened)).max(0.0),
        }
    }

    /// What the samples add to the prior mean at this input.
    pub fn learned_effect(&self, input: &[f64]) -> f64 {
        dot(
            &self.factor.whiten(self.covariances(input)),
            &self.whitened_values,
        )
    }

    /// Turns an effect, with a value for each sample, into the form that `gain_by` and `subtract` take.
    pub fn whiten(&self, effect: Vec<f64>) -> Vec<f64> {
        self.factor.whiten(effect)
    }

    /// How much the samples' log likelihood rises if this multiple of the effect is added to the prior mean.
    pub fn gain_by(&self, effect: &[f64], multiple: f64) -> f64 {
        multiple * (dot(effect, &self.whitened_values) - multiple * dot(effect, effect) / 2.0)
    }

    /// Takes this multiple of the effect off the samples' values.
    pub fn subtract(&mut self, effect: &[f64], multiple: f64) {
        self.whitened_values
            .iter_mut()
            .zip(effect)
            .for_each(|(value, effect)| *value -= multiple * effect);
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

    /// The derivative of the samples' log likelihood by the logarithm of each of this many hyperparameters.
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

/// The kernel's settings. They climb their posterior step by step, so a later fit can go on from an earlier one.
#[derive(Clone, Debug)]
pub struct Hyperparameters {
    mean: PriorMean,
    priors: Vec<LogNormalPrior>,
    logs: Vec<f64>,
    squared_slopes: Vec<f64>,
}

impl Hyperparameters {
    pub fn new(mean: PriorMean, priors: VariancePriors, axes: usize) -> Self {
        let priors = priors.for_each_hyperparameter(axes);
        let logs = priors.iter().map(|prior| prior.mean).collect();
        Self {
            mean,
            logs,
            squared_slopes: vec![1.0; priors.len()],
            priors,
        }
    }

    pub fn kernel<'a>(&self, axes: &'a [Dimension]) -> Kernel<'a> {
        Kernel::new(axes, &self.logs)
    }

    pub fn process<'a>(
        &self,
        axes: &'a [Dimension],
        samples: &[TrainingPoint],
    ) -> GaussianProcess<'a> {
        GaussianProcess::new(axes, self.mean, &self.logs, samples)
    }

    /// Takes this many steps, and at least one. The process that it returns is the one that guided the last step.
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

#[cfg(test)]
mod tests {
    use super::*;

    const AXES: [Dimension; 2] = [
        Dimension {
            ordered: true,
            spacing: 0.0,
            null: None,
        },
        Dimension {
            ordered: false,
            spacing: 0.5,
            null: None,
        },
    ];

    fn logs() -> Vec<f64> {
        let priors = VariancePriors {
            noise: 0.15,
            nugget: 0.02,
            signal: 1.0,
            signal_deviation: 1.0,
        };
        Hyperparameters::new(PriorMean::Centred, priors, 2).logs
    }

    fn samples() -> Vec<TrainingPoint> {
        let inputs = [
            [0.1, 0.25],
            [0.3, 0.75],
            [0.5, 0.25],
            [0.6, 0.75],
            [0.8, 0.25],
            [0.9, 0.25],
        ]
        .map(Vec::from);
        let results = [
            (-1.0, 1),
            (0.2, 1),
            (1.5, 4),
            (0.9, 2),
            (-0.3, 1),
            (-1.2, 1),
        ];
        inputs
            .into_iter()
            .zip(results)
            .map(|(input, (value, seeds))| TrainingPoint {
                input,
                value,
                seeds,
            })
            .collect()
    }

    fn fitted(logs: &[f64]) -> GaussianProcess<'static> {
        GaussianProcess::new(&AXES, PriorMean::Centred, logs, &samples())
    }

    #[test]
    fn the_slope_is_that_of_the_likelihood() {
        let likelihood = |logs: &[f64]| {
            let GaussianProcess {
                factor,
                whitened_values,
                ..
            } = fitted(logs);
            // Whitening the last unit vector of each size gives one over that row's pivot.
            let log_inverse_pivot =
                |row: usize| factor.whiten([vec![0.0; row], vec![1.0]].concat())[row].ln();
            (0..6).map(log_inverse_pivot).sum::<f64>()
                - dot(&whitened_values, &whitened_values) / 2.0
        };
        let logs = logs();
        for (index, slope) in fitted(&logs)
            .slope(&samples(), logs.len())
            .into_iter()
            .enumerate()
        {
            let mut nudged = logs.clone();
            nudged[index] += 1e-6;
            let measured = (likelihood(&nudged) - likelihood(&logs)) / 1e-6;
            assert!(
                (measured - slope).abs() < 1e-4,
                "setting {index}: {slope} against {measured}"
            );
        }
    }

    #[test]
    fn a_pending_trial_lowers_only_the_uncertainty() {
        let (mut process, input) = (fitted(&logs()), vec![0.95, 0.75]);
        let before = process.predict(&input);
        process.add_pending(input.clone());
        let after = process.predict(&input);
        assert!(
            (after.mean - before.mean).abs() < 1e-12,
            "{before:?} to {after:?}"
        );
        assert!(
            after.variance.sqrt() < 0.7 * before.variance.sqrt(),
            "{before:?} to {after:?}"
        );
    }

    #[test]
    fn leaving_one_out_equals_a_fit_without_it() {
        for (index, quick) in fitted(&logs())
            .leave_one_out(&samples())
            .into_iter()
            .enumerate()
        {
            let mut others = samples();
            let left_out = others.remove(index);
            let slow = GaussianProcess::new(&AXES, PriorMean::Centred, &logs(), &others)
                .predict(&left_out.input);
            assert!(
                (quick.mean - slow.mean).abs() + (quick.variance - slow.variance).abs() < 1e-9,
                "{quick:?} {slow:?}"
            );
        }
    }
}
