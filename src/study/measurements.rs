//! The journal's record of the metrics that `[metric] require` and `also` name.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::Run;
use crate::primitives::{Reward, RunId};

pub type MetricValues = IndexMap<String, Reward>;

/// What was recorded of each run's metrics, oldest first, each with the number of verdicts that came before it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Measurements(HashMap<RunId, Vec<(usize, MetricValues)>>);

impl Measurements {
    pub(super) fn insert(&mut self, run: &Run, values: MetricValues) {
        let history = self.0.entry(run.id).or_default();
        history.pop_if(|(verdicts, _)| *verdicts == run.verdicts.len());
        history.push((run.verdicts.len(), values));
    }

    pub(super) fn remove(&mut self, run: RunId) {
        self.0.remove(&run);
    }

    pub(super) fn before_verdict(&self, run: RunId, verdict: usize) -> Option<&MetricValues> {
        self.0
            .get(&run)?
            .iter()
            .rfind(|(verdicts, _)| *verdicts <= verdict)
            .map(|(_, values)| values)
    }
}
