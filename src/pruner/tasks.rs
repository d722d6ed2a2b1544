//! When a trial with several tasks is so far behind that the rest of its training is not worth its
//! cost, under the pruners with fixed rules.
//!
//! Runs are only ever compared within a task. A trial is behind in two cases:
//!
//! - It could not reach the leaders even with the best score yet seen on every task that it has
//!   still to run.
//! - It has been on two tasks or more, and is in the worse half even when its weakest task is left
//!   out.
//!
//! Under `require` or `also` only the first case holds, since the better half may be the costly
//! one, and the leaders are those of the trial's rivals.

use super::rivals;
use crate::assessment;
use crate::assessment::scale::{extremes_without_outliers, normalised, over_tasks, task_range};
use crate::spec::{Aggregate, Direction, Tasks};
use crate::statistics::mean;
use crate::study::{Pool, Purpose, Run, State, Study, Trial, Verdict};

/// A trial goes on while it can still get among this many leaders, since their scores may be lucky.
const LEADERS: usize = 3;

/// A trial that beats this share of the runs on its other tasks leads there, and is not ended by
/// one weak task.
const LEADING_SHARE: f64 = 2.0 / 3.0;

/// How a trial did on one task.
#[derive(Clone, Copy)]
pub(super) struct TaskResult {
    score: f64,
    /// The share of the task's other runs that it beats. A tie counts half.
    beats: f64,
}

/// Whether a run that its rung would prune goes on, because its trial could still win on its other
/// tasks.
pub fn spares(study: &Study, run: &Run, verdict: &Verdict) -> bool {
    let Some((task, value)) = run.task.as_deref().zip(verdict.value.finite()) else {
        return false;
    };
    let result = || {
        // A value at a rung is no final score, so it stands for the score at the same place among
        // the task's.
        let range = |pool: &Pool| extremes_without_outliers(pool.ascending(), study.spec.direction);
        let [low, high] = range(study.task_pool(task))?;
        let place = normalised(value, range(study.pool_of(run, verdict.rung))?).clamp(0.0, 1.0);
        let beats = 1.0 - f64::from(verdict.rank - 1) / f64::from(verdict.of.max(2) - 1);
        Some((
            task,
            TaskResult {
                score: low * (1.0 - place) + high * place,
                beats,
            },
        ))
    };
    study.task_names().count() > 1
        && result()
            .and_then(|result| behind(study, study.trial(run.trial), Some(result)))
            .is_none()
}

/// Only the runs of a trial's first seed are compared with others.
pub fn is_judged(study: &Study, run: &Run) -> bool {
    run.purpose == Purpose::Search
        && study.first_replicate(study.trial(run.trial)) == Some(run.replicate)
}

/// `live` is the task that the trial is running now.
pub(super) fn behind(
    study: &Study,
    trial: &Trial,
    live: Option<(&str, TaskResult)>,
) -> Option<String> {
    let tasks = study.spec.tasks.as_ref()?;
    let direction = study.spec.direction;
    let leader = last_leader(study, trial)?;
    let result = |name: &String| match live {
        Some((task, result)) if task == name => Some(result),
        _ => completed_result(
            study,
            study.find_run(trial.id, study.first_replicate(trial)?, Some(name))?,
        ),
    };
    let results: Vec<Option<TaskResult>> = tasks.tasks.keys().map(result).collect();
    let mut shares: Vec<f64> = results
        .iter()
        .flatten()
        .map(|result| result.beats)
        .collect();
    shares.sort_by(f64::total_cmp);
    let without_weakest = mean(shares.get(1..)?);
    if without_weakest.is_some_and(|share| share >= LEADING_SHARE)
        && tasks.aggregate != Aggregate::Worst
    {
        return None;
    }
    let after = format!("after {} of {} tasks", shares.len(), results.len());
    if direction.upward(best_case(study, tasks, &results)?) < direction.upward(leader) {
        return Some(format!(
            "{after}, the best scores seen on the rest would not bring it among the best {LEADERS}"
        ));
    }
    without_weakest
        .filter(|share| *share < 0.5 && !assessment::has_objectives(study))
        .map(|_| format!("{after}, it is in the worse half even without its weakest task"))
}

fn completed_result(study: &Study, run: &Run) -> Option<TaskResult> {
    let score = run.score().filter(|_| run.state == State::Completed)?;
    let pool = study.task_pool(run.task.as_ref()?);
    let [better, worse] = [Direction::Maximize, Direction::Minimize]
        .map(|side| pool.strictly_better_than(score, side));
    let lead = study.spec.direction.upward(worse as f64 - better as f64);
    Some(TaskResult {
        score,
        beats: 0.5 + lead / (pool.ascending().len().max(2) - 1) as f64 / 2.0,
    })
}

/// The trial's score if it matched the best run so far on each task that has no result.
fn best_case(study: &Study, tasks: &Tasks, results: &[Option<TaskResult>]) -> Option<f64> {
    let direction = study.spec.direction;
    let score = |(name, result): (&String, &Option<TaskResult>)| {
        let [low, high] = extremes(study.task_pool(name).ascending())?;
        let best = if direction == Direction::Maximize {
            high
        } else {
            low
        };
        Some(vec![normalised(
            result.map_or(best, |result| result.score),
            task_range(study, name)?,
        )])
    };
    over_tasks(
        tasks.aggregate,
        direction,
        &tasks
            .tasks
            .keys()
            .zip(results)
            .map(score)
            .collect::<Option<Vec<_>>>()?,
    )
}

/// The score of the last of the leaders; `None` until there are that many.
fn last_leader(study: &Study, trial: &Trial) -> Option<f64> {
    let direction = study.spec.direction;
    let scored = rivals::latest_scored(study);
    let rivals = scored.filter(|(other, _)| rivals::is_no_costlier_so_far(study, other, trial));
    let mut scores: Vec<f64> = rivals.map(|(_, score)| score).collect();
    scores.sort_by(|a, b| direction.upward(*b).total_cmp(&direction.upward(*a)));
    scores.get(LEADERS - 1).copied()
}

fn extremes(ascending: &[f64]) -> Option<[f64; 2]> {
    Some([*ascending.first()?, *ascending.last()?])
}
