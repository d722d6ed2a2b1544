//! Whether more trials are likely to help.
//!
//! They do while twice the training would bring the winner nearer to the best possible values by a
//! twentieth of the way from the median values to those.

use super::auto::candidates::{self, Nudge};
use super::cube::{Cube, Rng};
use super::fitted::Fitted;
use super::history::{Remembered, TrialHistory};
use super::surroundings::Surroundings;
use crate::model::{Features, expected_improvement, features};
use crate::space::Params;
use crate::statistics::{dominates, mean, median};

/// With less to go on, a model is too easily sure of itself.
const FEWEST_TRAININGS: f64 = 24.0;
const FEWEST_COMPLETED: usize = 12;
/// Twice the training gains about as much as the most promising single point is expected to. This
/// bar is a little under a twentieth, since a search ends the first time that it falls below.
const NOTABLE_PROMISE: f64 = 0.04;
const NOTABLE_GAIN: f64 = 0.05;
/// From this many trainings, or this many trials, a search's own record says more than its model.
const TRAININGS_OF_A_RECORD: f64 = 60.0;
const TRIALS_OF_A_RECORD: usize = 300;
const RANDOM_POINTS: usize = 48;
const WIDTHS: [f64; 3] = [0.2, 0.15, 0.1];
const VARIATIONS: usize = 16;

pub fn is_too_early(history: &TrialHistory, trainings: f64) -> bool {
    trainings < FEWEST_TRAININGS || history.completed().count() < FEWEST_COMPLETED
}

pub fn promises_more(
    fitted: &Fitted,
    around: &Surroundings,
    trainings: f64,
    rng: &mut Rng,
) -> bool {
    let model = &fitted.model;
    let nothing_fixed = Params::new();
    let cube = Cube::new(&around.spec.space, &nothing_fixed, around.tried);
    let leader = fitted.leader(around.history);
    let (Some(leader), Some(leading_level)) = (leader, fitted.leading_level(around.history)) else {
        return true;
    };
    if cube.axes.is_empty() {
        return false;
    }
    let mut starts = Vec::from_iter((0..RANDOM_POINTS).map(|_| cube.draw(rng)));
    let random = Vec::from_iter(starts.iter().map(|start| features(&cube.point(start))));
    let levels = Vec::from_iter(model.predict(&random).iter().map(|belief| belief.mean));
    // Where nothing matters, the way from the median to the best is no longer than the noise.
    let way = (leading_level - median(&levels).unwrap_or_default()).max(1.0);

    // The model is fitted to a bounded number of trials, so on a noisy or a rough landscape it may
    // never run out of hope.
    let has_record =
        trainings >= TRAININGS_OF_A_RECORD || around.history.trials().count() >= TRIALS_OF_A_RECORD;
    let former_level = level_at_half_way(fitted, around.history);
    if has_record && former_level.is_some_and(|former| leading_level - former < NOTABLE_GAIN * way)
    {
        return false;
    }

    let promise = |inputs: &[Features]| -> Vec<f64> {
        let improvements = model.predict(inputs).into_iter().map(|belief| {
            let deviation = (belief.variance + model.own_variance).sqrt();
            expected_improvement(belief.mean - leading_level, deviation)
        });
        improvements.collect()
    };
    if let Some(leader) = around.history.get(leader) {
        let near = cube.around(&leader.point, rng);
        let nudged = |_| candidates::vary(&cube, &near, Nudge::Clamped(WIDTHS[0]), rng);
        starts.extend((0..VARIATIONS).map(nudged));
    }
    let nudges = WIDTHS.map(Nudge::Clamped);
    let best = candidates::climb(&cube, promise, 0.0, starts, &nudges, VARIATIONS, rng);
    promise(&[features(&cube.point(&best))])[0] >= NOTABLE_PROMISE * way
}

/// Today's estimate of the best trial from the former half of the search.
fn level_at_half_way(fitted: &Fitted, history: &TrialHistory) -> Option<f64> {
    let half_way = history.trials().next_back()?.id.0 / 2;
    let former = history
        .completed()
        .filter(|trial| trial.id.0 <= half_way && trial.results.may_win);
    former
        .map(|trial| fitted.estimates[&trial.id].level.mean)
        .reduce(f64::max)
}

/// Under `also` or `require`, the latter half of the trials stands in for the next as many: whether
/// they took today's front notably beyond the former half, on average over its trials.
pub fn front_has_moved(history: &TrialHistory) -> bool {
    let values_of = |trial: &Remembered| -> Option<Vec<f64>> {
        let results = &trial.results;
        let ends = [&results.stages].into_iter().chain(&results.objectives);
        let values = ends.map(|values| Some(values.last()?.1)).collect();
        if results.may_win { values } else { None }
    };
    let completed = Vec::from_iter(history.completed());
    let former = Vec::from_iter(
        completed[..completed.len() / 2]
            .iter()
            .filter_map(|t| values_of(t)),
    );
    let all = Vec::from_iter(completed.iter().filter_map(|trial| values_of(trial)));
    let Some(first) = former.first() else {
        return true;
    };
    let way = |objective: usize| {
        let values = Vec::from_iter(all.iter().map(|values| values[objective]));
        let best = values.iter().copied().fold(f64::MIN, f64::max);
        (best - median(&values).unwrap_or(best)).max(f64::MIN_POSITIVE)
    };
    let ways = Vec::from_iter((0..first.len()).map(way));
    // By how much the nearest of the former trials falls short, on the objective where it is worst.
    let gain = |own: &Vec<f64>| {
        let shortfall = |other: &Vec<f64>| {
            let gaps = (0..ways.len()).map(|each| (own[each] - other[each]) / ways[each]);
            gaps.fold(0.0, f64::max)
        };
        former.iter().map(shortfall).fold(1.0, f64::min)
    };
    let is_on_front = |own: &&Vec<f64>| !all.iter().any(|other| dominates(other, own));
    let gains = Vec::from_iter(all.iter().filter(is_on_front).map(gain));
    mean(&gains).is_none_or(|gain| gain >= NOTABLE_GAIN)
}
