//! How steps, rewards and times are written: short, but with the digits that tell close scores apart.

use std::collections::HashSet;

use crate::primitives::Step;
use crate::statistics::Interval;
use crate::study::Millis;

const REWARD_DIGITS: usize = 4;
const SCORE_DIGITS: usize = 6;
/// Numbers that agree this far differ only by the rounding of binary fractions, as 0.1 + 0.2 and 0.3 do.
const MOST_DIGITS: usize = 14;

/// `100k`, `1M`, `2048`. It is always exact.
pub fn step(step: Step) -> String {
    let Some(step) = step.as_whole() else {
        return step.to_string();
    };
    let shortened = |(unit, suffix): (u64, char)| {
        let whole = step / unit;
        let rest = step % unit;
        match rest {
            _ if whole == 0 || !rest.is_multiple_of(unit / 10) => None,
            0 => Some(format!("{whole}{suffix}")),
            _ => Some(format!("{whole}.{}{suffix}", rest / (unit / 10))),
        }
    };
    let units = [(1_000_000_000, 'G'), (1_000_000, 'M'), (1000, 'k')];
    if step < 10_000 {
        return step.to_string();
    }
    units
        .into_iter()
        .find_map(shortened)
        .unwrap_or_else(|| step.to_string())
}

/// About four significant digits.
pub fn reward(reward: f64) -> String {
    significant(reward, REWARD_DIGITS)
}

/// A headline's score, with more digits if it takes them to tell it from its `rival`.
pub fn score(score: f64, rival: Option<f64>) -> String {
    significant(score, telling_digits(score, rival, SCORE_DIGITS))
}

/// A reward, with more digits if it takes them to tell it from the one that it is compared with.
pub fn beside(reward: f64, other: Option<f64>) -> String {
    significant(reward, telling_digits(reward, other, REWARD_DIGITS))
}

fn telling_digits(value: f64, other: Option<f64>, fewest: usize) -> usize {
    let differ = |digits: &usize| {
        other.is_some_and(|other| significant(value, *digits) != significant(other, *digits))
    };
    (fewest..=MOST_DIGITS).find(differ).unwrap_or(fewest)
}

/// A column of rewards with one number of decimals. A typical one gets about four significant digits, and more if two
/// that differ would look alike.
pub fn aligned_rewards(rewards: &[Option<f64>]) -> Vec<String> {
    let kinds = |column: &[String]| column.iter().collect::<HashSet<_>>().len();
    let all_kinds = kinds(&aligned(rewards, MOST_DIGITS));
    let mut columns = (REWARD_DIGITS..=MOST_DIGITS).map(|digits| aligned(rewards, digits));
    columns
        .find(|column| kinds(column) >= all_kinds)
        .unwrap_or_default()
}

fn aligned(rewards: &[Option<f64>], digits: usize) -> Vec<String> {
    let mut sizes: Vec<f64> = rewards
        .iter()
        .flatten()
        .map(|value| value.abs())
        .filter(|size| *size > 0.0)
        .collect();
    sizes.sort_by(f64::total_cmp);
    let typical = sizes
        .get(sizes.len() / 2)
        .map_or(0, |size| size.log10().floor() as i32);
    let are_whole = sizes.iter().all(|size| size.fract() == 0.0);
    let digits_after = (digits as i32 - 1)
        .saturating_sub(typical)
        .clamp(0, digits as i32 + 4);
    let decimals = if are_whole { 0 } else { digits_after };
    // A value that would keep under two digits, or be very long, is written on its own terms.
    let smallest = 10f64.powi(1 - decimals + (digits - REWARD_DIGITS) as i32);
    let written = |value: f64| match value.abs() {
        size if size > 0.0 && !are_whole && size < smallest || size >= 1e9 => {
            significant(value, digits)
        }
        // Adding zero turns a negative zero into the zero that it equals.
        _ => format!("{:.*}", decimals as usize, value + 0.0),
    };
    rewards
        .iter()
        .map(|value| value.map(written).unwrap_or_default())
        .collect()
}

/// `210.1 to 237.9`.
pub fn interval(interval: Interval) -> String {
    range(interval.bounds())
}

pub fn range(bounds: [f64; 2]) -> String {
    aligned_rewards(&bounds.map(Some)).join(" to ")
}

/// At least the whole part, and no trailing zeros. Only very large and very small numbers have an exponent.
pub fn significant(value: f64, digits: usize) -> String {
    let trimmed = |number: &str| match number.contains('.') {
        true => number
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned(),
        false => number.to_owned(),
    };
    if value == 0.0 {
        return "0".to_owned();
    }
    let scientific = format!("{value:.*e}", digits.saturating_sub(1));
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return scientific.to_lowercase();
    };
    match exponent.parse::<i32>() {
        Ok(exponent @ -5..=8) => trimmed(&format!(
            "{value:.*}",
            (digits as i32 - 1 - exponent).max(0) as usize
        )),
        _ => format!("{}e{exponent}", trimmed(mantissa)),
    }
}

/// `0:41`, `12:03`, `1:02:03`.
pub fn clock(time: Millis) -> String {
    let hours = time / 3_600_000;
    let minutes = time / 60_000 % 60;
    let seconds = time / 1000 % 60;
    if hours == 0 {
        format!("{minutes}:{seconds:02}")
    } else {
        format!("{hours}:{minutes:02}:{seconds:02}")
    }
}
