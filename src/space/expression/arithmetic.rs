//! Arithmetic in which integers stay integers, `/` never truncates, and short decimals stay short.

use std::cmp::Ordering;

use super::term::Arithmetic;
use crate::space::value::Value;

/// Why an expression has no value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoValue {
    /// It needs a parameter that a `when` has left out.
    Absent,
    /// It computes with a parameter that is none.
    Null,
    /// The words follow the expression in a message.
    Undefined(&'static str),
}

const DIVIDES_BY_ZERO: NoValue = NoValue::Undefined("divides by zero");
const TOO_LARGE: NoValue = NoValue::Undefined("gives too large a number");

/// A result that is within rounding error of a decimal with this many digits becomes that decimal.
const SHORT_DIGITS: i32 = 10;

pub fn number(value: &Value) -> Result<f64, NoValue> {
    match value {
        Value::Null => Err(NoValue::Null),
        _ => value.as_f64().ok_or(NoValue::Undefined(
            "computes with a value that is not a number",
        )),
    }
}

pub fn compare(one: &Value, other: &Value) -> Result<Ordering, NoValue> {
    match (one, other) {
        (Value::Int(one), Value::Int(other)) => Ok(one.cmp(other)),
        _ => Ok(number(one)?
            .partial_cmp(&number(other)?)
            .unwrap_or(Ordering::Equal)),
    }
}

/// The parser has checked the number of operands.
pub fn apply(operation: Arithmetic, operands: &[Value]) -> Result<Value, NoValue> {
    use Arithmetic::*;
    let (first, last) = (&operands[0], &operands[operands.len() - 1]);
    let (one, other) = (number(first)?, number(last)?);
    let divides = matches!(operation, Divide | FloorDivide | Remainder) && other == 0.0;
    if divides || (operation == Power && one == 0.0 && other < 0.0) {
        return Err(DIVIDES_BY_ZERO);
    }
    if let (Value::Int(one), Value::Int(other)) = (first, last)
        && let Some(exact) = on_integers(
            operation,
            i128::from(*one),
            i128::from(*other),
            operands.len(),
        )
    {
        return exact.try_into().map(Value::Int).map_err(|_| TOO_LARGE);
    }
    let whole = |number: f64| {
        Value::Float(number)
            .as_i64()
            .map(Value::Int)
            .ok_or(TOO_LARGE)
    };
    let quotient = || shortened(one / other, one / other).floor();
    let result = match operation {
        Min => return extreme(operands, Ordering::Less),
        Max => return extreme(operands, Ordering::Greater),
        Floor => return whole(one.floor()),
        Ceil => return whole(one.ceil()),
        Truncate => return whole(one.trunc()),
        Round if operands.len() == 1 => return whole(one.round_ties_even()),
        Round => match (
            last.as_i64()
                .ok_or(NoValue::Undefined("rounds to a fraction of a digit"))?,
            first,
        ) {
            (0.., Value::Int(_)) => return Ok(first.clone()),
            (digits @ 0.., _) => format!("{one:.*}", digits.min(330) as usize)
                .parse()
                .unwrap_or(one),
            (digits, _) => {
                let unit = 10_f64.powi(digits.saturating_neg().min(300) as i32);
                return whole((one / unit).round_ties_even() * unit);
            }
        },
        Add => shortened(one + other, one.abs().max(other.abs())),
        Subtract => shortened(one - other, one.abs().max(other.abs())),
        Multiply => shortened(one * other, one * other),
        Divide => shortened(one / other, one / other),
        FloorDivide => quotient(),
        Remainder => shortened(one - quotient() * other, one),
        Power => {
            let power = one.powf(other);
            shortened(power, power)
        }
        Negate => -one,
        Float => one,
        Abs => one.abs(),
        Sqrt => one.sqrt(),
        Exp => one.exp(),
        Log | Log2 | Log10 if one <= 0.0 => {
            return Err(NoValue::Undefined(
                "takes the logarithm of a number not above zero",
            ));
        }
        Log => one.ln(),
        Log2 => one.log2(),
        Log10 => one.log10(),
    };
    match result {
        _ if result.is_nan() => Err(NoValue::Undefined("has no real value")),
        _ if result.is_infinite() => Err(TOO_LARGE),
        // Adding zero turns -0.0 into 0.0.
        _ => Ok(Value::Float(result + 0.0)),
    }
}

/// `None` where the result need not be an integer. With one operand, `other` repeats it.
fn on_integers(operation: Arithmetic, one: i128, other: i128, operands: usize) -> Option<i128> {
    use Arithmetic::*;
    let floored = || (one * other.signum()).div_euclid(other.abs());
    Some(match operation {
        Add => one + other,
        Subtract => one - other,
        Multiply => one * other,
        Divide if one % other == 0 => one / other,
        FloorDivide => floored(),
        Remainder => one - floored() * other,
        Power if other >= 0 => one.saturating_pow(
            other
                .try_into()
                .unwrap_or(u32::MAX - 1 + (other % 2) as u32),
        ),
        Negate => -one,
        Abs => one.abs(),
        Floor | Ceil | Truncate | Round if operands == 1 => one,
        _ => return None,
    })
}

fn extreme(operands: &[Value], wanted: Ordering) -> Result<Value, NoValue> {
    let better = |best, other| {
        Ok(if compare(other, best)? == wanted {
            other
        } else {
            best
        })
    };
    operands.iter().try_fold(&operands[0], better).cloned()
}

/// Makes `1 - 0.07` 0.93 and `0.1 + 0.2` 0.3, so that a constraint holds where it does on paper. `magnitude` is that of
/// the numbers whose rounding errors the result carries.
fn shortened(result: f64, magnitude: f64) -> f64 {
    let places = f64::from(SHORT_DIGITS - 1) - magnitude.abs().log10().floor();
    // Larger powers of ten are not exact floats.
    if !(0.0..=22.0).contains(&places) {
        return result;
    }
    let scale = 10_f64.powi(places as i32);
    let short = (result * scale).round() / scale;
    if (short - result).abs() <= 2.0 * f64::EPSILON * magnitude.abs() {
        short
    } else {
        result
    }
}
