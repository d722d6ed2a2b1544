//! One order for all trials under `require` and `also`.
//!
//! Trials that meet `require` come first, by how few others dominate them, and the rest follow by
//! how far they miss. The front is ordered by greedy hypervolume selection, as in Ozaki et al.,
//! "Multiobjective Tree-Structured Parzen Estimator" (2022).

use std::collections::HashMap;

use rand::SeedableRng;

use super::cube::Rng;
use super::hypervolume::Hypervolume;
use super::rated::Rated;
use crate::assessment::scale::normalised;
use crate::model::Prediction;
use crate::statistics::dominates;

const RAYS: usize = 128;
/// No sampler picks more trials than this from the top, so the rest of a front may tie.
const MOST_ORDERED: usize = 28;
/// The preference of every trial that meets `require` is above this.
const INFEASIBLE: f64 = -1e6;

/// A trial that could be on the front.
struct Member {
    trial: usize,
    values: Vec<f64>,
    /// What it added to the volume when that was last worked out. It can only have fallen since.
    gain: f64,
}

/// Higher is better. A trial on the front has 0 or more.
pub fn preferences(trials: &[Rated]) -> Vec<f64> {
    let conditions = trials.first().map_or(0, |trial| trial.margins.len());
    let worst_miss = |condition: usize| {
        let margins = trials.iter().filter_map(|trial| trial.margins[condition]);
        margins.fold(0.0, f64::min)
    };
    let worst_misses = Vec::from_iter((0..conditions).map(worst_miss));
    let values = Vec::from_iter(trials.iter().map(comparable_values));
    let mut dominators = vec![trials.len(); trials.len()];
    let mut front = Vec::new();
    for (trial, own) in values.iter().enumerate() {
        let Some(own) = own else { continue };
        let others = values.iter().flatten();
        dominators[trial] = others.filter(|other| dominates(other, own)).count();
        if dominators[trial] == 0 {
            front.push(Member {
                trial,
                values: own.clone(),
                gain: f64::INFINITY,
            });
        }
    }
    let places = places_on_front(front);
    let preference = |(index, trial): (usize, &Rated)| {
        if trial.failed {
            2.0 * INFEASIBLE
        } else if !trial.is_feasible() {
            let misses = trial.margins.iter().zip(&worst_misses);
            let shares =
                misses.filter_map(|(own, worst)| Some(own.filter(|own| *own < 0.0)? / worst));
            INFEASIBLE - shares.sum::<f64>()
        } else if trial.objectives.is_empty() {
            trial.normal_score
        } else if dominators[index] == 0 {
            places.get(&index).map_or(0.0, |place| 1.0 / *place as f64)
        } else {
            -(dominators[index] as f64)
        }
    };
    trials.iter().enumerate().map(preference).collect()
}

/// `None` for a trial that cannot be on the front.
fn comparable_values(trial: &Rated) -> Option<Vec<f64>> {
    if trial.failed || !trial.is_feasible() || trial.objectives.is_empty() {
        return None;
    }
    trial.objectives.iter().copied().collect()
}

/// The place, from 1, of each of the first trials. The next is always the one that adds most to the
/// volume that those before it dominate.
fn places_on_front(mut front: Vec<Member>) -> HashMap<usize, usize> {
    let objectives = front.first().map_or(0, |member| member.values.len());
    for objective in 0..objectives {
        let values = || front.iter().map(|member| member.values[objective]);
        let range = [
            values().fold(f64::MAX, f64::min),
            values().fold(f64::MIN, f64::max),
        ];
        for member in &mut front {
            member.values[objective] = normalised(member.values[objective], range);
        }
    }
    let rng = &mut Rng::seed_from_u64(0);
    let mut volume = Hypervolume::new(&[], &vec![0.0; objectives], RAYS, rng);
    let certain = |mean: &f64| Prediction {
        mean: *mean,
        variance: 0.0,
    };
    let mut places = HashMap::new();
    for place in 1..=MOST_ORDERED.min(front.len()) {
        // Only a member whose former gain beats the best new one has to be worked out again.
        let mut best = 0;
        let mut best_gain = f64::NEG_INFINITY;
        front.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        for (position, member) in front.iter_mut().enumerate() {
            if member.gain <= best_gain {
                break;
            }
            let predictions = Vec::from_iter(member.values.iter().map(certain));
            member.gain = volume.log_improvement(&predictions);
            if member.gain > best_gain {
                (best, best_gain) = (position, member.gain);
            }
        }
        let chosen = front.remove(best);
        volume.add(&chosen.values);
        places.insert(chosen.trial, place);
    }
    places
}
