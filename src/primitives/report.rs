//! What a run reports, and what it is answered.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Reward, Step};

/// Numbered from 0 across the study.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RunId(pub u32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report(
    pub Step,
    pub Reward,
    #[serde(default, skip_serializing_if = "Option::is_none")] pub Option<Metrics>,
);

pub type Metrics = Box<IndexMap<String, Reward>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Continue,
    Prune,
}

/// Which of several reports at one step count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Repeats {
    #[default]
    First,
    Last,
    All,
}

/// How one attempt's reports join a run's curve. An attempt without a header has the defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CurveHeader {
    /// The attempt began anew, so the earlier attempts' reports are no part of the curve.
    pub fresh: bool,
    pub repeats: Repeats,
}
