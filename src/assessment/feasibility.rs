//! Which trials meet `[metric] require` and the constraints, and what they give on the further
//! objectives of `also`.

use indexmap::IndexMap;

use super::scores::counts;
use crate::space::{Expression, Params};
use crate::statistics::mean;
use crate::study::{Run, RunMetrics, State, Study, Trial};

/// A completed run that does not meet a condition. One that lacks the condition's metric does not
/// either.
#[derive(Clone, Copy, Debug)]
pub struct Breach<'a> {
    pub run: &'a Run,
    pub condition: &'a Expression,
}

/// Whether the study has `require` or `also`.
pub fn has_objectives(study: &Study) -> bool {
    !study.spec.metric.require.is_empty() || !study.spec.metric.also.is_empty()
}

/// One run is enough, on any seed or task, and a confirmation counts too.
pub fn breach<'a>(study: &'a Study, trial: &'a Trial) -> Option<Breach<'a>> {
    first_breach(
        study,
        study.own_runs(trial).chain(study.confirmation_runs(trial)),
    )
}

pub fn first_breach<'a>(
    study: &'a Study,
    runs: impl Iterator<Item = &'a Run>,
) -> Option<Breach<'a>> {
    let conditions = &study.spec.metric.require;
    if conditions.is_empty() {
        return None;
    }
    runs.filter(|run| counts(study, run)).find_map(|run| {
        let metrics = study.last_metrics(run);
        let is_broken =
            |condition: &&Expression| metrics.margin(condition).is_none_or(|margin| margin < 0.0);
        Some(Breach {
            run,
            condition: conditions.iter().find(is_broken)?,
        })
    })
}

/// A constraint that the trial's values break after an edit: those that it ran with, or those that
/// it would get today.
pub fn broken_constraint<'a>(study: &'a Study, trial: &Trial) -> Option<&'a Expression> {
    let space = &study.spec.space;
    if study.version() == 0 || space.constraints.is_empty() {
        return None;
    }
    let first_broken = |params: &Params| space.broken_constraints(params).next();
    let broken = first_broken(&trial.params)
        .or_else(|| first_broken(&study.with_todays_constants(trial)))?;
    Some(&space.constraints[broken])
}

/// Whether it meets `require` and the constraints.
pub fn is_feasible(study: &Study, trial: &Trial) -> bool {
    breach(study, trial).is_none() && broken_constraint(study, trial).is_none()
}

pub fn trial_metric(study: &Study, trial: &Trial, name: &str) -> Option<f64> {
    metric_of(study, &[trial], name)
}

/// The mean over the trials' completed runs, in which each task counts alike. Trials that have none
/// have that of their confirmations, or else the values that they stopped with.
pub(super) fn metric_of(study: &Study, trials: &[&Trial], name: &str) -> Option<f64> {
    let own = || trials.iter().flat_map(|trial| study.own_runs(trial));
    let confirmations = trials
        .iter()
        .flat_map(|trial| study.confirmation_runs(trial));
    mean_metric(study, own().filter(|run| counts(study, run)), name)
        .or_else(|| mean_metric(study, confirmations.filter(|run| counts(study, run)), name))
        .or_else(|| mean_metric(study, own().filter(|run| run.state == State::Pruned), name))
}

fn mean_metric<'a>(study: &Study, runs: impl Iterator<Item = &'a Run>, name: &str) -> Option<f64> {
    let mut by_task: IndexMap<&Option<String>, Vec<f64>> = IndexMap::new();
    for run in runs {
        by_task
            .entry(&run.task)
            .or_default()
            .extend(study.last_metrics(run).get(name));
    }
    mean(
        &by_task
            .values()
            .filter_map(|values| mean(values))
            .collect::<Vec<_>>(),
    )
}

/// Whether `one` is known to be no worse than `other` on every objective of `also`.
pub fn is_no_costlier(study: &Study, one: RunMetrics, other: RunMetrics) -> bool {
    study.spec.metric.also.iter().all(|(name, direction)| {
        let values = one.get(name).zip(other.get(name));
        values.is_some_and(|(one, other)| !direction.is_better(other, one))
    })
}
