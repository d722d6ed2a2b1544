//! Finds the operations that can never work, from the types of an expression's names.

use std::ops::{BitOr, BitOrAssign};

use super::term::{Arithmetic, ExpressionError, Operation, Term, TermKind};
use crate::space::value::Value;

/// A set of types. A choice such as `["auto", 0.1]` has two.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Types(u8);

impl Types {
    pub const NUMBER: Self = Self(1);
    pub const TEXT: Self = Self(2);
    pub const BOOLEAN: Self = Self(4);
    pub const LIST: Self = Self(8);
    pub const NULL: Self = Self(16);

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Int(_) | Value::Float(_) => Self::NUMBER,
            Value::Text(_) => Self::TEXT,
            Value::List(_) => Self::LIST,
        }
    }

    pub fn includes_any(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    fn only(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Types {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl std::fmt::Display for Types {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let words = [
            (Self::NUMBER, "a number"),
            (Self::TEXT, "text"),
            (Self::BOOLEAN, "true or false"),
            (Self::LIST, "a list"),
            (Self::NULL, "none"),
        ];
        let own: Vec<_> = words
            .iter()
            .filter(|(one, _)| self.includes_any(*one))
            .map(|(_, word)| *word)
            .collect();
        formatter.write_str(&own.join(" or "))
    }
}

/// An operand passes if any of its types would do, since a condition may guard it: `x == "auto" or x < 0.5`.
pub fn check(term: &Term, text: &str, names: &[Types]) -> Result<Types, ExpressionError> {
    let (operation, operands) = match &term.kind {
        TermKind::Literal(value) => return Ok(Types::of(value)),
        TermKind::Name(index) => return Ok(names[*index]),
        TermKind::Apply(operation, operands) => (*operation, operands),
    };
    let types = operands
        .iter()
        .map(|operand| check(operand, text, names))
        .collect::<Result<Vec<_>, _>>()?;
    let needs = |position: usize, wanted: Types| {
        let (Term { kind, place, .. }, found) = (&operands[position], types[position]);
        let subject = match kind {
            TermKind::Apply(..) => "this".to_owned(),
            _ => format!(
                "`{}`",
                text.get(place.clone())
                    .unwrap_or_default()
                    .trim_matches('`')
            ),
        };
        let error = ExpressionError::new(
            place.clone(),
            format!("{subject} is {found}, but must be {wanted} here"),
        );
        match (found, wanted) {
            _ if found.includes_any(wanted) => Ok(()),
            (Types::BOOLEAN, Types::NUMBER) => {
                Err(error.hint("if(condition, 1, 0) makes a number of it"))
            }
            (Types::NUMBER, Types::BOOLEAN) => Err(error.hint("compare it, as in x > 0")),
            _ => Err(error),
        }
    };
    let all_need =
        |wanted: Types| (0..operands.len()).try_for_each(|position| needs(position, wanted));
    // What is worked out from none is none.
    let null = types
        .iter()
        .fold(Types::default(), |all, each| all | each.only(Types::NULL));
    match operation {
        Operation::Arithmetic(Arithmetic::Multiply)
            if matches!(operands[0].kind, TermKind::Apply(Operation::List, _)) =>
        {
            needs(1, Types::NUMBER).map(|()| Types::LIST | null)
        }
        Operation::Arithmetic(_) => all_need(Types::NUMBER).map(|()| Types::NUMBER | null),
        Operation::Less | Operation::LessOrEqual => {
            all_need(Types::NUMBER).map(|()| Types::BOOLEAN | null)
        }
        Operation::Equal if types.contains(&Types::NULL) => Ok(Types::BOOLEAN),
        Operation::Equal => needs(1, types[0]).map(|()| Types::BOOLEAN),
        Operation::In => {
            needs(1, Types::LIST).map(|()| Types::BOOLEAN | types[1].only(Types::NULL))
        }
        Operation::Not | Operation::And | Operation::Or => {
            all_need(Types::BOOLEAN).map(|()| Types::BOOLEAN | null)
        }
        Operation::If => {
            needs(0, Types::BOOLEAN).map(|()| types[1] | types[2] | types[0].only(Types::NULL))
        }
        Operation::List => all_need(Types::NUMBER | Types::TEXT | Types::BOOLEAN | Types::NULL)
            .map(|()| Types::LIST),
    }
}
