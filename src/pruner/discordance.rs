//! A rung's record: how often the order of two runs there was overturned later. This is the share
//! of discordant pairs in Kendall's rank correlation.

use crate::primitives::Step;
use crate::study::{Run, State, Study};

/// Only the latest runs that went on are compared, so that a verdict's cost does not grow with the
/// study.
const RUNS_COMPARED: usize = 24;
const RUNS_SEARCHED: usize = 1000;

pub struct Discordance {
    /// The total weight of the pairs that were overturned. A tie counts half.
    overturned: f64,
    compared: f64,
}

/// A run's value at a rung or at its end.
struct Measurement {
    /// `None` for the end.
    rung: Option<Step>,
    /// The step of the report that gave the value.
    step: Step,
    value: f64,
}

impl Discordance {
    /// Each pair of runs on the task of `judged` that went on from the rung is compared at the
    /// furthest point that both reached. It counts by the share of `max_step` that this point has,
    /// because agreeing with the next rung says less about the end than agreeing with the end does.
    /// A pair that later ties has no order to get wrong.
    pub fn at(study: &Study, judged: &Run, rung: Step, max_step: Step) -> Self {
        let latest = study
            .runs
            .iter()
            .rev()
            .take(RUNS_SEARCHED)
            .filter(|run| run.task == judged.task && study.is_rival(run));
        let path = |run: &Run| {
            if has_broken_down(run) {
                broken_down_from(study, run, rung)
            } else {
                measurements_from(run, rung)
            }
        };
        let paths: Vec<_> = latest.filter_map(path).take(RUNS_COMPARED).collect();
        let mut record = Self {
            overturned: 0.0,
            compared: 0.0,
        };
        for (index, one) in paths.iter().enumerate() {
            for other in &paths[..index] {
                let furthest = one.len().min(other.len()) - 1;
                let order = |at: usize| {
                    f64::from(one[at].value > other[at].value)
                        - f64::from(one[at].value < other[at].value)
                };
                // One report that passes two rungs would only predict itself.
                let is_later = |path: &[Measurement]| path[furthest].step > path[0].step;
                if one[furthest].value == other[furthest].value
                    || !is_later(one)
                    || !is_later(other)
                {
                    continue;
                }
                let weight = one[furthest]
                    .rung
                    .map_or(1.0, |rung| rung.as_f64() / max_step.as_f64());
                record.overturned += weight * (1.0 - order(0) * order(furthest)) / 2.0;
                record.compared += weight;
            }
        }
        record
    }

    /// The share of overturned pairs, drawn toward `prior` as if that had been seen on this many
    /// runs.
    pub fn with_prior(&self, prior: f64, prior_runs: f64) -> f64 {
        if self.compared == 0.0 {
            return prior;
        }
        // Pairs share their runs, so the evidence grows with the number of runs that would make
        // this many pairs.
        let runs = (1.0 + (1.0 + 8.0 * self.compared).sqrt()) / 2.0;
        (prior_runs * prior + 2.0 * self.overturned / (runs - 1.0).max(f64::EPSILON))
            / (prior_runs + runs)
    }
}

fn has_broken_down(run: &Run) -> bool {
    run.state == State::Failed
        || (run.state == State::Pruned
            && run
                .verdicts
                .last()
                .is_some_and(|at| at.value.finite().is_none()))
}

/// A run that diverges or crashes after the rung is behind all others from there on. Settings that
/// learn fastest are the likeliest to diverge, so leaving such runs out would make the rung look
/// safe.
fn broken_down_from(study: &Study, run: &Run, rung: Step) -> Option<Vec<Measurement>> {
    let verdict = run.verdicts.iter().find(|verdict| verdict.rung == rung)?;
    let first = Measurement {
        rung: Some(rung),
        step: verdict.step,
        value: verdict.value.finite()?,
    };
    let later_rungs = study
        .ladder_of(run)?
        .brackets
        .first()?
        .iter()
        .filter(|later| **later > rung);
    let worst = |rung| Measurement {
        rung,
        step: Step::MAX,
        value: study.spec.direction.upward(f64::NEG_INFINITY),
    };
    Some(
        [first]
            .into_iter()
            .chain(later_rungs.copied().map(Some).chain([None]).map(worst))
            .collect(),
    )
}

/// `None` unless the run got further than the rung.
fn measurements_from(run: &Run, rung: Step) -> Option<Vec<Measurement>> {
    let verdicts = &run.verdicts[run
        .verdicts
        .iter()
        .position(|verdict| verdict.rung == rung)?..];
    let end = run.progress.filter(|_| run.state == State::Completed);
    let at_rungs = verdicts.iter().map(|at| Measurement {
        rung: Some(at.rung),
        step: at.step,
        value: at.value.0,
    });
    // A score from `finish` comes after the last report, whatever its step.
    let at_end = end.map(|end| Measurement {
        rung: None,
        step: Step::MAX,
        value: end.smoothed.0,
    });
    (verdicts.len() > 1 || end.is_some()).then(|| at_rungs.chain(at_end).collect())
}
