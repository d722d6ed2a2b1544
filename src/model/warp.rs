//! Puts the values of one stage on the model's scale, on which all trials together would have a
//! mean near 0 and a variance near 1. A value on that scale is called a level.

use statrs::distribution::{ContinuousCDF, Normal};

use super::score_scale::ScoreScale;
use crate::statistics::mean;

/// A run that broke down lies at least this many standard deviations below the mean.
const BREAKDOWN_DEVIATIONS: f64 = 1.5;

/// The mean and the standard deviation that a stage's levels are to have.
#[derive(Clone, Copy)]
pub struct Moments {
    pub mean: f64,
    pub deviation: f64,
}

/// A rising function from values to levels.
pub struct Warp {
    scale: ScoreScale,
    target: Moments,
    /// The distinct finite values, ascending, and the level of each.
    values: Vec<f64>,
    levels: Vec<f64>,
}

impl Warp {
    /// `rank_share` mixes in the values' ranks, which keep small gaps among the leaders visible.
    /// A value of minus infinity stands for a run that broke down.
    pub fn new(all: &[f64], rank_share: f64, target: Moments) -> Self {
        let mut finite = Vec::from_iter(all.iter().copied().filter(|value| value.is_finite()));
        finite.sort_unstable_by(f64::total_cmp);
        let scale = ScoreScale::new(&finite);
        let normal_score =
            |place: usize| Normal::standard().inverse_cdf((place as f64 + 0.5) / all.len() as f64);
        let (mut values, mut levels) = (Vec::new(), Vec::new());
        let mut place = all.len() - finite.len();
        for tied in finite.chunk_by(|a, b| a == b) {
            let scores = Vec::from_iter((place..place + tied.len()).map(normal_score));
            let mixed = (1.0 - rank_share) * scale.standardise(tied[0])
                + rank_share * mean(&scores).unwrap_or_default();
            values.push(tied[0]);
            levels.push(target.mean + target.deviation * mixed);
            place += tied.len();
        }
        Self {
            scale,
            target,
            values,
            levels,
        }
    }

    /// For one of the values that it was made from.
    pub fn level_of(&self, value: f64) -> f64 {
        if value.is_finite() {
            return self.levels[self.values.partition_point(|other| *other < value)];
        }
        let breakdown = self.target.mean - BREAKDOWN_DEVIATIONS * self.target.deviation;
        self.levels.iter().copied().fold(breakdown, f64::min)
    }

    /// The value that would have this level, or the best value if the level is higher than any.
    /// `None` if there are no values.
    pub fn value_at(&self, level: f64) -> Option<f64> {
        let above = self.levels.partition_point(|other| *other <= level);
        let Some(below) = above.checked_sub(1) else {
            return Some(self.values.first()? - self.unit() * (self.levels[0] - level));
        };
        if above == self.values.len() {
            return Some(self.values[below]);
        }
        let share = (level - self.levels[below]) / (self.levels[above] - self.levels[below]);
        Some(self.values[below] * (1.0 - share) + self.values[above] * share)
    }

    pub fn best_value(&self) -> Option<f64> {
        self.values.last().copied()
    }

    /// Lower values are outliers, and all have one level.
    pub fn floor(&self) -> f64 {
        self.scale.floor
    }

    /// Where no ranks are mixed in, the function is a line. This is the size of one level on it.
    pub fn unit(&self) -> f64 {
        self.scale.spread / self.target.deviation
    }

    /// The level of any value on that line, an outlier's too.
    pub fn linear_level(&self, value: f64) -> f64 {
        self.target.mean + self.target.deviation * self.scale.standardise_unclipped(value)
    }
}
