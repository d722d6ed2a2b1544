//! A whole study as the page draws it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::band::Band;
use super::curves::CurveCache;
use super::secrets::SpecHistory;
use super::thin::rounded;
use super::{axes, compute};
use crate::journal::Owner;
use crate::primitives::Step;
use crate::spec::Mode;
use crate::study::{ExpectedScore, Ladder, Purpose, Run, RunId, State, Study, Trial, TrialId};
use crate::view::{self, Entry, Remark, RemarkKind, Sample, StoredStudy, Tally, seconds, text};

pub fn of(stored: StoredStudy, owner: Option<&Owner>, curves: &CurveCache, specs: &SpecHistory) -> Value {
    let study = stored.study;
    let (tally, entries) = (Tally::of_trials(study), entries(study));
    let winner = entries.first().filter(|entry| entry.rank.is_some());
    let (state, phrase) = text::study_state(study, owner);
    let remark = |Remark { kind, text }| json!({"text": text, "good": kind == RemarkKind::Good, "warning": kind == RemarkKind::Doubt});
    let drawn = curves.drawn(study);
    json!({
        "name": text::printable(&view::results::study_name(stored.dir)),
        "mode": study.spec.mode,
        "direction": study.spec.direction,
        "state": state,
        "phrase": text::printable(&phrase),
        "seconds": seconds(study.now),
        "planned": tally.planned,
        "counts": tally,
        "best": winner.map(|winner| winner.trial.id),
        "why_no_best": winner.is_none().then(|| view::why_no_best(study)),
        "confidence": view::confidence_notes(stored, winner).into_iter().map(remark).collect::<Vec<_>>(),
        "warnings": warnings(study, specs),
        "advice": view::advice::of(study),
        "failures": failures(study, specs),
        "trials": entries.iter().map(|entry| row(study, entry)).collect::<Vec<_>>(),
        "axes": axes::of(study),
        "rungs": rungs(study.ladder.as_ref()),
        "tasks": tasks(study),
        "curves": drawn.iter().map(|id| curve(study.run(*id), curves)).collect::<Vec<_>>(),
        "reported": curves.reported(study).count(),
        "bands": bands(study, curves, &drawn),
        "spent": compute::spent(study),
        "saving": compute::saving(study),
        "completions": compute::completions(study),
        "timeline": compute::timeline(study),
    })
}

/// The leaderboard, then the trials that have no result yet.
fn entries(study: &Study) -> Vec<Entry<'_>> {
    let mut entries = view::leaderboard(study);
    let listed: BTreeSet<TrialId> = entries.iter().map(|entry| entry.trial.id).collect();
    let rest = study.trials.iter().filter(|trial| !listed.contains(&trial.id));
    entries.extend(rest.map(|trial| Entry::of(study, trial)));
    entries
}

fn row(study: &Study, entry: &Entry) -> Value {
    let sample = |sample: Sample| json!({"mean": sample.mean, "n": sample.n, "margin": sample.interval().map(|interval| interval.margin)});
    let estimate =
        |ExpectedScore { mean, interval }| json!({"mean": mean, "margin": interval[1] / 2.0 - interval[0] / 2.0});
    let time: f64 = study.own_runs(entry.trial).map(|run| seconds(view::running_time(study, run))).sum();
    json!({
        "id": entry.trial.id,
        "state": entry.state,
        "rank": entry.rank,
        "score": entry.score.map(sample),
        "confirmed": entry.confirmed.map(sample),
        "estimate": entry.estimate.map(estimate),
        "tasks": study.task_names().flatten().map(|name| entry.tasks.get(name)).collect::<Vec<_>>(),
        "outdated": entry.is_outdated,
        "step": entry.step,
        "seconds": rounded(time),
    })
}

fn failures(study: &Study, specs: &SpecHistory) -> Vec<Value> {
    let group = |group: view::FailureGroup| {
        let cause = specs.secrets(study, group.runs[0]).hide(&text::failure(group.failure));
        let trials: BTreeSet<TrialId> = group.runs.iter().map(|run| run.trial).collect();
        json!({"cause": cause, "runs": group.runs.len(), "trials": trials})
    };
    view::failures(study).into_iter().map(group).collect()
}

/// A warning may quote a run's output or an edit of the study file, and so a value of `[env]`.
fn warnings(study: &Study, specs: &SpecHistory) -> Vec<String> {
    let secrets = study.runs.first().map(|run| specs.secrets(study, run));
    let hidden = |warning: String| secrets.as_ref().map(|secrets| secrets.hide(&warning)).unwrap_or(warning);
    view::warnings(study).into_iter().map(hidden).collect()
}

fn rungs(ladder: Option<&Ladder>) -> BTreeSet<&Step> {
    ladder.iter().flat_map(|ladder| ladder.brackets.iter().flatten()).collect()
}

fn tasks(study: &Study) -> Vec<Value> {
    let task = |name: &str| {
        let run = study.runs.iter().find(|run| run.task.as_deref() == Some(name));
        json!({"name": text::printable(name), "rungs": rungs(run.and_then(|run| study.ladder_of(run)))})
    };
    study.task_names().flatten().map(task).collect()
}

fn curve(run: &Run, curves: &CurveCache) -> Value {
    json!({
        "trial": run.trial,
        "seed": run.seed.to_string(),
        "task": run.task.as_deref().map(text::printable),
        "kind": if run.purpose == Purpose::Confirm { "confirmation" } else { text::state(run.state) },
        "raw": curves.of(run.id).raw,
        "smooth": curves.of(run.id).smooth,
    })
}

/// Only a grid's cells have bands, one for each task. A failed run is left out, since its last reports would bend
/// the mean.
fn bands(study: &Study, curves: &CurveCache, drawn: &BTreeSet<RunId>) -> Vec<Value> {
    let is_drawn = |trial: &&Trial| study.spec.mode == Mode::Grid && trial.runs.iter().any(|run| drawn.contains(run));
    let band = |trial: &Trial, task: Option<&str>| {
        let sound = study.own_runs(trial).filter(|run| run.state != State::Failed && run.task.as_deref() == task);
        let lines: Vec<_> = sound.map(|run| curves.of(run.id).smoothest()).collect();
        Some(json!({"trial": trial.id, "task": task.map(text::printable), "band": Band::of(&lines)?}))
    };
    let of_trial = |trial| study.task_names().filter_map(move |task| band(trial, task));
    study.trials.iter().filter(is_drawn).flat_map(of_trial).collect()
}
