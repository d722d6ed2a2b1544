//! The JSON form of `[space]`: each parameter's form, named as in a study file, and its bounds or values.

use serde_json::{Map, Value, json};

use crate::primitives::Secrets;
use crate::space::{Domain, Parameter, Space};

pub fn form(space: &Space) -> Map<String, Value> {
    let entry = |each: &Parameter| (each.name.clone(), parameter(each));
    space.parameters.iter().map(entry).collect()
}

fn parameter(parameter: &Parameter) -> Value {
    let mut fields = domain(&parameter.domain);
    if let Some(text) = parameter.fixed_text() {
        let shown = json!(Secrets::hide_value(&parameter.name, text));
        match parameter.domain {
            Domain::Constant(_) => fields["value"] = shown,
            _ => fields["values"] = json!([shown]),
        }
    }
    if let Some(weights) = &parameter.weights {
        fields["weights"] = json!(weights.probabilities());
    }
    if !parameter.when.is_empty() {
        fields["when"] = parameter
            .when
            .iter()
            .map(|(name, values)| (name.clone(), json!(values)))
            .collect();
    }
    fields
}

fn domain(domain: &Domain) -> Value {
    let range = |is_whole: bool| {
        format!(
            "{}{}",
            if domain.is_log() { "log_" } else { "" },
            if is_whole { "int" } else { "uniform" }
        )
    };
    match domain {
        Domain::Float { low, high, .. } => json!({"form": range(false), "low": low, "high": high}),
        Domain::Stepped {
            low, high, step, ..
        } => {
            json!({"form": range(false), "low": low, "high": high, "step": step})
        }
        Domain::Int {
            low, high, step, ..
        } => json!({"form": range(true), "low": low, "high": high, "step": step}),
        Domain::Points { values, .. } => {
            let form = range(matches!(values.first(), Some(crate::space::Value::Int(_))));
            json!({"form": form, "low": values.first(), "high": values.last(), "values": values[..]})
        }
        Domain::Choice(values) => json!({"form": "choice", "values": values[..]}),
        Domain::Sets(sets) => {
            json!({"form": "sets", "values": sets.keys().collect::<Vec<_>>(), "sets": sets})
        }
        Domain::Constant(value) => json!({"form": "constant", "value": value}),
        Domain::Derived(expression) => json!({"form": "expr", "expr": expression.to_string()}),
        Domain::Nullable(inner) => {
            let mut fields = self::domain(inner);
            fields["nullable"] = json!(true);
            fields
        }
    }
}
