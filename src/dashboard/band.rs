//! A grid cell's mean and spread over its seeds, which need not report at the same steps.

use serde::Serialize;

use super::thin::{Polyline, rounded};
use crate::view::Sample;

/// Seeds end a little apart, at the end of an episode. Without this part of a line's length as slack, the mean would
/// jump to the last seed's value.
const SLACK: f64 = 0.05;

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Band {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    /// The standard deviation; 0 where only one seed has a value.
    pub spread: Vec<f64>,
}

impl Band {
    /// The band has the steps of the line that goes furthest. Each line counts only about as far as its own steps go.
    pub fn of(lines: &[&Polyline]) -> Option<Self> {
        let end = |line: &Polyline| line.x.last().copied().unwrap_or(f64::MIN);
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

fn value_at(line: &Polyline, step: f64) -> Option<f64> {
    let (first, last) = (*line.x.first()?, *line.x.last()?);
    let slack = SLACK * (last - first);
    let step = (first - slack..=last + slack).contains(&step).then(|| step.clamp(first, last))?;
    let after = line.x.partition_point(|x| *x < step);
    if line.x[after] == step {
        return Some(line.y[after]);
    }
    let before = after - 1;
    let part = (step - line.x[before]) / (line.x[after] - line.x[before]);
    Some(line.y[before] * (1.0 - part) + line.y[after] * part)
}
