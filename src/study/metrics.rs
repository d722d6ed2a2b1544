//! A run's last `metrics`, which `[metric] require` and `also` are about.

use indexmap::IndexMap;

use super::{MetricValues, Run, Study};
use crate::primitives::{Metrics, Report, Reward, Step};
use crate::space::Expression;
use crate::spec::Metric;

/// Beside the metrics that the study file names, so many are followed, in case an edit names one while the run lasts.
const MOST_FOLLOWED: usize = 256;

/// The latest value of each metric in a stream of reports. A report need not repeat the metrics of the one before.
#[derive(Clone, Debug, Default)]
pub struct LatestMetrics(IndexMap<String, (Step, Reward)>);

impl LatestMetrics {
    /// A report that does not count, since it repeats a step, still adds the metrics that the step lacked.
    pub fn push(&mut self, rules: &Metric, Report(step, _, metrics): &Report, counts: bool) {
        for (name, value) in metrics.iter().flat_map(|metrics| metrics.iter()) {
            let has_room = self.0.len() < MOST_FOLLOWED;
            match self.0.get_mut(name) {
                Some(latest) if counts || latest.0 < *step => *latest = (*step, *value),
                None if has_room || named_metrics(rules).any(|named| named == name) => {
                    self.0.insert(name.clone(), (*step, *value));
                }
                _ => {}
            }
        }
    }

    /// Takes values that came with no reward, and are later than all so far.
    pub fn push_values(&mut self, rules: &Metric, values: Metrics) {
        let latest = self.0.values().map(|(step, _)| *step).max();
        let carrier = Report(latest.unwrap_or_default(), Reward(f64::NAN), Some(values));
        self.push(rules, &carrier, true);
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The values of those that the study file names.
    pub fn named(&self, rules: &Metric) -> MetricValues {
        named_metrics(rules)
            .filter_map(|name| Some((name.clone(), self.0.get(name)?.1)))
            .collect()
    }
}

/// The metrics of `also` and then those of `require`. A name may come more than once.
pub fn named_metrics(rules: &Metric) -> impl Iterator<Item = &String> {
    rules
        .also
        .keys()
        .chain(rules.require.iter().flat_map(|condition| condition.names()))
}

/// A view of one run's metrics at one time. A value that is not finite counts as missing.
#[derive(Clone, Copy)]
pub struct RunMetrics<'a>(Option<&'a MetricValues>);

impl RunMetrics<'_> {
    pub fn get(self, name: &str) -> Option<f64> {
        self.0?.get(name)?.finite()
    }

    /// How far inside the condition they are, in its own unit. It is negative exactly when they break it.
    pub fn margin(self, condition: &Expression) -> Option<f64> {
        let slack = condition.slack(&|name| self.get(name))?;
        if slack.margin.is_nan() {
            None
        } else if slack.holds {
            Some(slack.margin.clamp(0.0, f64::MAX))
        } else {
            Some(slack.margin.clamp(f64::MIN, -f64::MIN_POSITIVE))
        }
    }

    pub fn values(self) -> MetricValues {
        self.0.cloned().unwrap_or_default()
    }

    pub fn equals(self, values: &MetricValues) -> bool {
        self.0.map_or(values.is_empty(), |own| own == values)
    }
}

impl Study {
    /// As of the run's last verdict or its end.
    pub fn last_metrics(&self, run: &Run) -> RunMetrics<'_> {
        RunMetrics(self.measurements.before_verdict(run.id, usize::MAX))
    }

    /// As they were when the run was judged at this rung, or as they are if it has yet to be.
    pub fn metrics_at(&self, run: &Run, rung: Step) -> RunMetrics<'_> {
        RunMetrics(
            self.measurements
                .before_verdict(run.id, run.verdicts.partition_point(|at| at.rung < rung)),
        )
    }
}
