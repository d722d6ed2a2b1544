//! Takes in today's study file and code, at a start or a reload, and what the user says of the
//! results from before them.

use std::sync::Arc;

use indexmap::IndexSet;

use super::configuration::configured;
use super::outcome;
use super::recorder::Recorder;
use super::{Settlement, StudyRequest, questions};
use crate::assessment::Assessment;
use crate::spec::{Change, Defaults, Effect, Source, Spec};
use crate::study::{Ending, Event, Record, Run, RunId, State, Study, StudyError, TrialId};
use crate::wire::ReportSource;

/// How today's study file and code differ from the stored ones.
#[derive(Default)]
pub struct Edits {
    changes: Vec<Change>,
    /// The files of the code that have other contents.
    files: Vec<String>,
    has_other_space: bool,
}

impl Edits {
    /// Whether only `[metric]` has changed, and has been tried on all that the failed runs left.
    /// To train them again would then find nothing more.
    pub fn only_read_again(&self, study: &Study) -> bool {
        let is_reading =
            |change: &Change| matches!(change.effect, Effect::Nothing | Effect::Reading);
        let mut failures = study.runs.iter().filter_map(Run::failure);
        !self.has_other_space
            && self.files.is_empty()
            && self.changes.iter().all(is_reading)
            && study.spec.metric.source != ReportSource::Socket
            && failures.all(outcome::exited_well)
    }

    /// Whether a run that failed before might go otherwise now.
    pub fn change_runs(&self) -> bool {
        self.has_other_space
            || !self.files.is_empty()
            || self
                .changes
                .iter()
                .any(|change| change.effect != Effect::Nothing)
    }

    fn lines(&self, is_listed: impl Fn(Effect) -> bool) -> Vec<String> {
        let listed = self
            .changes
            .iter()
            .filter(|change| is_listed(change.effect));
        let files = self.files.iter().map(|path| format!("{path}: edited"));
        listed
            .map(|change| change.description.clone())
            .chain(files)
            .collect()
    }
}

/// Begins a study or takes up a stored one, as the request has it today.
pub fn open(
    stored: Option<Study>,
    request: &StudyRequest,
) -> Result<(Recorder, Edits), StudyError> {
    let mut recorder = match stored {
        Some(mut study) => {
            let abandoned = study.end_abandoned_attempts();
            Recorder::new(study, abandoned)
        }
        None => {
            let source = Source {
                defaults: Defaults::default(),
                ..request.source.clone()
            };
            let spec = Spec::parse(&source)?;
            let first = Record(
                0,
                configured(
                    None,
                    &spec,
                    source,
                    request.root.clone(),
                    request.drawn_seed,
                ),
            );
            Recorder::new(Study::begin(first.clone())?, vec![first])
        }
    };
    let edits = take_in(&mut recorder, request)?;
    Ok((recorder, edits))
}

/// Records the edits, whatever becomes of the results from before them. `review` says beforehand
/// whether the user has to be asked.
pub fn take_in(recorder: &mut Recorder, request: &StudyRequest) -> Result<Edits, StudyError> {
    let former = Arc::clone(&recorder.study.spec);
    let mut edits = Edits::default();
    let source = recorder.study.with_own_defaults(request.source.clone());
    if source != recorder.study.source || request.root != recorder.study.root {
        let spec = Spec::parse(&source)?;
        edits.changes = spec.changes_from(&former);
        edits.has_other_space = spec.space != former.space;
        recorder.record(configured(
            Some(&recorder.study),
            &spec,
            source,
            request.root.clone(),
            0,
        ));
    }
    if let Some(snapshot) = &request.snapshot {
        recorder.record(Event::SnapshotTaken(snapshot.clone()));
    }
    let mut digests = request.earlier.code.clone();
    digests.retain(|path, digest| {
        recorder
            .study
            .code_digests()
            .get(path)
            .is_some_and(|known| known != digest)
    });
    if !digests.is_empty() {
        edits.files = digests.keys().cloned().collect();
        recorder.record(Event::CodeSeen(digests));
    }
    recorder.earlier = request.earlier.studies.clone();
    for rescoring in &request.earlier.rescored {
        rescoring.record(recorder);
    }

    let has_replied = edits.change_runs() || request.settlement.is_some() || request.retry_failed;
    questions::take_answer(recorder, has_replied);
    for rescoring in &request.earlier.rescored {
        rescoring.record_disorder(recorder);
    }
    if recorder.study.spec.direction != former.direction {
        questions::void_verdicts(recorder);
    }
    match request.settlement {
        Some(Settlement::AcceptChanges) => accept_changes(recorder),
        Some(Settlement::RerunOutdated) => supersede_outdated_trials(recorder),
        None => {}
    }
    Ok(edits)
}

fn accept_changes(recorder: &mut Recorder) {
    if recorder.study.has_edits() {
        recorder.record(Event::ChangesAccepted);
    }
}

/// A trial goes as a whole, and a new one takes its place, so that the new runs get the same seeds
/// in folders of their own.
fn supersede_outdated_trials(recorder: &mut Recorder) {
    let study = &recorder.study;
    let trials = study
        .trials
        .iter()
        .filter(|trial| !trial.superseded && !trial.killed);
    let outdated = trials.filter(|trial| {
        study
            .own_runs(trial)
            .any(|run| !study.edits_since(run).is_empty())
    });
    let outdated: Vec<TrialId> = outdated.map(|trial| trial.id).collect();
    for trial in outdated {
        recorder.record(Event::TrialSuperseded { trial });
    }
}

/// The edits since the study last ran, a line each. It is a refusal if the user has to say first what
/// becomes of the results from before them.
pub fn review(stored: &Study, request: &StudyRequest) -> Result<Vec<String>, String> {
    let is_unchanged = stored.with_own_defaults(request.source.clone()) == stored.source
        && request
            .earlier
            .code
            .iter()
            .all(|(path, digest)| stored.code_digests().get(path) == Some(digest));
    if is_unchanged && !stored.has_edits() {
        return Ok(Vec::new());
    }
    let mut recorder = Recorder::new(stored.clone(), Vec::new());
    let edits = take_in(&mut recorder, request).map_err(|error| error.to_string())?;
    if request.settlement.is_some() {
        return Ok(edits.lines(|_| true));
    }
    let study = &recorder.study;
    let mut causes = edits.lines(|effect| effect != Effect::Nothing);
    let at_stake = |run: &&Run| is_at_stake(study, run) && !study.is_comparable(run);
    let outdated = study
        .trials
        .iter()
        .filter(|trial| !trial.superseded && !trial.killed && !study.is_removed(trial));
    let outdated: Vec<&Run> = outdated
        .flat_map(|trial| study.own_runs(trial))
        .filter(at_stake)
        .collect();
    let newly_outdated: Vec<RunId> = outdated
        .iter()
        .map(|run| run.id)
        .filter(|run| stored.is_comparable(stored.run(*run)))
        .collect();

    let is_under_way = stored
        .runs
        .iter()
        .any(|run| stored.is_result(run) || run.live_attempt().is_some());
    // An edit that answers the study's own question needs no further word.
    let judges_otherwise = edits
        .changes
        .iter()
        .any(|change| change.effect == Effect::Judging)
        && is_under_way
        && stored.question.is_none();
    // A confirmation is itself a way to settle an edit that the study already knows of.
    let is_unsettled = || {
        let doubt = Assessment::of(study).doubt_of_edits();
        request.confirm.is_none() && doubt.is_some_and(|doubt| doubt.withholds_winner())
    };
    if newly_outdated.is_empty() && !judges_otherwise && (outdated.is_empty() || !is_unsettled()) {
        return Ok(edits.lines(|_| true));
    }
    if causes.is_empty() {
        let named: IndexSet<String> = outdated
            .iter()
            .flat_map(|run| study.edits_since(run))
            .collect();
        causes.extend(named.into_iter().map(|name| format!("{name}: edited")));
    }
    let mut refusal = refusal(&causes);
    if stored.snapshot().is_some() && !edits.files.is_empty() {
        refusal += "; given the study directory in place of the study file, tune goes on with the code as it was";
    }
    Err(refusal)
}

/// Whether the run has training behind it that the user would not want to lose unasked.
fn is_at_stake(study: &Study, run: &Run) -> bool {
    let ending = run
        .attempts
        .last()
        .and_then(|attempt| attempt.ended.as_ref());
    let was_interrupted = matches!(ending, Some((_, Ending::Interrupted(_))));
    let has_checkpoint = study.spec.run.checkpoints && (run.progress.is_some() || was_interrupted);
    // A run that is given other values begins anew, whatever its folder holds.
    let would_resume =
        || *study.params_without_task(run) == study.with_todays_constants(study.trial(run.trial));
    match run.state {
        State::Completed | State::Pruned => study.is_result(run) && study.has_todays_seed(run),
        State::Running => true,
        State::Waiting | State::Failed => has_checkpoint && !run.must_begin_anew && would_resume(),
    }
}

fn refusal(causes: &[String]) -> String {
    const MOST_LISTED: usize = 20;
    let mut listed: String = causes
        .iter()
        .take(MOST_LISTED)
        .map(|cause| format!("\n    {cause}"))
        .collect();
    if causes.len() > MOST_LISTED {
        listed += &format!("\n    and {} more", causes.len() - MOST_LISTED);
    }
    format!(
        "the study has changed so that new scores cannot be compared with earlier ones:{listed}\n  \
         = hint: `--rerun-outdated` sets the earlier results aside and trains again; `--accept-changes` \
         keeps them, if the edit does not affect scores; `--fresh` starts the study again"
    )
}
