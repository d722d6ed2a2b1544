//! Whom a run is compared with at a rung. Under `require` or `also`, a better reward counts against
//! it only if that reward does not come at a higher cost, so that no run is pruned for being cheap.

use std::borrow::Cow;

use crate::assessment;
use crate::primitives::Step;
use crate::study::{Pool, Run, State, Study, Trial};

/// Only the latest runs are searched, so that a verdict's cost does not grow with the study.
const RUNS_SEARCHED: usize = 1000;
const TRIALS_SEARCHED: usize = 200;

/// The values at the rung of the runs that this one competes with. `value` is its own.
pub fn at<'a>(study: &'a Study, run: &Run, rung: Step, value: f64) -> Cow<'a, Pool> {
    if !assessment::has_objectives(study) {
        return Cow::Borrowed(study.pool_of(run, rung));
    }
    let own = study.metrics_at(run, rung);
    let direction = study.spec.direction;
    let bracket = |run: &Run| study.trial(run.trial).bracket;
    let rival_value = |other: &Run| {
        let theirs = other
            .verdicts
            .iter()
            .find(|verdict| verdict.rung == rung)?
            .value
            .finite()?;
        let metrics = study.metrics_at(other, rung);
        // A metric may grow until the end. So a run that has not got there counts as meeting
        // `require` only if it would whenever this one does.
        let is_as_safe = || {
            let margins = |condition| metrics.margin(condition).zip(own.margin(condition));
            study
                .spec
                .metric
                .require
                .iter()
                .all(|each| margins(each).is_some_and(|(theirs, own)| theirs >= own))
        };
        let is_feasible = other.state == State::Completed || is_as_safe();
        let is_rival = study.is_rival(other)
            && assessment::is_no_costlier(study, metrics, own)
            && (is_feasible || direction.upward(theirs) <= direction.upward(value))
            && assessment::is_feasible(study, study.trial(other.trial));
        is_rival.then_some(theirs)
    };
    let latest = study.runs.iter().rev().take(RUNS_SEARCHED);
    let comparable =
        latest.filter(|other| other.task == run.task && bracket(other) == bracket(run));
    Cow::Owned(comparable.filter_map(rival_value).collect())
}

/// The latest trials that have a score and meet `require`, each with that score.
pub fn latest_scored(study: &Study) -> impl Iterator<Item = (&Trial, f64)> {
    let latest = study.trials.iter().rev();
    latest
        .filter_map(|trial| Some((trial, assessment::feasible_score(study, trial)?)))
        .take(TRIALS_SEARCHED)
}

/// Whether a completed trial was no worse on the objectives of `also`, on each task that `trial`
/// has begun. A live run is compared at its latest rung.
pub fn is_no_costlier_so_far(study: &Study, completed: &Trial, trial: &Trial) -> bool {
    let no_costlier = |(theirs, own): (&Run, &Run)| {
        let ahead = theirs
            .verdicts
            .get(own.verdicts.len())
            .filter(|_| !own.state.has_ended());
        let theirs = ahead.map_or(study.last_metrics(theirs), |verdict| {
            study.metrics_at(theirs, verdict.rung)
        });
        assessment::is_no_costlier(study, theirs, study.last_metrics(own))
    };
    study.spec.metric.also.is_empty()
        || study
            .first_runs(completed)
            .zip(study.first_runs(trial))
            .all(no_costlier)
}
