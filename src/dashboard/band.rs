//! A grid cell's mean and spread over its seeds, which need not report at the same steps.

use serde::Serialize;

use super::rounded;
use super::thin::Line;
use crate::view::Sample;

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Band {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    /// The standard deviation; 0 where only one seed has a value.
    pub spread: Vec<f64>,
}

impl Band {
    /// At the steps of the line that goes furthest. A line counts only between its own first and last steps.
    pub fn of(lines: &[&Line]) -> Option<Self> {
        let end = |line: &Line| line.x.last().copied().unwrap_or(f64::MIN);
        let longest = lines.iter().max_by(|a, b| end(a).total_cmp(&end(b)))?;
        let mut band = Self::default();
        for &step in &longest.x {
            let sample = Sample::of(lines.iter().filter_map(|line| value_at(line, step)))?;
            band.x.push(step);
            band.y.push(rounded(sample.mean));
            band.spread.push(sample.std.filter(|std| std.is_finite()).map_or(0.0, rounded));
        }
        (!band.x.is_empty()).then_some(band)
    }
}

fn value_at(line: &Line, step: f64) -> Option<f64> {
    let after = line.x.partition_point(|x| *x < step);
    if *line.x.get(after)? == step {
        return Some(line.y[after]);
    }
    let before = after.checked_sub(1)?;
    let part = (step - line.x[before]) / (line.x[after] - line.x[before]);
    Some(line.y[before] * (1.0 - part) + line.y[after] * part)
}
