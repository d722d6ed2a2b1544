//! The expressions of `expr`, `constraints` and `require`: Python's arithmetic and comparisons, and a few functions.
//!
//! minijinja parses the text. `syntax` takes from its tree only what computes a value, so an expression has no loop and
//! can reach nothing but the values of its names. `types` checks it, and `evaluation` works it out.

mod arithmetic;
mod bulk;
mod evaluation;
mod names;
mod syntax;
mod term;
#[cfg(test)]
mod tests;
mod types;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub use arithmetic::NoValue;
pub use bulk::Bulk;
pub use evaluation::Slack;
pub use term::ExpressionError;
pub use types::Types;

use super::value::Value;
use evaluation::Evaluation;
use term::Term;

#[derive(Clone, Debug)]
pub struct Expression {
    text: Arc<str>,
    names: Arc<[String]>,
    root: Arc<Term>,
}

impl Expression {
    /// Reads an expression over parameters. Knowing their names tells `num-envs` from a subtraction.
    pub fn parse(text: &str, parameters: &[&str]) -> Result<Self, ExpressionError> {
        Self::from_text(text, Some(parameters))
    }

    /// Reads an expression over metrics, whose names are not known in advance. `val/loss` is one name.
    pub fn parse_over_metrics(text: &str) -> Result<Self, ExpressionError> {
        Self::from_text(text, None)
    }

    fn from_text(text: &str, known: Option<&[&str]>) -> Result<Self, ExpressionError> {
        let (root, names) = syntax::parse(text, known)?;
        Ok(Self {
            text: text.into(),
            names: names.into(),
            root: root.into(),
        })
    }

    /// The names that it reads, without repeats.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The bytes of the text where this name is first written.
    pub fn place_of(&self, name: &str) -> Option<Range<usize>> {
        self.root
            .place_of(self.names.iter().position(|own| own == name)?)
    }

    /// Each comparison of a name with a literal for equality: the name, the literal, and the literal's bytes.
    pub fn equality_tests(&self) -> Vec<(&str, &Value, Range<usize>)> {
        let tests = self.root.equality_tests().into_iter();
        tests
            .map(|(name, literal, place)| (self.names[name].as_str(), literal, place))
            .collect()
    }

    /// The number of operations, names and literals, which bounds the time that one evaluation takes.
    pub fn size(&self) -> usize {
        self.root.size
    }

    /// The types that its value can have, given those of each name.
    pub fn types(&self, of_name: &dyn Fn(&str) -> Types) -> Result<Types, ExpressionError> {
        types::check(
            &self.root,
            &self.text,
            &self
                .names
                .iter()
                .map(|name| of_name(name))
                .collect::<Vec<_>>(),
        )
    }

    /// `value_of` gives `None` for a name that is absent.
    pub fn evaluate(&self, value_of: &dyn Fn(&str) -> Option<Value>) -> Result<Value, NoValue> {
        Evaluation {
            names: &self.names,
            value_of,
        }
        .value(&self.root)
    }

    /// How far a condition is from holding, in the units of what it compares.
    pub fn shortfall(&self, value_of: &dyn Fn(&str) -> Option<Value>) -> f64 {
        Evaluation {
            names: &self.names,
            value_of,
        }
        .shortfall(&self.root)
    }

    /// The most bytes that its value can have, and that working it out handles in all.
    pub fn bulk(&self, of_name: &dyn Fn(&str) -> usize) -> Bulk {
        let names: Vec<usize> = self.names.iter().map(|name| of_name(name)).collect();
        Bulk::of(&self.root, &names)
    }

    /// Whether a condition on metrics holds, and by how much. It is `None` if the condition has no value.
    pub fn slack(&self, metric: &dyn Fn(&str) -> Option<f64>) -> Option<Slack> {
        let value_of = |name: &str| {
            metric(name)
                .filter(|number| !number.is_nan())
                .map(Value::Float)
        };
        Evaluation {
            names: &self.names,
            value_of: &value_of,
        }
        .slack(&self.root)
    }
}

/// Spaces and needless brackets make no difference.
impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        (&self.names, &self.root) == (&other.names, &other.root)
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}
