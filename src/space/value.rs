//! A parameter's value, how it is written, and when two are the same.

use std::fmt::{self, Write};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// Floats are finite, so a value reads back from JSON unchanged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    /// The "none" of a nullable parameter.
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    List(Vec<Value>),
}

impl Value {
    /// What a number or another short value counts as. Sizes only have to be of the right order.
    pub const SHORT_SIZE: usize = 16;

    /// About the bytes that it takes to write.
    pub fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::List(items) => items.iter().map(|item| item.size() + 1).sum(),
            _ => Self::SHORT_SIZE,
        }
    }

    /// As Python's `str` writes it inside a list.
    pub fn python_literal(&self) -> String {
        match self {
            Self::Null => "None".to_owned(),
            Self::Bool(true) => "True".to_owned(),
            Self::Bool(false) => "False".to_owned(),
            Self::Text(text) => {
                let json = serde_json::Value::from(text.as_str()).to_string();
                if text.contains(['\'', '"']) {
                    return json;
                }
                json.replace('"', "'")
            }
            Self::List(items) => {
                let items: Vec<String> = items.iter().map(Self::python_literal).collect();
                format!("[{}]", items.join(", "))
            }
            _ => self.to_string(),
        }
    }

    /// Text such as `1e-3` as the number that it spells. `tune grid` keeps numbers as text to pass them as typed.
    pub fn spelled_number(&self) -> Option<Self> {
        let Self::Text(text) = self else { return None };
        serde_json::from_str(text)
            .ok()
            .filter(|number| matches!(number, Self::Int(_) | Self::Float(_)))
    }

    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Int(value) => Some(*value as f64),
            Self::Float(value) => Some(*value),
            _ => None,
        }
    }

    /// An integer, or a whole float that fits one.
    pub fn as_i64(&self) -> Option<i64> {
        const BOUND: f64 = -(i64::MIN as f64);
        match self {
            Self::Int(value) => Some(*value),
            Self::Float(value) if value.fract() == 0.0 && (-BOUND..BOUND).contains(value) => {
                Some(*value as i64)
            }
            _ => None,
        }
    }

    pub fn holds_null(&self) -> bool {
        matches!(self, Self::Null)
            || matches!(self, Self::List(items) if items.iter().any(Self::holds_null))
    }

    /// Equality for which `1` and `1.0` are alike.
    pub fn same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::List(ours), Self::List(theirs)) => {
                ours.len() == theirs.len()
                    && ours
                        .iter()
                        .zip(theirs)
                        .all(|(one, other)| one.same_as(other))
            }
            _ => {
                self == other
                    || self
                        .as_i64()
                        .is_some_and(|whole| other.as_i64() == Some(whole))
            }
        }
    }

    /// Equal for two values exactly when one is `same_as` the other.
    pub fn identity(&self) -> String {
        let mut text = String::new();
        self.write_identity(&mut text);
        text
    }

    fn write_identity(&self, text: &mut String) {
        let _infallible = match (self, self.as_i64()) {
            (_, Some(whole)) => write!(text, "{whole}"),
            (Self::Text(value), _) => write!(text, "{}'{value}", value.len()),
            (Self::List(items), _) => {
                text.push('[');
                for item in items {
                    item.write_identity(text);
                    text.push(',');
                }
                text.write_char(']')
            }
            _ => write!(text, "{self}"),
        };
    }
}

/// Numbers as plain decimals that read back exactly, text as it is, lists in brackets.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => formatter.write_str("null"),
            Self::Bool(value) => write!(formatter, "{value}"),
            Self::Int(value) => write!(formatter, "{value}"),
            Self::Float(value) if value.fract() == 0.0 => write!(formatter, "{value}.0"),
            Self::Float(value) => write!(formatter, "{value}"),
            Self::Text(value) => formatter.write_str(value),
            Self::List(items) => {
                formatter.write_char('[')?;
                for (position, item) in items.iter().enumerate() {
                    write!(formatter, "{}{item}", if position == 0 { "" } else { "," })?;
                }
                formatter.write_char(']')
            }
        }
    }
}

/// A trial's values in the file's order: constants too, and for `sets` the chosen name followed by its members.
pub type Params = IndexMap<String, Value>;

/// Equal for two `Params` exactly when they are the same grid cell, whatever their order.
pub fn identity(params: &Params) -> String {
    let mut entries: Vec<_> = params.iter().collect();
    entries.sort_unstable_by_key(|(name, _)| *name);
    let mut text = String::new();
    for (name, value) in entries {
        let _infallible = write!(text, "{}'{name}=", name.len());
        value.write_identity(&mut text);
        text.push(';');
    }
    text
}
