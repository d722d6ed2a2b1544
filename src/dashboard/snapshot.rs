//! A whole study as the page draws it. `assets/data/snapshot.d.ts` describes the result.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::curves::CurveCache;
use super::secrets::Secrets;
use super::{answer, axes, compute, extra_metrics, failures, metric, rows, slices};
use crate::assessment::{Assessment, forecast};
use crate::journal::Owner;
use crate::primitives::Step;
use crate::sampler::Landscape;
use crate::spec::Mode;
use crate::study::{Ladder, Study};
use crate::view::{self, StoredStudy, Tally, seconds, text};

pub fn of(
    stored: StoredStudy,
    assessment: &Assessment,
    owner: Option<&Owner>,
    curves: &CurveCache,
    secrets: &Secrets,
) -> Value {
    let study = stored.study;
    let tally = Tally::of_trials(study);
    let (state, phrase) = text::study_state(study, owner);
    let require = study.spec.metric.require.iter();
    let require = require.map(|condition| text::printable(&condition.to_string()));
    // A warning may quote a run's output or an edit of the study file.
    let warnings = view::warnings(assessment).into_iter();
    let remaining = match owner {
        Some(owner) if !owner.is_silent && study.closing.is_none() => {
            forecast::remaining(study, study.now)
        }
        _ => None,
    };
    let columns = assessment.task_parameter().map_or("", String::as_str);
    let landscape = Landscape::of(study);
    let advice = view::advice::with_model(assessment, landscape.as_ref());
    let axes = axes::of(assessment);
    json!({
        "name": text::printable(&view::results::study_name(stored.dir)),
        "mode": study.spec.mode,
        "direction": study.spec.direction,
        "metric": metric::name(study),
        "metrics": extra_metrics::of(study, curves),
        "require": require.collect::<Vec<_>>(),
        "state": state,
        "phrase": text::printable(&phrase),
        "is_silent": owner.is_some_and(|owner| owner.is_silent),
        "seconds": seconds(study.now),
        "remaining_seconds": remaining.map(seconds),
        "planned": tally.planned,
        "counts": tally,
        "environment": assessment.layout.environment.as_deref().map(text::printable),
        "answer": without_secrets(answer::of(stored, assessment), secrets),
        "tradeoffs": answer::tradeoffs(assessment),
        "warnings": warnings.map(|warning| secrets.hide(&warning)).collect::<Vec<_>>(),
        "advice": advice,
        "slices": slices::of(assessment, landscape.as_ref(), &advice, &axes),
        "failures": failures::of(study, secrets),
        "trials": rows::of(assessment, curves, secrets),
        "axes": without_secrets(json!(axes), secrets),
        "rungs": rungs(study.ladder.as_ref()),
        "tasks": tasks(study),
        "max_step": study.ladder.as_ref().map(|ladder| ladder.max_step),
        "table_columns": (study.spec.mode == Mode::Grid).then(|| text::printable(columns)),
        "spent": compute::spent(study),
        "saving": compute::saving(study),
        "completions": compute::completions(assessment),
        "timeline": compute::timeline(study),
    })
}

/// For whatever may hold a parameter's value, since a constant may be a token.
pub fn without_secrets(value: Value, secrets: &Secrets) -> Value {
    let hidden = |inner| without_secrets(inner, secrets);
    match value {
        Value::String(text) => secrets.hide_known(&text).into(),
        Value::Array(items) => items.into_iter().map(hidden).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(name, inner)| (name, hidden(inner)))
            .collect(),
        other => other,
    }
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
        let ladder = run.and_then(|run| study.ladder_of(run));
        json!({"name": text::printable(name), "rungs": rungs(ladder)})
    };
    study.task_names().flatten().map(task).collect()
}
