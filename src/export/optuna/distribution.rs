//! Optuna's description of one parameter's values. Optuna refuses a value outside it, so it covers every trial's.

use indexmap::IndexMap;
use serde_json::json;

use crate::space::{Domain, Value};
use crate::study::Study;

pub struct Distribution {
    /// The JSON that Optuna's `json_to_distribution` reads.
    pub text: String,
    /// For a categorical one, its values by their identity.
    choices: Option<IndexMap<String, Value>>,
}

impl Distribution {
    pub fn of(study: &Study, name: &str) -> Self {
        let domain = study
            .spec
            .space
            .parameter(name)
            .map(|parameter| &parameter.domain);
        let taken: Vec<&Value> = study
            .trials
            .iter()
            .filter_map(|trial| trial.params.get(name))
            .collect();
        domain
            .and_then(|domain| Self::numeric(domain, &taken))
            .unwrap_or_else(|| {
                Self::categorical(domain, &taken, |value| study.spec.shown_value(name, value))
            })
    }

    /// What Optuna stores for this value: a number, or the index of a choice. A range has no place for none.
    pub fn internal(&self, value: &Value) -> Option<serde_json::Value> {
        match &self.choices {
            Some(choices) => choices
                .get_index_of(&value.identity())
                .map(|index| json!(index)),
            None => value.as_f64().map(|_| json!(value)),
        }
    }

    /// Today's range, widened for the trials from before an edit. An `expr` has the range of its results.
    fn numeric(domain: &Domain, taken: &[&Value]) -> Option<Self> {
        let range = domain.without_null();
        let (ends, step) = match *range {
            Domain::Choice(_) | Domain::Sets(_) | Domain::Constant(_) => return None,
            Domain::Derived(_) => (None, None),
            Domain::Int { step, .. } => (Some([0.0, 1.0]), Some(json!(step))),
            Domain::Stepped { step, .. } => (Some([0.0, 1.0]), Some(json!(step))),
            _ => (Some([0.0, 1.0]), None),
        };
        let mut values: Vec<Value> = ends
            .into_iter()
            .flatten()
            .map(|end| range.decode(end))
            .collect();
        values.extend(
            taken
                .iter()
                .copied()
                .filter(|value| **value != Value::Null)
                .cloned(),
        );
        let mut numbers = values
            .iter()
            .map(|value| Some((value.as_f64()?, value)))
            .collect::<Option<Vec<_>>>()?;
        numbers.sort_by(|a, b| a.0.total_cmp(&b.0));
        let ((least, low), (_, high)) = (numbers.first()?, numbers.last()?);
        let log = range.is_log() && *least > 0.0;
        // Optuna has no steps on a logarithmic range.
        let step =
            step.filter(|_| !log && values.iter().all(|value| range.encode(value).is_some()));
        let (name, step) = match values.iter().all(|value| matches!(value, Value::Int(_))) {
            true => ("IntDistribution", step.or(Some(json!(1)))),
            false => ("FloatDistribution", step),
        };
        let attributes = json!({"low": low, "high": high, "log": log, "step": step});
        Some(Self {
            text: json!({"name": name, "attributes": attributes}).to_string(),
            choices: None,
        })
    }

    fn categorical(
        domain: Option<&Domain>,
        taken: &[&Value],
        shown: impl Fn(&Value) -> Value,
    ) -> Self {
        let listed = domain
            .filter(|domain| matches!(domain.without_null(), Domain::Choice(_) | Domain::Sets(_)));
        let listed = listed
            .into_iter()
            .flat_map(|domain| (0..domain.count().unwrap_or(0)).map(|at| domain.nth(at)));
        let values = listed.chain(taken.iter().copied().cloned());
        let choices: IndexMap<String, Value> = values
            .map(|value| (value.identity(), shown(&value)))
            .collect();
        // Optuna's choices are scalars, so a list becomes its JSON text.
        let scalar = |value: &Value| match value {
            Value::List(_) => json!(json!(value).to_string()),
            _ => json!(value),
        };
        let attributes = json!({"choices": choices.values().map(scalar).collect::<Vec<_>>()});
        let text = json!({"name": "CategoricalDistribution", "attributes": attributes}).to_string();
        Self {
            text,
            choices: Some(choices),
        }
    }
}
