//! One trial in full, as the page shows it when a row is opened.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::log::LogExcerpt;
use super::secrets::{Secrets, SpecHistory};
use super::thin::ThinnedCurve;
use super::{compute, curves, metric};
use crate::export::command::Pasteable;
use crate::primitives::{Decision, run_folder};
use crate::study::{Attempt, Ending, Run, Study, Trial, Verdict};
use crate::view::{self, StoredStudy, seconds, text};

pub struct RunCurves {
    pub reward: ThinnedCurve,
    /// By the names that the page shows.
    pub metrics: IndexMap<String, ThinnedCurve>,
}

/// `curves` holds those of each of the trial's runs, in their order. `is_long` asks for the longer part of each log.
pub fn of(
    stored: StoredStudy,
    specs: &SpecHistory,
    trial: &Trial,
    curves: &[RunCurves],
    is_long: bool,
) -> Value {
    let study = stored.study;
    let run = |(run, RunCurves { reward, metrics }): (&Run, &RunCurves)| {
        let secrets = specs.secrets(study, run);
        let LogExcerpt { lines, error_at } = LogExcerpt::read(stored, run, &secrets, is_long);
        let mut detail = curves::drawn_run(study, run, Some(reward));
        let further = [
            ("metrics", json!(metrics)),
            (
                "edits",
                study
                    .edits_since(run)
                    .iter()
                    .map(|edit| secrets.hide(&text::printable(edit)))
                    .collect(),
            ),
            ("score", json!(run.score())),
            ("verdicts", run.verdicts.iter().map(verdict).collect()),
            ("rung_rule", json!(metric::rung_rule(study, run))),
            (
                "attempts",
                run.attempts
                    .iter()
                    .map(|one| attempt(study, one, &secrets))
                    .collect(),
            ),
            (
                "command",
                json!(Pasteable::new(study, stored.dir, run).without_env().line()),
            ),
            ("log", json!(lines)),
            ("error_at", json!(error_at)),
            (
                "log_path",
                json!(format!("{}/{}", run.folder(), run_folder::LOG)),
            ),
        ];
        further
            .into_iter()
            .for_each(|(name, value)| detail[name] = value);
        detail
    };
    let given = view::trial_params(stored, trial);
    let params = given
        .iter()
        .map(|(name, value)| [text::printable(name), text::printable(&value.to_string())]);
    json!({
        "id": trial.id,
        "dropped": trial.dropped.as_deref().map(text::printable),
        "params": params.collect::<Vec<_>>(),
        "runs": trial.runs.iter().map(|id| study.run(*id)).zip(curves).map(run).collect::<Vec<_>>(),
    })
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
