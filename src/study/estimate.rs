//! What a fresh seed of each trial is expected to score.

use std::collections::BTreeMap;

use super::{ExpectedScore, Study, TrialId};

/// For the completed trials of a search with `count = "auto"`. `Study::estimates` keeps the result until the next event.
pub(super) fn estimates(_study: &Study) -> BTreeMap<TrialId, ExpectedScore> {
    BTreeMap::new()
}
