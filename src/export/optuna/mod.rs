//! A study as the journal file that Optuna's `JournalFileBackend` and optuna-dashboard open: a JSON operation on each
//! line, and one Optuna trial for each trial, with the same number.

mod distribution;

use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::json;
use crate::assessment::{self, Assessment, Row};
use crate::journal::curves::Curve;
use crate::primitives::Report;
use crate::spec::Direction;
use crate::study::{Millis, State, Study, Trial};
use crate::view::{self, StoredStudy, text};
use distribution::Distribution;

/// The numbers of Optuna's `JournalOperation`.
#[derive(Clone, Copy)]
enum Operation {
    CreateStudy = 0,
    SetStudyUserAttribute = 2,
    SetStudySystemAttribute = 3,
    CreateTrial = 4,
}

/// The numbers of Optuna's `TrialState`.
#[derive(Clone, Copy, PartialEq)]
enum TrialState {
    Running = 0,
    Complete = 1,
    Pruned = 2,
    Fail = 3,
    Waiting = 4,
}

#[derive(Serialize)]
struct Line {
    op_code: u8,
    worker_id: &'static str,
    #[serde(flatten)]
    fields: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    intermediate_values: Option<IntermediateValues>,
}

impl Line {
    fn new(operation: Operation, fields: Value) -> Self {
        Self {
            op_code: operation as u8,
            worker_id: "tune",
            fields,
            intermediate_values: None,
        }
    }
}

/// It holds one curve in memory at a time.
pub fn write(output: &mut impl Write, stored: StoredStudy) -> anyhow::Result<()> {
    let study = stored.study;
    let also = &stored.study.spec.metric.also;
    let mut log =
        |operation: Operation, fields: Value| json::write(output, &Line::new(operation, fields));
    let directions = [&study.spec.direction].into_iter().chain(also.values());
    let directions: Vec<u8> = directions
        .map(|direction| {
            if *direction == Direction::Minimize {
                1
            } else {
                2
            }
        })
        .collect();
    let name = stored.dir.file_stem().unwrap_or_default().to_string_lossy();
    log(
        Operation::CreateStudy,
        json!({"study_name": name, "directions": directions}),
    )?;
    let assessment = Assessment::of(study);
    let best = assessment.best().map(|best| best.trial.id);
    log(
        Operation::SetStudyUserAttribute,
        json!({"study_id": 0, "user_attr": {"best": best}}),
    )?;
    if !also.is_empty() {
        let names: Vec<&str> = ["score"]
            .into_iter()
            .chain(also.keys().map(String::as_str))
            .collect();
        log(
            Operation::SetStudySystemAttribute,
            json!({"study_id": 0, "system_attr": {"study:metric_names": names}}),
        )?;
    }

    let distributions = view::parameter_names(study)
        .into_iter()
        .map(|name| (name, Distribution::of(study, name)));
    let distributions: IndexMap<&str, Distribution> = distributions.collect();
    for trial in &study.trials {
        let row = assessment.of_trial(trial);
        let line = Line {
            intermediate_values: Some(IntermediateValues::of(stored, trial)?),
            ..Line::new(
                Operation::CreateTrial,
                trial_fields(study, &row, &distributions),
            )
        };
        json::write(output, &line)?;
    }
    Ok(())
}

/// Optuna knows neither confirmations nor estimates, so its `best_trial` can be another than the winner.
pub fn caveat(study: &Study) -> Option<String> {
    let scored = study
        .trials
        .iter()
        .filter_map(|trial| Some((trial.id, assessment::feasible_score(study, trial)?)));
    let upward = |score| study.spec.direction.upward(score);
    let (top, score) = scored
        .rev()
        .max_by(|a, b| upward(a.1).total_cmp(&upward(b.1)))?;
    let best = Assessment::of(study).best().map(|best| best.trial.id);
    let winner = best.map_or("there is no best trial".to_owned(), |best| {
        format!("the best is trial {best}")
    });
    (best.and_then(|best| assessment::completed_score(study, study.trial(best))) != Some(score)).then(|| {
        format!(
            "Optuna goes by scores alone and will put trial {top} first, but by confirmations or estimates {winner}; \
             each trial's `rank` is among its user attributes"
        )
    })
}

fn trial_fields(study: &Study, row: &Row, distributions: &IndexMap<&str, Distribution>) -> Value {
    let trial = row.trial;
    let further = study
        .spec
        .metric
        .also
        .keys()
        .map(|name| row.metrics.get(name.as_str()).copied());
    let values: Option<Vec<f64>> = [row.score.map(|score| score.mean)]
        .into_iter()
        .chain(further)
        .collect();
    let state = match row.state {
        State::Waiting => TrialState::Waiting,
        State::Running => TrialState::Running,
        State::Pruned => TrialState::Pruned,
        // Optuna's dashboard would otherwise name a trial that cannot be the best.
        State::Completed if values.is_some() && row.rank().is_none() => TrialState::Pruned,
        State::Completed if values.is_some() => TrialState::Complete,
        // To Optuna, a trial that ends without a value has failed.
        State::Completed | State::Failed => TrialState::Fail,
    };
    let mut params = Map::new();
    let mut used = Map::new();
    for (name, value) in &trial.params {
        let distribution = &distributions[name.as_str()];
        if let Some(internal) = distribution.internal(value) {
            params.insert(name.clone(), internal);
            used.insert(name.clone(), json!(distribution.text));
        }
    }
    let attempts = || study.own_runs(trial).flat_map(|run| &run.attempts);
    let started = attempts()
        .map(|attempt| attempt.started)
        .min()
        .unwrap_or(study.now);
    let mut fields = json!({
        "study_id": 0,
        "state": state as u8,
        "values": values.filter(|_| matches!(state, TrialState::Complete | TrialState::Pruned)),
        "params": params,
        "distributions": used,
        "user_attrs": user_attributes(study, row),
        "datetime_start": (state != TrialState::Waiting).then(|| date(study, started)),
    });
    if row.state.has_ended() {
        let ended = attempts()
            .filter_map(|attempt| Some(attempt.ended.as_ref()?.0))
            .max();
        fields["datetime_complete"] = json!(date(study, ended.unwrap_or(study.now)));
    }
    fields
}

/// The first run's finite rewards. Optuna's steps are whole, so a curve with fractional ones is
/// numbered from 0.
struct IntermediateValues(Vec<Report>);

impl IntermediateValues {
    fn of(stored: StoredStudy, trial: &Trial) -> anyhow::Result<Self> {
        Ok(Self(match stored.study.own_runs(trial).next() {
            Some(run) => Curve::open(stored.dir, run.id)?.series(None)?,
            None => Vec::new(),
        }))
    }
}

impl Serialize for IntermediateValues {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let are_whole = self.0.iter().all(|report| report.0.as_whole().is_some());
        // An object has each key once, so of several reports at one step the last counts.
        let steps = self.0.chunk_by(|one, next| are_whole && one.0 == next.0);
        serializer.collect_map((0..).zip(steps).filter_map(|(place, reports)| {
            let reward = reports.iter().rev().find_map(|report| report.1.finite())?;
            let step = if are_whole {
                reports[0].0.as_whole()?
            } else {
                place
            };
            Some((step, reward))
        }))
    }
}

fn user_attributes(study: &Study, row: &Row) -> Map<String, Value> {
    let failure = study
        .own_runs(row.trial)
        .find_map(|run| run.failure())
        .map(text::failure);
    let broken = row
        .breach
        .map(|breach| breach.condition)
        .or(assessment::broken_constraint(study, row.trial));
    let own = [
        ("rank", json!(row.rank())),
        ("excluded", json!(row.excluded().map(|why| why.word()))),
        ("seeds", json!(row.score.map(|score| score.n))),
        (
            "confirmed",
            json!(row.confirmed.map(|confirmed| confirmed.mean)),
        ),
        (
            "estimate",
            json!(row.estimate.map(|estimate| estimate.mean)),
        ),
        ("breaks", json!(broken.map(ToString::to_string))),
        ("failure", json!(failure)),
    ];
    let own = own
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(name, value)| (name.to_owned(), value));
    let metrics = row
        .metrics
        .iter()
        .map(|(name, value)| (format!("metric.{name}"), json!(value)));
    let tasks = row
        .tasks
        .iter()
        .map(|(name, task)| (format!("task.{name}"), json!(task.mean)));
    own.chain(metrics).chain(tasks).collect()
}

/// The study's running time, counted from when it was first opened, so the pauses between its starts are left out.
fn date(study: &Study, at: Millis) -> String {
    const END_OF_YEAR_9998: Duration = Duration::from_secs(253_370_764_799);
    let since_1970 =
        Duration::from_secs(study.created.unwrap_or(0)).saturating_add(Duration::from_millis(at));
    // Optuna compares a running trial's dates with a local time that has no zone, and so needs such.
    let offset = local_offset(since_1970.min(END_OF_YEAR_9998));
    let local = since_1970.as_secs().saturating_add_signed(offset);
    let local = Duration::new(local, since_1970.subsec_nanos()).min(END_OF_YEAR_9998);
    humantime::format_rfc3339_micros(UNIX_EPOCH + local)
        .to_string()
        .replace('Z', "")
}

/// The seconds by which this machine's time zone is ahead of UTC at that moment.
fn local_offset(since_1970: Duration) -> i64 {
    let moment = since_1970.as_secs().cast_signed();
    // SAFETY: `tm` is plain data, and both pointers are valid for the call. A failure leaves it zero.
    unsafe {
        let mut local: libc::tm = std::mem::zeroed();
        libc::localtime_r(&moment, &mut local);
        local.tm_gmtoff
    }
}
