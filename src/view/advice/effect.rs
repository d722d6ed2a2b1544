//! What one parameter does by itself, and when the evidence is clear enough to say so.

use super::ranks;
use super::training_set::{TrainingRow, TrainingSet};
use super::tree;

/// How many standard errors above zero a model's skill on unseen rows must be.
const LEAST_STANDARD_ERRORS: f64 = 2.6;
/// A single cut counts as an effect when its two sides differ by the square root of this many standard errors.
const LEAST_CUT_GAIN: f64 = 11.0;
/// Below this part of a model's variance, the parameters act only together and shares would mislead.
const LEAST_EXPLAINED: f64 = 0.3;

pub struct Effect {
    pub share: f64,
    /// What the model expects at evenly spaced places of the axis, on average over the others.
    pub marginal: Vec<f64>,
}

/// One per marginal, or none if they explain too little of the model's whole variance.
pub fn shares(marginals: Vec<Vec<f64>>, variance: f64) -> Vec<Effect> {
    let explained: f64 = marginals
        .iter()
        .map(|marginal| ranks::variance(marginal))
        .sum();
    if explained <= LEAST_EXPLAINED * variance.max(1e-12) {
        return Vec::new();
    }
    let effect = |marginal: Vec<f64>| Effect {
        share: ranks::variance(&marginal) / explained,
        marginal,
    };
    marginals.into_iter().map(effect).collect()
}

/// Whether a model's guesses for results that it was not given are better than chance.
pub fn is_skilful(guessed: &[f64], actual: &[f64]) -> bool {
    let skill = ranks::correlation(guessed, actual);
    skill.is_some_and(|skill| ranks::shifted(skill, actual.len(), -LEAST_STANDARD_ERRORS) > 0.0)
}

/// Whether one cut separates good rows from bad beyond chance. A sampler visits a bad region so seldom that a model's
/// skill over all rows can hide it.
pub fn has_significant_cut(TrainingSet { axes, rows }: &TrainingSet) -> bool {
    let variance = ranks::variance(&rows.iter().map(|row| row.quantile).collect::<Vec<_>>());
    let rows: Vec<&TrainingRow> = rows.iter().collect();
    axes.iter().enumerate().any(|(index, axis)| {
        // The bar rises with the number of axes and of a choice's values, since each gives chance another try.
        let tries = 2.0 * (axes.len() as f64).ln()
            + if axis.is_ordered {
                0.0
            } else {
                axis.levels as f64
            };
        tree::best_gain(axes, index, &rows) > (LEAST_CUT_GAIN + tries) * variance
    })
}
