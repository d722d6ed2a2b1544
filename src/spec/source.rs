//! What a `Spec` is read from, and the error when it cannot be.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// All that a `Spec` is read from. The journal stores this, since study files stay readable for good.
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
}

/// Displays as the whole message, from `error:` to the hint.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct SpecError(pub(super) String);
