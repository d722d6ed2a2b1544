//! How many of the trials at a rung go on.

use crate::primitives::Step;
use crate::study::{Ladder, Run, State, Study};

/// The share of pairs whose order at a rung is later overturned, where `reduction_factor` applies as it is.
const USUAL_UPSETS: f64 = 0.3;
/// The usual share counts as much as this many trials.
const PRIOR_TRIALS: f64 = 8.0;
/// The first rung knows the least, and the training that it allows costs the least.
const FIRST_RUNG_LENIENCE: f64 = 1.5;
const LARGEST_SHARE: f64 = 0.6;
/// Only the latest trials that went on are looked at, so a verdict's cost does not grow with the study.
const WITNESSES: usize = 24;
const RUNS_SEARCHED: usize = 1000;

/// At least one.
pub fn going_on(study: &Study, ladder: &Ladder, rung: Step, present: usize) -> usize {
    let factor = ladder.reduction_factor.max(1);
    if !ladder.adaptive {
        return (present as u64 / factor).max(1) as usize;
    }
    let is_first = ladder.brackets.iter().any(|rungs| rungs.first() == Some(&rung));
    let lenience = if is_first { FIRST_RUNG_LENIENCE } else { 1.0 };
    let share = (lenience * upsets(study, rung) / USUAL_UPSETS / factor as f64).min(LARGEST_SHARE);
    ((present as f64 * share).round() as usize).max(1)
}

/// Among trials that went on from this rung, the share of pairs that are in the other order at the furthest point
/// that both reached. A tie counts half.
fn upsets(study: &Study, rung: Step) -> f64 {
    let latest = study.runs.iter().rev().take(RUNS_SEARCHED);
    let paths: Vec<Vec<f64>> = latest.filter_map(|run| path_from(run, rung)).take(WITNESSES).collect();
    let mut upsets = 0.0;
    for (index, one) in paths.iter().enumerate() {
        for other in &paths[..index] {
            let furthest = one.len().min(other.len()) - 1;
            let order = |at: usize| f64::from(one[at] > other[at]) - f64::from(one[at] < other[at]);
            upsets += (1.0 - order(0) * order(furthest)) / 2.0;
        }
    }
    // A trial is in `count - 1` pairs, and each pair has two trials.
    let count = if paths.len() < 2 { 0.0 } else { paths.len() as f64 };
    (PRIOR_TRIALS * USUAL_UPSETS + 2.0 * upsets / (count - 1.0).max(1.0)) / (PRIOR_TRIALS + count)
}

/// A run's values from this rung on, and then its final one; `None` unless it got further than the rung.
fn path_from(run: &Run, rung: Step) -> Option<Vec<f64>> {
    let verdicts = &run.verdicts[run.verdicts.iter().position(|verdict| verdict.rung == rung)?..];
    let end = run.progress.filter(|_| run.state == State::Completed).map(|progress| progress.smoothed.0);
    let values = verdicts.iter().map(|verdict| verdict.value.0).chain(end);
    (verdicts.len() > 1 || end.is_some()).then(|| values.collect())
}
