//! Parameters, their ranges and conditions, and their encoding in the unit cube.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// Floats are finite, so a value reads back from JSON unchanged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    List(Vec<Value>),
}

impl Value {
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Int(value) => Some(*value as f64),
            Self::Float(value) => Some(*value),
            _ => None,
        }
    }
}

/// Numbers as plain decimals that read back exactly, text as it is, lists in brackets.
impl std::fmt::Display for Value {
    fn fmt(&self, _formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        todo!()
    }
}

/// A trial's values in the file's order: constants too, and for `sets` the chosen name followed by its members.
pub type Params = IndexMap<String, Value>;

/// Equal for two `Params` exactly when they are the same grid cell, whatever their order.
pub fn identity(_params: &Params) -> String {
    todo!()
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Space {
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub domain: Domain,
    /// Present only when each named choice has one of its listed values.
    pub when: Vec<(String, Vec<Value>)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Domain {
    Float {
        low: f64,
        high: f64,
        log: bool,
    },
    Stepped {
        low: f64,
        high: f64,
        step: f64,
    },
    Int {
        low: i64,
        high: i64,
        step: i64,
        log: bool,
    },
    /// A range cut into `points`, ascending.
    Points {
        values: Vec<Value>,
        log: bool,
    },
    Choice(Vec<Value>),
    Sets(IndexMap<String, Params>),
    Constant(Value),
}

impl Domain {
    /// How many values there are; `None` for a continuous range.
    pub fn count(&self) -> Option<u64> {
        todo!()
    }

    /// Whether nearby positions mean similar values: true for ranges and for choices among numbers.
    pub fn is_ordered(&self) -> bool {
        todo!()
    }

    /// The value at a position in `0.0..=1.0`. Choices take equal shares, numbers in ascending order.
    pub fn decode(&self, _position: f64) -> Value {
        todo!()
    }

    /// A position that decodes to this value (the middle of its share); `None` if it is outside the domain.
    pub fn encode(&self, _value: &Value) -> Option<f64> {
        todo!()
    }
}

impl Space {
    /// The parameters that are not constants: the axes of the unit cube.
    pub fn axes(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| !matches!(parameter.domain, Domain::Constant(_)))
    }

    /// The trial at a point with one position per axis. Values in `fixed` win over the point's.
    pub fn decode(&self, _point: &[f64], _fixed: &Params) -> Params {
        todo!()
    }

    /// A position per axis: `None` where the parameter is absent, or outside today's range.
    pub fn encode(&self, _params: &Params) -> Vec<Option<f64>> {
        todo!()
    }

    /// The grid's distinct cells; `None` if an axis is continuous.
    pub fn grid(&self) -> Option<Grid> {
        todo!()
    }
}

/// Every cell of a space, computed on demand. The last axis varies fastest.
#[derive(Clone, Debug)]
pub struct Grid {}

impl Grid {
    /// Saturates.
    pub fn cells(&self) -> u64 {
        todo!()
    }

    pub fn cell(&self, _index: u64) -> Params {
        todo!()
    }
}
