//! The values of a choice or of `points`, with an index that finds any of them in logarithmic time.

use std::cmp::Ordering;

use super::value::Value;

/// Derefs to the values in the order in which they were listed.
#[derive(Clone, Debug, PartialEq)]
pub struct ListedValues {
    values: Vec<Value>,
    /// Indices into `values`, by ascending value.
    ascending: Vec<usize>,
    are_numbers: bool,
}

impl ListedValues {
    pub fn are_numbers(&self) -> bool {
        self.are_numbers
    }

    /// The value with this rank. Numbers rank in ascending order, and other values as they were listed.
    pub(super) fn at_rank(&self, rank: usize) -> &Value {
        &self.values[if self.are_numbers {
            self.ascending[rank]
        } else {
            rank
        }]
    }

    pub(super) fn rank_of(&self, value: &Value) -> Option<usize> {
        let place = self
            .ascending
            .binary_search_by(|index| compare(&self.values[*index], value))
            .ok()?;
        Some(if self.are_numbers {
            place
        } else {
            self.ascending[place]
        })
    }
}

impl From<Vec<Value>> for ListedValues {
    fn from(values: Vec<Value>) -> Self {
        let mut ascending: Vec<usize> = (0..values.len()).collect();
        ascending.sort_by(|one, other| compare(&values[*one], &values[*other]));
        Self {
            are_numbers: values.iter().all(|value| value.as_f64().is_some()),
            values,
            ascending,
        }
    }
}

impl std::ops::Deref for ListedValues {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.values
    }
}

/// A total order in which two values are equal exactly when one is `same_as` the other.
fn compare(one: &Value, other: &Value) -> Ordering {
    let kind = |value: &Value| match value {
        Value::Bool(_) => 0,
        Value::Int(_) | Value::Float(_) => 1,
        Value::Text(_) => 2,
        Value::List(_) => 3,
        Value::Null => 4,
    };
    // Large integers can round to the same float, so the exact integer breaks a tie.
    let number = |value: &Value| (value.as_f64(), value.as_i64());
    match (one, other) {
        (Value::Bool(one), Value::Bool(other)) => one.cmp(other),
        (Value::Text(one), Value::Text(other)) => one.cmp(other),
        (Value::List(one), Value::List(other)) => {
            let difference = one
                .iter()
                .zip(other)
                .map(|(one, other)| compare(one, other))
                .find(|order| order.is_ne());
            difference.unwrap_or(one.len().cmp(&other.len()))
        }
        _ => (kind(one), number(one))
            .partial_cmp(&(kind(other), number(other)))
            .unwrap_or(Ordering::Equal),
    }
}
