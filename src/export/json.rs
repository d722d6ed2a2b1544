//! The JSON forms of a study and its trials. Their fields are kept for good, and none holds a value of `[env]`.

use std::io::Write;

use indexmap::IndexMap;
use serde::ser::{Error, SerializeMap};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::Subject;
use crate::journal::curves;
use crate::space::Params;
use crate::study::{Attempt, Ending, Millis, Purpose, Reason, Run, RunId, State, TrialId, Verdict};
use crate::terminal::best;
use crate::view::text;
use crate::view::{self, Entry, Gap, Sample};
use crate::wire::{Report, Reward, Step};

/// One line, in which no character can disturb a terminal.
pub fn write(output: &mut impl Write, value: &impl Serialize) -> std::io::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut *output, Escaping))?;
    output.write_all(b"\n")?;
    output.flush()
}

/// JSON itself escapes only the first 32 control characters.
struct Escaping;

impl serde_json::ser::Formatter for Escaping {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, output: &mut W, fragment: &str) -> std::io::Result<()> {
        let mut written = 0;
        for (at, found) in fragment.char_indices().filter(|(_, character)| text::is_unprintable(*character)) {
            write!(output, "{}\\u{:04x}", &fragment[written..at], u32::from(found))?;
            written = at + found.len_utf8();
        }
        output.write_all(&fragment.as_bytes()[written..])
    }
}

pub fn seconds(time: Millis) -> f64 {
    time as f64 / 1000.0
}

/// `tune export`. It holds one curve in memory at a time.
pub fn export(subject: Subject) -> impl Serialize {
    #[derive(Serialize)]
    struct Export<T> {
        #[serde(flatten)]
        head: Value,
        trials: T,
    }
    let study = subject.study;
    let ranking = study.ranking();
    let mut ranks = vec![None; study.trials.len()];
    for (position, id) in ranking.iter().enumerate() {
        ranks[id.0 as usize] = Some(position + 1);
    }
    let head = json!({
        "direction": study.spec.direction,
        "best": ranking.first(),
        "mode": study.spec.mode,
        "study_seed": study.seed,
        "created": study.created,
        "seconds": seconds(study.now),
        "rungs": study.ladder.as_ref().map(|ladder| &ladder.brackets),
    });
    let trials =
        study.trials.iter().zip(ranks).map(move |(one, rank)| trial(subject, &Entry { rank, ..Entry::of(study, one) }));
    Export { head, trials: Streamed(trials) }
}

/// `tune best --json`.
pub fn best(subject: Subject, top: usize) -> Value {
    let study = subject.study;
    let ranked = |entry: &Entry| {
        let mut trial = json!(Standing::new(entry));
        let first = study.own_runs(entry.trial).next().and_then(|run| run.attempts.last());
        trial["command"] = json!(first.map(|attempt| &attempt.place.command));
        trial["workdir"] = json!(first.map(|attempt| &attempt.place.workdir));
        trial["host"] = json!(first.map(|attempt| &attempt.host));
        trial
    };
    let gap = |gap: &Gap| {
        let (lead, interval) = (gap.lead.value, gap.lead.interval());
        json!({"trial": gap.trial, "lead": lead, "interval": interval, "paired": gap.paired, "clear": gap.is_clear()})
    };
    let comparison = view::compare_leaders(study).map(|view::Comparison { basis, gaps, .. }| {
        json!({"basis": basis, "clear": gaps.iter().all(Gap::is_clear), "gaps": gaps.iter().map(gap).collect::<Vec<_>>()})
    });
    let entries = view::leaderboard(study);
    json!({
        "direction": study.spec.direction,
        "best": study.ranking().first(),
        "trials": entries.iter().filter(|entry| entry.rank.is_some()).take(top).map(ranked).collect::<Vec<_>>(),
        "comparison": comparison,
        "advice": view::advice::of(study),
        "warnings": best::warnings(study),
    })
}

/// A trial with all its runs and their curves.
pub fn trial<'a>(subject: Subject<'a>, entry: &Entry<'a>) -> impl Serialize + use<'a> {
    #[derive(Serialize)]
    struct Whole<'a, R> {
        #[serde(flatten)]
        standing: Standing<'a>,
        runs: R,
    }
    let runs = entry.trial.runs.iter().map(move |id| RunForm::new(subject, subject.study.run(*id)));
    Whole { standing: Standing::new(entry), runs: Streamed(runs) }
}

/// An array whose items are made while it is written.
struct Streamed<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Streamed<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// A trial without its runs.
#[derive(Serialize)]
pub struct Standing<'a> {
    id: TrialId,
    params: &'a Params,
    state: State,
    score: Option<f64>,
    std: Option<Reward>,
    n: usize,
    failed: usize,
    rank: Option<usize>,
    bracket: Option<u32>,
    confirmed: Option<Confirmed>,
}

#[derive(Serialize)]
struct Confirmed {
    mean: f64,
    std: Option<Reward>,
    n: usize,
    interval: Option<[Reward; 2]>,
}

impl<'a> Standing<'a> {
    pub fn new(entry: &Entry<'a>) -> Self {
        let confirmed = |sample: Sample| Confirmed {
            mean: sample.mean,
            std: sample.std.map(Reward),
            n: sample.n,
            interval: sample.estimate().map(|estimate| estimate.interval().map(Reward)),
        };
        Self {
            id: entry.trial.id,
            params: &entry.trial.params,
            state: entry.state,
            score: entry.score.map(|score| score.mean),
            std: entry.score.and_then(|score| score.std).map(Reward),
            n: entry.score.map_or(0, |score| score.n),
            failed: entry.failed,
            rank: entry.rank,
            bracket: entry.trial.bracket,
            confirmed: entry.confirmed.map(confirmed),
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
    command: &'a [String],
    seconds: f64,
    history: Vec<AttemptForm<'a>>,
    verdicts: &'a [Verdict],
    #[serde(flatten)]
    curve: Curve<'a>,
}

impl<'a> RunForm<'a> {
    fn new(subject: Subject<'a>, run: &'a Run) -> Self {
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
            dir: subject.dir.join(run.folder()).to_string_lossy().into_owned(),
            command: last.map_or(&[], |attempt| &attempt.place.command),
            seconds: seconds(view::running_time(subject.study, run)),
            history: run.attempts.iter().map(AttemptForm::new).collect(),
            verdicts: &run.verdicts,
            curve: Curve(subject, run.id),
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
}

impl<'a> AttemptForm<'a> {
    fn new(attempt: &'a Attempt) -> Self {
        let (outcome, reason, detail) = match attempt.ended.as_ref().map(|(_, ending)| ending) {
            None => ("running", None, None),
            Some(Ending::Completed) => ("completed", None, None),
            Some(Ending::Pruned) => ("pruned", None, None),
            Some(Ending::Interrupted(cause)) => ("interrupted", None, Some(cause.as_str())),
            Some(Ending::Failed(failure)) => ("failed", Some(failure.reason), Some(failure.detail.as_str())),
        };
        let (started, ended) = (seconds(attempt.started), attempt.ended.as_ref().map(|(at, _)| seconds(*at)));
        let Attempt { host, place, .. } = attempt;
        Self { host, slot: place.slot, gpus: &place.gpus, dir: &place.dir, started, ended, outcome, reason, detail }
    }
}

/// `reports` and `metrics`, read from disk when they are written.
struct Curve<'a>(Subject<'a>, RunId);

impl Serialize for Curve<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let curve = curves::read(self.0.dir, self.1).map_err(S::Error::custom)?;
        let mut metrics: IndexMap<&str, Vec<(Step, Reward)>> = IndexMap::new();
        for Report(step, _, further) in &curve {
            for (name, value) in further.iter().flat_map(|further| further.iter()) {
                metrics.entry(name).or_default().push((*step, *value));
            }
        }
        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry("reports", &Streamed(curve.iter().map(|report| (report.0, report.1))))?;
        fields.serialize_entry("metrics", &metrics)?;
        fields.end()
    }
}
