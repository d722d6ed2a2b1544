//! An axis of a panel: the range that it spans, and its ticks with their labels.

use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

use crate::view::text;

/// The share of the range that is left free above and below the curves.
const MARGIN: f64 = 0.04;
/// Larger values are drawn at this one, so that the width of a range is always finite.
const LARGEST: f64 = 1e300;

pub struct FigureAxis {
    /// As logarithms if `is_log`.
    ends: [f64; 2],
    is_log: bool,
    pub ticks: Vec<(f64, String)>,
}

impl FigureAxis {
    /// It starts at 0 unless the curves start far from there.
    pub fn of_steps(steps: impl Iterator<Item = f64>, most_ticks: usize) -> Self {
        let [first, last] = span(steps);
        let [first, last] = widened([if first <= last / 4.0 { 0.0 } else { first }, last]);
        // The last bin's middle lies a little before the round step at which training ends, and that step needs a tick.
        let ends = [first, last + MARGIN / 2.0 * (last - first)];
        let ticks = round_values(ends, most_ticks);
        let (unit, suffix) = [(1e9, "G"), (1e6, "M"), (1e3, "k")]
            .into_iter()
            .find(|(unit, _)| (f64::max(*unit, 1e4)..1e12).contains(&ends[1]))
            .unwrap_or((1.0, ""));
        let scaled: Vec<f64> = ticks.iter().map(|tick| tick / unit).collect();
        let label = |tick: &f64| {
            if *tick == 0.0 {
                "0".to_owned()
            } else {
                text::significant(*tick, 12) + suffix
            }
        };
        Self {
            ends,
            is_log: false,
            ticks: ticks.into_iter().zip(scaled.iter().map(label)).collect(),
        }
    }

    /// A logarithmic axis spans only the values above zero.
    pub fn of_rewards(rewards: impl Iterator<Item = f64>, is_log: bool, most_ticks: usize) -> Self {
        let positions = rewards.map(|reward| if is_log { reward.log10() } else { reward });
        let [low, high] = widened(span(positions));
        let ends = [low - MARGIN * (high - low), high + MARGIN * (high - low)];
        let ticks = if is_log {
            log_ticks(ends, most_ticks)
        } else {
            round_values(ends, most_ticks)
        };
        let labels = if is_log {
            ticks
                .iter()
                .map(|tick| text::significant(*tick, 12))
                .collect()
        } else {
            aligned(&ticks)
        };
        let signed = labels
            .into_iter()
            .map(|label: String| label.replace('-', "\u{2212}"));
        Self {
            ends,
            is_log,
            ticks: ticks.into_iter().zip(signed).collect(),
        }
    }

    /// Where a value lies between two coordinates. One outside the axis lies at its end.
    pub fn place(&self, value: f64, from: i32, to: i32) -> i32 {
        let position = if self.is_log {
            value.max(0.0).log10()
        } else {
            value
        };
        let share = ((position - self.ends[0]) / (self.ends[1] - self.ends[0])).clamp(0.0, 1.0);
        from + (f64::from(to - from) * share).round() as i32
    }
}

fn span(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let finite = values
        .filter(|value| value.is_finite())
        .map(|value| [value.clamp(-LARGEST, LARGEST); 2]);
    finite
        .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
        .unwrap_or([0.0, 1.0])
}

/// A range with no width, or with less than its numbers can resolve, is opened up.
fn widened([low, high]: [f64; 2]) -> [f64; 2] {
    let size = low.abs().max(high.abs());
    let reach = if size < LARGEST.recip() {
        1.0
    } else {
        size / 10.0
    };
    if high - low > size * 1e-9 && size >= LARGEST.recip() {
        [low, high]
    } else {
        [low - reach, high + reach]
    }
}

/// At most `most` round values within a range.
fn round_values([low, high]: [f64; 2], most: usize) -> Vec<f64> {
    // `plotters` compares with absolute tolerances, so it is given a range of moderate width.
    let unit = 10f64.powi((high - low).log10().floor() as i32 - 2);
    // Near the ends of the floats a range has no width to divide, and `plotters` would never return.
    if !unit.is_normal() || !(high - low).is_normal() || high < low {
        return Vec::new();
    }
    let points = RangedCoordf64::from(low / unit..high / unit).key_points(most);
    points
        .into_iter()
        .map(|point| point.round() * unit + 0.0)
        .collect()
}

/// Powers of ten, with 2 and 5 between them if there is room. A range too narrow for those gets round values.
fn log_ticks([low, high]: [f64; 2], most: usize) -> Vec<f64> {
    let decades = low.floor() as i32..=high.ceil() as i32;
    let range = 10f64.powf(low).max(f64::MIN_POSITIVE)..=10f64.powf(high).min(f64::MAX);
    let multiples = |factors: &[f64]| -> Vec<f64> {
        let all = decades.clone().flat_map(|decade| {
            factors
                .iter()
                .map(move |factor| factor * 10f64.powi(decade))
        });
        all.filter(|tick| range.contains(tick)).collect()
    };
    match (multiples(&[1.0, 2.0, 5.0]), multiples(&[1.0])) {
        (fine, _) if fine.len() < 3 => round_values([*range.start(), *range.end()], most),
        (fine, _) if fine.len() <= most => fine,
        (_, powers) => powers
            .iter()
            .copied()
            .step_by(powers.len().div_ceil(most).max(1))
            .collect(),
    }
}

/// Even ticks with one number of decimals, unless they need an exponent.
fn aligned(ticks: &[f64]) -> Vec<String> {
    let shortest: Vec<String> = ticks
        .iter()
        .map(|tick| text::significant(*tick, 12))
        .collect();
    if shortest.iter().any(|label| label.contains('e')) {
        return shortest;
    }
    let decimals = shortest
        .iter()
        .filter_map(|label| Some(label.split_once('.')?.1.len()))
        .max()
        .unwrap_or(0);
    ticks
        .iter()
        .map(|tick| format!("{tick:.decimals$}"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::FigureAxis;

    #[test]
    fn an_axis_at_the_ends_of_the_floats_is_made() {
        let huge = [1.4e308, 1.5e308, f64::MAX, 1e300, 1.000_001e300];
        let tiny = [5e-324, 1e-323, 2e-308, 1e-300, 1.000_01e-300];
        let all = [huge, tiny].concat();
        for (one, other) in all
            .iter()
            .flat_map(|one| all.iter().map(move |other| (*one, *other)))
        {
            for is_log in [false, true] {
                let axis = FigureAxis::of_rewards([one, other].into_iter(), is_log, 7);
                assert!(axis.ticks.len() <= 7 && axis.ticks.iter().all(|(at, _)| at.is_finite()));
                assert!((0..=100).contains(&axis.place(one, 0, 100)));
            }
        }
    }
}
