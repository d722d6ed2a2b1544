//! What a `Spec` is read from, and the error when it cannot be.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// All that a `Spec` is read from. The journal stores this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Source {
    /// The file's name, for messages.
    pub name: String,
    pub text: String,
    /// Each `KEY=VALUE` of `--set`.
    pub overrides: Vec<String>,
    /// The sorted matches of each `glob`.
    pub globs: BTreeMap<String, Vec<String>>,
    /// The text of the file that `[args] config` names as its `base`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_config: Option<String>,
    /// What `{tune.study}` holds, if the study uses that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub study_name: Option<String>,
    pub defaults: Defaults,
}

/// What holds wherever the text is silent. A study keeps those that it began with, so that a
/// release with other defaults changes nothing about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Defaults {
    /// By the key's dotted name. A key that is newer than the study has today's default.
    pub keys: BTreeMap<String, serde_json::Value>,
    /// A search with no `[seeds] count` or `values` has `count = "auto"`.
    pub repeats_leaders: bool,
    /// Without `[metric] window`, noisy curves score the mean of their tails.
    pub averages_noisy_tails: bool,
    /// A range that the study finds for a task is at least this share of the size of its scores.
    pub least_range_share: f64,
}

/// Displays as the whole message, from `error:` to the hint.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct SpecError(pub(super) String);
