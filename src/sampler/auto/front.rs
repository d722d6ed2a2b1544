//! Proposals under `also`: a model for each objective, and the point that is expected to add most
//! to the front.

use rand::seq::IndexedRandom;

use super::candidates::{self, Nudge};
use super::feasibility::Feasibility;
use super::subset;
use crate::model::{Features, Prediction, ScoreScale, Surface, SurfaceLearner, features};
use crate::sampler::cube::{CandidatePoint, Cube, Rng};
use crate::sampler::hypervolume::Hypervolume;
use crate::sampler::rated::{Rated, RatedTrials};

/// The front is looked for among this many of the best trials.
const MOST_ON_FRONT: usize = 128;
const RAYS: usize = 512;
const FIRST_CANDIDATES: usize = 48;
/// The widths by which the best candidate is varied, round by round. The gaps in a front soon
/// become narrow.
const WIDTHS: [f64; 6] = [0.3, 0.2, 0.1, 0.1, 0.05, 0.02];
const VARIATIONS: usize = 20;

/// There is a learner for the reward and for each objective of `also`. `trials` are those to fit.
pub fn propose(
    learners: &mut [SurfaceLearner],
    cube: &Cube,
    all: &RatedTrials,
    trials: &[&Rated],
    feasibility: &Feasibility,
    rng: &mut Rng,
) -> CandidatePoint {
    let pending = subset::pending(all);
    let mut surfaces = Vec::new();
    let mut worst = Vec::new();
    for (objective, learner) in learners.iter_mut().enumerate() {
        let mut points = subset::training_points(trials, |trial| trial.objectives[objective]);
        let scale = ScoreScale::new(&Vec::from_iter(points.iter().map(|point| point.value)));
        for point in &mut points {
            point.value = scale.standardise(point.value);
        }
        surfaces.push(learner.fit(&points, &pending));
        worst.push(points.iter().map(|point| point.value).fold(0.0, f64::min));
    }

    // The front is that of the models' means, so that a lucky seed closes no gap and a running
    // trial does.
    let best_first = all.best_first().into_iter().take(MOST_ON_FRONT);
    let mut best = Vec::from_iter(best_first.map(|index| &all.rated[index]));
    best.retain(|trial| !trial.failed && trial.is_feasible());
    let mut held = Vec::from_iter(best.iter().map(|trial| features(trial.point)));
    for (input, log_chance) in pending.iter().zip(feasibility.log_chances(&pending)) {
        if log_chance > 0.5f64.ln() {
            held.push(input.clone());
        }
    }
    let means = |predictions: Vec<Prediction>| predictions.iter().map(|each| each.mean).collect();
    let points = Vec::from_iter(predict(&surfaces, &held).into_iter().map(means));
    let volume = Hypervolume::new(&points, &worst, RAYS, rng);
    let acquisition = |inputs: &[Features]| {
        let mut values = feasibility.log_chances(inputs);
        for (value, predictions) in values.iter_mut().zip(predict(&surfaces, inputs)) {
            *value += volume.log_improvement(&predictions);
        }
        values
    };

    let mut starts = Vec::from_iter((0..FIRST_CANDIDATES).map(|_| cube.draw(rng)));
    let leaders = &best[..best.partition_point(|trial| trial.preference >= 0.0)];
    let nudges = WIDTHS.map(Nudge::Clamped);
    for _ in 0..FIRST_CANDIDATES {
        if let Some(leader) = leaders.choose(rng) {
            let near = cube.around(leader.point, rng);
            starts.push(candidates::vary(cube, &near, nudges[0], rng));
        }
    }
    candidates::climb(cube, acquisition, 0.0, starts, &nudges, VARIATIONS, rng)
}

/// For each input, every objective as it will be known once the running trials have ended.
fn predict(surfaces: &[Surface], inputs: &[Features]) -> Vec<Vec<Prediction>> {
    let mut all = vec![Vec::new(); inputs.len()];
    for surface in surfaces {
        for (predictions, belief) in all.iter_mut().zip(surface.predict(inputs)) {
            predictions.push(Prediction {
                mean: belief.mean,
                variance: belief.later_variance,
            });
        }
    }
    all
}
