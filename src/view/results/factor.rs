//! A factor is a name that runs can be grouped by, and its levels are the values that it takes.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use crate::space::Value;
use crate::view::text;

/// What stands for the value of a parameter in the runs that do not have it.
const ABSENT: &str = "none";

/// One value of a factor. No two levels of a factor have the same `name`, or the same `label`.
#[derive(Clone, Debug, PartialEq)]
pub struct Level {
    /// `None` for runs that do not have the parameter.
    pub value: Option<Value>,
    /// The value in full, for programs.
    pub name: String,
    /// The value for people: printable, and rounded if it was drawn from a range.
    pub label: String,
}

impl Level {
    /// Whether the user means this level by `typed`. A number may be spelled in any way.
    pub fn answers_to(&self, typed: &str) -> bool {
        let is_same_number = || match (typed.parse::<i64>(), self.name.parse::<i64>()) {
            (Ok(typed), Ok(ours)) => typed == ours,
            _ => typed
                .parse::<f64>()
                .is_ok_and(|typed| self.name.parse() == Ok(typed)),
        };
        match &self.value {
            _ if typed == self.name || typed == self.label => true,
            Some(Value::Bool(_)) => typed.eq_ignore_ascii_case(&self.name),
            Some(Value::List(_)) => typed.replace(", ", ",") == self.name,
            _ => is_same_number(),
        }
    }
}

#[derive(Debug)]
pub struct Factor {
    pub name: String,
    /// Numbers ascend, and other values keep the order of the study files.
    pub levels: Vec<Level>,
    /// For each seed of the dataset, the place of its level.
    pub of_seed: Vec<usize>,
}

impl Factor {
    /// `values` has one entry for each seed, and `declared` lists values in the order of the study files.
    pub fn new<'a>(
        name: String,
        values: impl Iterator<Item = Option<&'a Value>>,
        declared: &[Value],
        may_round: bool,
    ) -> Self {
        let mut met: IndexMap<Option<String>, Option<&Value>> = IndexMap::new();
        let identities: Vec<Option<String>> = values
            .map(|value| {
                let identity = value.map(Value::identity);
                met.entry(identity.clone()).or_insert(value);
                identity
            })
            .collect();
        let declared: IndexSet<String> = declared.iter().map(Value::identity).collect();
        let place = |identity: &String| declared.get_index_of(identity).unwrap_or(usize::MAX);
        met.sort_by_cached_key(|identity, _| identity.as_ref().map(place));
        if met.values().flatten().all(|value| value.as_f64().is_some()) {
            let number = |value: &Option<&Value>| value.and_then(Value::as_f64).unwrap_or(f64::MIN);
            met.sort_by(|_, a, _, b| number(a).total_cmp(&number(b)));
        }
        let of_seed = identities
            .iter()
            .filter_map(|identity| met.get_index_of(identity))
            .collect();
        let values: Vec<Option<&Value>> = met.into_values().collect();
        let rounded = |value: &Value| match value {
            Value::Float(number) if may_round => text::significant(*number, 4),
            Value::Text(text) if text.is_empty() => quoted(value),
            _ => text::printable(&value.to_string()),
        };
        let names = distinct(&values, &[&Value::to_string, &quoted]);
        let labels = distinct(
            &values,
            &[&rounded, &|value| text::printable(&quoted(value))],
        );
        let level = |((value, name), label): ((Option<&Value>, _), _)| Level {
            value: value.cloned(),
            name,
            label,
        };
        Self {
            name,
            levels: values
                .into_iter()
                .zip(names)
                .zip(labels)
                .map(level)
                .collect(),
            of_seed,
        }
    }
}

fn quoted(value: &Value) -> String {
    serde_json::json!(value).to_string()
}

/// The values in the first spelling that tells them all apart, or else in the last one.
fn distinct(values: &[Option<&Value>], spellings: &[&dyn Fn(&Value) -> String]) -> Vec<String> {
    let mut written: Vec<String> = Vec::new();
    for spelling in spellings {
        written = values
            .iter()
            .map(|value| value.map_or_else(|| ABSENT.to_owned(), spelling))
            .collect();
        if written.iter().collect::<HashSet<_>>().len() == values.len() {
            break;
        }
    }
    written
}
