//! Checks and records what `tune extend` and `tune fork` ask for.

use super::Continuation;
use super::recorder::Recorder;
use crate::assessment::{Assessment, Excluded, Row};
use crate::primitives::Step;
use crate::space::Params;
use crate::spec::Mode;
use crate::study::{Checkpoint, Event, Reason, Run, State, Study, Trial, TrialId};

/// The trials that are to train on, and that in words.
pub struct Continued {
    pub trials: Vec<TrialId>,
    pub text: String,
}

/// A refusal records nothing. Asking again for what is under way only names it again, so the same
/// command goes on after an interruption.
pub fn record(recorder: &mut Recorder, continuation: &Continuation) -> Result<Continued, String> {
    let study = &recorder.study;
    if !study.spec.run.checkpoints {
        return Err("this needs a script that resumes from {tune.dir}\n  = hint: if it does, set `[run] checkpoints = true`, \
                    or `[run] resume_args`".to_owned());
    }
    if study.spec.metric.source.counts_steps() {
        return Err("this needs the script's own steps, which `[metric]` only counts\n  = hint: let it read them".to_owned());
    }
    match continuation {
        Continuation::Extend {
            max_step,
            top,
            trials,
        } => extend(recorder, *max_step, *top, trials),
        Continuation::Fork {
            trial,
            values,
            max_step,
        } => fork(recorder, *trial, values, *max_step),
    }
}

fn extend(
    recorder: &mut Recorder,
    step: Step,
    top: usize,
    named: &[TrialId],
) -> Result<Continued, String> {
    let study = &recorder.study;
    let assessment = Assessment::of(study);
    let max_step = own_max_step(study, step);
    let is_extended = |trial: &Trial| trial.is_continued && trial.max_step == max_step;
    // A new fork of this length has no stretch of its own, and is not what an earlier command chose.
    let is_under_way = |row: &&Row| {
        let mut runs = study.own_runs(row.trial);
        is_extended(row.trial)
            && !row.state.has_ended()
            && runs.any(|run| !run.stretches.is_empty())
    };
    let mut rows: Vec<&Row> = assessment.rows.iter().filter(is_under_way).collect();
    rows.extend(assessment.ranked());
    rows.truncate(top);
    for trial in named {
        rows.push(assessment.row_of(study.find_trial(*trial)?.id));
    }
    let mut trials: Vec<TrialId> = rows
        .iter()
        .flat_map(|row| &row.trials)
        .map(|trial| trial.id)
        .collect();
    trials.sort_unstable();
    trials.dedup();
    if trials.is_empty() {
        return Err("no trial can be the best, so there is none to extend\n  = hint: name one with `--trial`".to_owned());
    }

    let mut events = Vec::new();
    for trial in trials.iter().map(|trial| study.trial(*trial)) {
        let is_short = study
            .own_runs(trial)
            .any(|run| run.max_step != max_step || run.state == State::Pruned);
        if !is_extended(trial) || is_short {
            let reached = reached_step(&assessment, trial)?;
            if step <= reached && !is_extended(trial) {
                return Err(format!(
                    "trial {} has reached step {reached}, so `--max-step` must be above that",
                    trial.id
                ));
            }
            events.push(Event::Extended {
                trial: trial.id,
                max_step,
            });
        }
    }
    for event in events {
        recorder.record(event);
    }
    let numbers: Vec<String> = trials.iter().map(TrialId::to_string).collect();
    let noun = if trials.len() == 1 { "trial" } else { "trials" };
    Ok(Continued {
        text: format!("extending {noun} {} to step {step}", numbers.join(", ")),
        trials,
    })
}

fn fork(
    recorder: &mut Recorder,
    parent: TrialId,
    values: &Params,
    step: Option<Step>,
) -> Result<Continued, String> {
    let study = &recorder.study;
    if study.spec.mode == Mode::Grid {
        return Err("a grid runs its cells and no other trial\n  = hint: `tune extend` trains a cell longer".to_owned());
    }
    let parent = study.find_trial(parent)?;
    let reached = reached_step(&Assessment::of(study), parent)?;
    if study.own_runs(parent).any(has_trained_past_result) {
        return Err(format!(
            "trial {0} may have trained past step {reached} in an extension that failed, so the step of \
             its checkpoint is not known\n  = hint: finish that first, with `tune extend --trial {0}`",
            parent.id
        ));
    }
    let max_step = step.map_or(parent.max_step, |step| own_max_step(study, step));
    if let Some(end) = max_step
        .or(study.spec.max_step)
        .filter(|end| *end <= reached)
    {
        return Err(format!(
            "trial {} has reached step {reached}, so a fork that ends at step {end} has nothing to train\n  = hint: give \
             a higher `--max-step`",
            parent.id
        ));
    }
    let params = changed_values(study, parent, values)?;
    let is_the_same = |trial: &&Trial| {
        let has_parent = study
            .parent_of(trial)
            .is_some_and(|own| own.trial == parent.id);
        has_parent
            && (&trial.params, trial.max_step) == (&params, max_step)
            && !study.trial_state(trial).has_ended()
    };
    let under_way = study.trials.iter().find(is_the_same).map(|trial| trial.id);
    let trial = under_way.unwrap_or(TrialId(study.trials.len() as u32));
    let text = format!(
        "trial {trial} goes on from trial {} at step {reached}",
        parent.id
    );
    if under_way.is_none() {
        let runs = study
            .own_runs(parent)
            .filter(|run| !run.extra && run.state.ended_well());
        let sources: Vec<Checkpoint> = runs.filter_map(|run| run.last_checkpoint()).collect();
        if sources.is_empty() {
            return Err(format!(
                "trial {} has left no checkpoint to go on from",
                parent.id
            ));
        }
        recorder.record(Event::Forked {
            trial,
            params,
            sources,
            max_step,
            seat: None,
        });
    }
    Ok(Continued {
        trials: vec![trial],
        text,
    })
}

/// A failed extension gives a run its earlier result back, but not its earlier files.
fn has_trained_past_result(run: &Run) -> bool {
    let Some(failure) = run.last_failure() else {
        return false;
    };
    run.state.ended_well() && !matches!(failure.reason, Reason::NotStarted | Reason::NotResumed)
}

fn changed_values(study: &Study, parent: &Trial, values: &Params) -> Result<Params, String> {
    let space = &study.spec.space;
    let mut frozen = study.spec.pbt.iter().flat_map(|pbt| &pbt.frozen);
    if let Some(name) = frozen.find(|name| {
        values
            .get(*name)
            .is_some_and(|value| parent.params.get(*name) != Some(value))
    }) {
        return Err(format!(
            "`{name}` is in `[pbt] frozen`, so a checkpoint cannot change it"
        ));
    }
    let mut chosen = study.with_todays_constants(parent);
    chosen.retain(|name, _| space.axes().any(|axis| axis.name == *name));
    chosen.extend(values.clone());
    let params = space.decode(&[], &chosen);
    if !space.allows(&params) {
        return Err("these values break the study's `constraints`".to_owned());
    }
    Ok(params)
}

/// `None` for the length that the study file gives every run.
fn own_max_step(study: &Study, step: Step) -> Option<Step> {
    let mut usual = study
        .task_names()
        .map(|task| study.spec.max_step_of(task, false));
    Some(step).filter(|_| !usual.all(|usual| usual == Some(step)))
}

/// How far the trial has trained, or why nothing can go on from it.
fn reached_step(assessment: &Assessment, trial: &Trial) -> Result<Step, String> {
    let study = assessment.study;
    let mut runs = trial.runs.iter().map(|run| study.run(*run));
    let ended_well = study.own_runs(trial).filter(|run| run.state.ended_well());
    let reached = ended_well.filter_map(|run| Some(run.progress?.step)).max();
    let obstacle = match (assessment.row_of(trial.id).excluded(), reached) {
        (Some(Excluded::Killed), _) => "it was killed",
        (Some(Excluded::Outdated), _) => "its results are from before an edit",
        (Some(Excluded::Removed), _) => "the study file no longer has its values",
        _ if runs.any(|run| run.live_attempt().is_some()) => "it is still running",
        (_, Some(step)) => return Ok(step),
        (_, None) => "none of its runs has completed or been pruned with a report",
    };
    Err(format!(
        "nothing can go on from trial {}, since {obstacle}",
        trial.id
    ))
}
