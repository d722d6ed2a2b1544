//! Keeps proposals away from earlier trials on a rough landscape.
//!
//! In a study with no noise, whatever the model cannot explain is real: a narrow peak may hide
//! between ordinary trials. The rougher the landscape, the more an unvisited place is worth.

use rand::RngExt;

use crate::model::{Dimension, Features, features};
use crate::sampler::cube::Rng;
use crate::sampler::history::TrialHistory;

/// The other proposals are free to refine the best trial.
const SHARE_OF_PROPOSALS: f64 = 2.0 / 3.0;
/// A point gains this many standard deviations of the unexplained part for each unit of distance.
const DEVIATIONS_PER_DISTANCE: f64 = 10.0;
/// Early in a study nearly all is unexplained, and the model should still have a say.
const LARGEST_DEVIATION: f64 = 0.5;
/// Beyond this distance in the unit cube, one place is as new as another.
const FAR: f64 = 0.6;

#[derive(Default)]
pub struct Roaming {
    weight: f64,
    tried: Vec<Features>,
}

impl Roaming {
    /// `unexplained` is the variance of the trials' levels around the model's surface.
    pub fn draw(history: &TrialHistory, unexplained: f64, rng: &mut Rng) -> Self {
        if !rng.random_bool(SHARE_OF_PROPOSALS) {
            return Self::default();
        }
        Self {
            weight: DEVIATIONS_PER_DISTANCE * unexplained.sqrt().min(LARGEST_DEVIATION),
            tried: history
                .trials()
                .map(|trial| features(&trial.point))
                .collect(),
        }
    }

    /// What a point gains, in levels, by its distance from the nearest trial.
    pub fn bonus(&self, axes: &[Dimension], input: &[f64]) -> f64 {
        let squared_distance = |other: &Features| -> f64 {
            let gaps = axes.iter().zip(input).zip(other);
            gaps.map(|((axis, one), other)| axis.squared_gap(*one, *other))
                .sum()
        };
        let nearest = self
            .tried
            .iter()
            .map(squared_distance)
            .fold(FAR * FAR, f64::min);
        self.weight * nearest.sqrt()
    }
}
