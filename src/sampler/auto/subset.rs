//! Which results a fit sees. Its cost is cubic in their number, so a long study shows it only some.

use crate::model::{Kernel, features};
use crate::sampler::rated::{Rated, RatedTrials};

const BEST: usize = 28;
const LATEST: usize = 24;
const MOST: usize = 88;

/// The best results, the latest, and then whichever lies furthest from all those taken, so that a region that is
/// known to be bad stays known.
pub fn select<'a>(evidence: &'a RatedTrials, kernel: &Kernel) -> Vec<&'a Rated<'a>> {
    if evidence.rated.len() <= MOST {
        return evidence.rated.iter().collect();
    }
    let all: Vec<_> = evidence
        .rated
        .iter()
        .map(|trial| features(trial.point))
        .collect();
    let mut wanted = evidence
        .best_first()
        .into_iter()
        .take(BEST)
        .chain(all.len() - LATEST..all.len());
    // Each result that is not taken, with its distance from the nearest that is.
    let mut left: Vec<(usize, f64)> = (0..all.len()).map(|index| (index, f64::INFINITY)).collect();
    let mut taken = Vec::with_capacity(MOST);
    while taken.len() < MOST {
        let next_wanted =
            wanted.find_map(|index| left.iter().position(|(other, _)| *other == index));
        let furthest = || (0..left.len()).max_by(|a, b| left[*a].1.total_cmp(&left[*b].1));
        let Some(place) = next_wanted.or_else(furthest) else {
            break;
        };
        let chosen = left.swap_remove(place).0;
        for (index, distance) in &mut left {
            *distance = distance.min(kernel.distance(&all[chosen], &all[*index]));
        }
        taken.push(&evidence.rated[chosen]);
    }
    taken
}
