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

/// A rung, and a later point of the same runs. Tasks differ in scale, so each is looked at alone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Stretch<'a> {
    rung: Step,
    /// The next rung, or `None` for the end.
    later: Option<Step>,
    task: Option<&'a str>,
}

/// The same runs' values at the two ends of a stretch.
#[derive(Default)]
struct Pairs {
    early: Vec<f64>,
    late: Vec<f64>,
}

/// About the last rung that predicts badly, since `min_step` has to move past it.
pub fn note(study: &Study) -> Option<Note> {
    for (stretch, Pairs { early, late }) in pairs_by_stretch(study).into_iter().rev() {
        let runs = early.len();
        if runs < FEWEST_PAIRS {
            continue;
        }
        let Some(correlation) =
            ranks::correlation(&ranks::quantiles(&early), &ranks::quantiles(&late))
        else {
            continue;
        };
        let is_weak = ranks::shifted(correlation, runs, LEAST_STANDARD_ERRORS) < WEAK_CORRELATION;
        if is_weak && spread(&late) > LEAST_SPREAD * spread(&judged_values(study, stretch)) {
            return Some(worded(stretch, correlation, runs));
        }
    }
    None
}

fn pairs_by_stretch(study: &Study) -> BTreeMap<Stretch<'_>, Pairs> {
    let mut by_stretch: BTreeMap<Stretch, Pairs> = BTreeMap::new();
    for run in &study.runs {
        for (index, verdict) in run.verdicts.iter().enumerate() {
            let Some(early) = verdict.value.finite() else {
                continue;
            };
            let mut add = |later: Option<Step>, late: Option<f64>| {
                let Some(late) = late else { return };
                let stretch = Stretch {
                    rung: verdict.rung,
                    later,
                    task: run.task.as_deref(),
                };
                let pairs = by_stretch.entry(stretch).or_default();
                if pairs.early.len() < MOST_PAIRS {
                    pairs.early.push(early);
                    pairs.late.push(late);
                }
            };
            // One report may pass two rungs at once, and its value would only predict itself.
            if let Some(next) = run.verdicts.get(index + 1)
                && next.step > verdict.step
            {
                add(Some(next.rung), next.value.finite());
            }
            if run.state == State::Completed {
                add(None, run.score());
            }
        }
    }
    by_stretch
}

/// Every run's value at the rung, whether or not the run went on.
fn judged_values(study: &Study, Stretch { rung, task, .. }: Stretch) -> Vec<f64> {
    let runs = study.runs.iter().filter(|run| run.task.as_deref() == task);
    let verdicts = runs
        .flat_map(|run| &run.verdicts)
        .filter(|verdict| verdict.rung == rung);
    verdicts
        .filter_map(|verdict| verdict.value.finite())
        .collect()
}

fn worded(Stretch { rung, later, task }: Stretch, correlation: f64, runs: usize) -> Note {
    let target = match later {
        Some(later) => format!("those at step {later}"),
        None => "final scores".to_owned(),
    };
    let on_task = task.map(|task| format!(" on {task}")).unwrap_or_default();
    let text = format!(
        "Rewards{on_task} at step {rung} predict {target} badly (rank correlation {correlation:.2} \
         over {runs} runs), so pruning there may stop good trials. In the next study, raise \
         `min_step` above {rung}."
    );
    Note {
        finding: Finding::Rung {
            rung,
            later,
            correlation,
            runs,
        },
        text,
    }
}

/// The width of the middle two thirds of the values, which a few outliers do not change.
fn spread(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() - 1 - sorted.len() / 6] - sorted[sorted.len() / 6]
}
