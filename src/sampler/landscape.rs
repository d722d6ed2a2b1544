//! What a search's model expects over the whole space, for advice and for charts. No winner
//! depends on it.

use super::Sampler;
use super::fitted::Fitted;
use crate::model::Features;
use crate::spec::{Direction, Mode, SamplerKind};
use crate::study::Study;

/// With fewer results the model shows little but its prior.
const FEWEST_TRIALS: usize = 12;
const FEWEST_COMPLETED: usize = 4;
/// To map more parameters than this would take seconds.
const MOST_AXES: usize = 32;

pub struct Landscape {
    fitted: Fitted,
    direction: Direction,
    /// The level that the model expects of each trial without having seen it, and its real rank.
    pub foretold: Vec<(f64, f64)>,
}

impl Landscape {
    /// `None` for a study that the model does not steer, or that has too few results.
    pub fn of(study: &Study) -> Option<Self> {
        let spec = &study.spec;
        let has_model = spec.mode == Mode::Search && spec.sampler == SamplerKind::Auto;
        if !has_model || study.trials.len() < FEWEST_TRIALS || spec.space.axes().count() > MOST_AXES
        {
            return None;
        }
        let Sampler {
            history,
            mut fitter,
            ..
        } = Sampler::caught_up(study, Vec::new());
        let ranks = history.normal_scores();
        if ranks.iter().flatten().count() < FEWEST_TRIALS
            || history.completed().count() < FEWEST_COMPLETED
        {
            return None;
        }
        let fitted = fitter.fit(&history, 1);
        let unseen = fitter.cross_validated(&history);
        let ranked = history.trials().zip(ranks);
        let foretold = ranked.filter_map(|(trial, rank)| Some((*unseen.get(&trial.id)?, rank?)));
        Some(Self {
            foretold: foretold.collect(),
            fitted,
            direction: spec.direction,
        })
    }

    /// On the model's scale, on which higher is better and the trials have a variance near 1.
    pub fn levels(&self, inputs: &[Features]) -> Vec<f64> {
        let beliefs = self.fitted.model.predict(inputs);
        beliefs.iter().map(|belief| belief.mean).collect()
    }

    /// In the unit of the study's scores.
    pub fn scores(&self, inputs: &[Features]) -> Vec<f64> {
        let model = &self.fitted.model;
        let score = |belief| self.direction.upward(model.estimate_untried(belief).score);
        model.predict(inputs).into_iter().map(score).collect()
    }
}
