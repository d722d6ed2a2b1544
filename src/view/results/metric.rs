//! Another of the runs' `metrics`, shown in place of their reward.

use indexmap::{IndexMap, IndexSet};

use super::dataset::{Dataset, OtherMetric};
use super::grouping::GroupingError;
use crate::primitives::{Reward, RunId};
use crate::study::State;
use crate::view::text;

const MOST_LISTED: usize = 40;

impl Dataset<'_> {
    /// Scores each completed run by its last value of the metric. `read` gets the place of a study
    /// and one of its runs, and gives each metric's last value.
    pub fn with_metric<E: From<GroupingError>>(
        mut self,
        metric: OtherMetric,
        mut read: impl FnMut(usize, RunId) -> Result<IndexMap<String, Reward>, E>,
    ) -> Result<Self, E> {
        let mut names = IndexSet::new();
        for seed in &mut self.seeds {
            let Some(run) = seed.run.filter(|run| run.state == State::Completed) else {
                continue;
            };
            let last = read(seed.study, run.id)?;
            seed.score = last.get(&metric.name).and_then(|value| value.finite());
            names.extend(last.into_keys());
        }
        if !names.contains(&metric.name) {
            let listed = Vec::from_iter(
                names
                    .iter()
                    .take(MOST_LISTED)
                    .map(|name| text::printable(name)),
            );
            let hint = match listed.is_empty() {
                true => "no completed run has reported any beside its reward".to_owned(),
                false => format!("the choices are {}", listed.join(", ")),
            };
            let name = text::printable(&metric.name);
            return Err(
                GroupingError(format!("there is no metric `{name}`\n  = hint: {hint}")).into(),
            );
        }
        self.metric = Some(metric);
        Ok(self)
    }
}
