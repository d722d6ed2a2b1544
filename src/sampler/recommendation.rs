//! The values that the model would choose from the whole space.
//!
//! Where seeds are noisy, many trials together say more about where the optimum lies than any of
//! them says about itself. Where the landscape is rough, an untried point carries the uncertainty
//! of its own effect, and a measured result wins.

use super::auto::candidates::{self, Nudge};
use super::cube::{Cube, Rng};
use super::fitted::Fitted;
use super::surroundings::Surroundings;
use crate::model::{Estimate, Features, features};
use crate::space::Params;

/// Choices are compared by their estimate less this many standard deviations.
const CAUTION: f64 = 0.7;
/// The search starts from this many of the best trials.
const STARTS: usize = 8;
/// The widths by which the best point is varied, round by round.
const WIDTHS: [f64; 7] = [0.2, 0.2, 0.15, 0.15, 0.1, 0.1, 0.05];
const VARIATIONS: usize = 20;

pub struct UntriedChoice {
    pub params: Params,
    /// With higher being better.
    pub score: f64,
    pub deviation: f64,
}

pub fn untried(fitted: &Fitted, around: &Surroundings, rng: &mut Rng) -> Option<UntriedChoice> {
    let model = &fitted.model;
    let nothing_fixed = Params::new();
    let cube = Cube::new(&around.spec.space, &nothing_fixed, around.tried);
    if !model.has_seen_noise || cube.axes.is_empty() {
        return None;
    }
    let cautious =
        |estimate: Estimate| estimate.level.mean - CAUTION * estimate.level.variance.sqrt();
    let untried_estimates = |inputs: &[Features]| -> Vec<Estimate> {
        let surface = model.predict(inputs).into_iter();
        surface.map(|at| model.estimate_untried(at)).collect()
    };
    let acquisition = |inputs: &[Features]| -> Vec<f64> {
        untried_estimates(inputs)
            .into_iter()
            .map(cautious)
            .collect()
    };
    let leader = fitted.estimates[&fitted.leader(around.history)?];

    let mut best_first = Vec::from_iter(around.history.completed());
    let level = |id| fitted.estimates[id].level.mean;
    best_first.sort_by(|a, b| level(&b.id).total_cmp(&level(&a.id)));
    let mut starts = Vec::new();
    for trial in best_first.iter().take(STARTS) {
        let near = cube.around(&trial.point, rng);
        starts.extend((0..2).map(|_| candidates::vary(&cube, &near, Nudge::Clamped(0.05), rng)));
    }
    let nudges = WIDTHS.map(Nudge::Clamped);
    let best = candidates::climb(&cube, acquisition, 0.0, starts, &nudges, VARIATIONS, rng);

    let point = cube.new_point(&best)?;
    let estimate = untried_estimates(&[features(&point)]).pop()?;
    let is_new = around.history.trials().all(|trial| trial.point != point);
    (is_new && cautious(estimate) > cautious(leader)).then(|| UntriedChoice {
        params: cube.rounded(&best),
        score: estimate.score,
        deviation: estimate.deviation,
    })
}
