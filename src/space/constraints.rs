//! Which trials a space allows.

use std::collections::HashSet;
use std::fmt;

use super::expression::{Expression, NoValue};
use super::parameters::{Parameter, Space};
use super::value::{Params, Value};

/// Why a trial is not allowed.
#[derive(Clone, Debug, PartialEq)]
pub enum Exclusion<'a> {
    /// It breaks the constraint with this index.
    Broken(usize),
    /// It breaks none, but an expression has no value for it.
    Undefined(Undefined<'a>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Undefined<'a> {
    pub expression: &'a Expression,
    cause: &'static str,
    /// Those of the names in the expression.
    values: Params,
}

impl Space {
    /// Whether it has constraints or an `expr`, without which every trial is allowed.
    pub fn restricts(&self) -> bool {
        !self.constraints.is_empty() || !self.derivation_order.is_empty()
    }

    pub fn allows(&self, params: &Params) -> bool {
        !self.restricts() || self.exclusion(params).is_none()
    }

    /// A broken constraint comes first, so that `b != 0` excuses an `a / b` wherever that stands.
    pub fn exclusion(&self, params: &Params) -> Option<Exclusion<'_>> {
        let undefined = |expression, outcome| match outcome {
            Err(NoValue::Undefined(cause)) => Some(Undefined::new(expression, cause, params)),
            _ => None,
        };
        let mut first_undefined = None;
        for (index, constraint) in self.constraints.iter().enumerate() {
            match holds(constraint, params) {
                Ok(false) => return Some(Exclusion::Broken(index)),
                outcome => {
                    first_undefined =
                        first_undefined.or_else(|| undefined(constraint, outcome.map(drop)))
                }
            }
        }
        let derived = self
            .derivation_order
            .iter()
            .map(|position| &self.parameters[*position]);
        let lacking = derived.filter(|parameter| {
            !params.contains_key(&parameter.name) && parameter.applies_to(params)
        });
        let mut expressions = lacking.filter_map(|parameter| parameter.domain.expression());
        let of_derived =
            expressions.find_map(|each| undefined(each, evaluate(each, params).map(drop)));
        of_derived.or(first_undefined).map(Exclusion::Undefined)
    }

    /// The indices of all the constraints that this trial breaks.
    pub fn broken_constraints(&self, params: &Params) -> impl Iterator<Item = usize> {
        (0..self.constraints.len())
            .filter(|index| holds(&self.constraints[*index], params) == Ok(false))
    }

    /// The same space without the parameters that no expression depends on, in which trials are much quicker to try.
    pub fn without_unrestricted(&self) -> Self {
        let derived = self
            .parameters
            .iter()
            .filter(|parameter| parameter.domain.expression().is_some());
        let expressions = derived
            .clone()
            .filter_map(|parameter| parameter.domain.expression())
            .chain(&self.constraints);
        let names = expressions
            .flat_map(Expression::names)
            .chain(derived.map(|parameter| &parameter.name));
        let mut needed: HashSet<&str> = names.map(String::as_str).collect();
        let is_needed = |parameter: &Parameter, needed: &HashSet<&str>| {
            parameter.names().any(|name| needed.contains(name))
        };
        let mut known = 0;
        while std::mem::replace(&mut known, needed.len()) < needed.len() {
            for parameter in &self.parameters {
                if is_needed(parameter, &needed) {
                    needed.extend(parameter.when.iter().map(|(name, _)| name.as_str()));
                }
            }
        }
        let kept: Vec<usize> = (0..self.parameters.len())
            .filter(|at| is_needed(&self.parameters[*at], &needed))
            .collect();
        Self {
            parameters: kept
                .iter()
                .map(|position| self.parameters[*position].clone())
                .collect(),
            constraints: self.constraints.clone(),
            derivation_order: self
                .derivation_order
                .iter()
                .filter_map(|position| kept.binary_search(position).ok())
                .collect(),
            ..Self::default()
        }
    }

    /// How far the trial is from meeting every constraint. It is 0 for one that is allowed.
    pub(super) fn shortfall(&self, params: &Params) -> f64 {
        match self.exclusion(params) {
            None => 0.0,
            Some(Exclusion::Undefined(_)) => f64::INFINITY,
            Some(Exclusion::Broken(_)) => self
                .broken_constraints(params)
                .map(|index| self.constraints[index].shortfall(&|name| params.get(name).cloned()))
                .sum::<f64>()
                .max(f64::MIN_POSITIVE),
        }
    }
}

fn evaluate(expression: &Expression, params: &Params) -> Result<Value, NoValue> {
    expression.evaluate(&|name| params.get(name).cloned())
}

/// A constraint that needs a parameter which is absent or none does not apply, and so is never `Ok(false)`.
fn holds(constraint: &Expression, params: &Params) -> Result<bool, NoValue> {
    match evaluate(constraint, params)? {
        Value::Bool(holds) => Ok(holds),
        Value::Null => Err(NoValue::Null),
        _ => Err(NoValue::Undefined("is neither true nor false")),
    }
}

impl<'a> Undefined<'a> {
    fn new(expression: &'a Expression, cause: &'static str, params: &Params) -> Self {
        let values = expression
            .names()
            .iter()
            .filter_map(|name| Some((name.clone(), params.get(name)?.clone())));
        Self {
            expression,
            cause,
            values: values.collect(),
        }
    }
}

/// The words that follow the expression in a message: "divides by zero when a = 1 and b = 0".
impl fmt::Display for Undefined<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.cause)?;
        for (position, (name, value)) in self.values.iter().enumerate() {
            write!(
                formatter,
                " {} {name} = {value}",
                if position == 0 { "when" } else { "and" }
            )?;
        }
        Ok(())
    }
}
