//! The chance that a point meets `require`, from a model of each condition's margin. Weighing the acquisition by it
//! follows Gardner et al., "Bayesian Optimization with Inequality Constraints" (2014).

use statrs::distribution::{ContinuousCDF, Normal};

use super::surrogate::{self, Surrogate};
use crate::model::{self, Dimension, GaussianProcess};
use crate::sampler::rated::Rated;

pub struct Feasibility<'a> {
    /// A model for each condition that some trial has broken, with the value above which the condition holds.
    conditions: Vec<(GaussianProcess<'a>, f64)>,
}

impl<'a> Feasibility<'a> {
    /// There is a surrogate for each condition.
    pub fn fit(surrogates: &mut [Surrogate], axes: &'a [Dimension], trials: &[&Rated]) -> Self {
        let fit = |(condition, surrogate): (usize, &mut Surrogate)| {
            let mut samples = surrogate::samples(trials, |trial| trial.margins[condition]);
            let (values, bound) = standardised(
                &samples
                    .iter()
                    .map(|sample| sample.value)
                    .collect::<Vec<_>>(),
            )?;
            samples
                .iter_mut()
                .zip(values)
                .for_each(|(sample, value)| sample.value = value);
            Some((surrogate.fit(axes, &samples), bound))
        };
        Self {
            conditions: surrogates.iter_mut().enumerate().filter_map(fit).collect(),
        }
    }

    pub fn log_chance(&self, input: &[f64]) -> f64 {
        let log_chance = |(process, bound): &(GaussianProcess, f64)| {
            let prediction = process.predict(input);
            let deviations =
                (prediction.mean - bound) / (prediction.variance + process.unexplained(1)).sqrt();
            // Further out the normal tail underflows, and this parabola keeps its shape.
            let near = deviations.max(-20.0);
            Normal::standard().cdf(near).ln() - (deviations * deviations - near * near) / 2.0
        };
        self.conditions.iter().map(log_chance).sum()
    }
}

/// The margins on a scale for a model, and the bound on that scale. It is `None` if no margin is negative.
fn standardised(margins: &[f64]) -> Option<(Vec<f64>, f64)> {
    let mut sizes: Vec<f64> = margins
        .iter()
        .map(|margin| margin.abs())
        .filter(|size| size.is_normal())
        .collect();
    sizes.sort_unstable_by(f64::total_cmp);
    let typical = sizes.get(sizes.len() / 2).copied().unwrap_or(1.0);
    // A cost often spans orders of magnitude, and only its values near the bound need to be told apart.
    let warped: Vec<f64> = margins
        .iter()
        .map(|margin| (margin / typical).clamp(-1e9, 1e9).asinh())
        .collect();
    let side = |holds: bool| {
        margins
            .iter()
            .zip(&warped)
            .filter(move |(margin, _)| (**margin >= 0.0) == holds)
    };
    let outside = side(false).map(|(_, value)| *value).reduce(f64::max)?;
    let inside = side(true).map(|(_, value)| *value).reduce(f64::min);
    // A count that must be 0 has no margin at all where it holds, so its bound lies halfway to the nearest miss.
    let bound = if inside == Some(0.0) {
        outside / 2.0
    } else {
        0.0
    };
    let centre = model::mean(&warped);
    let spread = model::mean(
        &warped
            .iter()
            .map(|value| (value - centre).powi(2))
            .collect::<Vec<_>>(),
    )
    .sqrt();
    let spread = if spread > 1e-9 { spread } else { 1.0 };
    Some((
        warped
            .iter()
            .map(|value| (value - centre) / spread)
            .collect(),
        (bound - centre) / spread,
    ))
}
