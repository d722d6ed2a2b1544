//! Gives a proposal's numbers as few digits as matter for their ranges.

use crate::space::{Domain, Params, Space, Value};

/// Rounding may move a value by this share of its range. The finer ones are for a point whose
/// rounded values have been tried, or break a constraint.
pub const TOLERANCES: [f64; 3] = [4e-3, 4e-4, 4e-6];
const MOST_DIGITS: usize = 15;

/// `fixed`, and a rounded value for each continuous parameter that it leaves open.
pub fn rounded_values(space: &Space, candidate: &[f64], fixed: &Params, tolerance: f64) -> Params {
    let mut values = fixed.clone();
    for (axis, position) in space.axes().zip(candidate) {
        let is_continuous = matches!(axis.domain.without_null(), Domain::Float { .. });
        if is_continuous
            && !fixed.contains_key(&axis.name)
            && let Some(value) = shortest_near(&axis.domain, *position, tolerance)
        {
            values.insert(axis.name.clone(), value);
        }
    }
    values
}

/// The candidate's values, rounded unless that would break a constraint.
pub fn decode_rounded(space: &Space, candidate: &[f64], fixed: &Params) -> Params {
    let rounded = space.decode(
        candidate,
        &rounded_values(space, candidate, fixed, TOLERANCES[0]),
    );
    if space.allows(&rounded) {
        rounded
    } else {
        space.decode(candidate, fixed)
    }
}

fn shortest_near(domain: &Domain, position: f64, tolerance: f64) -> Option<Value> {
    let exact = domain.decode(position).as_f64()?;
    let with_digits = |digits: usize| format!("{exact:.*e}", digits - 1).parse().ok();
    let mut shortest_first = (1..=MOST_DIGITS).filter_map(with_digits).map(Value::Float);
    shortest_first.find(|value| {
        let moved = domain.encode(value).map(|own| (own - position).abs());
        moved.is_some_and(|moved| moved <= tolerance)
    })
}
