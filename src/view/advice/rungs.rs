//! Whether the order of runs at a rung says anything about their order later on.

use std::collections::BTreeMap;

use super::note::{Finding, Note};
use super::ranks;
use crate::primitives::Step;
use crate::study::{State, Study};

const FEWEST_PAIRS: usize = 8;
/// Only the first pairs count. Once a sampler has settled its trials differ by noise alone, which nothing predicts.
const MOST_PAIRS: usize = 60;
/// Only runs that passed a rung have a later value, which weakens even a good correlation: so the bar is low.
const WEAK_CORRELATION: f64 = 0.35;
/// How many standard errors below the bar the correlation must be.
const LEAST_STANDARD_ERRORS: f64 = 2.0;
/// When later values spread less than this part of the rung's, those that passed all did about equally well.
const LEAST_SPREAD: f64 = 0.15;

/// The same runs' values at a rung and at a later point.
type EarlyAndLate = (Vec<f64>, Vec<f64>);

/// Tasks differ in scale, so each is looked at alone.
type TaskName<'a> = Option<&'a str>;

/// About the last rung that predicts badly, since `min_step` has to move past it.
pub fn note(study: &Study) -> Option<Note> {
    let mut judged: BTreeMap<(Step, TaskName), Vec<f64>> = BTreeMap::new();
    let mut pairs: BTreeMap<(Step, Option<Step>, TaskName), EarlyAndLate> = BTreeMap::new();
    for run in &study.runs {
        let task = run.task.as_deref();
        let end = run.score().filter(|_| run.state == State::Completed);
        for (index, verdict) in run.verdicts.iter().enumerate() {
            let Some(value) = verdict.value.finite() else {
                continue;
            };
            judged.entry((verdict.rung, task)).or_default().push(value);
            // One report may pass two rungs at once. That pair is left out, since the value would only predict itself.
            let next = run
                .verdicts
                .get(index + 1)
                .filter(|next| next.step > verdict.step);
            let at_next = next.and_then(|next| Some((Some(next.rung), next.value.finite()?)));
            for (later, later_value) in at_next.into_iter().chain(end.map(|score| (None, score))) {
                let (early, late) = pairs.entry((verdict.rung, later, task)).or_default();
                if early.len() < MOST_PAIRS {
                    early.push(value);
                    late.push(later_value);
                }
            }
        }
    }
    pairs.iter().rev().find_map(|(&(rung, later, task), (early, late))| {
        let runs = early.len();
        let correlation =
            ranks::correlation(&ranks::quantiles(early), &ranks::quantiles(late)).filter(|_| runs >= FEWEST_PAIRS)?;
        let matters = spread(late) > LEAST_SPREAD * spread(&judged[&(rung, task)]);
        (matters && ranks::shifted(correlation, runs, LEAST_STANDARD_ERRORS) < WEAK_CORRELATION).then(|| {
            let target = later.map_or("final scores".to_owned(), |later| format!("those at step {later}"));
            let on_task = task.map(|task| format!(" on {task}")).unwrap_or_default();
            let text = format!(
                "Rewards{on_task} at step {rung} predict {target} badly (rank correlation {correlation:.2} over {runs} runs), \
                 so pruning there may stop good trials. In the next study, raise `min_step` above {rung}."
            );
            Note { finding: Finding::Rung { rung, later, correlation, runs }, text }
        })
    })
}

/// The width of the middle two thirds of the values, which a few outliers do not change.
fn spread(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() - 1 - sorted.len() / 6] - sorted[sorted.len() / 6]
}
