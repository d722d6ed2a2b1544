//! Bounds the size of an expression's values without working them out.

use super::evaluation::LONGEST_LIST;
use super::term::{Arithmetic, Operation, Term, TermKind};
use crate::space::value::Value;

/// Sizes are in bytes, and saturate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bulk {
    pub value: usize,
    /// The values of all its terms together.
    pub handled: usize,
}

impl Bulk {
    /// `names` are the sizes of the names' largest values.
    pub(super) fn of(term: &Term, names: &[usize]) -> Self {
        let leaf = |value| Self {
            value,
            handled: value,
        };
        let (operation, operands) = match &term.kind {
            TermKind::Literal(value) => return leaf(value.size()),
            TermKind::Name(index) => return leaf(names[*index]),
            TermKind::Apply(operation, operands) => (*operation, operands),
        };
        let parts: Vec<Self> = operands.iter().map(|part| Self::of(part, names)).collect();
        let values = parts.iter().map(|part| part.value);
        let value = match (operation, operands.first().map(|first| &first.kind)) {
            (Operation::List, _) => values.fold(0, usize::saturating_add),
            (Operation::If, _) => values.max().unwrap_or_default(),
            (
                Operation::Arithmetic(Arithmetic::Multiply),
                Some(TermKind::Apply(Operation::List, _)),
            ) => LONGEST_LIST * Value::SHORT_SIZE,
            _ => Value::SHORT_SIZE,
        };
        let handled = parts.iter().map(|part| part.handled);
        Self {
            value,
            handled: handled.fold(value, usize::saturating_add),
        }
    }
}
