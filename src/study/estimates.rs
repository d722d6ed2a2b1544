//! What a search's model believed. It is stored, so that readers fit nothing, and so that a later
//! release with a better model leaves a finished study's answer as it was.

use serde::{Deserialize, Serialize};

use super::TrialId;
use crate::space::Params;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Estimates {
    /// By ascending trial.
    pub trials: Vec<TrialEstimate>,
    /// Repeats have shown that the seed has no effect on the score.
    pub is_noiseless: bool,
    pub recommended: Option<Recommendation>,
    /// Whether twice the training is likely to find something notably better, once that can be
    /// told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more_trials_help: Option<bool>,
    /// They rest on every result that the study had when they were recorded.
    pub is_final: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TrialEstimate {
    pub trial: TrialId,
    /// How many runs the trial had completed. One more makes the estimate stale.
    pub runs: u32,
    pub score: ExpectedScore,
}

/// What a fresh seed is expected to score, in the reward's unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ExpectedScore {
    pub mean: f64,
    /// Holds the true mean over seeds 95 times in 100.
    pub interval: [f64; 2],
}

/// The values that the model would choose from the whole space.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Recommendation {
    #[cfg_attr(test, schemars(with = "serde_json::Map<String, serde_json::Value>"))]
    pub params: Params,
    pub estimate: ExpectedScore,
    /// `None` until these values have run.
    pub trial: Option<TrialId>,
}

impl ExpectedScore {
    /// `None` if the mean is not finite, for which the journal has no spelling.
    pub fn around(mean: f64, reach: f64) -> Option<Self> {
        let interval = [(mean - reach).max(f64::MIN), (mean + reach).min(f64::MAX)];
        mean.is_finite().then_some(Self { mean, interval })
    }
}

impl Estimates {
    pub fn of(&self, trial: TrialId) -> Option<&TrialEstimate> {
        let position = self.trials.binary_search_by_key(&trial, |each| each.trial);
        Some(&self.trials[position.ok()?])
    }
}
