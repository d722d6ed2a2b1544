//! One trial in full, as the page shows it when a row is opened.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::log::LogExcerpt;
use super::secrets::Secrets;
use super::thin::ThinnedCurve;
use super::{answer, compute, curves, metric, rows};
use crate::assessment::representative_run;
use crate::export::command::Pasteable;
use crate::primitives::{Decision, run_folder};
use crate::study::{Attempt, Ending, Run, Study, Trial, Verdict};
use crate::view::{self, StoredStudy, seconds, text};

pub struct RunCurves {
    pub reward: ThinnedCurve,
    /// By the names that the page shows.
    pub metrics: IndexMap<String, ThinnedCurve>,
}

/// `curves` holds those of each of the trial's runs, in their order. `is_long` asks for the longer
/// part of each log.
pub fn of(
    stored: StoredStudy,
    secrets: &Secrets,
    trial: &Trial,
    curves: &[RunCurves],
    is_long: bool,
) -> Value {
    let study = stored.study;
    let runs = trial.runs.iter().zip(curves);
    let runs = runs.map(|(id, curves)| of_run(stored, secrets, study.run(*id), curves, is_long));
    let params = answer::named_values(&view::trial_params(stored, trial));
    let representative = representative_run(study, trial);
    json!({
        "id": trial.id,
        "dropped": trial.dropped.as_deref().map(text::printable),
        "params": params,
        "runs": runs.collect::<Vec<_>>(),
        "schedule": answer::schedule(study, trial),
        "representative": representative.and_then(|run| rows::place_of(study, run)),
    })
}

fn of_run(
    stored: StoredStudy,
    secrets: &Secrets,
    run: &Run,
    curves: &RunCurves,
    is_long: bool,
) -> Value {
    let study = stored.study;
    let LogExcerpt { lines, error_at } = LogExcerpt::read(stored, run, secrets, is_long);
    let edits = study.edits_since(run).into_iter();
    let attempts = run.attempts.iter();
    let mut detail = curves::drawn_run(study, run, Some(&curves.reward));
    detail["metrics"] = json!(curves.metrics);
    detail["edits"] = edits
        .map(|edit| secrets.hide(&text::printable(&edit)))
        .collect();
    detail["score"] = json!(run.score());
    detail["verdicts"] = run.verdicts.iter().map(verdict).collect();
    detail["rung_rule"] = json!(metric::rung_rule(study, run));
    detail["attempts"] = attempts.map(|one| attempt(study, one, secrets)).collect();
    detail["command"] = json!(secrets.hide_known(&Pasteable::new(study, stored.dir, run).line()));
    detail["log"] = json!(lines);
    detail["error_at"] = json!(error_at);
    detail["log_path"] = json!(format!("{}/{}", run.folder(), run_folder::LOG));
    detail
}

fn verdict(verdict: &Verdict) -> Value {
    let spared = verdict
        .spared
        .map(|spared| format!("; {}", text::spared(spared)))
        .unwrap_or_default();
    json!({
        "text": text::verdict(verdict) + &spared,
        "rung": verdict.rung,
        "step": verdict.step,
        "value": verdict.value.finite(),
        "cutoff": verdict.cutoff,
        "prunes": verdict.decision == Decision::Prune,
    })
}

fn attempt(study: &Study, attempt: &Attempt, secrets: &Secrets) -> Value {
    let cause = match &attempt.ended {
        Some((_, Ending::Failed(failure))) => Some(text::failure(failure)),
        Some((_, Ending::Interrupted(cause))) => Some(text::printable(cause)),
        _ => None,
    };
    json!({
        "host": text::printable(&attempt.host),
        "gpus": attempt.place.gpus,
        "outcome": compute::outcome(attempt),
        "cause": cause.map(|cause| secrets.hide(&cause)),
        "seconds": seconds(compute::end(study, attempt) - attempt.started),
    })
}
