//! The values that one parameter can take, and their positions in `0.0..=1.0`.

use indexmap::IndexMap;

use super::expression::Expression;
use super::listed::ListedValues;
use super::scale::{LogSteps, between, position_of};
use super::steps::DecimalSteps;
use super::value::{Params, Value};

/// The least share of a nullable range that is none. One value among thousands would never be tried.
const NULL_SHARE_OF_A_RANGE: f64 = 0.25;

/// No domain is empty, no bounds are reversed, and those of a logarithmic range are above zero.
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
        log: bool,
    },
    Int {
        low: i64,
        high: i64,
        step: i64,
        log: bool,
    },
    /// A range cut into `points`, ascending.
    Points {
        values: ListedValues,
        log: bool,
    },
    Choice(ListedValues),
    Sets(IndexMap<String, Params>),
    Constant(Value),
    /// A range or a choice, or else `Value::Null`, which has the lowest positions and the last index.
    Nullable(Box<Domain>),
    /// It has no position of its own: `Space` works out its value from those of the others.
    Derived(Expression),
}

impl Domain {
    /// How many values there are, or `u64::MAX` if there are more; `None` for a continuous range.
    pub fn count(&self) -> Option<u64> {
        Some(match self {
            Self::Float { .. } => return None,
            Self::Stepped {
                low, high, step, ..
            } => DecimalSteps::new(*low, *high, *step).count(),
            Self::Int {
                low, high, step, ..
            } => (high.abs_diff(*low) / step.unsigned_abs()).saturating_add(1),
            Self::Points { values, .. } | Self::Choice(values) => values.len() as u64,
            Self::Sets(sets) => sets.len() as u64,
            Self::Constant(_) | Self::Derived(_) => 1,
            Self::Nullable(inner) => inner.count()?.saturating_add(1),
        })
    }

    /// The range or choice itself, if it is nullable.
    pub fn without_null(&self) -> &Self {
        if let Self::Nullable(inner) = self {
            inner
        } else {
            self
        }
    }

    /// The positions below this one are `Value::Null`.
    pub fn null_share(&self) -> f64 {
        let Self::Nullable(inner) = self else {
            return 0.0;
        };
        let one_value = self.count().map_or(0.0, |count| 1.0 / count as f64);
        match **inner {
            Self::Choice(_) | Self::Points { .. } => one_value,
            _ => one_value.max(NULL_SHARE_OF_A_RANGE),
        }
    }

    pub fn is_log(&self) -> bool {
        use Domain::{Float, Int, Points, Stepped};
        matches!(
            self.without_null(),
            Float { log: true, .. }
                | Stepped { log: true, .. }
                | Int { log: true, .. }
                | Points { log: true, .. }
        )
    }

    pub fn expression(&self) -> Option<&Expression> {
        if let Self::Derived(expression) = self {
            Some(expression)
        } else {
            None
        }
    }

    /// Whether nearby positions mean similar values: true for ranges and for choices among numbers.
    pub fn is_ordered(&self) -> bool {
        match self {
            Self::Choice(values) => values.are_numbers(),
            Self::Sets(_) | Self::Constant(_) | Self::Derived(_) => false,
            Self::Nullable(inner) => inner.is_ordered(),
            _ => true,
        }
    }

    /// The value with an index below `count`: ranges ascend, and choices keep the file's order.
    pub fn nth(&self, index: u64) -> Value {
        match self {
            Self::Float { low, .. } => Value::Float(*low),
            Self::Stepped {
                low, high, step, ..
            } => Value::Float(DecimalSteps::new(*low, *high, *step).nth(index)),
            Self::Int { low, step, .. } => {
                Value::Int(low.wrapping_add((index as i64).wrapping_mul(*step)))
            }
            Self::Points { values, .. } | Self::Choice(values) => values[index as usize].clone(),
            Self::Sets(sets) => Value::Text(
                sets.get_index(index as usize)
                    .map(|set| set.0.clone())
                    .unwrap_or_default(),
            ),
            Self::Constant(value) => value.clone(),
            Self::Nullable(inner) if inner.count().is_none_or(|count| index < count) => {
                inner.nth(index)
            }
            Self::Nullable(_) | Self::Derived(_) => Value::Null,
        }
    }

    /// The value at a position in `0.0..=1.0`. Choices take equal shares, numbers in ascending order.
    pub fn decode(&self, position: f64) -> Value {
        let position = if position.is_nan() {
            0.5
        } else {
            position.clamp(0.0, 1.0)
        };
        let share = || {
            let count = self.count().unwrap_or(1);
            ((position * count as f64) as u64).min(count - 1)
        };
        match *self {
            Self::Float { low, high, log } => Value::Float(between(low, high, log, position)),
            Self::Int {
                low,
                high,
                step: 1,
                log: true,
            } => {
                let number = between(low as f64 - 0.5, high as f64 + 0.5, true, position);
                Value::Int((number.round() as i64).clamp(low, high))
            }
            Self::Int {
                low,
                step,
                log: true,
                ..
            } => self.nth(self.log_steps(low as f64, step as f64).index_at(position)),
            Self::Stepped {
                low,
                step,
                log: true,
                ..
            } => self.nth(self.log_steps(low, step).index_at(position)),
            Self::Nullable(ref inner) => match self.null_share() {
                null if position < null => Value::Null,
                null => inner.decode((position - null) / (1.0 - null)),
            },
            Self::Choice(ref values) => values.at_rank(share() as usize).clone(),
            _ => self.nth(share()),
        }
    }

    /// A position that decodes to this value (the middle of its share); `None` if it is outside the domain.
    pub fn encode(&self, value: &Value) -> Option<f64> {
        let index = match *self {
            Self::Float { low, high, log } => {
                let number = value
                    .as_f64()
                    .filter(|number| (low..=high).contains(number))?;
                return Some(position_of(low, high, log, number));
            }
            Self::Int {
                low,
                high,
                step,
                log,
            } => {
                let number = value
                    .as_i64()
                    .filter(|number| (low..=high).contains(number))?;
                if log && step == 1 {
                    let edge = |offset: f64| {
                        position_of(
                            low as f64 - 0.5,
                            high as f64 + 0.5,
                            true,
                            number as f64 + offset,
                        )
                    };
                    return Some(edge(-0.5).midpoint(edge(0.5)));
                }
                let (distance, step) = (number.abs_diff(low), step.unsigned_abs());
                distance.is_multiple_of(step).then_some(distance / step)?
            }
            Self::Stepped {
                low, high, step, ..
            } => {
                let (steps, number) = (DecimalSteps::new(low, high, step), value.as_f64()?);
                let nearest = (((number / 2.0 - low / 2.0) / step * 2.0).round() as u64)
                    .min(steps.count() - 1);
                (steps.nth(nearest) == number).then_some(nearest)?
            }
            Self::Points { ref values, .. } | Self::Choice(ref values) => {
                values.rank_of(value)? as u64
            }
            Self::Sets(ref sets) => match value {
                Value::Text(name) => sets.get_index_of(name)? as u64,
                _ => return None,
            },
            Self::Constant(ref constant) => constant.same_as(value).then_some(0)?,
            Self::Nullable(ref inner) => {
                let null = self.null_share();
                return Some(if *value == Value::Null {
                    null / 2.0
                } else {
                    null + inner.encode(value)? * (1.0 - null)
                });
            }
            Self::Derived(_) => return None,
        };
        Some(match *self {
            Self::Int {
                low,
                step,
                log: true,
                ..
            } => self.log_steps(low as f64, step as f64).position_of(index),
            Self::Stepped {
                low,
                step,
                log: true,
                ..
            } => self.log_steps(low, step).position_of(index),
            _ => (index as f64 + 0.5) / self.count()? as f64,
        })
    }

    fn log_steps(&self, low: f64, step: f64) -> LogSteps {
        LogSteps {
            low,
            step,
            count: self.count().unwrap_or(1),
        }
    }

    /// The members of the set that has this name.
    pub fn members(&self, name: &Value) -> Option<&Params> {
        match (self, name) {
            (Self::Sets(sets), Value::Text(name)) => sets.get(name),
            _ => None,
        }
    }

    /// This range cut into `count` values, at least two, from end to end. Integers that round alike count once.
    pub fn points(&self, count: u64) -> Self {
        let positions = (0..count).map(|index| index as f64 / (count - 1) as f64);
        let (mut values, log): (Vec<Value>, bool) = match *self {
            Self::Float { low, high, log } => (
                positions
                    .map(|position| Value::Float(tidy_point(low, high, log, position)))
                    .collect(),
                log,
            ),
            Self::Int { low, high, log, .. } => {
                let point = |position| match position {
                    1.0 => high,
                    _ if log => (between(low as f64, high as f64, true, position).round() as i64)
                        .clamp(low, high),
                    _ => low
                        .saturating_add_unsigned(
                            (high.abs_diff(low) as f64 * position).round() as u64
                        )
                        .min(high),
                };
                (
                    positions
                        .map(|position| Value::Int(point(position)))
                        .collect(),
                    log,
                )
            }
            _ => return self.clone(),
        };
        values.dedup();
        Self::Points {
            values: values.into(),
            log,
        }
    }
}

/// Rounded to twelve digits, so that a point is 0.001 and not 0.0010000000000000002.
fn tidy_point(low: f64, high: f64, log: bool, position: f64) -> f64 {
    let point = between(low, high, log, position);
    if position == 0.0 || position == 1.0 {
        return point;
    }
    if !log && point.abs() < low.abs().max(high.abs()) * 1e-14 {
        return 0.0;
    }
    format!("{point:.11e}")
        .parse()
        .unwrap_or(point)
        .clamp(low, high)
}

/// Describes the domain for a message, in nearly the words of a study file.
impl std::fmt::Display for Domain {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let prefix = |log: &bool| if *log { "log_" } else { "" };
        let joined = |items: Vec<String>| items.join(", ");
        match self {
            Self::Float { low, high, log } => {
                write!(formatter, "{}uniform [{low}, {high}]", prefix(log))
            }
            Self::Stepped {
                low,
                high,
                step,
                log,
            } => {
                write!(
                    formatter,
                    "{}uniform [{low}, {high}] step {step}",
                    prefix(log)
                )
            }
            Self::Int {
                low,
                high,
                step: 1,
                log,
            } => write!(formatter, "{}int [{low}, {high}]", prefix(log)),
            Self::Int {
                low,
                high,
                step,
                log,
            } => write!(formatter, "{}int [{low}, {high}] step {step}", prefix(log)),
            Self::Points { values, .. } | Self::Choice(values) => {
                write!(
                    formatter,
                    "one of [{}]",
                    joined(values.iter().map(Value::to_string).collect())
                )
            }
            Self::Sets(sets) => write!(
                formatter,
                "one of the sets {}",
                joined(sets.keys().cloned().collect())
            ),
            Self::Constant(value) => write!(formatter, "{value}"),
            Self::Nullable(inner) => write!(formatter, "{inner}, or none"),
            Self::Derived(expression) => write!(formatter, "{expression}"),
        }
    }
}
