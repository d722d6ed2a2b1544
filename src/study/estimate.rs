//! What a fresh seed of each trial is expected to score.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Study, TrialId};

/// In the reward's unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ExpectedScore {
    pub mean: f64,
    /// Holds the true mean over seeds 95 times in 100.
    pub interval: [f64; 2],
}

/// For the completed trials of a search with `count = "auto"`. `Study::estimates` keeps the result until the next event.
pub(super) fn estimates(_study: &Study) -> BTreeMap<TrialId, ExpectedScore> {
    BTreeMap::new()
}
