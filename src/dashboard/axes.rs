//! Each varying parameter as a scale for charts, with every trial's place on it.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use crate::assessment::Assessment;
use crate::space::{Domain, Value};
use crate::study::Study;
use crate::view::{self, text};

/// A choice with more values than this shows only the values that were tried.
const MOST_LEVELS: u64 = 30;
/// An `expr` has no scale of its own, so it gets a log scale when its largest value is this many
/// times its smallest.
const WIDEST_LINEAR: f64 = 100.0;
/// A range has at most this many stops.
const STOPS: u32 = 13;

#[derive(Serialize)]
pub struct ParameterAxis {
    pub(super) name: String,
    /// The page can show a panel for each of its values.
    is_facet: bool,
    /// An `expr` works it out from other parameters.
    is_derived: bool,
    /// It is a seed or the environment, or follows from one.
    is_averaged: bool,
    log: bool,
    /// The range in today's study file.
    range: Option<[f64; 2]>,
    /// Only a choice has labels. Its `values` are then places in this list.
    labels: Option<Vec<String>>,
    /// The value of each trial, by its number. It is `None` where the trial lacks the parameter.
    values: Vec<Option<f64>>,
    /// The trials whose value is null, which has no place on a range. For a choice it is one of the
    /// labels.
    nulls: Vec<usize>,
    /// Values from along the axis, each with its place in the manner of `values`.
    #[serde(skip)]
    pub(super) stops: Vec<(f64, Value)>,
    #[serde(skip)]
    pub(super) parameter: String,
}

pub fn of(assessment: &Assessment) -> Vec<ParameterAxis> {
    let study = assessment.study;
    let placed = |name: &str| ParameterAxis {
        is_averaged: assessment.layout.averaged.contains(name),
        ..axis(study, name)
    };
    view::varying_names(study).into_iter().map(placed).collect()
}

/// Whether it can have a panel for each value: it is a short choice, or was tried with several
/// words. The words count even if there are many, or an edit removed them, since they may name
/// problems.
pub fn is_facet(study: &Study, name: &str) -> bool {
    let is_short = study
        .spec
        .space
        .parameter(name)
        .is_some_and(|parameter| listed(&parameter.domain).len() > 1);
    let tried = study
        .trials
        .iter()
        .filter_map(|trial| trial.params.get(name));
    let words = tried
        .filter(|value| matches!(value, Value::Text(_)))
        .map(Value::identity);
    !study.spec.space.seed_axes().any(|seed| seed.name == name)
        && !is_derived(study, name)
        && (is_short || words.collect::<IndexSet<_>>().len() > 1)
}

fn is_derived(study: &Study, name: &str) -> bool {
    study
        .spec
        .space
        .parameter(name)
        .is_some_and(|parameter| parameter.domain.expression().is_some())
}

/// The values of a short choice.
fn listed(domain: &Domain) -> Vec<Value> {
    let is_choice = matches!(domain.without_null(), Domain::Choice(_) | Domain::Sets(_));
    let count = domain
        .count()
        .filter(|count| is_choice && *count <= MOST_LEVELS)
        .unwrap_or(0);
    (0..count).map(|index| domain.nth(index)).collect()
}

fn axis(study: &Study, name: &str) -> ParameterAxis {
    let domain = study
        .spec
        .space
        .parameter(name)
        .map(|parameter| &parameter.domain);
    let given: Vec<Option<&Value>> = study
        .trials
        .iter()
        .map(|trial| trial.params.get(name))
        .collect();
    let values: Vec<Option<f64>> = given
        .iter()
        .map(|value| value.and_then(Value::as_f64))
        .collect();
    let are_numbers = given
        .iter()
        .flatten()
        .all(|value| value.as_f64().is_some() || **value == Value::Null);
    let numbers = || values.iter().flatten().copied();
    let (low, high) = (
        numbers().fold(f64::MAX, f64::min),
        numbers().fold(f64::MIN, f64::max),
    );
    let (range, is_log) = match domain.map(Domain::without_null) {
        Some(Domain::Derived(_)) if are_numbers => (None, high > WIDEST_LINEAR * low),
        Some(range) if are_numbers && range.is_ordered() && !matches!(range, Domain::Choice(_)) => {
            (
                range
                    .decode(0.0)
                    .as_f64()
                    .zip(range.decode(1.0).as_f64())
                    .map(Into::into),
                range.is_log(),
            )
        }
        _ => return choice(study, name, domain, &given),
    };
    ParameterAxis {
        name: text::printable(name),
        is_facet: false,
        is_derived: is_derived(study, name),
        is_averaged: false,
        log: is_log && low > 0.0,
        stops: domain
            .filter(|_| range.is_some())
            .map(stops)
            .unwrap_or_default(),
        parameter: name.to_owned(),
        range,
        labels: None,
        nulls: (0..given.len())
            .filter(|trial| given[*trial] == Some(&Value::Null))
            .collect(),
        values,
    }
}

fn stops(domain: &Domain) -> Vec<(f64, Value)> {
    let value_at = |stop| {
        domain
            .without_null()
            .decode(f64::from(stop) / f64::from(STOPS - 1))
    };
    let values = (0..STOPS).map(value_at);
    let mut stops = Vec::from_iter(values.filter_map(|value| Some((value.as_f64()?, value))));
    stops.dedup_by_key(|(place, _)| *place);
    stops
}

/// Numbers ascend. Anything else keeps the file's order, and values that an edit removed come last.
fn choice(
    study: &Study,
    name: &str,
    domain: Option<&Domain>,
    given: &[Option<&Value>],
) -> ParameterAxis {
    // Values that no trial has yet get their places too, so that the axis stays as it is while a
    // study runs.
    let listed = domain.map(listed).unwrap_or_default();
    let values = listed.iter().chain(given.iter().flatten().copied());
    let mut met: IndexMap<String, &Value> = values.map(|value| (value.identity(), value)).collect();
    let are_numbers = met
        .values()
        .all(|value| value.as_f64().is_some() || **value == Value::Null);
    let place = |value: &Value| {
        if are_numbers {
            value.as_f64()
        } else {
            domain?.encode(value)
        }
    };
    met.sort_by(|_, a, _, b| {
        place(a)
            .unwrap_or(f64::MAX)
            .total_cmp(&place(b).unwrap_or(f64::MAX))
    });
    ParameterAxis {
        name: text::printable(name),
        is_facet: is_facet(study, name),
        is_derived: is_derived(study, name),
        is_averaged: false,
        log: false,
        range: None,
        nulls: Vec::new(),
        stops: (0..)
            .map(f64::from)
            .zip(met.values().copied().cloned())
            .collect(),
        parameter: name.to_owned(),
        labels: Some(
            met.values()
                .map(|value| text::value(study, name, value))
                .collect(),
        ),
        values: given
            .iter()
            .map(|value| Some(met.get_index_of(&(*value)?.identity())? as f64))
            .collect(),
    }
}
