//! What each of the three layouts holds.

use std::io::Write;

use indexmap::{IndexMap, IndexSet};

use super::cells::{Cell, Encoding, RowWriter};
use super::header::{Header, IDENTITY, OUTCOME, REPORT};
use crate::assessment::{self, Assessment, Excluded, Row};
use crate::journal::curves::Curve;
use crate::primitives::{Report, RunId};
use crate::space::{Params, Value};
use crate::statistics::mean;
use crate::study::{Run, Study};
use crate::view::{self, StoredStudy, text};

const PROVENANCE: [&str; 7] = [
    "host_dir", "outdated", "commit", "dirty", "files", "estimate", "excluded",
];
const TRIAL_DETAILS: [&str; 13] = [
    "std",
    "n",
    "failed",
    "estimate",
    "estimate_low",
    "estimate_high",
    "confirmed",
    "confirmed_low",
    "confirmed_high",
    "confirmed_n",
    "excluded",
    "origin",
    "outdated",
];

pub struct Sheet<'a, W: Write> {
    stored: StoredStudy<'a>,
    rows: RowWriter<W>,
}

impl<'a, W: Write> Sheet<'a, W> {
    pub fn new(stored: StoredStudy<'a>, output: W, encoding: Encoding) -> Self {
        let rows = RowWriter::new(output, encoding);
        Self { stored, rows }
    }

    pub fn write_trials(mut self) -> anyhow::Result<()> {
        let study = self.stored.study;
        let assessment = Assessment::of(study);
        let metrics = LastMetrics::read(self.stored)?;
        let parameters = view::parameter_names(study).into_iter();
        let parameters: Vec<String> = parameters.map(str::to_owned).collect();
        let tasks = assessment.rows.iter().flat_map(|row| row.tasks.keys());
        let tasks: IndexSet<&String> = tasks.collect();

        let mut header = Header::new(&parameters);
        header.add_fixed(&["trial", "state"]);
        header.add("trial.", ["rank"]);
        header.add_fixed(&["score"]);
        header.add_parameters();
        header.add("trial.", TRIAL_DETAILS);
        header.add_fixed(&["step", "seconds"]);
        header.add("trial.", tasks.iter().map(|task| format!("task.{task}")));
        header.add("metric.", &metrics.names);
        self.rows.write(&header.cells)?;

        for trial in &study.trials {
            let row = assessment.of_trial(trial);
            let runs = trial.runs.iter().map(|id| study.run(*id));
            let time = runs.map(|run| view::running_time(study, run)).sum();
            let mut cells = vec![
                Cell::exact(trial.id),
                Cell::text(text::state(row.state)),
                Cell::maybe_exact(row.rank()),
                Cell::Float(row.score.map(|score| score.mean)),
            ];
            cells.extend(values(&parameters, &view::trial_params(self.stored, trial)));
            cells.extend(trial_details(&row));
            cells.push(Cell::maybe_exact(row.step));
            cells.push(Cell::Float(Some(view::seconds(time))));
            for task in &tasks {
                cells.push(Cell::Float(row.tasks.get(*task).map(|score| score.mean)));
            }
            let scored = study.own_runs(trial).filter(|run| run.score().is_some());
            cells.extend(metrics.means(&scored.collect::<Vec<_>>()));
            self.rows.write(&cells)?;
        }
        Ok(self.rows.finish()?)
    }

    pub fn write_runs(mut self) -> anyhow::Result<()> {
        let study = self.stored.study;
        let assessment = Assessment::of(study);
        let metrics = LastMetrics::read(self.stored)?;
        let parameters = run_parameters(study);
        let has_requirements = !study.spec.metric.require.is_empty();

        let mut header = Header::new(&parameters);
        header.add_fixed(&IDENTITY);
        header.add_fixed(&OUTCOME);
        header.add_parameters();
        header.add("run.", PROVENANCE);
        header.add("run.", has_requirements.then_some("feasible"));
        header.add("metric.", &metrics.names);
        self.rows.write(&header.cells)?;

        for run in runs(study) {
            let mut cells = identity(run).to_vec();
            cells.extend(outcome(self.stored, run));
            cells.extend(values(&parameters, &view::given_params(self.stored, run)));
            cells.extend(provenance(study, run, assessment.row_of(run.trial)));
            if has_requirements {
                let trial = study.trial(run.trial);
                cells.push(Cell::flag(assessment::is_feasible(study, trial)));
            }
            cells.extend(metrics.means(&[run]));
            self.rows.write(&cells)?;
        }
        Ok(self.rows.finish()?)
    }

    /// Each curve is read twice, since the header names every metric and only one curve fits in memory.
    pub fn write_curves(mut self) -> anyhow::Result<()> {
        let study = self.stored.study;
        let metrics = LastMetrics::read(self.stored)?.names;
        let parameters = run_parameters(study);

        let mut header = Header::new(&parameters);
        header.add_fixed(&IDENTITY);
        header.add_fixed(&REPORT);
        header.add_parameters();
        header.add("metric.", &metrics);
        self.rows.write(&header.cells)?;

        for run in runs(study) {
            let identity = identity(run);
            let values = values(&parameters, &view::given_params(self.stored, run));
            Curve::open(self.stored.dir, run.id)?.try_for_each(
                |Report(step, reward, further)| {
                    let report = [Cell::exact(*step), Cell::Float(Some(reward.0))];
                    let value = |name| Some(further.as_ref()?.get(name)?.0);
                    let metrics =
                        Vec::from_iter(metrics.iter().map(|name| Cell::Float(value(name))));
                    let cells = [&identity[..], &report, &values, &metrics];
                    anyhow::Ok(self.rows.write(cells.into_iter().flatten())?)
                },
            )?;
        }
        Ok(self.rows.finish()?)
    }
}

/// The value that each run last reported of each metric.
struct LastMetrics {
    /// Those that `also` and `require` name come first, also if no run has reported them.
    names: IndexSet<String>,
    /// By the run, and the place of the metric's name.
    values: IndexMap<(RunId, usize), f64>,
}

impl LastMetrics {
    fn read(stored: StoredStudy) -> anyhow::Result<Self> {
        let named = view::metric_names(stored.study).into_iter();
        let mut names: IndexSet<String> = named.map(str::to_owned).collect();
        let mut values = IndexMap::new();
        for run in runs(stored.study) {
            for (name, value) in Curve::open(stored.dir, run.id)?.last_metrics()? {
                let (place, _) = names.insert_full(name);
                values.insert((run.id, place), value.0);
            }
        }
        Ok(Self { names, values })
    }

    /// For each metric, over those of the runs that have it.
    fn means(&self, runs: &[&Run]) -> Vec<Cell> {
        let mean_of = |place| {
            let value = |run: &&Run| self.values.get(&(run.id, place)).copied();
            Cell::Float(mean(&runs.iter().filter_map(value).collect::<Vec<_>>()))
        };
        (0..self.names.len()).map(mean_of).collect()
    }
}

fn runs(study: &Study) -> impl Iterator<Item = &Run> {
    let ids = study.trials.iter().flat_map(|trial| &trial.runs);
    ids.map(|id| study.run(*id))
}

/// A run also has the values of its task.
fn run_parameters(study: &Study) -> Vec<String> {
    let of_trials = view::parameter_names(study).into_iter();
    let mut names: IndexSet<String> = of_trials.map(str::to_owned).collect();
    for run in &study.runs {
        names.extend(study.run_params(run).into_keys());
    }
    names.into_iter().collect()
}

fn values(names: &[String], params: &Params) -> Vec<Cell> {
    let cell = |name| Cell::Value(params.get(name).cloned().unwrap_or(Value::Null));
    names.iter().map(cell).collect()
}

fn trial_details(row: &Row) -> [Cell; TRIAL_DETAILS.len()] {
    let confirmed_interval = row.confirmed.and_then(|sample| sample.interval());
    let confirmed_bounds = confirmed_interval.map(|interval| interval.bounds());
    [
        Cell::Float(row.score.and_then(|score| score.std)),
        Cell::exact(row.score.map_or(0, |score| score.n)),
        Cell::exact(row.failed),
        Cell::Float(row.estimate.map(|estimate| estimate.mean)),
        Cell::Float(row.estimate.map(|estimate| estimate.interval[0])),
        Cell::Float(row.estimate.map(|estimate| estimate.interval[1])),
        Cell::Float(row.confirmed.map(|sample| sample.mean)),
        Cell::Float(confirmed_bounds.map(|[low, _]| low)),
        Cell::Float(confirmed_bounds.map(|[_, high]| high)),
        Cell::exact(row.confirmed.map_or(0, |sample| sample.n)),
        Cell::maybe_text(row.excluded().map(Excluded::word)),
        Cell::maybe_text(serde_json::json!(row.trial.origin).as_str()),
        Cell::flag(row.is_outdated),
    ]
}

fn identity(run: &Run) -> [Cell; IDENTITY.len()] {
    [
        Cell::exact(run.trial),
        Cell::exact(run.id.0),
        Cell::exact(run.seed),
        Cell::text(text::purpose(run.purpose)),
        Cell::text(text::state(run.state)),
    ]
}

fn outcome(stored: StoredStudy, run: &Run) -> [Cell; OUTCOME.len()] {
    let study = stored.study;
    let last = run.attempts.last();
    let failure = run.failure();
    [
        Cell::maybe_text(failure.map(|failure| text::reason(failure.reason).replace(' ', "_"))),
        Cell::maybe_text(failure.map(|failure| &failure.detail)),
        Cell::Float(run.score()),
        Cell::maybe_exact(run.progress.map(|progress| progress.step)),
        Cell::exact(run.progress.map_or(0, |progress| progress.reports)),
        Cell::maybe_exact(study.trial(run.trial).bracket),
        Cell::exact(run.attempts.len()),
        Cell::Float(Some(view::seconds(view::running_time(study, run)))),
        Cell::maybe_text(last.map(|attempt| &attempt.host)),
        Cell::maybe_text(last.map(|attempt| attempt.place.gpus.join(" "))),
        Cell::text(stored.dir.join(run.folder()).to_string_lossy()),
    ]
}

fn provenance(study: &Study, run: &Run, row: &Row) -> [Cell; PROVENANCE.len()] {
    let place = run.attempts.last().map(|attempt| &attempt.place);
    let code = place.and_then(|place| place.code.as_deref());
    [
        Cell::maybe_text(place.map(|place| &place.dir)),
        Cell::flag(study.is_outdated(run)),
        Cell::maybe_text(code.and_then(|code| code.commit.as_ref())),
        Cell::flag(code.and_then(|code| code.dirty)),
        Cell::maybe_text(code.map(|code| serde_json::json!(code.files).to_string())),
        Cell::Float(row.estimate.map(|estimate| estimate.mean)),
        Cell::maybe_text(row.excluded().map(Excluded::word)),
    ]
}
