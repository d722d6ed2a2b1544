//! How likely each value of a choice is before there are results.

use super::domain::Domain;

/// Weights leave the values' positions as they are, in equal shares, so that a model sees the same distances.
#[derive(Clone, Debug, PartialEq)]
pub struct Weights {
    /// In the order of `Domain::nth`. They add up to 1.
    probabilities: Vec<f64>,
    /// For each share, from the lowest positions on, the probability of it or a lower one.
    cumulative: Vec<f64>,
}

impl Weights {
    /// `weights` has one entry for each value of `domain`. None is negative, and their sum is finite and above zero.
    pub fn new(domain: &Domain, weights: &[f64]) -> Self {
        let total: f64 = weights.iter().sum();
        let probabilities: Vec<f64> = weights.iter().map(|weight| weight / total).collect();
        let mut cumulative = vec![0.0; weights.len()];
        for (probability, index) in probabilities.iter().zip(0..) {
            cumulative[share_at(
                domain.encode(&domain.nth(index)).unwrap_or_default(),
                weights.len(),
            )] = *probability;
        }
        (1..cumulative.len()).for_each(|share| cumulative[share] += cumulative[share - 1]);
        Self {
            probabilities,
            cumulative,
        }
    }

    /// In the order of `Domain::nth`.
    pub fn probabilities(&self) -> &[f64] {
        &self.probabilities
    }

    /// The middle of the share that the number falls on.
    pub(super) fn drawn_position(&self, uniform: f64) -> f64 {
        let (count, total) = (
            self.cumulative.len(),
            self.cumulative[self.cumulative.len() - 1],
        );
        let share = self
            .cumulative
            .partition_point(|sum| *sum <= uniform * total && *sum < total);
        (share as f64 + 0.5) / count as f64
    }

    pub(super) fn density_at(&self, position: f64) -> f64 {
        let share = share_at(position, self.cumulative.len());
        let below = share
            .checked_sub(1)
            .map_or(0.0, |lower| self.cumulative[lower]);
        (self.cumulative[share] - below) * self.cumulative.len() as f64
    }
}

fn share_at(position: f64, count: usize) -> usize {
    ((position * count as f64) as usize).min(count - 1)
}
