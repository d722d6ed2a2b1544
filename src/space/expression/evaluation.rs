//! Works out an expression's value, and how far a condition is from its bound.

use super::arithmetic::{self, NoValue, compare, number};
use super::term::{Arithmetic, Operation, Term, TermKind};
use crate::space::value::Value;

/// The most items in a list such as `[width] * depth`.
pub const LONGEST_LIST: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slack {
    pub holds: bool,
    /// The distance to the bound, in the unit of what is compared: above zero inside it, and below zero outside.
    pub margin: f64,
}

pub struct Evaluation<'a> {
    pub names: &'a [String],
    pub value_of: &'a dyn Fn(&str) -> Option<Value>,
}

impl Evaluation<'_> {
    pub fn value(&self, term: &Term) -> Result<Value, NoValue> {
        let (operation, operands) = match &term.kind {
            TermKind::Literal(value) => return Ok(value.clone()),
            TermKind::Name(index) => {
                return (self.value_of)(&self.names[*index]).ok_or(NoValue::Absent);
            }
            TermKind::Apply(operation, operands) => (*operation, &operands[..]),
        };
        let values = || {
            operands
                .iter()
                .map(|operand| self.value(operand))
                .collect::<Result<Vec<_>, _>>()
        };
        let pair = || Ok::<_, NoValue>((self.value(&operands[0])?, self.value(&operands[1])?));
        Ok(Value::Bool(match operation {
            Operation::Arithmetic(arithmetic) => {
                return match (&values()?[..], &operands[0].kind) {
                    ([Value::List(items), times], TermKind::Apply(Operation::List, _))
                        if arithmetic == Arithmetic::Multiply =>
                    {
                        repeated(items, times)
                    }
                    (values, _) => arithmetic::apply(arithmetic, values),
                };
            }
            Operation::If => {
                return self.value(&operands[if self.truth(&operands[0])? { 1 } else { 2 }]);
            }
            Operation::List => return list(values()?),
            Operation::Less => pair()
                .and_then(|(one, other)| compare(&one, &other))?
                .is_lt(),
            Operation::LessOrEqual => pair()
                .and_then(|(one, other)| compare(&one, &other))?
                .is_le(),
            Operation::Equal => pair().map(|(one, other)| one.same_as(&other))?,
            Operation::In => match pair()? {
                (wanted, Value::List(items)) => items.iter().any(|item| item.same_as(&wanted)),
                (_, Value::Null) => return Err(NoValue::Null),
                _ => return Err(NoValue::Undefined("looks into a value that is not a list")),
            },
            Operation::Not => !self.truth(&operands[0])?,
            Operation::And => !self.any_is(false, operands)?,
            Operation::Or => self.any_is(true, operands)?,
        }))
    }

    fn truth(&self, term: &Term) -> Result<bool, NoValue> {
        match self.value(term)? {
            Value::Bool(truth) => Ok(truth),
            Value::Null => Err(NoValue::Null),
            _ => Err(NoValue::Undefined(
                "has a condition that is neither true nor false",
            )),
        }
    }

    /// An operand that is absent or none decides nothing, so a later one may still settle the answer.
    fn any_is(&self, wanted: bool, operands: &[Term]) -> Result<bool, NoValue> {
        let mut answer = Ok(false);
        for operand in operands {
            match self.truth(operand) {
                Ok(truth) if truth == wanted => return Ok(true),
                Ok(_) => {}
                Err(undefined @ NoValue::Undefined(_)) => return Err(undefined),
                Err(unknown) => answer = Err(unknown),
            }
        }
        answer
    }

    pub fn slack(&self, term: &Term) -> Option<Slack> {
        let holds = self.truth(term).ok()?;
        Some(Slack {
            holds,
            margin: self.margin(term).unwrap_or(if holds { 1.0 } else { -1.0 }),
        })
    }

    /// Unlike a margin it counts every part of an `and`, so that mending any one of them shows.
    pub fn shortfall(&self, term: &Term) -> f64 {
        // `a < b` is broken where the two are equal, with no distance.
        const AT_THE_BOUND: f64 = 1e-9;
        if self.truth(term) != Ok(false) {
            return 0.0;
        }
        match &term.kind {
            TermKind::Apply(Operation::And, parts) => {
                parts.iter().map(|part| self.shortfall(part)).sum()
            }
            _ => self.margin(term).map_or(1.0, f64::abs) + AT_THE_BOUND,
        }
    }

    fn margin(&self, term: &Term) -> Option<f64> {
        let TermKind::Apply(operation, operands) = &term.kind else {
            return None;
        };
        let side = |position: usize| number(&self.value(&operands[position]).ok()?).ok();
        let margins = || operands.iter().filter_map(|operand| self.margin(operand));
        let margin = match operation {
            Operation::Less | Operation::LessOrEqual => side(1)? - side(0)?,
            Operation::Equal => -(side(1)? - side(0)?).abs(),
            Operation::Not => -self.margin(&operands[0])?,
            Operation::And => margins().reduce(f64::min)?,
            Operation::Or => margins().reduce(f64::max)?,
            _ => return None,
        };
        margin.is_finite().then_some(margin)
    }
}

/// Lists of lists could double in size from one `expr` to the next.
fn list(items: Vec<Value>) -> Result<Value, NoValue> {
    match items.iter().any(|item| matches!(item, Value::List(_))) {
        true => Err(NoValue::Undefined("puts a list into a list")),
        false => Ok(Value::List(items)),
    }
}

fn repeated(items: &[Value], times: &Value) -> Result<Value, NoValue> {
    items
        .iter()
        .chain([times])
        .try_for_each(|value| number(value).map(drop))?;
    let length = times
        .as_i64()
        .and_then(|times| usize::try_from(times).ok()?.checked_mul(items.len()));
    match length.filter(|length| *length <= LONGEST_LIST) {
        Some(length) => Ok(Value::List(
            items.iter().cycle().take(length).cloned().collect(),
        )),
        None => Err(NoValue::Undefined(
            "repeats a list to a length that is not a whole number from 0 to 1000",
        )),
    }
}
