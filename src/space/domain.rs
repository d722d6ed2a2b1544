//! The values that one parameter can take, and their positions in `0.0..=1.0`.

use indexmap::IndexMap;

use super::listed::ListedValues;
use super::steps::DecimalSteps;
use super::value::{Params, Value};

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
}

impl Domain {
    /// How many values there are, or `u64::MAX` if there are more; `None` for a continuous range.
    pub fn count(&self) -> Option<u64> {
        Some(match self {
            Self::Float { .. } => return None,
            Self::Stepped { low, high, step } => DecimalSteps::new(*low, *high, *step).count(),
            Self::Int { low, high, step, .. } => (high.abs_diff(*low) / step.unsigned_abs()).saturating_add(1),
            Self::Points { values, .. } | Self::Choice(values) => values.len() as u64,
            Self::Sets(sets) => sets.len() as u64,
            Self::Constant(_) => 1,
        })
    }

    /// Whether nearby positions mean similar values: true for ranges and for choices among numbers.
    pub fn is_ordered(&self) -> bool {
        match self {
            Self::Choice(values) => values.are_numbers(),
            Self::Sets(_) | Self::Constant(_) => false,
            _ => true,
        }
    }

    /// The value with an index below `count`: ranges ascend, and choices keep the file's order.
    pub fn nth(&self, index: u64) -> Value {
        match self {
            Self::Float { low, .. } => Value::Float(*low),
            Self::Stepped { low, high, step } => Value::Float(DecimalSteps::new(*low, *high, *step).nth(index)),
            Self::Int { low, step, .. } => Value::Int(low.wrapping_add((index as i64).wrapping_mul(*step))),
            Self::Points { values, .. } | Self::Choice(values) => values[index as usize].clone(),
            Self::Sets(sets) => {
                Value::Text(sets.get_index(index as usize).map(|set| set.0.clone()).unwrap_or_default())
            }
            Self::Constant(value) => value.clone(),
        }
    }

    /// The value at a position in `0.0..=1.0`. Choices take equal shares, numbers in ascending order.
    pub fn decode(&self, position: f64) -> Value {
        let position = if position.is_nan() { 0.5 } else { position.clamp(0.0, 1.0) };
        let share = || {
            let count = self.count().unwrap_or(1);
            ((position * count as f64) as u64).min(count - 1)
        };
        match *self {
            Self::Float { low, high, log } => Value::Float(between(low, high, log, position)),
            Self::Int { low, high, log: true, .. } => {
                let number = between(low as f64 - 0.5, high as f64 + 0.5, true, position);
                Value::Int((number.round() as i64).clamp(low, high))
            }
            Self::Choice(ref values) => values.at_rank(share() as usize).clone(),
            _ => self.nth(share()),
        }
    }

    /// A position that decodes to this value (the middle of its share); `None` if it is outside the domain.
    pub fn encode(&self, value: &Value) -> Option<f64> {
        let index = match *self {
            Self::Float { low, high, log } => {
                let number = value.as_f64().filter(|number| (low..=high).contains(number))?;
                return Some(position_of(low, high, log, number));
            }
            Self::Int { low, high, step, log } => {
                let number = value.as_i64().filter(|number| (low..=high).contains(number))?;
                if log {
                    let edge =
                        |offset: f64| position_of(low as f64 - 0.5, high as f64 + 0.5, true, number as f64 + offset);
                    return Some(edge(-0.5).midpoint(edge(0.5)));
                }
                let (distance, step) = (number.abs_diff(low), step.unsigned_abs());
                distance.is_multiple_of(step).then_some(distance / step)?
            }
            Self::Stepped { low, high, step } => {
                let (steps, number) = (DecimalSteps::new(low, high, step), value.as_f64()?);
                let nearest = (((number / 2.0 - low / 2.0) / step * 2.0).round() as u64).min(steps.count() - 1);
                (steps.nth(nearest) == number).then_some(nearest)?
            }
            Self::Points { ref values, .. } | Self::Choice(ref values) => values.rank_of(value)? as u64,
            Self::Sets(ref sets) => match value {
                Value::Text(name) => sets.get_index_of(name)? as u64,
                _ => return None,
            },
            Self::Constant(ref constant) => constant.same_as(value).then_some(0)?,
        };
        Some((index as f64 + 0.5) / self.count()? as f64)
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
            Self::Float { low, high, log } => {
                (positions.map(|position| Value::Float(tidy_point(low, high, log, position))).collect(), log)
            }
            Self::Int { low, high, log, .. } => {
                let point = |position| match position {
                    1.0 => high,
                    _ if log => (between(low as f64, high as f64, true, position).round() as i64).clamp(low, high),
                    _ => low.saturating_add_unsigned((high.abs_diff(low) as f64 * position).round() as u64).min(high),
                };
                (positions.map(|position| Value::Int(point(position))).collect(), log)
            }
            _ => return self.clone(),
        };
        values.dedup();
        Self::Points { values: values.into(), log }
    }
}

/// The number at a position between two bounds. It is a weighted mean of them, since their difference can overflow.
fn between(low: f64, high: f64, log: bool, position: f64) -> f64 {
    let mix = |low: f64, high: f64| low * (1.0 - position) + high * position;
    match position {
        0.0 => low,
        1.0 => high,
        _ if log => mix(low.ln(), high.ln()).exp().clamp(low, high),
        _ => mix(low, high).clamp(low, high),
    }
}

fn position_of(low: f64, high: f64, log: bool, number: f64) -> f64 {
    let [low, high, number] = [low, high, number].map(|each| if log { each.ln() } else { each / 2.0 });
    if high > low { ((number - low) / (high - low)).clamp(0.0, 1.0) } else { 0.5 }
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
    format!("{point:.11e}").parse().unwrap_or(point).clamp(low, high)
}

/// Describes the domain for a message, in nearly the words of a study file.
impl std::fmt::Display for Domain {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let prefix = |log: &bool| if *log { "log_" } else { "" };
        let joined = |items: Vec<String>| items.join(", ");
        match self {
            Self::Float { low, high, log } => write!(formatter, "{}uniform [{low}, {high}]", prefix(log)),
            Self::Stepped { low, high, step } => write!(formatter, "uniform [{low}, {high}] step {step}"),
            Self::Int { low, high, step: 1, log } => write!(formatter, "{}int [{low}, {high}]", prefix(log)),
            Self::Int { low, high, step, .. } => write!(formatter, "int [{low}, {high}] step {step}"),
            Self::Points { values, .. } | Self::Choice(values) => {
                write!(formatter, "one of [{}]", joined(values.iter().map(Value::to_string).collect()))
            }
            Self::Sets(sets) => write!(formatter, "one of the sets {}", joined(sets.keys().cloned().collect())),
            Self::Constant(value) => write!(formatter, "{value}"),
        }
    }
}
