//! Which results a surface sees. Its cost is cubic in their number, so a long study shows it only
//! some.

use crate::model::{Features, Kernel, TrainingPoint, features};
use crate::sampler::rated::{Rated, RatedTrials};

const BEST: usize = 28;
const LATEST: usize = 24;
const MOST: usize = 88;
/// Each pending trial adds a row to the model, so only the latest are counted.
const MOST_PENDING: usize = 64;

/// A result that has not been taken.
struct Left {
    index: usize,
    /// From the nearest that has.
    distance: f64,
}

/// The best results, the latest, and then whichever lies furthest from all those taken, so that a
/// region that is known to be bad stays known.
pub fn select<'a>(all: &'a RatedTrials, kernel: &Kernel) -> Vec<&'a Rated<'a>> {
    let count = all.rated.len();
    if count <= MOST {
        return all.rated.iter().collect();
    }
    let inputs = Vec::from_iter(all.rated.iter().map(|trial| features(trial.point)));
    let best = all.best_first().into_iter().take(BEST);
    let mut wanted = best.chain(count - LATEST..count);
    let mut left = Vec::from_iter((0..count).map(|index| Left {
        index,
        distance: f64::INFINITY,
    }));
    let mut taken = Vec::with_capacity(MOST);
    while taken.len() < MOST {
        let next_wanted = wanted.find_map(|index| left.iter().position(|each| each.index == index));
        let furthest =
            || (0..left.len()).max_by(|a, b| left[*a].distance.total_cmp(&left[*b].distance));
        let Some(place) = next_wanted.or_else(furthest) else {
            break;
        };
        let chosen = left.swap_remove(place).index;
        for each in &mut left {
            let distance = kernel.distance(&inputs[chosen], &inputs[each.index]);
            each.distance = each.distance.min(distance);
        }
        taken.push(&all.rated[chosen]);
    }
    taken
}

/// One for each of these trials that has a value.
pub fn training_points(
    trials: &[&Rated],
    value: impl Fn(&Rated) -> Option<f64>,
) -> Vec<TrainingPoint> {
    let point = |trial: &&Rated| {
        Some(TrainingPoint {
            input: features(trial.point),
            value: value(trial)?,
            seeds: trial.seeds,
        })
    };
    trials.iter().filter_map(point).collect()
}

pub fn pending(all: &RatedTrials) -> Vec<Features> {
    let latest = all.pending.iter().rev().take(MOST_PENDING);
    latest.map(|point| features(point)).collect()
}
