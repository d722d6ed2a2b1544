//! A whole study as the page draws it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::band::Band;
use super::curves::CurveCache;
use super::secrets::SpecHistory;
use super::thin::rounded;
use super::{axes, compute};
use crate::journal::Owner;
use crate::spec::Mode;
use crate::study::{Purpose, RunId, State, Study, Trial, TrialId};
use crate::view::{self, Entry, Remark, RemarkKind, Sample, StoredStudy, Tally, seconds, text};

pub fn of(stored: StoredStudy, owner: Option<&Owner>, curves: &CurveCache, specs: &SpecHistory) -> Value {
    let study = stored.study;
    let (tally, entries) = (Tally::of_trials(study), entries(study));
    let winner = entries.first().filter(|entry| entry.rank.is_some());
    let (state, phrase) = text::study_state(study, owner);
    let remark = |Remark { kind, text }| json!({"text": text, "good": kind == RemarkKind::Good, "warning": kind == RemarkKind::Doubt});
    let warnings = view::warnings(study).into_iter().map(|text| Remark { kind: RemarkKind::Doubt, text });
    let drawn = curves.drawn(study);
    let curve = |id: &RunId| {
        let (run, curve) = (study.run(*id), curves.of(*id));
        let kind = if run.purpose == Purpose::Confirm { "confirmation" } else { text::state(run.state) };
        json!({"trial": run.trial, "seed": run.seed.to_string(), "kind": kind, "raw": curve.raw, "smooth": curve.smooth})
    };
    let rungs: BTreeSet<_> = study.ladder.iter().flat_map(|ladder| ladder.brackets.iter().flatten()).collect();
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
        "confidence": view::confidence_notes(stored, winner).into_iter().chain(warnings).map(remark).collect::<Vec<_>>(),
        "advice": view::advice::of(study),
        "failures": failures(study, specs),
        "trials": entries.iter().map(|entry| row(study, entry)).collect::<Vec<_>>(),
        "axes": axes::of(study),
        "rungs": rungs,
        "curves": drawn.iter().map(curve).collect::<Vec<_>>(),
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
    let time: f64 = study.own_runs(entry.trial).map(|run| seconds(view::running_time(study, run))).sum();
    json!({
        "id": entry.trial.id,
        "state": entry.state,
        "rank": entry.rank,
        "score": entry.score.map(sample),
        "confirmed": entry.confirmed.map(sample),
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

/// Only a grid's cells have bands. A failed run is left out, since its last reports would bend the mean.
fn bands(study: &Study, curves: &CurveCache, drawn: &BTreeSet<RunId>) -> Vec<Value> {
    let is_drawn = |trial: &&Trial| study.spec.mode == Mode::Grid && trial.runs.iter().any(|run| drawn.contains(run));
    let band = |trial: &Trial| {
        let sound = study.own_runs(trial).filter(|run| run.state != State::Failed);
        let lines: Vec<_> = sound.map(|run| curves.of(run.id).smoothest()).collect();
        Some(json!({"trial": trial.id, "band": Band::of(&lines)?}))
    };
    study.trials.iter().filter(is_drawn).filter_map(band).collect()
}
