//! A sweep file's values, read as W&B reads them, and their spelling in TOML.

use std::cell::{Cell, RefCell};

use crate::config_file::{ConfigFile, Content, Format, ItemId};
use crate::space::Value;

/// Aliases can multiply a file's values without bound, so reading stops after this many bytes of them.
const MOST_BYTES: usize = 8 << 20;
/// Without aliases, the parser refuses a file that is deeper than this.
const MOST_LEVELS: usize = 64;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ImportError(pub String);

/// A value of the sweep, with its aliases and merges resolved.
#[derive(Clone, Debug)]
pub enum Yaml {
    Scalar { value: Value, written: String },
    List(Vec<Yaml>),
    Table(Vec<(String, Yaml)>),
}

/// What the study does differently from the sweep, each in one sentence.
#[derive(Default)]
pub struct Notes(pub RefCell<Vec<String>>);

impl Notes {
    pub fn add(&self, note: impl Into<String>) {
        self.0.borrow_mut().push(note.into());
    }
}

impl Yaml {
    pub fn parse(text: &str) -> Result<Self, ImportError> {
        let file = Format::Yaml
            .parse(text)
            .map_err(|error| ImportError(error.to_string()))?;
        let too_large = || {
            ImportError(
                "with its aliases written out, it is too large or too deeply nested".to_owned(),
            )
        };
        Self::read(&file, file.root(), 0, &Cell::new(MOST_BYTES)).ok_or_else(too_large)
    }

    fn read(file: &ConfigFile, id: ItemId, level: usize, bytes_left: &Cell<usize>) -> Option<Self> {
        let spend = |text: &str| {
            bytes_left
                .get()
                .checked_sub(16 + text.len())
                .map(|left| bytes_left.set(left))
        };
        let inner = |id: ItemId| Self::read(file, id, level + 1, bytes_left);
        spend(file.text_of(id).unwrap_or_default()).filter(|()| level <= MOST_LEVELS)?;
        Some(match file.content(id) {
            Content::Scalar { text, is_plain } => {
                let value = match (file.tag_of(id), plain_value(text)) {
                    (Some("!!float"), Value::Int(whole)) => Value::Float(whole as f64),
                    (Some("!!float" | "!!int" | "!!bool"), value) => value,
                    (tag, value) if *is_plain && tag != Some("!!str") => value,
                    _ => Value::Text(text.clone()),
                };
                Self::Scalar {
                    value,
                    written: text.clone(),
                }
            }
            Content::List(items) => {
                Self::List(items.iter().copied().map(inner).collect::<Option<_>>()?)
            }
            _ => {
                let entry = |(key, id): (&str, ItemId)| {
                    spend(key).and_then(|()| Some((key.to_owned(), inner(id)?)))
                };
                Self::Table(
                    file.entries(id)
                        .into_iter()
                        .map(entry)
                        .collect::<Option<_>>()?,
                )
            }
        })
    }

    pub fn entries(&self) -> &[(String, Self)] {
        if let Self::Table(entries) = self {
            entries
        } else {
            &[]
        }
    }

    /// The entry with this key, also if it is null.
    pub fn entry(&self, key: &str) -> Option<&Self> {
        self.entries()
            .iter()
            .find(|(own, _)| own == key)
            .map(|(_, value)| value)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entry(key).filter(|value| !value.is_null())
    }

    pub fn is_null(&self) -> bool {
        matches!(
            self,
            Self::Scalar {
                value: Value::Null,
                ..
            }
        )
    }

    /// A list's items, or else this one value.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self {
            items
        } else {
            std::slice::from_ref(self)
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Scalar { written, .. } = self {
            Some(written)
        } else {
            None
        }
    }

    /// A number, also in quotes.
    pub fn number(&self) -> Option<f64> {
        plain_value(self.text()?.trim()).as_f64()
    }

    /// `1e3` is a whole number, but a range from it is a range of floats.
    pub fn is_integer(&self) -> bool {
        let is_float = matches!(
            self,
            Self::Scalar {
                value: Value::Float(_),
                ..
            }
        );
        !is_float
            && self
                .text()
                .is_some_and(|text| text.trim().replace('_', "").parse::<i64>().is_ok())
    }

    /// As the value of a parameter. It is `None` for a null, a table, and a list that holds either.
    pub fn value(&self) -> Option<Value> {
        match self {
            Self::Scalar { value, .. } => Some(value.clone()).filter(|value| *value != Value::Null),
            Self::List(items) => items
                .iter()
                .map(Self::value)
                .collect::<Option<_>>()
                .map(Value::List),
            Self::Table(_) => None,
        }
    }
}

/// The words are PyYAML's. Unlike PyYAML, W&B takes `1e-4` for a number, and passes `1e6` as an integer.
fn plain_value(text: &str) -> Value {
    let digits = text.replace('_', "");
    let has_digit_first = text
        .trim_start_matches(['-', '+', '.'])
        .starts_with(|first: char| first.is_ascii_digit());
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Value::Bool(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
            Value::Bool(false)
        }
        ".inf" | ".Inf" | "-.inf" | "-.Inf" | ".nan" | ".NaN" => {
            Value::Text(text.replace('.', "").to_lowercase())
        }
        _ => match (
            digits.parse(),
            digits
                .parse()
                .ok()
                .filter(|number: &f64| number.is_finite())
                .map(Value::Float),
        ) {
            _ if !has_digit_first => Value::Text(text.to_owned()),
            (Ok(whole), _) => Value::Int(whole),
            (_, Some(number)) => number
                .as_i64()
                .filter(|_| text.contains(['e', 'E']))
                .map_or(number, Value::Int),
            _ => Value::Text(text.to_owned()),
        },
    }
}

pub fn toml_value(value: &Value) -> String {
    match value {
        Value::Text(text) => toml_string(text),
        Value::List(items) => toml_list(items.iter().map(toml_value)),
        // A whole number with an exponent would be read as an integer.
        Value::Float(number) if *number != 0.0 && number.abs() < 1e-3 => format!("{number:e}"),
        _ => value.to_string(),
    }
}

pub fn toml_string(text: &str) -> String {
    crate::wire::double_quoted(text)
}

pub fn toml_key(name: &str) -> String {
    let is_bare = !name.is_empty()
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_bare {
        name.to_owned()
    } else {
        toml_string(name)
    }
}

pub fn toml_list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

pub fn one_line(text: &str) -> String {
    text.trim().replace(crate::wire::is_unprintable, " ")
}
