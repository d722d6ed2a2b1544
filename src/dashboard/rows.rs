//! What the page's tables and charts need of each trial.

use serde_json::{Value, json};

use super::curves::CurveCache;
use super::pace::Paces;
use super::secrets::Secrets;
use crate::assessment::{Assessment, Excluded, Row};
use crate::statistics::Sample;
use crate::study::{ExpectedScore, Origin, Parent, Run, State, Study, Trial};
use crate::view::{self, seconds, text};

/// Every trial, in the order of its configuration.
pub fn of(assessment: &Assessment, curves: &CurveCache, secrets: &Secrets) -> Vec<Value> {
    let study = assessment.study;
    let paces = Paces::of(assessment);
    let mut rows = Vec::new();
    for configuration in &assessment.rows {
        for trial in &configuration.trials {
            let own = assessment.of_trial(trial);
            let mut row = results(study, &own, curves);
            // Few trials have the rest, and a large study has many rows.
            let marks = [
                ("outdated", own.is_outdated),
                ("front", own.is_on_front),
                ("killed", trial.killed),
                ("added", trial.origin == Origin::Added),
                ("recommended", trial.origin == Origin::Recommended),
            ];
            for (name, holds) in marks {
                if holds {
                    row[name] = json!(true);
                }
            }
            if let Some(Parent { trial, step }) = study.parent_of(trial) {
                row["parent"] = json!({"trial": trial, "step": step});
            }
            if let Some(max_step) = trial.max_step {
                row["max_step"] = json!(max_step);
            }
            if let Some(excluded) = configuration.excluded() {
                row["excluded"] = json!(excluded.word());
            }
            if let Some(why) = why_unranked(study, configuration, &own) {
                row["why"] = json!(secrets.hide_known(&why));
            }
            if let Some(projected) = paces.projected_score(study, &own) {
                row["projected"] = json!(projected);
            }
            rows.push(row);
        }
    }
    rows
}

/// There is no sentence where the trial's state says it all.
fn why_unranked(study: &Study, configuration: &Row, own: &Row) -> Option<String> {
    let is_plain = match configuration.excluded()? {
        Excluded::Pruned | Excluded::Killed => own.state == State::Pruned,
        Excluded::Unfinished => !own.state.has_ended(),
        Excluded::Crashed | Excluded::Diverged => own.state == State::Failed && own.score.is_none(),
        _ => false,
    };
    if is_plain {
        return None;
    }
    let why = view::why_excluded(study, configuration)?;
    Some(match configuration.trials.len() {
        1 => format!("It cannot be the best: {why}."),
        _ => format!("Its configuration cannot be the best: {why}."),
    })
}

fn results(study: &Study, own: &Row, curves: &CurveCache) -> Value {
    let trial = own.trial;
    let estimate = |ExpectedScore { mean, interval }| {
        let margin = interval[1] / 2.0 - interval[0] / 2.0;
        json!({"mean": mean, "margin": margin})
    };
    let time = study
        .own_runs(trial)
        .map(|run| view::running_time(study, run))
        .fold(0, u64::saturating_add);
    let latest_steps = study
        .own_runs(trial)
        .filter_map(|run| Some(curves.of(run.id).latest?.0));
    let tasks = study.task_names().flatten();
    let has_curve = |run: &&Run| !curves.of(run.id).reward.raw.x.is_empty();
    let live = all_runs(study, trial).filter(|run| run.state == State::Running);
    json!({
        "id": trial.id,
        "state": own.state,
        "rank": own.rank(),
        "score": own.score.map(mean),
        "confirmed": own.confirmed.map(mean),
        "estimate": own.estimate.map(estimate),
        "tasks": tasks.map(|name| own.deciding_tasks().get(name)).collect::<Vec<_>>(),
        "step": latest_steps.chain(own.step).max(),
        "seconds": seconds(time),
        "curves": all_runs(study, trial).filter(has_curve).count(),
        "live": live.map(|run| live_run(study, run, curves)).collect::<Vec<_>>(),
    })
}

fn all_runs<'a>(study: &'a Study, trial: &'a Trial) -> impl Iterator<Item = &'a Run> {
    study.own_runs(trial).chain(study.confirmation_runs(trial))
}

fn mean(sample: Sample) -> Value {
    let margin = sample.interval().map(|interval| interval.margin);
    json!({"mean": sample.mean, "n": sample.n, "margin": margin})
}

/// The journal has a run's step only as of its last verdict, so a live run's comes from its curve.
fn live_run(study: &Study, run: &Run, curves: &CurveCache) -> Value {
    let (step, reward) = curves.of(run.id).latest.unzip();
    json!({
        "name": text::seed_and_task(run),
        "purpose": run.purpose,
        "step": step,
        "reward": reward,
        "seconds": seconds(view::running_time(study, run)),
    })
}

/// The place of a run among those of its trial, by which the page names it.
pub fn place_of(study: &Study, run: &Run) -> Option<usize> {
    let runs = &study.trial(run.trial).runs;
    runs.iter().position(|id| *id == run.id)
}
