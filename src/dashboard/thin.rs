//! Cuts a curve down to what a chart can show.

use serde::Serialize;

use crate::primitives::Report;

/// A curve keeps this many digits of its own height, which are more than a chart can show and take
/// a third of the bytes.
const DIGITS: f64 = 6.0;

/// Finite points by ascending step.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Polyline {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
}

impl FromIterator<(f64, f64)> for Polyline {
    fn from_iter<I: IntoIterator<Item = (f64, f64)>>(points: I) -> Self {
        let (x, mut y): (Vec<f64>, Vec<f64>) = points.into_iter().unzip();
        let (low, high) = y.iter().fold((f64::MAX, f64::MIN), |(low, high), y| {
            (low.min(*y), high.max(*y))
        });
        // The last value stays exact, since runs that end close together are told apart by it.
        let rounded = y.len().saturating_sub(1);
        for value in &mut y[..rounded] {
            let digits =
                (DIGITS + (value.abs() / (high - low)).log10().max(0.0).ceil()).min(17.0) as usize;
            *value = format!("{value:.*e}", digits - 1)
                .parse()
                .ok()
                .filter(|y: &f64| y.is_finite())
                .unwrap_or(*value);
        }
        Self { x, y }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ThinnedCurve {
    /// True reports: the first, the last, and the lowest and highest of each stretch.
    pub raw: Polyline,
    /// The mean of each stretch; `None` for a curve too short to need it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub smooth: Option<Polyline>,
    pub reports: usize,
    pub not_finite: usize,
}

/// The smoothed line has at most this many points, since shorter stretches would not average the
/// noise away.
const MOST_MEANS: usize = 48;

impl ThinnedCurve {
    /// Keeps at most `most` points. `most` must be at least 4.
    pub fn of(reports: &[Report], most: usize) -> Self {
        let points: Vec<_> = reports
            .iter()
            .filter_map(|Report(step, value, _)| Some((step.as_f64(), value.finite()?)))
            .collect();
        let (reports, stretches) = (reports.len(), MOST_MEANS.min(most / 2));
        Self {
            raw: extremes(&points, most),
            smooth: (points.len() > stretches).then(|| means(&points, stretches)),
            reports,
            not_finite: reports - points.len(),
        }
    }
}

fn extremes(points: &[(f64, f64)], most: usize) -> Polyline {
    if points.len() <= most {
        return points.iter().copied().collect();
    }
    let (last, length) = (points.len() - 1, points.len().div_ceil((most - 2) / 2));
    let by_reward = |a: &usize, b: &usize| points[*a].1.total_cmp(&points[*b].1);
    let mut kept = vec![0, last];
    for stretch in (0..=last)
        .step_by(length)
        .map(|start| start..points.len().min(start + length))
    {
        kept.extend(
            stretch
                .clone()
                .min_by(by_reward)
                .into_iter()
                .chain(stretch.max_by(by_reward)),
        );
    }
    kept.sort_unstable();
    kept.dedup();
    kept.into_iter().map(|index| points[index]).collect()
}

/// The stretches hold equal numbers of steps, not of reports, because episodes grow longer as a
/// policy learns. The result spans the same steps as the curve, so that a pruned run still ends at
/// its rung.
fn means(points: &[(f64, f64)], stretches: usize) -> Polyline {
    let (first, last) = (points[0].0, points[points.len() - 1].0);
    let stride = (last - first) / (stretches - 1) as f64;
    // Steps are rounded to a hundredth of a stretch or finer, since short numbers take fewer bytes.
    let precision = 10f64.powf((100.0 / stride).log10().ceil().max(0.0));
    let around = |place: usize| {
        let is_end = place == 0 || place == stretches - 1;
        let middle = if place == stretches - 1 {
            last
        } else {
            first + stride * place as f64
        };
        let reach = if is_end { stride / 2.0 } else { stride };
        let up_to_reach = &points[..points.partition_point(|point| point.0 <= middle + reach)];
        let near = &up_to_reach[up_to_reach.partition_point(|point| point.0 < middle - reach)..];
        let mean = near.iter().map(|point| point.1 / near.len() as f64).sum();
        // A mean belongs at the mean step of its reports, or a straight line would become a
        // staircase.
        let centre: f64 = near.iter().map(|point| point.0 / near.len() as f64).sum();
        let step = if is_end {
            middle
        } else {
            (centre * precision).round() / precision
        };
        (!near.is_empty() && (is_end || (first < step && step < last))).then_some((step, mean))
    };
    let mut means: Vec<_> = (0..stretches).filter_map(around).collect();
    means.dedup_by(|later, earlier| later.0 <= earlier.0);
    means.into_iter().collect()
}
