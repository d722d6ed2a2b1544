//! Checks a user's request against the study and records it, whether or not the study is running.

use super::recorder::Recorder;
use super::{ControlAnswer, ControlRequest, EarlierResults, Engine, Input, Output, StudyRequest};
use crate::pruner;
use crate::space::Params;
use crate::spec::{Mode, Source, Spec};
use crate::study::{Closing, Event, Record, Request, State, Study, StudyError, TrialId, millis};

/// The records that open a study that is not running as `start` asks, and then carry out the request, if there is one.
/// After a refusal there are none.
pub fn amend(
    stored: Option<Study>,
    start: &StudyRequest,
    request: Option<ControlRequest>,
) -> Result<(Vec<Record>, ControlAnswer), StudyError> {
    let is_new = stored.is_none();
    let (mut recorder, _) = Recorder::open(stored, start)?;
    if start.retry_failed {
        requeue_failed_runs(&mut recorder);
    }
    let answer = request.map_or(Ok(String::new()), |request| record(&mut recorder, request));
    let looks_done = matches!(
        recorder.study.closing,
        Some(Closing::Done | Closing::TargetReached | Closing::TimeLimit)
    );
    // Otherwise a new study would look killed, and a finished one with new work would look done.
    if is_new || (looks_done && has_work_left(&recorder.study)?) {
        recorder.record(Event::Closed {
            closing: Closing::Interrupted,
        });
    }
    let outputs = recorder.outputs.into_iter().filter(|_| answer.is_ok());
    let records = outputs.filter_map(|output| {
        if let Output::Record(record) = output {
            Some(record)
        } else {
            None
        }
    });
    Ok((records.collect(), answer))
}

/// Whether a start would run anything.
fn has_work_left(study: &Study) -> Result<bool, StudyError> {
    let start = StudyRequest {
        source: study.source.clone(),
        root: study.root.clone(),
        ..StudyRequest::default()
    };
    let mut engine = Engine::open(Some(study.clone()), &start)?;
    engine.handle(study.now, Input::Deadline);
    Ok(engine.study().closing.is_none())
}

/// A scheduler retries a run only when it comes to it, which one job of a submitted study may never do.
fn requeue_failed_runs(recorder: &mut Recorder) {
    let study = &recorder.study;
    let wanted = study
        .trials
        .iter()
        .filter(|trial| study.is_within_budget(trial) && !study.is_left_over(trial));
    let failed = wanted
        .flat_map(|trial| study.own_runs(trial))
        .filter(|run| run.state == State::Failed);
    Vec::from_iter(failed.map(|run| run.id))
        .into_iter()
        .for_each(|run| recorder.record(Event::Requeued { run }));
}

/// A refusal records nothing.
pub(super) fn record(recorder: &mut Recorder, request: ControlRequest) -> ControlAnswer {
    let (request, done) = match request {
        ControlRequest::Stop => (Request::Stop, "stopping".to_owned()),
        ControlRequest::Drain => (Request::Drain, "starting no more runs".to_owned()),
        ControlRequest::Reload { source, .. } if *source == recorder.study.source => {
            return Ok(NO_CHANGE.to_owned());
        }
        ControlRequest::Reload {
            source,
            accept_changes,
            earlier,
        } => (
            Request::Reload,
            reload(recorder, *source, accept_changes, earlier)?,
        ),
        ControlRequest::Kill(trial) => {
            check_kill(&recorder.study, trial)?;
            (Request::Kill(trial), format!("killed trial {trial}"))
        }
        ControlRequest::Add { params, version } => {
            let trial = add(recorder, params, version)?;
            (Request::Add(trial), format!("added trial {trial}"))
        }
    };
    recorder.record(Event::Requested(request));
    Ok(done)
}

const NO_CHANGE: &str = "nothing has changed";

fn reload(
    recorder: &mut Recorder,
    source: Source,
    accept_changes: bool,
    earlier: EarlierResults,
) -> ControlAnswer {
    let study = &recorder.study;
    let spec = Spec::parse_to_run(&source).map_err(|error| error.to_string())?;
    let changes = spec.changes_from(&study.spec);
    if let Some(change) = changes
        .iter()
        .find(|change| ["mode", "code.snapshot"].contains(&change.key.as_str()))
    {
        return Err(format!(
            "this change needs a restart:\n    {}\n  = hint: `tune stop --drain` lets the live runs end first",
            change.description
        ));
    }
    let listed = |only_breaking: bool| -> String {
        let chosen = changes
            .iter()
            .filter(|change| change.breaking || !only_breaking);
        chosen
            .map(|change| format!("\n    {}", change.description))
            .collect()
    };
    let is_under_way =
        study.has_results() || study.runs.iter().any(|run| run.live_attempt().is_some());
    if changes.iter().any(|change| change.breaking) && is_under_way && !accept_changes {
        return Err(format!(
            "the study has changed so that new scores cannot be compared with earlier ones:{}\n  = hint: \
             `--accept-changes` keeps the results and goes on",
            listed(true)
        ));
    }
    let done = if changes.is_empty() {
        NO_CHANGE.to_owned()
    } else {
        format!("reloaded:{}", listed(false))
    };
    recorder.reconfigure(source, &spec, earlier);
    Ok(done)
}

fn check_kill(study: &Study, id: TrialId) -> Result<(), String> {
    let Some(trial) = study.trials.get(id.0 as usize) else {
        return Err(format!(
            "there is no trial {id}: the study has {}, numbered from 0",
            study.trials.len()
        ));
    };
    let has_open_run = || {
        trial
            .runs
            .iter()
            .any(|run| !study.run(*run).state.has_ended())
    };
    // A grid's cell counts as completed with only some of its seeds.
    let lacks_seeds = || study.spec.mode == Mode::Grid && study.lacks_runs(trial);
    match () {
        () if trial.killed => Err(format!("trial {id} has been killed already")),
        () if !study.trial_state(trial).has_ended() || has_open_run() || lacks_seeds() => Ok(()),
        () => Err(format!(
            "trial {id} has ended already, and its result stands"
        )),
    }
}

fn add(recorder: &mut Recorder, params: Params, version: usize) -> Result<TrialId, String> {
    let study = &recorder.study;
    if study.spec.mode == Mode::Grid {
        return Err(
            "a grid runs its cells and no other trial\n  = hint: add the values to `[space]`, and reload".into()
        );
    }
    if version != study.version() {
        return Err("the study file was reloaded just now; try again".to_owned());
    }
    let searched = recorder.now.saturating_sub(study.confirming_time);
    if study
        .spec
        .time_limit
        .is_some_and(|limit| millis(limit) <= searched)
    {
        return Err(
            "the search has reached its `time_limit`\n  = hint: raise it, and reload".to_owned(),
        );
    }
    let trial = TrialId(study.trials.len() as u32);
    let bracket = study
        .ladder
        .as_ref()
        .map(|ladder| pruner::bracket(ladder, trial));
    recorder.record(Event::TrialCreated {
        trial,
        params,
        bracket,
    });
    Ok(trial)
}
