//! A Gaussian process over one quantity, whose hyperparameters are carried from each proposal to the next.

use crate::model::{
    Dimension, GaussianProcess, Hyperparameters, Kernel, PriorMean, Scatter, TrainingPoint,
};
use crate::model::{VariancePriors, features};
use crate::sampler::rated::{Rated, RatedTrials};

const PRIORS: VariancePriors = VariancePriors {
    noise: 0.3,
    nugget: 0.001,
    signal: 0.5,
    signal_deviation: 0.4,
};
/// The hyperparameters take one step with each proposal, but this many in their first fit, as after a restart.
const FIRST_FIT_STEPS: usize = 8;
/// Each pending trial adds a row to the model, so only the latest are counted.
pub const MOST_PENDING: usize = 64;

#[derive(Clone, Debug)]
pub struct Surrogate {
    settings: Hyperparameters,
    is_fitted: bool,
}

impl Surrogate {
    pub fn new(mean: PriorMean, axes: usize) -> Self {
        Self {
            settings: Hyperparameters::new(mean, PRIORS, axes),
            is_fitted: false,
        }
    }

    pub fn kernel<'a>(&self, axes: &'a [Dimension]) -> Kernel<'a> {
        self.settings.kernel(axes)
    }

    pub fn fit<'a>(
        &mut self,
        axes: &'a [Dimension],
        samples: &[TrainingPoint],
    ) -> GaussianProcess<'a> {
        if samples.is_empty() {
            return self.as_fitted(axes, samples);
        }
        let steps = if std::mem::replace(&mut self.is_fitted, true) {
            1
        } else {
            FIRST_FIT_STEPS
        };
        self.settings.fit(axes, samples, Scatter::default(), steps)
    }

    /// With the hyperparameters as they stand.
    pub fn as_fitted<'a>(
        &self,
        axes: &'a [Dimension],
        samples: &[TrainingPoint],
    ) -> GaussianProcess<'a> {
        self.settings.process(axes, samples)
    }
}

/// One for each of these trials that has a value.
pub fn samples(trials: &[&Rated], value: impl Fn(&Rated) -> Option<f64>) -> Vec<TrainingPoint> {
    let sample = |trial: &&Rated| {
        Some(TrainingPoint {
            input: features(trial.point),
            value: value(trial)?,
            seeds: trial.seeds,
        })
    };
    trials.iter().filter_map(sample).collect()
}

pub fn add_pending(process: &mut GaussianProcess, evidence: &RatedTrials) {
    evidence
        .pending
        .iter()
        .rev()
        .take(MOST_PENDING)
        .for_each(|point| process.add_pending(features(point)));
}
