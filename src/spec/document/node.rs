//! A value of the study file that knows its name and where it was written.

use std::rc::Rc;

use indexmap::IndexMap;
use toml::de::{DeTable, DeValue};

use super::fault::{Fault, Parsed, Place, short};
use super::syntax::too_deep;
use crate::space::Value;
use crate::spec::limits;

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: NodeKind,
    pub(super) location: Location,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    /// The value is never a list. A whole number written with an exponent is an integer.
    Scalar(Value),
    List(Vec<Node>),
    Table(IndexMap<String, Node>),
}

#[derive(Clone, Debug)]
pub(super) struct Location {
    /// The dotted path, for messages. A list's items share the list's.
    pub name: Rc<str>,
    pub key: Place,
    pub value: Place,
    pub depth: usize,
}

impl Location {
    pub fn child(&self, key: &str, place: Place) -> Self {
        let name = if self.name.is_empty() {
            short(key)
        } else {
            format!("{}.{}", self.name, short(key))
        };
        Self {
            name: name.into(),
            key: place.clone(),
            value: place,
            depth: self.depth + 1,
        }
    }

    /// The place of something inside this value. All of an override has the same.
    fn inner(&self, span: std::ops::Range<usize>) -> Place {
        if matches!(self.value, Place::Override(_)) {
            self.value.clone()
        } else {
            Place::File(span)
        }
    }
}

impl Node {
    pub(super) fn root(table: &DeTable) -> Parsed<Self> {
        let location = Self::empty_table().location;
        Ok(Self {
            kind: table_kind(table, &location)?,
            location,
        })
    }

    pub fn empty_table() -> Self {
        let location = Location {
            name: "".into(),
            key: Place::WholeFile,
            value: Place::WholeFile,
            depth: 0,
        };
        Self {
            kind: NodeKind::Table(IndexMap::new()),
            location,
        }
    }

    pub(super) fn new(value: &DeValue, location: Location) -> Parsed<Self> {
        if location.depth > limits::NESTING {
            return Err(too_deep(location.value));
        }
        let fault = |cause: &str| {
            Fault::new(
                location.value.clone(),
                format!("`{}` {cause}", location.name),
            )
        };
        let kind = match value {
            DeValue::String(text) if text.contains('\0') => {
                return Err(fault("holds a NUL character"));
            }
            DeValue::String(text) => NodeKind::Scalar(Value::Text(text.to_string())),
            DeValue::Boolean(flag) => NodeKind::Scalar(Value::Bool(*flag)),
            DeValue::Datetime(date) => NodeKind::Scalar(Value::Text(date.to_string())),
            DeValue::Integer(digits) => {
                match i64::from_str_radix(digits.as_str(), digits.radix()) {
                    Ok(number) => NodeKind::Scalar(Value::Int(number)),
                    Err(_) => {
                        return Err(
                            fault("does not fit in 64 bits").hint("in quotes it is passed as text")
                        );
                    }
                }
            }
            DeValue::Float(digits) => match float(digits.as_str()) {
                Some(number) => NodeKind::Scalar(number),
                None => {
                    return Err(fault("must be a finite number")
                        .hint("in quotes, \"inf\" is passed as text"));
                }
            },
            DeValue::Array(items) => {
                let item = |item: &toml::Spanned<DeValue>| {
                    let place = location.inner(item.span());
                    let own = Location {
                        name: location.name.clone(),
                        key: place.clone(),
                        value: place,
                        depth: location.depth + 1,
                    };
                    Self::new(item.get_ref(), own)
                };
                NodeKind::List(items.iter().map(item).collect::<Parsed<_>>()?)
            }
            DeValue::Table(table) => table_kind(table, &location)?,
        };
        Ok(Self { kind, location })
    }

    pub fn name(&self) -> &str {
        &self.location.name
    }

    /// A fault that points to the value.
    pub fn fault(&self, cause: impl Into<String>) -> Fault {
        Fault::new(self.location.value.clone(), cause)
    }

    /// A fault that points to these bytes of a string, or to all of it if escapes have moved them.
    pub fn fault_within(&self, part: std::ops::Range<usize>, cause: impl Into<String>) -> Fault {
        match (&self.location.value, &self.kind) {
            (Place::File(span), NodeKind::Scalar(Value::Text(text)))
                if span.len() == text.len() + 2 =>
            {
                Fault::new(
                    Place::File(span.start + 1 + part.start..span.start + 1 + part.end),
                    cause,
                )
            }
            _ => self.fault(cause),
        }
    }

    /// A fault that points to the key.
    pub fn key_fault(&self, cause: impl Into<String>) -> Fault {
        Fault::new(self.location.key.clone(), cause)
    }

    /// A fault of the form "`name` must be …, not …".
    pub fn must_be(&self, wanted: &str) -> Fault {
        let found = match &self.kind {
            NodeKind::Scalar(Value::Text(text)) => format!("\"{}\"", short(text)),
            NodeKind::Scalar(value) => short(&value.to_string()),
            NodeKind::List(items) => format!("a list of {}", items.len()),
            NodeKind::Table(_) => "a table".to_owned(),
        };
        self.fault(format!("`{}` must be {wanted}, not {found}", self.name()))
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        match &self.kind {
            NodeKind::Table(entries) => entries.get(key),
            _ => None,
        }
    }

    /// The node at this dotted path, for an error to point to. If it is absent, the nearest table that would hold it.
    pub fn at(&self, path: &str) -> &Self {
        path.split('.')
            .try_fold(self, |node, key| node.get(key).ok_or(node))
            .unwrap_or_else(|nearest| nearest)
    }

    pub fn refuse_both(&self, one: &str, other: &str) -> Parsed<()> {
        let Some((one, other)) = self.get(one).zip(self.get(other)) else {
            return Ok(());
        };
        Err(other.key_fault(format!(
            "give `{}` or `{}`, not both",
            one.name(),
            other.name()
        )))
    }

    /// The entries of a table whose keys the user chooses.
    pub fn named_entries(&self) -> Parsed<Vec<(&str, &Self)>> {
        if self.is_table() {
            Ok(self.entries().collect())
        } else {
            Err(self.must_be("a table"))
        }
    }

    /// The keys and values of a table. Any other node has none.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        let entries = if let NodeKind::Table(entries) = &self.kind {
            Some(entries)
        } else {
            None
        };
        entries
            .into_iter()
            .flatten()
            .map(|(key, node)| (key.as_str(), node))
    }

    pub fn is_table(&self) -> bool {
        matches!(self.kind, NodeKind::Table(_))
    }

    /// A list's items, or else this one value.
    pub fn one_or_many(&self) -> &[Self] {
        if let NodeKind::List(items) = &self.kind {
            items
        } else {
            std::slice::from_ref(self)
        }
    }
}

fn table_kind(table: &DeTable, location: &Location) -> Parsed<NodeKind> {
    // The parser lists a table under a header where it ends, and order matters in `[space]`.
    let mut written: Vec<_> = table.iter().collect();
    written.sort_by_key(|(key, _)| key.span().start);
    let mut entries = IndexMap::with_capacity(written.len());
    for (key, value) in written {
        let own = Location {
            value: location.inner(value.span()),
            ..location.child(key.get_ref(), location.inner(key.span()))
        };
        entries.insert(key.get_ref().to_string(), Node::new(value.get_ref(), own)?);
    }
    Ok(NodeKind::Table(entries))
}

/// A finite float, or an integer if it is whole and has an exponent, as `1e6` has.
pub(super) fn float(digits: &str) -> Option<Value> {
    let number = Value::Float(
        digits
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())?,
    );
    Some(
        number
            .as_i64()
            .filter(|_| digits.contains(['e', 'E']))
            .map_or(number, Value::Int),
    )
}
