//! The JSON form of a trial, its runs and their attempts.

use indexmap::IndexMap;
use serde::Serialize;

use super::curve::CurveForm;
use super::writer::Streamed;
use crate::assessment::{self, Excluded, Row, TaskScore};
use crate::primitives::{Code, Reward, Step};
use crate::space::Params;
use crate::statistics::Sample;
use crate::study::{
    Attempt, Ending, ExpectedScore, Origin, Parent, Phase, Purpose, Reason, Run, RunId, State,
    Study, TrialId, Verdict,
};
use crate::view::{self, StoredStudy, seconds};

/// A trial with all its runs and their curves.
pub fn trial<'a>(stored: StoredStudy<'a>, row: &Row<'a>) -> impl Serialize + use<'a> {
    #[derive(Serialize)]
    struct WithRuns<'a, R> {
        #[serde(flatten)]
        summary: TrialForm<'a>,
        runs: R,
    }
    let runs = row
        .trial
        .runs
        .iter()
        .map(move |id| RunForm::new(stored, stored.study.run(*id)));
    WithRuns {
        summary: TrialForm::new(stored.study, row),
        runs: Streamed(runs),
    }
}

/// A trial without its runs.
#[derive(Serialize)]
pub struct TrialForm<'a> {
    id: TrialId,
    params: Params,
    state: State,
    score: Option<f64>,
    std: Option<Reward>,
    n: usize,
    failed: usize,
    rank: Option<usize>,
    /// Why it cannot be the best.
    excluded: Option<&'static str>,
    origin: Origin,
    parent: Option<Parent>,
    schedule: Option<Vec<PhaseForm>>,
    /// The step that it trains to, if it was extended or forked to another than the study file's.
    max_step: Option<Step>,
    bracket: Option<u32>,
    confirmed: Option<ConfirmedForm>,
    estimate: Option<EstimateForm>,
    tasks: Option<IndexMap<String, TaskScore>>,
    baseline: bool,
    added: bool,
    killed: bool,
    outdated: bool,
    /// Those that `[metric] also` or `require` names.
    metrics: Option<IndexMap<&'a str, f64>>,
    /// A condition of `require` that it does not meet.
    breaks: Option<String>,
}

#[derive(Serialize)]
struct EstimateForm {
    mean: Reward,
    interval: [Reward; 2],
}

#[derive(Serialize)]
struct PhaseForm {
    step: Step,
    trial: TrialId,
    params: Params,
}

#[derive(Serialize)]
struct ConfirmedForm {
    mean: f64,
    std: Option<Reward>,
    n: usize,
    interval: Option<[Reward; 2]>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    tasks: IndexMap<String, TaskScore>,
}

impl<'a> TrialForm<'a> {
    pub fn new(study: &Study, row: &Row<'a>) -> Self {
        let confirmed = |sample: Sample| ConfirmedForm {
            mean: sample.mean,
            std: sample.std.map(Reward),
            n: sample.n,
            interval: sample
                .interval()
                .map(|interval| interval.bounds().map(Reward)),
            tasks: row.confirmed_tasks.clone(),
        };
        let estimate = |ExpectedScore { mean, interval }| EstimateForm {
            mean: Reward(mean),
            interval: interval.map(Reward),
        };
        let schedule = study.schedule(row.trial);
        let phase = |Phase {
                         step,
                         trial,
                         params,
                     }| PhaseForm {
            step,
            trial,
            params: study.spec.shown_params(params),
        };
        Self {
            id: row.trial.id,
            params: study.spec.shown_params(&row.trial.params),
            state: row.state,
            score: row.score.map(|score| score.mean),
            std: row.score.and_then(|score| score.std).map(Reward),
            n: row.score.map_or(0, |score| score.n),
            failed: row.failed,
            rank: row.rank(),
            excluded: row.excluded().map(Excluded::word),
            origin: row.trial.origin,
            parent: study.parent_of(row.trial),
            schedule: (!schedule.is_empty()).then(|| schedule.into_iter().map(phase).collect()),
            max_step: row.trial.max_step,
            bracket: row.trial.bracket,
            confirmed: row.confirmed.map(confirmed),
            estimate: row.estimate.map(estimate),
            tasks: (study.spec.tasks.is_some() || !row.tasks.is_empty()).then(|| row.tasks.clone()),
            baseline: study.baselines().contains(&row.trial.id),
            added: row.trial.origin == Origin::Added,
            killed: row.trial.killed,
            outdated: row.is_outdated,
            metrics: assessment::has_objectives(study).then(|| row.metrics.clone()),
            breaks: row.breach.map(|breach| breach.condition.to_string()),
        }
    }
}

/// A failure's last lines are left out, since a script may print its environment.
#[derive(Serialize)]
struct RunForm<'a> {
    id: RunId,
    seed: u64,
    purpose: Purpose,
    state: State,
    reason: Option<Reason>,
    detail: Option<&'a str>,
    score: Option<f64>,
    attempts: usize,
    host: Option<&'a str>,
    gpus: &'a [String],
    dir: String,
    command: Vec<String>,
    seconds: f64,
    history: Vec<AttemptForm<'a>>,
    verdicts: &'a [Verdict],
    task: Option<&'a str>,
    params: Params,
    code: Option<&'a Code>,
    outdated: bool,
    superseded: bool,
    #[serde(flatten)]
    curve: CurveForm<'a>,
}

impl<'a> RunForm<'a> {
    fn new(stored: StoredStudy<'a>, run: &'a Run) -> Self {
        let last = run.attempts.last();
        Self {
            id: run.id,
            seed: run.seed,
            purpose: run.purpose,
            state: run.state,
            reason: run.failure().map(|failure| failure.reason),
            detail: run.failure().map(|failure| failure.detail.as_str()),
            score: run.score(),
            attempts: run.attempts.len(),
            host: last.map(|attempt| attempt.host.as_str()),
            gpus: last.map_or(&[], |attempt| &attempt.place.gpus),
            dir: stored.dir.join(run.folder()).to_string_lossy().into_owned(),
            command: view::given_command(stored.study, run).unwrap_or_default(),
            seconds: seconds(view::running_time(stored.study, run)),
            history: run.attempts.iter().map(AttemptForm::new).collect(),
            verdicts: &run.verdicts,
            task: run.task.as_deref(),
            params: view::given_params(stored, run),
            code: last.and_then(|attempt| attempt.place.code.as_deref()),
            outdated: stored.study.is_outdated(run),
            superseded: run.superseded || stored.study.trial(run.trial).superseded,
            curve: CurveForm {
                dir: stored.dir,
                run: run.id,
            },
        }
    }
}

#[derive(Serialize)]
struct AttemptForm<'a> {
    host: &'a str,
    slot: u32,
    gpus: &'a [String],
    dir: &'a str,
    started: f64,
    ended: Option<f64>,
    outcome: &'static str,
    reason: Option<Reason>,
    detail: Option<&'a str>,
    code: Option<&'a Code>,
}

impl<'a> AttemptForm<'a> {
    fn new(attempt: &'a Attempt) -> Self {
        let (outcome, reason, detail) = match attempt.ended.as_ref().map(|(_, ending)| ending) {
            None => ("running", None, None),
            Some(Ending::Completed) => ("completed", None, None),
            Some(Ending::Paused(_)) => ("paused", None, None),
            Some(Ending::Pruned) => ("pruned", None, None),
            Some(Ending::Interrupted(cause)) => ("interrupted", None, Some(cause.as_str())),
            Some(Ending::Failed(failure)) => (
                "failed",
                Some(failure.reason),
                Some(failure.detail.as_str()),
            ),
        };
        let started = seconds(attempt.started);
        let ended = attempt.ended.as_ref().map(|(at, _)| seconds(*at));
        let Attempt { host, place, .. } = attempt;
        let code = place.code.as_deref();
        Self {
            host,
            slot: place.slot,
            gpus: &place.gpus,
            dir: &place.dir,
            started,
            ended,
            outcome,
            reason,
            detail,
            code,
        }
    }
}
