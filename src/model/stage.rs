//! One link of the model of curves: how a run's level at a stage follows from its parameters and
//! from its level at the stage before.
//!
//! A level has two parts. The surface is what any run with such parameters is expected to have, and
//! the residual is what this run has beyond that. Some of each carries over to the next stage, and
//! how much is learnt. That is how the model knows whether a rung predicts the end. It is the
//! recursive form of co-kriging, from Le Gratiet and Garnier, "Recursive Co-Kriging Model for
//! Design of Computer Experiments with Multiple Levels of Fidelity" (2014). Since each stage is
//! conditioned on the one before, it does no harm that only the better runs reach the later ones.

use nalgebra::{DMatrix, SMatrix};

use super::hyperparameter::Hyperparameter;
use super::kernel::Kernel;
use super::regression::{Belief, Prediction, Regression, Row, Slopes, TERMS, Terms, Trend};
use super::unit_cube::Features;
use super::warp::{Moments, Warp};
use crate::statistics::mean;

/// Before there are results, two stages correlate by the ratio of their steps to this power.
const DRIFT: f64 = 0.25;
/// A run's residual is expected to fade faster than the surface changes.
const RESIDUAL_PERSISTENCE: f64 = 0.8;
/// What is new at a stage is expected to come from the parameters with this share of its variance.
const SIGNAL_SHARE: f64 = 0.7;
/// It keeps the covariance matrix well conditioned when two trials coincide.
const LEAST_NOISE: f64 = 0.001;
/// The share of ranks in the levels of a stage before the last, whose unit does not matter.
const RANK_SHARE: f64 = 0.5;
/// The noise of the last stage is scaled at each point by that of this many nearest results.
const NOISE_NEIGHBOURS: usize = 6;

/// The positions of the trend's terms, after the constant and the prior mean.
const SURFACE: usize = 2;
const RESIDUAL: usize = 3;

/// What is learnt about one stage.
#[derive(Clone, Debug)]
pub struct StageSettings {
    /// With the stage before, as expected before there are results. It is 0 for the first.
    correlation: f64,
    signal: Hyperparameter,
    noise: Hyperparameter,
}

impl StageSettings {
    /// `ratio` is the share of this stage's training that the stage before it has.
    pub fn new(ratio: f64) -> Self {
        let correlation = ratio.powf(DRIFT);
        let new_variance = 1.0 - correlation * correlation;
        // The first stage is all new, and its levels are standardised, so less is left to learn.
        let signal_deviation = if ratio == 0.0 { 0.5 } else { 0.8 };
        Self {
            correlation,
            signal: Hyperparameter::new(new_variance * SIGNAL_SHARE, signal_deviation),
            noise: Hyperparameter::new(new_variance * (1.0 - SIGNAL_SHARE), 1.0),
        }
    }

    pub fn climb(&mut self, slopes: &Slopes) {
        self.signal.climb(slopes.by_log_amplitude);
        self.noise.climb(slopes.by_log_noise);
    }

    /// `centre` is the mean level, at the stage before, of the runs that got to this one.
    fn trend(&self, centre: f64) -> Trend {
        let correlation = self.correlation;
        let new_variance = 1.0 - correlation * correlation;
        let mut covariance = SMatrix::<f64, TERMS, TERMS>::zeros();
        covariance[(0, 0)] = 0.5 * new_variance;
        covariance[(1, 1)] = 0.1 * new_variance;
        if correlation > 0.0 {
            // Where little of the surface carries over, little of the residual is likely to.
            let mut carried = covariance.fixed_view_mut::<2, 2>(SURFACE, SURFACE);
            carried.fill(0.06);
            carried.fill_diagonal(0.09);
        }
        Trend {
            mean: Terms::new(
                correlation * centre,
                1.0 - correlation,
                correlation,
                correlation * RESIDUAL_PERSISTENCE,
            ),
            covariance,
        }
    }
}

/// The points that a model is fitted to.
pub struct Design<'a> {
    pub inputs: &'a [Features],
    pub prior_means: &'a [f64],
    pub kernel: &'a Kernel,
    pub kernel_matrix: &'a DMatrix<f64>,
}

/// One trial as a stage sees it.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub value: Option<f64>,
    /// It has no value here yet, but is on its way.
    pub is_expected: bool,
    /// The share of a single run's residual variance that is left in the mean over its seeds.
    pub residual_share: f64,
    /// Both are of the stage before. A residual that was not seen has a variance.
    pub surface: Belief,
    pub residual: Prediction,
}

pub struct Stage {
    pub warp: Warp,
    pub regression: Regression,
    centre: f64,
    /// The variance of the part of a run's residual that is new at this stage.
    pub noise: f64,
    /// For each point, how many times larger the noise is there. Only the last stage has others
    /// than 1.
    pub noise_factors: Vec<f64>,
}

impl Stage {
    /// `scale` multiplies the variances in `settings`.
    pub fn fit(
        settings: &StageSettings,
        scale: f64,
        design: &Design,
        arrivals: &[Arrival],
        is_last: bool,
    ) -> Self {
        let present = || arrivals.iter().filter(|each| each.value.is_some());
        let before = Vec::from_iter(present().map(|each| each.surface.mean + each.residual.mean));
        let centre = mean(&before).unwrap_or_default();
        let values = Vec::from_iter(present().filter_map(|each| each.value));
        let rank_share = if is_last { 0.0 } else { RANK_SHARE };
        let target = expected_moments(settings.correlation, &before, centre);
        let warp = Warp::new(&values, rank_share, target);

        let trend = settings.trend(centre);
        let noise = scale * settings.noise.value() + LEAST_NOISE;
        let mut rows = Vec::new();
        for (point, arrival) in arrivals.iter().enumerate() {
            if arrival.value.is_none() && !arrival.is_expected {
                continue;
            }
            let unseen = trend.mean[RESIDUAL].powi(2) * arrival.residual.variance;
            rows.push(Row {
                point,
                terms: Terms::new(
                    1.0,
                    design.prior_means[point],
                    arrival.surface.mean - centre,
                    arrival.residual_share * arrival.residual.mean,
                ),
                noise: noise * arrival.residual_share + unseen,
                value: arrival.value.map(|value| warp.level_of(value)),
            });
        }
        let amplitude = scale * settings.signal.value();
        let fit = |rows| Regression::fit(rows, design.kernel_matrix, amplitude, trend.clone());
        let mut noise_factors = vec![1.0; arrivals.len()];
        if is_last {
            noise_factors = local_noise(&fit(rows.clone()), design);
            for row in &mut rows {
                row.noise *= noise_factors[row.point];
            }
        }
        Self {
            regression: fit(rows),
            warp,
            centre,
            noise,
            noise_factors,
        }
    }

    /// How much of the surface of the stage before carries over.
    pub fn surface_slope(&self) -> f64 {
        self.regression.coefficients[SURFACE]
    }

    /// How much of a run's residual does.
    pub fn residual_slope(&self) -> f64 {
        self.regression.coefficients[RESIDUAL]
    }

    /// The surface at some points, given that of the stage `before`. `kernel_matrix` has a row for
    /// each fitted point and a column for each of these.
    pub fn advance(
        &self,
        before: &[Belief],
        prior_means: &[f64],
        kernel: &Kernel,
        kernel_matrix: &DMatrix<f64>,
    ) -> Vec<Belief> {
        let terms = |(before, prior_mean): (&Belief, &f64)| {
            Terms::new(1.0, *prior_mean, before.mean - self.centre, 0.0)
        };
        let terms = Vec::from_iter(before.iter().zip(prior_means).map(terms));
        let mut beliefs = self
            .regression
            .predict(&terms, kernel_matrix, kernel.variance());
        let carried = self.surface_slope().powi(2);
        for (belief, before) in beliefs.iter_mut().zip(before) {
            belief.variance += carried * before.variance;
            belief.later_variance += carried * before.later_variance;
        }
        beliefs
    }
}

/// The runs that reach a stage are a select group, so their levels are not simply standardised.
/// They get the mean and the spread that their earlier levels lead one to expect.
fn expected_moments(correlation: f64, before: &[f64], centre: f64) -> Moments {
    let squares: f64 = before.iter().map(|level| (level - centre).powi(2)).sum();
    let variance = (squares + 1.0) / (before.len() as f64 + 1.0);
    let kept = correlation * correlation;
    Moments {
        mean: correlation * centre,
        deviation: (kept * variance + 1.0 - kept).sqrt(),
    }
}

/// Settings that are nearly unstable have far noisier scores than safe ones, and so hold most of
/// the lucky results. So each point gets a factor from how surprising the results near it were.
fn local_noise(regression: &Regression, design: &Design) -> Vec<f64> {
    let surprises = regression.surprises();
    let sizes = Vec::from_iter(surprises.iter().map(|surprise| surprise.size));
    let Some(usual) = mean(&sizes).filter(|usual| usual.is_normal()) else {
        return vec![1.0; design.inputs.len()];
    };
    let factor = |likeness: &[f64]| {
        let mut nearest = Vec::from_iter(&surprises);
        if nearest.len() > NOISE_NEIGHBOURS {
            nearest.select_nth_unstable_by(NOISE_NEIGHBOURS, |a, b| {
                likeness[b.point].total_cmp(&likeness[a.point])
            });
            nearest.truncate(NOISE_NEIGHBOURS);
        }
        // The usual size counts as one more neighbour, so that no factor is 0.
        let total: f64 = nearest.iter().map(|each| each.size / usual).sum();
        (total + 1.0) / (nearest.len() as f64 + 1.0)
    };
    let columns = design.kernel_matrix.as_slice().chunks(design.inputs.len());
    columns.map(factor).collect()
}
