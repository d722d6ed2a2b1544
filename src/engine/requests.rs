//! Checks a user's request against the study and records it, whether or not the study is running.

use super::recorder::Recorder;
use super::{
    ControlAnswer, ControlRequest, EarlierResults, Engine, Input, Output, Settlement, StudyRequest,
    continuation, edits,
};
use crate::policy::{self, Decisions};
use crate::space::Params;
use crate::spec::{Mode, Source, Spec};
use crate::study::{Closing, Event, Origin, Request, State, Study, StudyError, TrialId, millis};

/// The records and curves that open a study that is not running as `start` asks, and then carry out the request, if there is one.
/// After a refusal there are none.
pub fn amend(
    stored: Option<Study>,
    start: &StudyRequest,
    request: Option<ControlRequest>,
) -> Result<(Vec<Output>, ControlAnswer), StudyError> {
    let is_new = stored.is_none();
    let (mut recorder, _) = edits::open(stored, start)?;
    if start.retry_failed {
        requeue_failed_runs(&mut recorder);
    }
    let answer = request.map_or(Ok(String::new()), |request| record(&mut recorder, request));
    policy::for_study(&recorder.study, Vec::new(), None).conclude(&mut recorder);
    let looks_done = recorder
        .study
        .closing
        .as_ref()
        .is_some_and(Closing::is_finished);
    // Otherwise a new study would look killed, and a finished one with new work would look done.
    if is_new || (looks_done && has_work_left(&recorder.study)?) {
        recorder.record(Event::Closed {
            closing: Closing::Interrupted,
        });
    }
    if answer.is_err() {
        recorder.outputs.clear();
    }
    Ok((recorder.outputs, answer))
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

/// A policy retries a run only when it comes to it, which one job of a submitted study may never do.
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
        ControlRequest::Reload {
            source,
            settlement,
            earlier,
        } => match reload(recorder, *source, settlement, earlier)? {
            Some(done) => (Request::Reload, done),
            None => return Ok(NO_CHANGE.to_owned()),
        },
        ControlRequest::Continue(asked) => return Ok(continuation::record(recorder, &asked)?.text),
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

/// Says what was done, or gives `None` if there was nothing to record.
fn reload(
    recorder: &mut Recorder,
    source: Source,
    settlement: Option<Settlement>,
    earlier: EarlierResults,
) -> Result<Option<String>, String> {
    let study = &recorder.study;
    let source = study.with_own_defaults(source);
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
    if source == study.source && settlement.is_none() {
        return Ok(None);
    }
    let request = StudyRequest {
        source,
        root: study.root.clone(),
        settlement,
        earlier,
        ..StudyRequest::default()
    };
    let lines = edits::review(study, &request)?;
    edits::take_in(recorder, &request).map_err(|error| error.to_string())?;
    Ok(Some(match settlement {
        _ if !lines.is_empty() => format!("reloaded:\n    {}", lines.join("\n    ")),
        Some(Settlement::AcceptChanges) => "the earlier results count as current".to_owned(),
        Some(Settlement::RerunOutdated) => "the outdated results are set aside".to_owned(),
        None => NO_CHANGE.to_owned(),
    }))
}

fn check_kill(study: &Study, id: TrialId) -> Result<(), String> {
    let trial = study.find_trial(id)?;
    let has_open_run = || {
        trial
            .runs
            .iter()
            .any(|run| !study.run(*run).state.has_ended())
    };
    // A grid's cell counts as completed with only some of its seeds.
    let lacks_seeds = || study.spec.mode == Mode::Grid && study.lacks_runs(trial);
    if trial.killed {
        Err(format!("trial {id} has been killed already"))
    } else if !study.trial_state(trial).has_ended() || has_open_run() || lacks_seeds() {
        Ok(())
    } else {
        Err(format!(
            "trial {id} has ended already, and its result stands"
        ))
    }
}

fn add(recorder: &mut Recorder, params: Params, version: usize) -> Result<TrialId, String> {
    let study = &recorder.study;
    if study.spec.mode == Mode::Grid {
        return Err(
            "a grid runs its cells and no other trial\n  = hint: add the values to `[space]`, and reload".into()
        );
    }
    if study.spec.mode == Mode::Pbt {
        return Err("a population chooses its own members\n  = hint: `tune fork` tries values on one that has ended".into());
    }
    if version != study.version() {
        return Err("the study file was reloaded just now; try again".to_owned());
    }
    if study
        .spec
        .time_limit
        .is_some_and(|limit| millis(limit) <= recorder.now)
    {
        return Err(
            "the search has reached its `time_limit`\n  = hint: raise it, and reload".to_owned(),
        );
    }
    Ok(recorder.create_trial(params, Origin::Added))
}
