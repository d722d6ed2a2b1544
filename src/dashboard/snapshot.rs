//! A whole study as the page draws it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::curves::CurveCache;
use super::secrets::SpecHistory;
use super::{axes, compute, metric, series, table};

use crate::assessment::{self, Assessment, Row};
use crate::journal::Owner;
use crate::primitives::Step;
use crate::statistics::Sample;
use crate::study::{ExpectedScore, Ladder, State, Study, Trial, TrialId};
use crate::view::{self, Sentence, Stance, StoredStudy, Tally, seconds, text};

pub fn of(
    stored: StoredStudy,
    owner: Option<&Owner>,
    curves: &CurveCache,
    specs: &SpecHistory,
) -> Value {
    let study = stored.study;
    let assessment = &Assessment::of(study);
    let (tally, entries) = (Tally::of_trials(study), entries(assessment));
    let winner = assessment.best();
    let (state, phrase) = text::study_state(study, owner);
    let remark = |Sentence { stance, text }| json!({"text": text, "good": stance == Stance::For, "warning": stance == Stance::Against});
    let mut metrics = view::metric_names(study);
    metrics.extend(curves.metric_names());
    json!({
        "name": text::printable(&view::results::study_name(stored.dir)),
        "mode": study.spec.mode,
        "direction": study.spec.direction,
        "metric": metric::name(study),
        "metrics": metrics.iter().map(|name| metric_column(study, curves, name)).collect::<Vec<_>>(),
        "require": study.spec.metric.require.iter().map(|one| text::printable(&one.to_string())).collect::<Vec<_>>(),
        "state": state,
        "phrase": text::printable(&phrase),
        "seconds": seconds(study.now),
        "planned": tally.planned,
        "counts": tally,
        "best": winner.map(|winner| winner.trial.id),
        "best_series": series::best(study, &entries),
        "why_no_best": winner.is_none().then(|| view::why_no_best(assessment)),
        "confidence": view::conclusion(stored, assessment).into_iter().map(remark).collect::<Vec<_>>(),
        "warnings": warnings(assessment, specs),
        "advice": view::advice::of(assessment),
        "failures": failures(study, specs),
        "trials": entries.iter().map(|entry| row(study, entry, curves)).collect::<Vec<_>>(),
        "axes": axes::of(study),
        "rungs": rungs(study.ladder.as_ref()),
        "tasks": tasks(study),
        "task_name": study.spec.tasks.as_ref().map(|tasks| text::printable(&tasks.name)),
        "max_step": study.ladder.as_ref().map(|ladder| ladder.max_step),
        "has_table": !table::column_names(study).is_empty(),
        "spent": compute::spent(study),
        "saving": compute::saving(study),
        "completions": compute::completions(assessment),
        "timeline": compute::timeline(study),
    })
}

/// The leaderboard, then the trials that have no result yet.
pub fn entries<'a>(assessment: &Assessment<'a>) -> Vec<Row<'a>> {
    let trials = assessment.rows.iter().flat_map(|row| &row.trials);
    trials
        .map(|trial| assessment.of_trial(trial).into_owned())
        .collect()
}

fn row(study: &Study, entry: &Row, curves: &CurveCache) -> Value {
    let sample = |sample: Sample| json!({"mean": sample.mean, "n": sample.n, "margin": sample.interval().map(|interval| interval.margin)});
    let estimate = |ExpectedScore { mean, interval }| json!({"mean": mean, "margin": interval[1] / 2.0 - interval[0] / 2.0});
    let time = study
        .own_runs(entry.trial)
        .map(|run| view::running_time(study, run))
        .fold(0, u64::saturating_add);
    let runs = || {
        study
            .own_runs(entry.trial)
            .chain(study.confirmation_runs(entry.trial))
    };
    // The journal has a run's step only as of its last verdict, so a live run's comes from its curve.
    let live = runs().filter(|run| run.state == State::Running).map(|run| {
        let (step, reward) = curves.of(run.id).latest.unzip();
        json!({
            "name": text::seed_and_task(run),
            "purpose": run.purpose,
            "step": step,
            "reward": reward,
            "seconds": seconds(view::running_time(study, run)),
        })
    });
    let latest_steps = study
        .own_runs(entry.trial)
        .filter_map(|run| Some(curves.of(run.id).latest?.0));
    let mut row = json!({
        "id": entry.trial.id,
        "state": entry.state,
        "rank": entry.rank(),
        "score": entry.score.map(sample),
        "confirmed": entry.confirmed.map(sample),
        "estimate": entry.estimate.map(estimate),
        "tasks": study.task_names().flatten().map(|name| entry.tasks.get(name)).collect::<Vec<_>>(),
        "step": latest_steps.chain(entry.step).max(),
        "seconds": seconds(time),
        "curves": runs().filter(|run| !curves.of(run.id).reward.raw.x.is_empty()).count(),
        "live": live.collect::<Vec<_>>(),
    });
    // Few trials have these, and a large study has many rows.
    let (killed, added) = (
        entry.trial.killed,
        entry.trial.origin == crate::study::Origin::Added,
    );
    let marks = [
        ("outdated", entry.is_outdated),
        ("front", entry.is_on_front),
        ("killed", killed),
        ("added", added),
    ];
    marks
        .into_iter()
        .filter(|(_, holds)| *holds)
        .for_each(|(name, _)| row[name] = json!(true));
    if let Some(breach) = entry.breach {
        row["breach"] = json!(view::breach_text(study, breach));
    }
    row
}

/// For each trial, by its number, the mean of the last values of its own runs that did not fail. A metric
/// that `also` or `require` names has the value that the front goes by.
fn metric_column(study: &Study, curves: &CurveCache, name: &str) -> Value {
    let is_named = view::metric_names(study).contains(name);
    let mean = |trial: &Trial| {
        if is_named {
            return assessment::trial_metric(study, trial, name);
        }
        let sound = study
            .own_runs(trial)
            .filter(|run| run.state != State::Failed);
        Some(
            Sample::of(sound.filter_map(|run| curves.of(run.id).last_metrics.get(name)?.finite()))?
                .mean,
        )
    };
    json!({
        "name": text::printable(name),
        "is_named": is_named,
        "sign": study.spec.metric.also.get(name).map(|direction| direction.upward(1.0)),
        "values": study.trials.iter().map(mean).collect::<Vec<_>>(),
    })
}

fn failures(study: &Study, specs: &SpecHistory) -> Vec<Value> {
    let group = |group: view::FailureGroup| {
        let secrets = specs.secrets(study, group.runs[0]);
        let exception = group
            .exception
            .map(|name| format!(" ({name})"))
            .unwrap_or_default();
        let cause = secrets.hide(&(text::failure(group.failure) + &exception));
        let lines = text::last_lines(&group.failure.tail, usize::MAX);
        let raised = group
            .exception
            .and_then(|name| lines.iter().rfind(|line| line.starts_with(name)));
        let example = raised.or(lines.last()).map(|line| secrets.hide(line));
        let trials: BTreeSet<TrialId> = group.runs.iter().map(|run| run.trial).collect();
        json!({"cause": cause, "example": example, "runs": group.runs.len(), "trials": trials})
    };
    view::failures(study).into_iter().map(group).collect()
}

/// A warning may quote a run's output or an edit of the study file, and so a value of `[env]`.
fn warnings(assessment: &Assessment, specs: &SpecHistory) -> Vec<String> {
    let study = assessment.study;
    let secrets = study.runs.first().map(|run| specs.secrets(study, run));
    let hidden = |warning: String| {
        secrets
            .as_ref()
            .map(|secrets| secrets.hide(&warning))
            .unwrap_or(warning)
    };
    view::warnings(assessment).into_iter().map(hidden).collect()
}

fn rungs(ladder: Option<&Ladder>) -> BTreeSet<&Step> {
    ladder
        .iter()
        .flat_map(|ladder| ladder.brackets.iter().flatten())
        .collect()
}

fn tasks(study: &Study) -> Vec<Value> {
    let task = |name: &str| {
        let run = study
            .runs
            .iter()
            .find(|run| run.task.as_deref() == Some(name));
        json!({"name": text::printable(name), "rungs": rungs(run.and_then(|run| study.ladder_of(run)))})
    };
    study.task_names().flatten().map(task).collect()
}
