//! Which parameters and metrics a display lists, and how exactly.

use indexmap::IndexSet;

use crate::space::{Domain, Value};
use crate::study::{Study, named_metrics};

/// Every name that any trial has, in the order first met.
pub fn parameter_names(study: &Study) -> Vec<&str> {
    let names: IndexSet<&str> = study
        .trials
        .iter()
        .flat_map(|trial| trial.params.keys())
        .map(String::as_str)
        .collect();
    names.into_iter().collect()
}

/// The names that tell trials apart: today's axes, then whatever differs only because the study was edited.
pub fn varying_names(study: &Study) -> Vec<&str> {
    let space = &study.spec.space;
    let is_member = |name: &str| {
        let domains = space.parameters.iter().map(|parameter| &parameter.domain);
        domains
            .into_iter()
            .any(|domain| matches!(domain, Domain::Sets(sets) if sets.values().any(|set| set.contains_key(name))))
    };
    let differs = |name: &str| {
        let mut values = study.trials.iter().map(|trial| trial.params.get(name));
        let first: Option<Option<&Value>> = values.next();
        values.any(|value| Some(value) != first)
    };
    let mut names: IndexSet<&str> = space.axes().map(|axis| axis.name.as_str()).collect();
    names.extend(
        parameter_names(study)
            .into_iter()
            .filter(|name| !is_member(name) && differs(name)),
    );
    names.into_iter().collect()
}

/// Whether a parameter's floats have more digits than anyone chose, so that a display may round them.
pub fn is_drawn_from_range(study: &Study, name: &str) -> bool {
    let named = study
        .spec
        .space
        .parameters
        .iter()
        .find(|parameter| parameter.name == name);
    named.is_some_and(|parameter| {
        matches!(
            parameter.domain.without_null(),
            Domain::Float { .. } | Domain::Points { .. } | Domain::Derived(_)
        )
    })
}

/// The metrics of `also`, and then those that only `require` names.
pub fn metric_names(study: &Study) -> IndexSet<&str> {
    named_metrics(&study.spec.metric)
        .map(String::as_str)
        .collect()
}
