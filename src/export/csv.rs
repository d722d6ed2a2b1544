//! A study as CSV that pandas and spreadsheets read: a row per run, or per report.

use std::collections::HashSet;
use std::io::Write;

use indexmap::IndexSet;

use crate::assessment::{self, Assessment, Excluded, Row};
use crate::journal::curves;
use crate::primitives::Report;
use crate::space::Value;
use crate::study::Run;
use crate::view::{self, StoredStudy, text};

const IDENTITY: [&str; 5] = ["trial", "run", "seed", "purpose", "state"];
const OUTCOME: [&str; 11] = [
    "reason", "detail", "score", "step", "reports", "bracket", "attempts", "seconds", "host",
    "gpus", "dir",
];
const REPORT: [&str; 2] = ["step", "reward"];
/// These come after the parameters and give way to their names, so that no released column is moved or renamed.
const PROVENANCE: [&str; 7] = [
    "host_dir", "outdated", "commit", "dirty", "files", "estimate", "excluded",
];

pub struct Sheet<'a, W: Write> {
    stored: StoredStudy<'a>,
    parameters: Vec<String>,
    writer: csv::Writer<W>,
    /// Control characters are escaped on a terminal, which would obey them. A file keeps them as they are.
    is_terminal: bool,
}

impl<'a, W: Write> Sheet<'a, W> {
    pub fn new(stored: StoredStudy<'a>, output: W, is_terminal: bool) -> Self {
        let study = stored.study;
        let mut names: IndexSet<String> = view::parameter_names(study)
            .into_iter()
            .map(str::to_owned)
            .collect();
        names.extend(
            study
                .runs
                .iter()
                .flat_map(|run| study.run_params(run).into_keys()),
        );
        Self {
            stored,
            parameters: names.into_iter().collect(),
            writer: csv::Writer::from_writer(output),
            is_terminal,
        }
    }

    pub fn write_runs(mut self) -> anyhow::Result<()> {
        let study = self.stored.study;
        let assessment = Assessment::of(study);
        let metrics = view::metric_names(study);
        let feasible = (!study.spec.metric.require.is_empty()).then_some("feasible");
        let last: Vec<&str> = PROVENANCE
            .into_iter()
            .chain(feasible)
            .chain(metrics.iter().copied())
            .collect();
        self.write_header(&OUTCOME, "run.", &last)?;
        for run in self.runs() {
            let (identity, outcome, parameters) =
                (identity(run), self.outcome(run), self.values(run));
            let mut last = self.provenance(run, assessment.row_of(run.trial)).to_vec();
            last.extend(
                feasible
                    .map(|_| assessment::is_feasible(study, study.trial(run.trial)).to_string()),
            );
            last.extend(
                metrics
                    .iter()
                    .map(|name| or_empty(study.last_metrics(run).get(name).map(number))),
            );
            self.write_row(
                identity
                    .iter()
                    .chain(&outcome)
                    .chain(&parameters)
                    .chain(&last),
            )?;
        }
        Ok(self.writer.flush()?)
    }

    /// Each curve is read twice, since the header must name every metric and only one curve fits in memory.
    pub fn write_curves(mut self) -> anyhow::Result<()> {
        let mut metrics = IndexSet::new();
        for run in self.runs() {
            let curve = curves::read(self.stored.dir, run.id)?;
            metrics.extend(
                curve
                    .into_iter()
                    .filter_map(|report| report.2)
                    .flat_map(|further| further.into_keys()),
            );
        }
        self.write_header(
            &REPORT,
            "metric.",
            &metrics.iter().map(String::as_str).collect::<Vec<_>>(),
        )?;
        for run in self.runs() {
            let (identity, parameters) = (identity(run), self.values(run));
            for Report(step, reward, further) in curves::read(self.stored.dir, run.id)? {
                let metric = |name| {
                    or_empty(
                        further
                            .as_ref()
                            .and_then(|further| further.get(name))
                            .map(|value| number(value.0)),
                    )
                };
                let (report, metrics): (_, Vec<_>) = (
                    [step.to_string(), number(reward.0)],
                    metrics.iter().map(metric).collect(),
                );
                self.write_row(
                    identity
                        .iter()
                        .chain(&report)
                        .chain(&parameters)
                        .chain(&metrics),
                )?;
            }
        }
        Ok(self.writer.flush()?)
    }

    fn runs(&self) -> impl Iterator<Item = &'a Run> + use<'a, W> {
        let study = self.stored.study;
        study
            .trials
            .iter()
            .flat_map(|trial| &trial.runs)
            .map(|id| study.run(*id))
    }

    /// A parameter has one name in both layouts, so that they can be joined. The `last` columns follow the
    /// parameters, and get `prefix` where their name is taken.
    fn write_header(&mut self, fixed: &[&str], prefix: &str, last: &[&str]) -> std::io::Result<()> {
        let mut taken: HashSet<String> = IDENTITY
            .iter()
            .chain(&OUTCOME)
            .chain(&REPORT)
            .map(|name| (*name).to_owned())
            .collect();
        let mut header: Vec<String> = IDENTITY
            .iter()
            .chain(fixed)
            .map(|name| (*name).to_owned())
            .collect();
        let parameters: Vec<&str> = self.parameters.iter().map(String::as_str).collect();
        for (prefix, names) in [("param.", parameters.as_slice()), (prefix, last)] {
            for name in names {
                let mut column = self.text(name);
                while !taken.insert(column.clone()) {
                    column.insert_str(0, prefix);
                }
                header.push(column);
            }
        }
        self.write_row(&header)
    }

    fn write_row<'b>(
        &mut self,
        cells: impl IntoIterator<Item = &'b String>,
    ) -> std::io::Result<()> {
        self.writer
            .write_record(cells)
            .map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(cause) => cause,
                other => std::io::Error::other(format!("{other:?}")),
            })
    }

    fn outcome(&self, run: &Run) -> [String; OUTCOME.len()] {
        let (study, last, failure) = (self.stored.study, run.attempts.last(), run.failure());
        [
            or_empty(failure.map(|failure| text::reason(failure.reason).replace(' ', "_"))),
            or_empty(failure.map(|failure| self.text(&failure.detail))),
            or_empty(run.score().map(number)),
            or_empty(run.progress.map(|progress| progress.step)),
            run.progress
                .map_or(0, |progress| progress.reports)
                .to_string(),
            or_empty(study.trial(run.trial).bracket),
            run.attempts.len().to_string(),
            number(view::seconds(view::running_time(study, run))),
            or_empty(last.map(|attempt| self.text(&attempt.host))),
            or_empty(last.map(|attempt| self.text(&attempt.place.gpus.join(" ")))),
            self.text(&self.stored.dir.join(run.folder()).to_string_lossy()),
        ]
    }

    fn provenance(&self, run: &Run, row: &Row) -> [String; PROVENANCE.len()] {
        let (study, place) = (
            self.stored.study,
            run.attempts.last().map(|attempt| &attempt.place),
        );
        let code = place.and_then(|place| place.code.as_deref());
        [
            or_empty(place.map(|place| self.text(&place.dir))),
            study.is_outdated(run).to_string(),
            or_empty(
                code.and_then(|code| code.commit.as_ref())
                    .map(|commit| self.text(commit)),
            ),
            or_empty(code.and_then(|code| code.dirty)),
            or_empty(code.map(|code| self.text(&serde_json::json!(code.files).to_string()))),
            or_empty(row.estimate.map(|estimate| number(estimate.mean))),
            or_empty(row.excluded().map(Excluded::word)),
        ]
    }

    fn values(&self, run: &Run) -> Vec<String> {
        let cell = |value: &Value| match value {
            Value::Null => String::new(),
            Value::Text(text) => self.text(text),
            Value::List(_) => self.text(&serde_json::json!(value).to_string()),
            Value::Float(value) => number(*value),
            Value::Bool(_) | Value::Int(_) => value.to_string(),
        };
        let params = view::given_params(self.stored, run);
        self.parameters
            .iter()
            .map(|name| or_empty(params.get(name).map(cell)))
            .collect()
    }

    fn text(&self, text: &str) -> String {
        safe_text(text, self.is_terminal)
    }
}

/// An apostrophe keeps a spreadsheet from running text as a formula. Text that is a number needs none.
pub fn safe_text(text: &str, is_terminal: bool) -> String {
    let text = if is_terminal {
        text::printable(text)
    } else {
        text.to_owned()
    };
    let start = text
        .trim_start_matches(|character: char| character.is_whitespace() || character.is_control());
    let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        || text.starts_with(['\t', '\r']);
    if is_formula && !text.parse().is_ok_and(f64::is_finite) {
        format!("'{text}")
    } else {
        text
    }
}

fn identity(run: &Run) -> [String; IDENTITY.len()] {
    let (purpose, state) = (
        text::purpose(run.purpose).to_owned(),
        text::state(run.state).to_owned(),
    );
    [
        run.trial.to_string(),
        run.id.0.to_string(),
        run.seed.to_string(),
        purpose,
        state,
    ]
}

/// The shortest form that reads back exactly.
pub fn number(value: f64) -> String {
    if value.is_nan() {
        "nan".to_owned()
    } else {
        format!("{value:?}")
    }
}

fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
