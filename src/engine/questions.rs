//! Stops a study whose reports are ambiguous, early and with nothing lost, and takes the answer.

use super::curves::CurveTally;
use super::recorder::Recorder;
use crate::primitives::Step;
use crate::spec::Restarts;
use crate::study::{Ending, Event, Purpose, Question, Run, RunId, State, Study, Topic};

/// The topic of the warning that marks a run whose steps started again.
pub const RESTART: &str = "restart";
/// A run is far past `max_step` at this many times that step.
const FAR_PAST: f64 = 2.0;

pub fn ask(recorder: &mut Recorder, topic: Topic, text: String) {
    if recorder.study.question.is_none() {
        recorder.record(Event::Asked(Question { topic, text }));
    }
}

/// `is_over` says that no more curves will come.
pub fn check_direction(recorder: &mut Recorder, curves: &CurveTally, is_over: bool) {
    if recorder.study.spec.has_direction {
        return;
    }
    if let Some(runs) = curves.falling_like_losses(is_over) {
        let text = format!(
            "the curves of {runs} runs fall as a loss does, but the study does not say that lower is better\n  \
             = hint: add `direction = \"minimize\"` at the top of the study file, or `--set direction=minimize`, \
             and run it again; if higher is better, say \"maximize\". Every result is kept"
        );
        ask(recorder, Topic::Direction, text);
    }
}

/// The rungs lie below `max_step`, so in the wrong unit they prune at the very start of training.
pub fn check_step_units(recorder: &mut Recorder, id: RunId, step: Step) {
    let study = &recorder.study;
    let max_step_of = |run: &Run| {
        study
            .spec
            .max_step_of(run.task.as_deref(), run.purpose == Purpose::Confirm)
    };
    let run = study.run(id);
    let Some(max_step) = max_step_of(run) else {
        return;
    };
    // A run that has ended near `max_step` shows that the unit is right.
    let ends_near_max_step = |run: &Run| {
        let share = run
            .progress
            .zip(max_step_of(run))
            .map(|(end, max_step)| end.step.as_f64() / max_step.as_f64());
        run.state == State::Completed
            && share.is_some_and(|share| (1.0 / FAR_PAST..=FAR_PAST).contains(&share))
    };
    if !study.runs.iter().any(ends_near_max_step) {
        let text = format!(
            "trial {} reported step {step}, far past `max_step` = {max_step}, so the rungs lie at the very start of \
             its training; no prune so far counts\n  = hint: set `[pruner] max_step` to the last step that the script \
             reports, in the script's own unit, and run the study again",
            run.trial
        );
        ask(recorder, Topic::StepUnits, text);
    }
}

/// The step from which a run of a study with a pruner is far past its end.
pub fn far_past(study: &Study, run: &Run) -> Option<f64> {
    if study.ladder.is_none() || run.is_beyond_rungs() {
        return None;
    }
    let max_step = study
        .spec
        .max_step_of(run.task.as_deref(), run.purpose == Purpose::Confirm)?;
    Some((FAR_PAST * max_step.as_f64()).ceil())
}

pub fn ask_about_restart(recorder: &mut Recorder, run: RunId, what_happened: &str) {
    let text = format!(
        "trial {}: {what_happened}\n  = hint: number the steps through all phases or folds, or pass the final score to \
         `finish`; or set `[metric] restarts` to \"continue\" to score the last phase, or to \"ignore\" to score the \
         first. Then run the study again",
        recorder.study.run(run).trial
    );
    ask(recorder, Topic::Restart, text);
}

/// `has_replied` says that the user has changed something, or has given a flag.
pub fn take_answer(recorder: &mut Recorder, has_replied: bool) {
    let study = &recorder.study;
    let Some(topic) = study.question.as_ref().map(|question| question.topic) else {
        return;
    };
    let is_answered = if topic == Topic::Direction {
        study.spec.has_direction
    } else {
        has_replied
    };
    if !is_answered {
        return;
    }
    recorder.record(Event::Answered);
    match topic {
        Topic::Direction => {}
        Topic::StepUnits => void_verdicts(recorder),
        Topic::Restart => settle_restarted_runs(recorder),
    }
}

/// A run whose steps started again was scored on its first phase. Unless that is what the user
/// wants, it runs again.
fn settle_restarted_runs(recorder: &mut Recorder) {
    let study = &recorder.study;
    let has_restarted = |run: &&Run| {
        let mut warnings = study
            .scoring_attempts(run)
            .flat_map(|attempt| &attempt.warnings);
        run.state == State::Completed && warnings.any(|warning| warning.topic == RESTART)
    };
    let settle = |run: &Run| match study.spec.metric.restarts {
        Restarts::Ignore => Event::Rescored {
            run: run.id,
            ending: Ending::Completed,
            progress: run.progress,
        },
        Restarts::Ask | Restarts::Continue => Event::Voided { run: run.id },
    };
    for event in Vec::from_iter(study.runs.iter().filter(has_restarted).map(settle)) {
        recorder.record(event);
    }
}

/// Lets every run that a rung has pruned run again, since the rungs judged by a wrong setting.
pub fn void_verdicts(recorder: &mut Recorder) {
    let study = &recorder.study;
    let was_pruned = |run: &&Run| {
        run.state == State::Pruned && study.is_result(run) && run.live_attempt().is_none()
    };
    for run in Vec::from_iter(study.runs.iter().filter(was_pruned).map(|run| run.id)) {
        recorder.record(Event::Voided { run });
    }
}
