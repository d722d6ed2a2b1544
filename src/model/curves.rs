//! One model of whole learning curves, over parameters, stages of training and seeds.
//!
//! It is a chain with one `Stage` for each place where runs are measured. At the end, a run's
//! residual has two parts: an effect of its trial's own values, which neighbours do not share, and
//! its seed's noise. Only repeats can tell those apart.

use nalgebra::DMatrix;

use super::hyperparameter::Hyperparameter;
use super::kernel::{Kernel, KernelSettings};
use super::regression::{Belief, Prediction};
use super::seeds::Scatter;
use super::stage::{Arrival, Design, Stage, StageSettings};
use super::unit_cube::{Dimension, Features, PriorMean};
use super::warp::Warp;
use crate::statistics::mean;

/// The first fit takes this many steps, as after a restart.
const FIRST_FIT_STEPS: usize = 8;
/// In a trial's interval, the study's noise counts as much as this many of the trial's own seeds.
const POOLED_SEEDS: f64 = 4.0;
/// Training often works only within a fifth of a range, as of the learning rate.
const SHARPNESS: f64 = 8.0;

/// What is known of one trial. Higher is better.
#[derive(Clone, Debug)]
pub struct Curve {
    pub input: Features,
    /// Its value at each stage before the last, where it has one.
    pub early: Vec<Option<f64>>,
    /// The score of each seed that it has completed.
    pub scores: Vec<f64>,
    pub is_running: bool,
    /// It crashed or diverged, and counts as the worst at every stage that it did not reach.
    pub has_broken_down: bool,
}

impl Curve {
    fn has_passed(&self, stage: usize) -> bool {
        !self.scores.is_empty() || self.early.iter().skip(stage).any(Option::is_some)
    }

    fn value_at(&self, stage: usize) -> Option<f64> {
        if self.has_broken_down && !self.has_passed(stage) {
            return Some(f64::NEG_INFINITY);
        }
        match self.early.get(stage) {
            Some(value) => *value,
            None => mean(&self.scores),
        }
    }
}

/// The hyperparameters, which are carried from each fit to the next.
#[derive(Clone, Debug)]
pub struct CurveLearner {
    axes: Vec<Dimension>,
    shares: Vec<f64>,
    kernel: KernelSettings,
    stages: Vec<StageSettings>,
    /// It scales what is new at every stage after the first, so that they learn from each other.
    novelty: Hyperparameter,
    /// The share of a residual's variance that is its trial's own effect.
    own_share: f64,
    is_fitted: bool,
}

impl CurveLearner {
    /// `early_shares` has the share of a full training at each stage before the last, ascending.
    pub fn new(axes: &[Dimension], early_shares: &[f64]) -> Self {
        let shares = [early_shares, &[1.0]].concat();
        let before = [0.0].iter().chain(&shares);
        let stage = |(before, share): (&f64, &f64)| StageSettings::new(before / share);
        Self {
            axes: axes.to_vec(),
            kernel: KernelSettings::new(axes.len(), SHARPNESS),
            stages: before.zip(&shares).map(stage).collect(),
            novelty: Hyperparameter::new(1.0, 0.7),
            own_share: 0.25,
            is_fitted: false,
            shares,
        }
    }

    /// Improves the hyperparameters by at least this many steps, and returns the model that guided
    /// the last. `is_noiseless` says that repeats have shown the seed to have no effect.
    pub fn fit(&mut self, curves: &[Curve], is_noiseless: bool, steps: usize) -> CurveModel {
        let least_steps = if self.is_fitted { 1 } else { FIRST_FIT_STEPS };
        self.is_fitted = true;
        for _ in 1..steps.max(least_steps) {
            self.step(curves, is_noiseless);
        }
        self.step(curves, is_noiseless)
    }

    fn step(&mut self, curves: &[Curve], is_noiseless: bool) -> CurveModel {
        let inputs = Vec::from_iter(curves.iter().map(|curve| curve.input.clone()));
        let kernel = self.kernel.kernel(&self.axes);
        let kernel_matrix = kernel.matrix(&inputs, &inputs);
        let design = Design {
            inputs: &inputs,
            prior_means: &prior_means(&self.axes, &inputs),
            kernel: &kernel,
            kernel_matrix: &kernel_matrix,
        };
        let links = self.chain(curves, &design);
        self.climb(&links, &design);

        let end = &links[links.len() - 1];
        let scatter = Scatter::within(curves.iter().map(|curve| {
            let level = |score: &f64| end.stage.warp.linear_level(*score);
            curve.scores.iter().map(level).collect()
        }));
        let (own_variance, seed_variance) = if is_noiseless {
            (end.residual_variance, 0.0)
        } else {
            let share = scatter.share_of(end.residual_variance);
            let noise = (share * end.residual_variance).max(scatter.least_variance());
            ((1.0 - share) * end.residual_variance, noise)
        };
        self.own_share = own_variance / (own_variance + seed_variance);
        CurveModel {
            inputs,
            kernel,
            shares: self.shares.clone(),
            links,
            own_variance,
            seed_variance,
            has_seen_noise: scatter.shows_noise(),
        }
    }

    fn chain(&self, curves: &[Curve], design: &Design) -> Vec<Link> {
        let mut surface = vec![Belief::default(); curves.len()];
        let mut residuals = vec![Prediction::default(); curves.len()];
        let mut residual_variance = 0.0;
        let mut links = Vec::new();
        for (index, settings) in self.stages.iter().enumerate() {
            let is_last = index + 1 == self.stages.len();
            let arrival = |(point, curve): (usize, &Curve)| {
                let seeds = if is_last { curve.scores.len() } else { 1 }.max(1) as f64;
                // Only a trial's first seed is measured on the way, and the others' luck is unseen.
                let seed_share = 1.0 - self.own_share;
                let mut residual: Prediction = residuals[point];
                residual.variance += residual_variance * seed_share * (seeds - 1.0) / seeds.powi(2);
                Arrival {
                    value: curve.value_at(index),
                    is_expected: curve.is_running && !curve.has_passed(index),
                    residual_share: self.own_share + seed_share / seeds,
                    surface: surface[point],
                    residual,
                }
            };
            let arrivals = Vec::from_iter(curves.iter().enumerate().map(arrival));
            let scale = if index == 0 {
                1.0
            } else {
                self.novelty.value()
            };
            let stage = Stage::fit(settings, scale, design, &arrivals, is_last);
            let carried = stage.residual_slope();
            residual_variance = carried * carried * residual_variance + stage.noise;
            let level = |arrival: &Arrival| Some(stage.warp.level_of(arrival.value?));
            let levels = Vec::from_iter(arrivals.iter().map(level));
            if !is_last {
                let (means, matrix) = (design.prior_means, design.kernel_matrix);
                surface = stage.advance(&surface, means, design.kernel, matrix);
                for (point, residual) in residuals.iter_mut().enumerate() {
                    *residual = match levels[point] {
                        Some(level) => Prediction {
                            mean: level - surface[point].mean,
                            variance: 0.0,
                        },
                        None => Prediction {
                            mean: carried * residual.mean,
                            variance: carried * carried * residual.variance + stage.noise,
                        },
                    };
                }
            }
            links.push(Link {
                stage,
                residual_variance,
                levels,
            });
        }
        links
    }

    fn climb(&mut self, links: &[Link], design: &Design) {
        let mut by_kernel = DMatrix::zeros(design.inputs.len(), design.inputs.len());
        let mut by_novelty = 0.0;
        for (index, (settings, link)) in self.stages.iter_mut().zip(links).enumerate() {
            let regression = &link.stage.regression;
            let slopes = regression.slopes(design.kernel_matrix, &mut by_kernel);
            settings.climb(&slopes);
            if index > 0 {
                by_novelty += slopes.by_log_amplitude + slopes.by_log_noise;
            }
        }
        self.novelty.climb(by_novelty);
        self.kernel.climb(design.kernel, design.inputs, &by_kernel);
    }
}

fn prior_means(axes: &[Dimension], inputs: &[Features]) -> Vec<f64> {
    let at = |input: &Features| PriorMean::Centred.at(axes, input);
    inputs.iter().map(at).collect()
}

/// A stage in its place in the chain.
pub(super) struct Link {
    pub stage: Stage,
    /// Of a single run around the surface, with what earlier stages have handed on.
    pub residual_variance: f64,
    /// Of each fitted trial that has a value here.
    pub levels: Vec<Option<f64>>,
}

pub struct CurveModel {
    inputs: Vec<Features>,
    kernel: Kernel,
    /// The share of a full training at each stage.
    pub(super) shares: Vec<f64>,
    pub(super) links: Vec<Link>,
    /// The variance of a trial's mean over seeds around the surface, in levels.
    pub own_variance: f64,
    /// The variance of one seed's score around its trial's mean, in levels.
    pub seed_variance: f64,
    /// Two seeds of some trial have scored differently.
    pub has_seen_noise: bool,
}

/// What is believed of the mean over seeds of a trial.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// On the model's scale.
    pub level: Prediction,
    /// In the unit of the scores, as is `deviation`.
    pub score: f64,
    /// It also allows for the trial's own seeds being noisier than the rest.
    pub deviation: f64,
}

impl CurveModel {
    /// The surface at the end of training.
    pub fn predict(&self, inputs: &[Features]) -> Vec<Belief> {
        self.surfaces(inputs).pop().unwrap_or_default()
    }

    /// The surface at each stage.
    pub(super) fn surfaces(&self, inputs: &[Features]) -> Vec<Vec<Belief>> {
        let matrix = self.kernel.matrix(&self.inputs, inputs);
        let prior_means = prior_means(&self.kernel.axes, inputs);
        let start = vec![Belief::default(); inputs.len()];
        let mut surfaces: Vec<Vec<Belief>> = Vec::new();
        for Link { stage, .. } in &self.links {
            let before = surfaces.last().unwrap_or(&start);
            surfaces.push(stage.advance(before, &prior_means, &self.kernel, &matrix));
        }
        surfaces
    }

    pub(super) fn end(&self) -> &Link {
        &self.links[self.links.len() - 1]
    }

    fn final_warp(&self) -> &Warp {
        &self.end().stage.warp
    }

    /// The standard deviation of one seed's score, in the unit of the scores.
    pub fn seed_noise(&self) -> f64 {
        self.seed_variance.sqrt() * self.final_warp().unit()
    }

    /// For values that have not run.
    pub fn estimate_untried(&self, surface: Belief) -> Estimate {
        let warp = self.final_warp();
        let best = warp.best_value().unwrap_or_default();
        let variance = surface.variance + self.own_variance;
        Estimate {
            level: Prediction {
                mean: surface.mean,
                variance,
            },
            score: best + warp.unit() * (surface.mean - warp.linear_level(best)).min(0.0),
            deviation: warp.unit() * variance.sqrt(),
        }
    }

    /// For a trial that has completed at least one seed. It lies between the trial's own mean and
    /// the surface, and nearer the former the more seeds the trial has.
    pub fn estimate(&self, input: &[f64], surface: Belief, scores: &[f64]) -> Estimate {
        let (warp, seeds) = (self.final_warp(), scores.len() as f64);
        let own_score = mean(scores).unwrap_or_default();
        let own_level = warp.linear_level(own_score.max(warp.floor()));
        let seed_variance = self.seed_variance * self.noise_factor(input);
        let trust = self.own_variance / (self.own_variance + seed_variance / seeds);
        let level = Prediction {
            mean: surface.mean + trust * (own_level - surface.mean),
            variance: (1.0 - trust).powi(2) * surface.variance + trust * seed_variance / seeds,
        };
        // Until a repeat has shown that there is noise, and for an outlier, the own score stands.
        if !self.has_seen_noise || own_score < warp.floor() {
            let deviation = warp.unit() * (seed_variance / seeds).sqrt();
            return Estimate {
                level,
                score: own_score,
                deviation: deviation.max(warp.floor() - own_score),
            };
        }
        let squares: f64 = scores
            .iter()
            .map(|score| (warp.linear_level(*score) - own_level).powi(2))
            .sum();
        let noisier = (POOLED_SEEDS + squares / seed_variance) / (POOLED_SEEDS + seeds - 1.0);
        // A metric may have a ceiling, so no estimate lies above every trial's own mean.
        let ceiling = own_score.max(warp.best_value().unwrap_or(own_score));
        let score = own_score + warp.unit() * (level.mean - own_level);
        Estimate {
            level,
            score: if score.is_finite() {
                score.min(ceiling)
            } else {
                own_score
            },
            deviation: warp.unit() * (level.variance * noisier.max(1.0)).sqrt(),
        }
    }

    /// That of the nearest fitted point.
    fn noise_factor(&self, input: &[f64]) -> f64 {
        let distance = |point: usize| self.kernel.distance(&self.inputs[point], input);
        let nearest = self.inputs.iter().position(|own| own == input).or_else(|| {
            (0..self.inputs.len()).min_by(|a, b| distance(*a).total_cmp(&distance(*b)))
        });
        nearest.map_or(1.0, |point| self.end().stage.noise_factors[point])
    }
}
