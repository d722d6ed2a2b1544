//! How widely a search looks, which follows from how rough its landscape is.
//!
//! Results scatter around the model's surface for two reasons. Where it is the seeds' noise, runs
//! near the leader average that out, and so the search stays close. Where it is each trial's own
//! values, a narrow peak may hide between ordinary trials, and so an unvisited place is worth more.

use rand::RngExt;

use crate::model::{Belief, CurveModel, Dimension, Features, features};
use crate::sampler::cube::Rng;
use crate::sampler::history::TrialHistory;

/// Only repeats tell noise from roughness. In a study that makes none, each is taken to be half.
const UNKNOWN_ROUGHNESS: f64 = 0.5;
/// A point is worth its expected level plus so many standard deviations, from where all scatter is
/// noise to where none is.
const OPTIMISM: [f64; 2] = [0.3, 2.5];
/// A point that is worth less by the temperature is e times less likely to be drawn. The
/// temperature is this divided by the root of the full trainings so far. So a study that prunes
/// most trials early goes on looking widely, which costs it little.
const TEMPERATURE: [f64; 2] = [0.3, 0.9];
const FEWEST_TRAININGS: f64 = 4.0;
/// An earlier study may be of another problem, so its hints are not followed too closely.
const OPTIMISM_WITH_HINTS: f64 = 1.5;
/// This share of the proposals keeps away from earlier trials. The rest are free to refine the best.
const ROAMING_SHARE: f64 = 2.0 / 3.0;
/// A point gains this many standard deviations of the trials' own effects for each unit of distance.
const DEVIATIONS_PER_DISTANCE: f64 = 10.0;
/// Early in a study nearly all is unexplained, and the model should still have a say.
const LARGEST_DEVIATION: f64 = 0.5;
/// Beyond this distance in the unit cube, one place is as new as another.
const FAR: f64 = 0.6;

pub struct Exploration {
    pub temperature: f64,
    optimism: f64,
    /// What a unit of distance from the nearest of `tried` is worth, in levels.
    distance_worth: f64,
    tried: Vec<Features>,
}

impl Exploration {
    pub fn draw(
        model: &CurveModel,
        history: &TrialHistory,
        has_repeats: bool,
        trainings: f64,
        rng: &mut Rng,
    ) -> Self {
        let roughness = if has_repeats {
            model.own_variance / (model.own_variance + model.seed_variance)
        } else {
            UNKNOWN_ROUGHNESS
        };
        let between = |[smooth, rough]: [f64; 2]| smooth + roughness * (rough - smooth);
        let mut tried = Vec::new();
        if rng.random_bool(ROAMING_SHARE) {
            tried.extend(history.trials().map(|trial| features(&trial.point)));
        }
        let deviation = model.own_variance.sqrt().min(LARGEST_DEVIATION);
        Self {
            temperature: cooled(between(TEMPERATURE), trainings),
            optimism: between(OPTIMISM),
            distance_worth: DEVIATIONS_PER_DISTANCE * deviation * roughness.sqrt(),
            tried,
        }
    }

    /// For a proposal that follows an earlier study, which leaves this share of the results unexplained.
    pub fn with_hints(unexplained: f64, trainings: f64) -> Self {
        Self {
            temperature: cooled(TEMPERATURE[1], trainings),
            optimism: OPTIMISM_WITH_HINTS * unexplained,
            distance_worth: 0.0,
            tried: Vec::new(),
        }
    }

    /// Of a trial at this point, in levels.
    pub fn worth(&self, axes: &[Dimension], input: &[f64], belief: Belief) -> f64 {
        let squared_distance = |other: &Features| -> f64 {
            let gaps = axes.iter().zip(input).zip(other);
            gaps.map(|((axis, one), other)| axis.squared_gap(*one, *other))
                .sum()
        };
        let nearest = self
            .tried
            .iter()
            .map(squared_distance)
            .fold(FAR * FAR, f64::min);
        belief.mean
            + self.optimism * belief.later_variance.sqrt()
            + self.distance_worth * nearest.sqrt()
    }
}

fn cooled(temperature: f64, trainings: f64) -> f64 {
    temperature / trainings.max(FEWEST_TRAININGS).sqrt()
}
