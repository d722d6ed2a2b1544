//! One order for all trials under `require` and `also`.
//!
//! Trials that meet `require` come first, by how few others dominate them, and the rest follow by how far they miss. The
//! front is ordered by greedy hypervolume selection, as in Ozaki et al., "Multiobjective Tree-Structured Parzen Estimator"
//! (2022).

use std::collections::HashMap;

use rand::SeedableRng;

use super::cube::Rng;
use super::hypervolume::Hypervolume;
use super::rated::Rated;
use crate::assessment::scale::normalised;
use crate::model::Prediction;

const RAYS: usize = 128;
/// No sampler picks more trials than this from the top, so the rest of a front may tie.
const MOST_ORDERED: usize = 28;
/// Every standing of a trial that meets `require` is above this.
const INFEASIBLE: f64 = -1e6;

/// Higher is better.
pub fn standings(trials: &[Rated]) -> Vec<f64> {
    let conditions = trials.first().map_or(0, |trial| trial.margins.len());
    let worst_miss = |condition: usize| {
        trials
            .iter()
            .filter_map(|trial| trial.margins[condition])
            .fold(0.0, f64::min)
    };
    let worst_misses: Vec<f64> = (0..conditions).map(worst_miss).collect();
    let values: Vec<Option<Vec<f64>>> = trials.iter().map(comparable_values).collect();
    let dominators = |own: &Vec<f64>| {
        values
            .iter()
            .flatten()
            .filter(|other| *other != own && other.iter().zip(own).all(|(a, b)| a >= b))
            .count()
    };
    let ranks: Vec<Option<usize>> = values
        .iter()
        .map(|own| own.as_ref().map(dominators))
        .collect();
    let front = (0..trials.len()).filter(|index| ranks[*index] == Some(0));
    let worths = worths_on_front(
        front
            .filter_map(|index| Some((index, values[index].clone()?)))
            .collect(),
    );
    let standing = |(index, trial): (usize, &Rated)| {
        let misses = trial.margins.iter().zip(&worst_misses);
        let miss: f64 = misses
            .filter_map(|(margin, worst)| Some(margin.filter(|own| *own < 0.0)? / worst))
            .sum();
        match ranks[index] {
            _ if trial.failed => 2.0 * INFEASIBLE,
            _ if !trial.is_feasible() => INFEASIBLE - miss,
            _ if trial.objectives.is_empty() => trial.merit,
            Some(0) => worths[&index],
            rank => -(rank.unwrap_or(trials.len()) as f64),
        }
    };
    trials.iter().enumerate().map(standing).collect()
}

/// `None` for a trial that cannot be on the front.
fn comparable_values(trial: &Rated) -> Option<Vec<f64>> {
    let takes_part = !trial.failed && trial.is_feasible() && !trial.objectives.is_empty();
    takes_part
        .then(|| trial.objectives.iter().copied().collect())
        .flatten()
}

/// For each of these trials, a worth from 1 down to 0. The next in the order is always the one that adds most to the
/// volume that those before it dominate.
fn worths_on_front(mut front: Vec<(usize, Vec<f64>)>) -> HashMap<usize, f64> {
    let objectives = front.first().map_or(0, |(_, point)| point.len());
    for objective in 0..objectives {
        let values = || front.iter().map(|(_, point)| point[objective]);
        let range = [
            values().fold(f64::MAX, f64::min),
            values().fold(f64::MIN, f64::max),
        ];
        front
            .iter_mut()
            .for_each(|(_, point)| point[objective] = normalised(point[objective], range));
    }
    let mut volume = Hypervolume::new(
        &[],
        &vec![0.0; objectives],
        RAYS,
        &mut Rng::seed_from_u64(0),
    );
    let mut worths: HashMap<usize, f64> = front.iter().map(|(index, _)| (*index, 0.0)).collect();
    for place in 1..=MOST_ORDERED {
        let certain = |mean: &f64| Prediction {
            mean: *mean,
            variance: 0.0,
        };
        let gains = front
            .iter()
            .map(|(_, point)| volume.log_improvement(&Vec::from_iter(point.iter().map(certain))));
        let Some((best, _)) = gains.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)) else {
            break;
        };
        let (index, point) = front.swap_remove(best);
        volume.add(&point);
        worths.insert(index, 1.0 / place as f64);
    }
    worths
}
