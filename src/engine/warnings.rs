//! The signs, in a run's reports, that a study is set up wrongly.

use super::recorder::Recorder;
use crate::primitives::Step;
use crate::study::{Purpose, Run, RunId, Study, Warning};

pub const STEP_ORDER: &str = "step_order";
pub const STEP_UNITS: &str = "step_units";
pub const REPEATS: &str = "repeats";

/// So many equal values at a rung are no coincidence.
const TIES: usize = 4;

pub fn step_went_back(from: Step, to: Step) -> String {
    format!(
        "it reported step {to} after step {from}, and only rising steps count toward verdicts and scores; number the \
         steps through all folds or phases, or pass the final score to `finish`"
    )
}

pub fn repeated(step: Step, first: f64, again: f64) -> String {
    format!(
        "it reported {again} after {first} at step {step}, and only the first counts; report rising steps, or choose \
         with `[metric] repeats`"
    )
}

pub fn repeated_metric(step: Step, name: &str, first: f64, again: f64) -> String {
    format!("for `{name}`, {}", repeated(step, first, again))
}

/// A count cannot tell how far back the checkpoint was. `step` is that of the resumed attempt's first report.
pub fn counted_after_resume(step: Step) -> Warning {
    let text = format!(
        "it resumed, and its next report was counted as step {step}, which may be wrong, so it met no further rung; let \
         `[metric]` read the script's own step"
    );
    Warning {
        topic: "counted_after_resume".to_owned(),
        text,
        dropped: 0,
    }
}

/// The step at which a run is meant to end.
fn max_step(study: &Study, run: &Run) -> Option<Step> {
    study
        .spec
        .max_step_of(run.task.as_deref(), run.purpose == Purpose::Confirm)
}

pub fn far_past_the_end(study: &Study, run: RunId, step: Step) -> Option<Warning> {
    study.ladder.as_ref()?;
    let max_step = max_step(study, study.run(run))
        .filter(|end| step.as_f64() > (1.5 * end.as_f64()).ceil())?;
    let text = format!(
        "it reported step {step}, far past `max_step` = {max_step}, where nothing is pruned; do the script and \
         `[pruner]` count steps in the same unit?"
    );
    Some(Warning {
        topic: STEP_UNITS.to_owned(),
        text,
        dropped: 0,
    })
}

/// For a run that has completed. Without a pruner, a run that only calls `finish` has no need of steps.
pub fn ended_early(study: &Study, run: RunId) -> Option<Warning> {
    let (run, ladder) = (study.run(run), study.ladder_of(study.run(run)));
    let step = run
        .progress
        .filter(|progress| ladder.is_some() || progress.reports > 0)?
        .step;
    let max_step = max_step(study, run)?;
    let rungs = ladder
        .into_iter()
        .flat_map(|ladder| ladder.brackets.iter().flatten());
    let is_before_any_rung = rungs
        .min()
        .is_some_and(|first| step < *first && *first < max_step);
    let text = format!(
        "it completed at step {step}, but `max_step` is {max_step}, so its score may be from too early to compare; did \
         it stop short, or do the script and `[pruner]` count steps in different units?"
    );
    let is_early = is_before_any_rung || step.as_f64() < (max_step.as_f64() / 4.0).floor();
    is_early.then(|| Warning {
        topic: "ended_early".to_owned(),
        text,
        dropped: 0,
    })
}

/// For a run whose trial has results from before a parameter was added to the space.
pub fn missing_parameters(study: &Study, run: RunId) -> Option<Warning> {
    let params = &study.trial(study.run(run).trial).params;
    let missing = study
        .spec
        .space
        .axes()
        .find(|axis| !params.contains_key(&axis.name) && axis.applies_to(params))?;
    let (name, middle) = (&missing.name, missing.domain.decode(0.5));
    let text = format!(
        "it is older than `{name}` in `[space]` and has no value for it, so its new runs get no such argument, and \
         `{{{name}}}` is {middle} in them; a `[[start]]` table tries its values with a `{name}` of your choice"
    );
    Some(Warning {
        topic: format!("missing_parameter {name}"),
        text,
        dropped: 0,
    })
}

/// Ties waste training but make no score wrong, so this warning does not last.
pub fn check_rung(recorder: &mut Recorder, run: RunId, rung: Step) {
    let values = recorder
        .study
        .pool_of(recorder.study.run(run), rung)
        .ascending();
    if values.len() >= TIES && values.first() == values.last() {
        let text = format!(
            "the rung at step {rung} separates nothing: all {} trials there have the same reward, {}, and ties go on; \
             a later `min_step` may help",
            values.len(),
            values[0]
        );
        recorder.warn_once(format!("ties {rung}"), text);
    }
}
