//! What the value of an override means, once its functions are worked out.

use crate::space::Value;

/// One value of an override.
#[derive(Clone, Debug, PartialEq)]
pub enum Element {
    /// Null, a boolean, a finite number or text.
    Plain(Value),
    /// What only Hydra can read, as it was typed: an interpolation, `inf` or `nan`.
    Verbatim(String),
    List(Vec<Element>),
    /// The keys are as they were typed.
    Dict(Vec<(String, Element)>),
}

/// The values that an override gives its key.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    One(Element),
    Choice(Vec<Element>),
    /// From `first` to `last`, both included. `step` is above zero.
    Integers {
        first: i64,
        last: i64,
        step: i64,
    },
    Interval(Interval),
    /// The options of a config group that match a pattern of `include` and none of `exclude`.
    Glob {
        include: Vec<String>,
        exclude: Vec<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub start: f64,
    pub end: f64,
    pub is_log: bool,
    pub is_int: bool,
}
