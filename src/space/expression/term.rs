//! An expression as a tree.

use std::ops::Range;

use crate::space::value::Value;

#[derive(Clone, Debug)]
pub struct Term {
    pub kind: TermKind,
    /// Bytes of the expression's text, from the first name or literal to the last.
    pub place: Range<usize>,
    /// The number of terms in this one, itself included.
    pub size: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TermKind {
    Literal(Value),
    /// An index into the expression's names.
    Name(usize),
    Apply(Operation, Vec<Term>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Arithmetic(Arithmetic),
    Less,
    LessOrEqual,
    Equal,
    In,
    Not,
    And,
    Or,
    If,
    List,
}

/// The operations that take numbers and give one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    Negate,
    Min,
    Max,
    Floor,
    Ceil,
    Round,
    Truncate,
    Float,
    Abs,
    Sqrt,
    Exp,
    Log,
    Log2,
    Log10,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ExpressionError {
    pub cause: String,
    pub hint: Option<String>,
    /// Bytes of the expression's text.
    pub place: Range<usize>,
}

impl ExpressionError {
    pub(super) fn new(place: Range<usize>, cause: impl Into<String>) -> Self {
        Self {
            cause: cause.into(),
            hint: None,
            place,
        }
    }

    pub(super) fn hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
    }
}

impl Term {
    pub fn leaf(kind: TermKind, place: Range<usize>) -> Self {
        Self {
            kind,
            place,
            size: 1,
        }
    }

    pub fn apply(operation: Operation, operands: Vec<Self>) -> Self {
        let places = operands.iter().map(|operand| operand.place.clone());
        let place = places
            .reduce(|one, other| one.start.min(other.start)..one.end.max(other.end))
            .unwrap_or_default();
        let size = 1 + operands.iter().map(|operand| operand.size).sum::<usize>();
        Self {
            kind: TermKind::Apply(operation, operands),
            place,
            size,
        }
    }

    pub fn place_of(&self, name: usize) -> Option<Range<usize>> {
        match &self.kind {
            TermKind::Name(own) if *own == name => Some(self.place.clone()),
            TermKind::Apply(_, operands) => {
                operands.iter().find_map(|operand| operand.place_of(name))
            }
            _ => None,
        }
    }

    pub fn equality_tests(&self) -> Vec<(usize, &Value, Range<usize>)> {
        let TermKind::Apply(operation, operands) = &self.kind else {
            return Vec::new();
        };
        let pairs = match (operation, &operands[..]) {
            (Operation::Equal, [one, other]) => vec![(one, other), (other, one)],
            (
                Operation::In,
                [
                    one,
                    Self {
                        kind: TermKind::Apply(Operation::List, items),
                        ..
                    },
                ],
            ) => items.iter().map(|item| (one, item)).collect(),
            _ => Vec::new(),
        };
        let own = pairs
            .into_iter()
            .filter_map(|(one, other)| match (&one.kind, &other.kind) {
                (TermKind::Name(name), TermKind::Literal(literal)) => {
                    Some((*name, literal, other.place.clone()))
                }
                _ => None,
            });
        own.chain(operands.iter().flat_map(Self::equality_tests))
            .collect()
    }
}

impl PartialEq for Term {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}
