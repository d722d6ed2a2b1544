//! What the `auto` sampler takes over from the studies of `warm_start`.
//!
//! Each earlier study has a model of its own merits, which are ranks and so know nothing of the reward's scale. One
//! hypothesis is that none of them bears on this study. The others are that one of those models, at some strength, is
//! this study's prior mean. Each proposal draws a hypothesis by how well it explains this study's results, so a study
//! that turns out to be unrelated is soon left aside.

use rand::RngExt;
use rand_distr::Distribution;
use rand_distr::weighted::WeightedIndex;

use super::subset;
use super::surrogate::{self, Surrogate};
use crate::model::{
    self, Dimension, Features, GaussianProcess, PriorMean, TrainingPoint, UnitPoint,
};
use crate::sampler::cube::Rng;
use crate::sampler::rated::RatedTrials;

/// Before there are results, the chance that no earlier study bears on this one.
const UNRELATED: f64 = 0.25;
/// With this many results of its own, a study ignores the earlier ones in half of its proposals, and later in most.
/// Following them keeps its trials near their optimum, where the results can never show that a better one lies elsewhere.
const RESULTS_TO_HALVE: f64 = 12.0;
const STRENGTHS: [f64; 3] = [0.5, 1.0, 1.5];
/// So many of an earlier study's best trials are candidates in each proposal that follows it.
const BEST_POINTS: usize = 8;

#[derive(Clone, Debug)]
pub struct EarlierModel {
    surrogate: Surrogate,
    samples: Vec<TrainingPoint>,
    /// For each of today's axes, whether that study varied it. The model is blind to the others.
    varied: Vec<bool>,
    best_points: Vec<UnitPoint>,
}

impl EarlierModel {
    /// The points are in today's cube, and may lie outside it.
    pub fn fit(axes: &[Dimension], evidence: &RatedTrials, varied: Vec<bool>) -> Self {
        let mut surrogate = Surrogate::new(PriorMean::Centred, axes.len());
        let trials = subset::select(evidence, &surrogate.kernel(axes));
        let mut samples = surrogate::samples(&trials, |trial| Some(trial.merit));
        samples
            .iter_mut()
            .for_each(|sample| sample.input = masked(&sample.input, &varied));
        surrogate.fit(axes, &samples);
        let best = evidence.best_first().into_iter().take(BEST_POINTS);
        Self {
            surrogate,
            samples,
            varied,
            best_points: best
                .map(|index| evidence.rated[index].point.clone())
                .collect(),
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

/// The hypothesis that one earlier study bears on this one.
pub struct Transfer<'a> {
    earlier: &'a EarlierModel,
    process: GaussianProcess<'a>,
    /// The mean of its effect over this study's trials. Merits are ranks among those, and so are relative to it.
    level: f64,
    strength: f64,
}

impl<'a> Transfer<'a> {
    /// `own` is the model of this study's `samples`. It is left modelling what the drawn hypothesis does not explain.
    pub fn draw(
        earlier: &'a [EarlierModel],
        axes: &'a [Dimension],
        samples: &[TrainingPoint],
        own: &mut GaussianProcess,
        rng: &mut Rng,
    ) -> Option<Self> {
        let chance = 1.0 / (1.0 + (samples.len() as f64 / RESULTS_TO_HALVE).powi(2));
        earlier.first().filter(|_| rng.random_bool(chance))?;
        let with_effects = |earlier: &'a EarlierModel| {
            let process = earlier.surrogate.as_fitted(axes, &earlier.samples);
            let mut transfer = Self {
                earlier,
                process,
                level: 0.0,
                strength: 1.0,
            };
            let effects: Vec<f64> = samples
                .iter()
                .map(|sample| transfer.shift(&sample.input))
                .collect();
            transfer.level = model::mean(&effects);
            let whitened = own.whiten(
                effects
                    .iter()
                    .map(|effect| effect - transfer.level)
                    .collect(),
            );
            (transfer, whitened)
        };
        let mut transfers: Vec<_> = earlier.iter().map(with_effects).collect();
        let log_prior = ((1.0 - UNRELATED) / (transfers.len() * STRENGTHS.len()) as f64).ln();
        let gains = transfers
            .iter()
            .flat_map(|(_, effects)| STRENGTHS.map(|strength| own.gain_by(effects, strength)));
        let logs: Vec<f64> = gains
            .map(|gain| log_prior + gain)
            .chain([UNRELATED.ln()])
            .collect();
        let highest = logs.iter().copied().fold(f64::MIN, f64::max);
        let drawn = WeightedIndex::new(logs.iter().map(|log| (log - highest).exp()))
            .ok()?
            .sample(rng);
        let (study, strength) = (drawn / STRENGTHS.len(), STRENGTHS[drawn % STRENGTHS.len()]);
        let (transfer, effects) =
            (study < transfers.len()).then(|| transfers.swap_remove(study))?;
        own.subtract(&effects, strength);
        Some(Self {
            strength,
            ..transfer
        })
    }

    /// What it adds to the expected merit at this point.
    pub fn shift(&self, input: &[f64]) -> f64 {
        self.strength
            * (self
                .process
                .learned_effect(&masked(input, &self.earlier.varied))
                - self.level)
    }

    /// The share of this study's own uncertainty that is left. The more the earlier study explains, the less there is
    /// to explore.
    pub fn unexplained_share(&self) -> f64 {
        1.0 / (1.0 + self.strength)
    }

    pub fn results(&self) -> usize {
        self.earlier.samples.len()
    }

    pub fn best_points(&self) -> &[UnitPoint] {
        &self.earlier.best_points
    }
}
