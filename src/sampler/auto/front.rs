//! Proposals under `also`: a model for each objective, and the point that is expected to add most to the front.

use rand::seq::IndexedRandom;

use super::candidates::{self, Nudge};
use super::feasibility::Feasibility;
use super::surrogate::{self, MOST_PENDING, Surrogate};
use crate::model::{GaussianProcess, ScoreScale, UnitPoint, features};
use crate::sampler::cube::{CandidatePoint, Cube, Rng};
use crate::sampler::hypervolume::Hypervolume;
use crate::sampler::rated::{Rated, RatedTrials};

/// The front is looked for among this many of the best trials.
const MOST_ON_FRONT: usize = 128;
const RAYS: usize = 512;
const FIRST_CANDIDATES: usize = 48;
/// The widths by which the best candidate is varied, round by round. The gaps in a front soon become narrow.
const WIDTHS: [f64; 6] = [0.3, 0.2, 0.1, 0.1, 0.05, 0.02];
const VARIATIONS: usize = 20;

/// There is a surrogate for the reward and for each objective of `also`. `trials` are those to fit.
pub fn propose(
    surrogates: &mut [Surrogate],
    cube: &Cube,
    evidence: &RatedTrials,
    trials: &[&Rated],
    feasibility: &Feasibility,
    rng: &mut Rng,
) -> CandidatePoint {
    let fit = |(objective, surrogate): (usize, &mut Surrogate)| {
        let mut samples = surrogate::samples(trials, |trial| trial.objectives[objective]);
        let scale = ScoreScale::new(
            &samples
                .iter()
                .map(|sample| sample.value)
                .collect::<Vec<_>>(),
        );
        samples
            .iter_mut()
            .for_each(|sample| sample.value = scale.standardise(sample.value));
        let mut process = surrogate.fit(&cube.axes, &samples);
        surrogate::add_pending(&mut process, evidence);
        (
            process,
            samples
                .iter()
                .map(|sample| sample.value)
                .fold(0.0, f64::min),
        )
    };
    let (processes, worst): (Vec<GaussianProcess>, Vec<f64>) =
        surrogates.iter_mut().enumerate().map(fit).unzip();
    let predict = |input: &[f64]| {
        processes
            .iter()
            .map(|process| process.predict(input))
            .collect::<Vec<_>>()
    };

    // The front is that of the models' means, so that a lucky seed closes no gap and a running trial does.
    let best = evidence
        .best_first()
        .into_iter()
        .take(MOST_ON_FRONT)
        .map(|index| &evidence.rated[index]);
    let best: Vec<&Rated> = best
        .filter(|trial| !trial.failed && trial.is_feasible())
        .collect();
    let pending = evidence
        .pending
        .iter()
        .rev()
        .take(MOST_PENDING)
        .map(|point| features(point));
    let pending = pending.filter(|input| feasibility.log_chance(input) > 0.5f64.ln());
    let means = |input: Vec<f64>| {
        predict(&input)
            .iter()
            .map(|prediction| prediction.mean)
            .collect()
    };
    let points: Vec<Vec<f64>> = best
        .iter()
        .map(|trial| features(trial.point))
        .chain(pending)
        .map(means)
        .collect();
    let volume = Hypervolume::new(&points, &worst, RAYS, rng);
    let acquisition = |point: &UnitPoint| {
        let input = features(point);
        volume.log_improvement(&predict(&input)) + feasibility.log_chance(&input)
    };

    let mut candidates: Vec<CandidatePoint> =
        (0..FIRST_CANDIDATES).map(|_| cube.draw(rng)).collect();
    let leaders = &best[..best.partition_point(|trial| trial.standing >= 0.0)];
    for _ in 0..FIRST_CANDIDATES {
        let Some(leader) = leaders.choose(rng) else {
            break;
        };
        candidates.push(candidates::vary(
            cube,
            &cube.around(leader.point, rng),
            Nudge::Clamped(WIDTHS[0]),
            rng,
        ));
    }
    for width in WIDTHS {
        let chosen = candidates::draw_by(cube, acquisition, 0.0, candidates, rng);
        candidates = (0..VARIATIONS)
            .map(|_| candidates::vary(cube, &chosen, Nudge::Clamped(width), rng))
            .collect();
        candidates.push(chosen);
    }
    candidates::draw_by(cube, acquisition, 0.0, candidates, rng)
}
