//! How long a run with given values is expected to take, for a search under a `time_limit`.

use super::history::TrialHistory;
use crate::model::{Features, Surface, SurfaceLearner, TrainingPoint, features};
use crate::statistics::Sample;
use crate::study::Millis;

/// Only the latest completed trials are fitted, which also follows a change of hardware.
const MOST_FITTED: usize = 48;
/// A length is the upper quartile with a margin, since a run that is cut off costs more than a slot
/// that is left empty.
const UPPER_QUARTILE: f64 = 0.67;
const MARGIN: f64 = 1.05;
/// At the start of a study, a run that takes e times as long must promise this many standard
/// deviations more. That fades as the time runs out, so that a costly optimum is still found, as in
/// Lee et al., "Cost-aware Bayesian Optimization" (2020).
const PRICE_OF_TIME: f64 = 0.3;

/// The time that one more run has.
#[derive(Clone, Copy, Debug)]
pub struct TimeBudget {
    pub left: Millis,
    /// Of the `time_limit`.
    pub share_left: f64,
}

pub struct RunLengths {
    /// Over the standardised logarithm of the length.
    surface: Surface,
    log_centre: f64,
    log_spread: f64,
    budget: TimeBudget,
}

impl RunLengths {
    /// `None` until a run has completed.
    pub fn fit(
        learner: &mut SurfaceLearner,
        history: &TrialHistory,
        budget: TimeBudget,
    ) -> Option<Self> {
        let timed = history.trials().rev().filter_map(|trial| {
            Some(TrainingPoint {
                input: features(&trial.point),
                value: (trial.results.run_length?.max(1) as f64).ln(),
                seeds: 1,
            })
        });
        let mut points = Vec::from_iter(timed.take(MOST_FITTED));
        let logs = Sample::of(points.iter().map(|point| point.value))?;
        let log_spread = logs.std.unwrap_or_default().max(1e-3);
        for point in &mut points {
            point.value = (point.value - logs.mean) / log_spread;
        }
        Some(Self {
            surface: learner.fit(&points, &[]),
            log_centre: logs.mean,
            log_spread,
            budget,
        })
    }

    pub fn expected(&self, inputs: &[Features]) -> Vec<Millis> {
        let lengths = self.surface.predict(inputs).into_iter().map(|belief| {
            let deviation = (belief.variance + self.surface.noise).sqrt();
            let standardised = belief.mean + UPPER_QUARTILE * deviation;
            (MARGIN * (self.log_centre + self.log_spread * standardised).exp()).ceil() as Millis
        });
        lengths.collect()
    }

    pub fn fits(&self, input: Features) -> bool {
        self.expected(&[input])[0] <= self.budget.left
    }

    /// A slot falls free at least once in a run's length. So with little more than two lengths
    /// left, the next chance may come too late.
    pub fn is_last_chance(&self, input: Features) -> bool {
        self.expected(&[input])[0].saturating_mul(5) / 2 > self.budget.left
    }

    /// What each point's length takes off its acquisition. One that cannot finish is ruled out.
    pub fn penalties(&self, inputs: &[Features]) -> Vec<f64> {
        let penalty = |length: Millis| {
            if length > self.budget.left {
                return 1e6 + length as f64;
            }
            PRICE_OF_TIME * self.budget.share_left * ((length as f64).ln() - self.log_centre)
        };
        self.expected(inputs).into_iter().map(penalty).collect()
    }
}
