//! Each extra metric as a column with a value for each trial, and the limits that `require` sets
//! it.

use serde_json::{Map, Value, json};

use super::curves::CurveCache;
use crate::assessment;
use crate::space::Expression;
use crate::statistics::mean;
use crate::study::{State, Study, Trial};
use crate::view::{self, text};

pub fn of(study: &Study, curves: &CurveCache) -> Vec<Value> {
    let mut names = view::metric_names(study);
    names.extend(curves.metric_names());
    names
        .iter()
        .map(|name| column(study, curves, name))
        .collect()
}

fn column(study: &Study, curves: &CurveCache, name: &str) -> Value {
    let is_named = view::metric_names(study).contains(name);
    let (mut values, mut remarks) = (Vec::new(), Map::new());
    for trial in &study.trials {
        let ends = LastValues::of(study, curves, trial, name);
        values.push(if ends.has_diverged() {
            None
        } else if is_named {
            assessment::trial_metric(study, trial, name)
        } else {
            mean(&ends.values)
        });
        if let Some(remark) = ends.remark() {
            remarks.insert(trial.id.to_string(), remark.into());
        }
    }
    let known: Vec<f64> = values.iter().flatten().copied().collect();
    json!({
        "name": text::printable(name),
        "is_named": is_named,
        "sign": study.spec.metric.also.get(name).map(|direction| direction.upward(1.0)),
        "values": values,
        "remarks": remarks,
        "limits": limits(&study.spec.metric.require, name, &known),
    })
}

/// How one metric ended in a trial's own runs that did not fail.
struct LastValues {
    values: Vec<f64>,
    /// The runs that completed without ever reporting it.
    missing: usize,
}

impl LastValues {
    fn of(study: &Study, curves: &CurveCache, trial: &Trial, name: &str) -> Self {
        let (mut values, mut missing) = (Vec::new(), 0);
        // Runs from before an edit stand in only until there are others.
        let has_current = study.own_runs(trial).any(|run| study.is_comparable(run));
        for run in study.own_runs(trial) {
            if run.state == State::Failed || (has_current && !study.is_comparable(run)) {
                continue;
            }
            match curves.of(run.id).last_metrics.get(name) {
                Some(value) => values.push(value.0),
                None => missing += usize::from(run.state == State::Completed),
            }
        }
        Self { values, missing }
    }

    /// A mean of the other runs would flatter the trial.
    fn has_diverged(&self) -> bool {
        self.values.iter().any(|value| !value.is_finite())
    }

    fn remark(&self) -> Option<String> {
        let runs = self.values.len() + self.missing;
        let diverged: Vec<&f64> = self
            .values
            .iter()
            .filter(|value| !value.is_finite())
            .collect();
        match diverged.first() {
            Some(value) if runs == 1 => Some(value.to_string()),
            Some(value) => Some(format!("{value} in {} of {runs} runs", diverged.len())),
            None if self.missing == 0 || self.values.is_empty() => None,
            None => Some(format!("({} of {runs} runs)", self.values.len())),
        }
    }
}

/// The values at which a condition on this metric alone begins or ends to hold, in ascending order.
fn limits(conditions: &[Expression], name: &str, known: &[f64]) -> Vec<Value> {
    let mut limits = Vec::new();
    for condition in conditions
        .iter()
        .filter(|condition| condition.names() == [name])
    {
        let holds = |value: f64| {
            condition
                .slack(&|_| Some(value))
                .is_some_and(|slack| slack.holds)
        };
        let text = text::printable(&condition.to_string());
        limits.extend(
            turning_points(holds, known)
                .into_iter()
                .map(|value| (value, text.clone())),
        );
    }
    limits.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    let limit = |(value, text)| json!({"value": value, "text": text});
    limits.into_iter().map(limit).collect()
}

/// Bisects between the `known` values and the powers of ten, so that the way in which a condition
/// is written does not matter.
pub(super) fn turning_points(holds: impl Fn(f64) -> bool, known: &[f64]) -> Vec<f64> {
    const HALVINGS: usize = 60;
    let powers = (-20..=20).flat_map(|power| [10f64.powi(power), -(10f64.powi(power))]);
    let mut probes: Vec<f64> = powers.chain(known.iter().copied()).collect();
    probes.sort_by(f64::total_cmp);
    let turn = |pair: &[f64]| {
        let (mut low, mut high) = (pair[0], pair[1]);
        for _ in 0..HALVINGS {
            let middle = low.midpoint(high);
            if holds(middle) == holds(low) {
                low = middle;
            } else {
                high = middle;
            }
        }
        high
    };
    let pairs = probes.windows(2);
    pairs
        .filter(|pair| holds(pair[0]) != holds(pair[1]))
        .map(turn)
        .collect()
}
