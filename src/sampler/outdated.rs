//! The results of the trials that `--rerun-outdated` has set aside. Nothing else counts them any
//! more, so they are read from their runs.

use std::collections::HashMap;

use super::observation::{TrialResults, has_broken_down, values_at_rungs};
use crate::assessment::scale::normalised;
use crate::assessment::stages::Stage;
use crate::statistics::mean;
use crate::study::{Pool, Run, State, Study, Trial};

/// A study may have been edited several times, and results from different versions are on different
/// scales. So these are only the trials that ran under the same version as the latest of them.
pub fn latest_results(study: &Study) -> Vec<(&Trial, TrialResults)> {
    let version = |trial: &Trial| {
        let run = study.run(*trial.runs.first()?);
        let code = run.attempts.last()?.place.code.as_ref();
        Some((study.edits_since(run), code.map(|code| &code.files)))
    };
    let mut trials = Vec::from_iter(study.trials.iter().filter(|trial| trial.superseded));
    let latest_scored = trials
        .iter()
        .rfind(|trial| scored_runs(study, trial).count() > 0);
    let Some(latest) = latest_scored.and_then(|trial| version(trial)) else {
        return Vec::new();
    };
    trials.retain(|trial| version(trial).as_ref() == Some(&latest));

    let mut by_task: HashMap<&Option<String>, Pool> = HashMap::new();
    for (run, score) in trials.iter().flat_map(|trial| scored_runs(study, trial)) {
        by_task.entry(&run.task).or_default().insert(score);
    }
    let results = |trial: &Trial| {
        let mut stages = values_at_rungs(study, trial);
        let scores = scored_runs(study, trial).map(|(run, score)| {
            let all = by_task[&run.task].ascending();
            normalised(score, [all[0], all[all.len() - 1]])
        });
        let scores = Vec::from_iter(scores);
        if trial.dropped.is_none() && scores.len() >= by_task.len() {
            stages.extend(mean(&scores).map(|end| (Stage::End, end)));
        }
        TrialResults {
            failed: study.own_runs(trial).any(has_broken_down),
            stages,
            ..TrialResults::default()
        }
    };
    Vec::from_iter(trials.into_iter().map(|trial| (trial, results(trial))))
}

/// The trial's completed runs with their scores, of which higher is better.
fn scored_runs<'a>(study: &'a Study, trial: &'a Trial) -> impl Iterator<Item = (&'a Run, f64)> {
    let runs = study.own_runs(trial);
    let completed = runs.filter(|run| run.state == State::Completed);
    completed.filter_map(|run| Some((run, study.spec.direction.upward(run.score()?))))
}
