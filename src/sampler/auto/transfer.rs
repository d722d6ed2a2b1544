//! What the `auto` sampler takes over from earlier studies.
//!
//! Each earlier study has a model of its trials' normal scores, which come from ranks and so know
//! nothing of the reward's scale. One hypothesis is that none of them bears on this study. The
//! others are that one of those models, at some strength, is this study's prior mean. Each proposal
//! draws a hypothesis by how well it explains this study's results, so a study that turns out to be
//! unrelated is soon left aside.

use rand::RngExt;
use rand_distr::Distribution;
use rand_distr::weighted::WeightedIndex;

use super::subset;
use crate::model::{
    Belief, Dimension, Features, PriorMean, Surface, SurfaceLearner, TrainingPoint, UnitPoint,
};
use crate::sampler::cube::Rng;
use crate::sampler::rated::{Rated, RatedTrials};
use crate::statistics::mean;

/// Before there are results, the chance that no earlier study bears on this one.
const UNRELATED: f64 = 0.25;
/// With this many results of its own, a study ignores the earlier ones in half of its proposals,
/// and later in most. Following them keeps its trials near their optimum, where the results can
/// never show that a better one lies elsewhere.
const RESULTS_TO_HALVE: f64 = 12.0;
const STRENGTHS: [f64; 3] = [0.5, 1.0, 1.5];
/// So many of an earlier study's best trials are candidates in each proposal that follows it.
const BEST_POINTS: usize = 8;

#[derive(Clone, Debug)]
pub struct EarlierModel {
    learner: SurfaceLearner,
    points: Vec<TrainingPoint>,
    /// For each of today's axes, whether that study varied it. The model is blind to the others.
    varied: Vec<bool>,
    best_points: Vec<UnitPoint>,
}

impl EarlierModel {
    /// The trials' points are in today's cube, and may lie outside it.
    pub fn fit(axes: &[Dimension], all: &RatedTrials, varied: Vec<bool>) -> Self {
        let mut learner = SurfaceLearner::new(axes, PriorMean::Centred);
        let trials = subset::select(all, &learner.kernel());
        let mut points = subset::training_points(&trials, |trial| Some(trial.normal_score));
        for point in &mut points {
            point.input = masked(&point.input, &varied);
        }
        learner.fit(&points, &[]);
        let best = all.best_first().into_iter().take(BEST_POINTS);
        Self {
            learner,
            points,
            varied,
            best_points: best.map(|index| all.rated[index].point.clone()).collect(),
        }
    }
}

fn masked(input: &[f64], varied: &[bool]) -> Features {
    input
        .iter()
        .zip(varied)
        .map(|(position, varied)| if *varied { *position } else { 0.5 })
        .collect()
}

/// What one earlier study says of each point.
struct Hint<'a> {
    earlier: &'a EarlierModel,
    surface: Surface,
    /// The mean of its effect over this study's trials. Normal scores are relative to those.
    level: f64,
}

impl<'a> Hint<'a> {
    fn new(earlier: &'a EarlierModel, own_inputs: &[Features]) -> Self {
        let mut hint = Self {
            earlier,
            surface: earlier.learner.as_fitted(&earlier.points, &[]),
            level: 0.0,
        };
        hint.level = mean(&hint.effects(own_inputs, 1.0)).unwrap_or_default();
        hint
    }

    fn effects(&self, inputs: &[Features], strength: f64) -> Vec<f64> {
        let varied = &self.earlier.varied;
        let inputs = Vec::from_iter(inputs.iter().map(|input| masked(input, varied)));
        let effects = self.surface.learned_effects(&inputs).into_iter();
        Vec::from_iter(effects.map(|effect| strength * (effect - self.level)))
    }
}

/// The hypothesis that one earlier study bears on this one.
pub struct Transfer<'a> {
    hint: Hint<'a>,
    strength: f64,
    /// Of what the hint does not explain in this study's results.
    rest: Surface,
}

impl<'a> Transfer<'a> {
    /// `learner` is for the normal scores of this study's `trials`.
    pub fn draw(
        earlier: &'a [EarlierModel],
        learner: &mut SurfaceLearner,
        trials: &[&Rated],
        pending: &[Features],
        rng: &mut Rng,
    ) -> Option<Self> {
        let chance = 1.0 / (1.0 + (trials.len() as f64 / RESULTS_TO_HALVE).powi(2));
        if earlier.is_empty() || !rng.random_bool(chance) {
            return None;
        }
        let mut points = subset::training_points(trials, |trial| Some(trial.normal_score));
        let own = learner.fit(&points, &[]);
        let inputs = Vec::from_iter(points.iter().map(|point| point.input.clone()));
        let mut hints = Vec::from_iter(earlier.iter().map(|model| Hint::new(model, &inputs)));

        let log_prior = ((1.0 - UNRELATED) / (hints.len() * STRENGTHS.len()) as f64).ln();
        let mut log_chances = Vec::new();
        for hint in &hints {
            let gains = STRENGTHS.map(|strength| own.gain_by(&hint.effects(&inputs, strength)));
            log_chances.extend(gains.map(|gain| log_prior + gain));
        }
        log_chances.push(UNRELATED.ln());
        let highest = log_chances.iter().copied().fold(f64::MIN, f64::max);
        let chances = log_chances.iter().map(|log| (log - highest).exp());
        let drawn = WeightedIndex::new(chances).ok()?.sample(rng);
        let study = drawn / STRENGTHS.len();
        let strength = STRENGTHS[drawn % STRENGTHS.len()];
        if study == hints.len() {
            return None;
        }
        let hint = hints.swap_remove(study);
        for (point, effect) in points.iter_mut().zip(hint.effects(&inputs, strength)) {
            point.value -= effect;
        }
        Some(Self {
            hint,
            strength,
            rest: learner.as_fitted(&points, pending),
        })
    }

    pub fn predict(&self, inputs: &[Features]) -> Vec<Belief> {
        let mut beliefs = self.rest.predict(inputs);
        for (belief, effect) in beliefs
            .iter_mut()
            .zip(self.hint.effects(inputs, self.strength))
        {
            belief.mean += effect;
        }
        beliefs
    }

    /// The share of this study's own uncertainty that is left. The more the earlier study explains,
    /// the less there is to explore.
    pub fn unexplained_share(&self) -> f64 {
        1.0 / (1.0 + self.strength)
    }

    pub fn results(&self) -> usize {
        self.hint.earlier.points.len()
    }

    pub fn best_points(&self) -> &[UnitPoint] {
        &self.hint.earlier.best_points
    }
}
