//! One trial's scores, for a search that has to decide at each report and cannot assess the whole
//! study for that. They follow the rules of the assessment.

use super::feasibility::is_feasible;
use super::scale::Scale;
use super::scores::{RunScore, Scores, counts};
use crate::study::{Run, State, Study, Trial};

fn counted<'a>(study: &Study, runs: impl Iterator<Item = &'a Run>) -> Scores<'a> {
    runs.filter(|run| counts(study, run))
        .filter_map(|run| RunScore::of(study, run))
        .collect()
}

/// The score over the trial's own runs that count. Until those cover every task, it is over what
/// the trial has so far, a pruned run included.
pub fn trial_score(study: &Study, trial: &Trial) -> Option<f64> {
    let scale = Scale::of_tasks(study);
    let scores = counted(study, study.own_runs(trial));
    if scores.covered_tasks() == scale.tasks() {
        return scores.value(&scale);
    }
    let comparable = study.own_runs(trial).filter(|run| study.is_comparable(run));
    let so_far: Scores = comparable
        .filter_map(|run| RunScore::of(study, run))
        .collect();
    so_far.value(&scale)
}

/// The score of a trial whose own runs all completed, and whose values are still in the space.
pub fn completed_score(study: &Study, trial: &Trial) -> Option<f64> {
    if study.trial_state(trial) != State::Completed || study.is_removed(trial) {
        return None;
    }
    counted(study, study.own_runs(trial)).value(&Scale::of_tasks(study))
}

/// The score of a completed trial that meets `require` and the constraints.
pub fn feasible_score(study: &Study, trial: &Trial) -> Option<f64> {
    let score = completed_score(study, trial)?;
    is_feasible(study, trial).then_some(score)
}

/// The score of each seed that the trial has completed, over all its tasks.
pub fn seed_scores(study: &Study, trial: &Trial) -> Vec<f64> {
    let by_seed = counted(study, study.own_runs(trial)).by_seed(&Scale::of_tasks(study));
    by_seed.into_iter().map(|(_, score)| score).collect()
}

/// The aggregate over the first task of the trial's first seed, over its first two, and so on for
/// as long as they completed.
pub fn partial_scores(study: &Study, trial: &Trial) -> Vec<f64> {
    let scale = Scale::of_tasks(study);
    let completed = study.first_runs(trial).take_while(|run| counts(study, run));
    let mut so_far = Scores::default();
    let mut partial = Vec::new();
    for run in completed {
        so_far.0.extend(RunScore::of(study, run));
        partial.extend(so_far.value(&scale));
    }
    partial
}

/// The run that shows how to get the trial's score again. That is its first that counts, unless it
/// was confirmed with other constants or at another length.
pub fn representative_run<'a>(study: &'a Study, trial: &'a Trial) -> Option<&'a Run> {
    let own = study.own_runs(trial).find(|run| counts(study, run));
    let confirmed = study
        .confirmation_runs(trial)
        .find(|run| counts(study, run));
    let (Some(own), Some(confirmed)) = (own, confirmed) else {
        return own.or(confirmed).or(study.own_runs(trial).next());
    };
    let has_other_values = study.params_without_task(confirmed) != study.params_without_task(own);
    let has_other_length = study
        .spec
        .confirm
        .is_some_and(|confirm| confirm.max_step.is_some());
    Some(if has_other_values || has_other_length {
        confirmed
    } else {
        own
    })
}
