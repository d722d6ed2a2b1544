//! The multivariate tree-structured Parzen estimator: propose where good trials are dense and the
//! others are not.
//!
//! From Bergstra et al., "Algorithms for Hyper-Parameter Optimization" (2011), with the joint
//! densities of Falkner et al., "BOHB: Robust and Efficient Hyperparameter Optimization at Scale"
//! (2018).

use rand::RngExt;
use statrs::distribution::{ContinuousCDF, Normal};

use super::cube::{CandidatePoint, Cube, Rng};
use super::rated::RatedTrials;
use crate::model::{Dimension, UnitPoint};

const RESULTS_BEFORE_MODEL: usize = 10;
/// One trial in this many counts as good.
const GOOD_ONE_IN: usize = 8;
const MOST_GOOD: usize = 25;
const CANDIDATES: usize = 24;
/// Draws that the constraints do not allow are replaced, up to this many in all.
const MOST_DRAWS: usize = 1000;
const NARROWEST: f64 = 0.01;
/// The power to which a candidate's chance of not failing is raised.
const CAUTION: f64 = 6.0;

pub fn propose(cube: &Cube, all: &RatedTrials, rng: &mut Rng) -> CandidatePoint {
    let rated = &all.rated;
    if rated.len() < RESULTS_BEFORE_MODEL {
        return cube.draw(rng);
    }
    let (failed, sound): (Vec<usize>, Vec<usize>) = all
        .best_first()
        .iter()
        .partition(|index| rated[**index].failed);
    let (good, others) = sound.split_at(
        rated
            .len()
            .div_ceil(GOOD_ONE_IN)
            .min(MOST_GOOD)
            .min(sound.len()),
    );
    let points = |indices: &[usize]| {
        indices
            .iter()
            .map(|index| rated[*index].point)
            .collect::<Vec<_>>()
    };
    let good = Density::around(&points(good), &cube.axes);
    // Counting running trials as bad keeps workers apart.
    let bad = Density::around(
        &[points(others), points(&failed), all.pending.clone()].concat(),
        &cube.axes,
    );
    let safety = (!failed.is_empty())
        .then(|| [&failed, &sound].map(|each| Density::around(&points(each), &cube.axes)));
    let acquisition = |point: &UnitPoint| {
        let odds = safety.as_ref().map_or(0.0, |[failed, sound]| {
            (failed.log_at(point) - sound.log_at(point)).exp()
        });
        good.log_at(point) - bad.log_at(point) - CAUTION * odds.ln_1p()
    };
    let rate = |candidate: CandidatePoint| {
        (
            cube.new_point(&candidate)
                .map_or(f64::MIN, |point| acquisition(&point)),
            candidate,
        )
    };
    let allowed = (0..MOST_DRAWS)
        .map(|_| good.draw(rng))
        .filter(|candidate| cube.allows(candidate));
    let best = allowed
        .take(CANDIDATES)
        .map(rate)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or_else(|| cube.draw(rng), |(_, candidate)| candidate)
}

/// An even mixture of a product of kernels for each trial, and one flat one.
struct Density {
    components: Vec<Vec<ParzenKernel>>,
}

impl Density {
    fn around(points: &[&UnitPoint], axes: &[Dimension]) -> Self {
        let mut components = vec![vec![ParzenKernel::Flat; axes.len()]; points.len() + 1];
        for (index, axis) in axes.iter().enumerate() {
            let mut present: Vec<(usize, f64)> = points
                .iter()
                .enumerate()
                .filter_map(|(trial, point)| Some((trial, point[index]?)))
                .collect();
            present.sort_by(|a, b| a.1.total_cmp(&b.1));
            let doubt = 1.0 / (present.len() + 2) as f64;
            for (place, &(trial, centre)) in present.iter().enumerate() {
                let neighbours = &present[place.saturating_sub(1)..present.len().min(place + 2)];
                let gap = neighbours
                    .iter()
                    .map(|(_, other)| (other - centre).abs())
                    .fold(0.0, f64::max);
                components[trial][index] = if axis.ordered && axis.null == Some(centre) {
                    ParzenKernel::choice(centre, 2.0 * centre, doubt)
                } else if axis.ordered {
                    ParzenKernel::bell(
                        centre,
                        gap.max(doubt).max(NARROWEST).max(axis.spacing / 2.0),
                    )
                } else {
                    ParzenKernel::choice(centre, axis.spacing, doubt)
                };
            }
        }
        Self { components }
    }

    fn draw(&self, rng: &mut Rng) -> CandidatePoint {
        self.components[rng.random_range(0..self.components.len())]
            .iter()
            .map(|kernel| kernel.draw(rng))
            .collect()
    }

    /// Of the density times the number of components.
    fn log_at(&self, point: &UnitPoint) -> f64 {
        let log_product = |kernels: &Vec<ParzenKernel>| {
            kernels
                .iter()
                .zip(point)
                .filter_map(|(kernel, position)| Some(kernel.log_at((*position)?)))
                .sum()
        };
        let logs: Vec<f64> = self.components.iter().map(log_product).collect();
        let highest = logs.iter().copied().fold(f64::MIN, f64::max);
        highest
            + logs
                .iter()
                .map(|log| (log - highest).exp())
                .sum::<f64>()
                .ln()
    }
}

/// A density on `0.0..=1.0`.
#[derive(Clone, Copy)]
enum ParzenKernel {
    /// For an axis that the trial lacks.
    Flat,
    /// A normal density cut off at both ends.
    Bell {
        centre: f64,
        width: f64,
        log_peak: f64,
    },
    /// With the chance `stray` any value, and otherwise the one at `centre`.
    Choice {
        centre: f64,
        stray: f64,
        log_same: f64,
        log_other: f64,
    },
}

impl ParzenKernel {
    fn bell(centre: f64, width: f64) -> Self {
        // Beyond five widths next to nothing is cut off, and most kernels are that narrow.
        let beyond = |distance: f64| {
            if distance > 5.0 * width {
                0.0
            } else {
                Normal::standard().sf(distance / width)
            }
        };
        let mass = 1.0 - beyond(centre) - beyond(1.0 - centre);
        Self::Bell {
            centre,
            width,
            log_peak: -(mass * width * std::f64::consts::TAU.sqrt()).ln(),
        }
    }

    /// Each value weighs `doubt`, and the trial's own weighs 1 more.
    fn choice(centre: f64, spacing: f64, doubt: f64) -> Self {
        let stray = doubt / (doubt + spacing);
        Self::Choice {
            centre,
            stray,
            log_same: (stray + (1.0 - stray) / spacing).ln(),
            log_other: stray.ln(),
        }
    }

    fn draw(self, rng: &mut Rng) -> f64 {
        match self {
            Self::Bell { centre, width, .. } => loop {
                let position = centre + width * rng.sample::<f64, _>(rand_distr::StandardNormal);
                if (0.0..=1.0).contains(&position) {
                    break position;
                }
            },
            Self::Choice { centre, stray, .. } if !rng.random_bool(stray) => centre,
            _ => rng.random(),
        }
    }

    fn log_at(self, position: f64) -> f64 {
        match self {
            Self::Flat => 0.0,
            Self::Bell {
                centre,
                width,
                log_peak,
            } => log_peak - ((position - centre) / width).powi(2) / 2.0,
            Self::Choice {
                centre, log_same, ..
            } if position == centre => log_same,
            Self::Choice { log_other, .. } => log_other,
        }
    }
}
