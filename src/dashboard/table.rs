//! A grid's results table, with the numbers and words of `tune table`.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Value, json};

use super::axes;
use super::curves::CurveCache;
use crate::assessment::{Assessment, Layout};
use crate::export::table::{self, WrittenCell};
use crate::spec::{Aggregate, Mode};
use crate::study::{State, Study, Trial, TrialId};
use crate::view::results::{
    self, Dataset, Headings, NamedStudy, OtherMetric, ResultsQuery, ResultsTable, Statistic,
};
use crate::view::{self, StoredStudy, text};

/// Each cell may take a bootstrap, and nobody reads a larger table on a screen.
const MOST_CELLS: u64 = 500;

/// Both are names that the page shows.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
pub struct TableChoice {
    /// It is empty for a table with a single column.
    pub columns: String,
    /// It is empty for the score.
    #[serde(default)]
    pub metric: String,
}

/// What a table shows in place of the score, and where the runs' last values of it are.
#[derive(Clone, Copy)]
pub struct ExtraMetric<'a> {
    pub name: &'a str,
    pub curves: &'a CurveCache,
}

/// Keeps each table until a run's result changes.
#[derive(Default)]
pub struct TableCache {
    results: Vec<(State, Option<f64>)>,
    tables: HashMap<TableChoice, Value>,
}

impl TableCache {
    /// It is `None` unless the `layout` and the `metric` are what the `choice` names.
    pub fn of(
        &mut self,
        stored: StoredStudy,
        layout: &Layout,
        metric: Option<ExtraMetric>,
        choice: &TableChoice,
    ) -> Option<Value> {
        let study = stored.study;
        let tasks = study.spec.tasks.as_ref().map(|tasks| &tasks.name);
        let columns = tasks.or(layout.environment.as_ref()).map(String::as_str);
        let shown = |name: Option<&str>| text::printable(name.unwrap_or_default());
        let is_known = shown(columns) == choice.columns
            && shown(metric.map(|metric| metric.name)) == choice.metric;
        if study.spec.mode != Mode::Grid || !is_known {
            return None;
        }
        let results = study
            .runs
            .iter()
            .map(|run| (run.state, run.score()))
            .collect();
        if self.results != results {
            self.results = results;
            self.tables.clear();
        }
        let table = self.tables.entry(choice.clone());
        Some(
            table
                .or_insert_with(|| written(stored, layout, columns, metric))
                .clone(),
        )
    }
}

fn aggregate(study: &Study) -> Aggregate {
    study
        .spec
        .tasks
        .as_ref()
        .map(|tasks| tasks.aggregate)
        .unwrap_or_default()
}

/// What tells configurations apart, also where an edit has since made it a constant.
fn row_names(study: &Study, layout: &Layout) -> Vec<String> {
    let varied = study.spec.space.axes().map(|axis| axis.name.as_str());
    let once_varied = view::varying_names(study).into_iter();
    let mut names: IndexSet<&str> = varied
        .chain(once_varied.filter(|name| axes::is_facet(study, name)))
        .collect();
    names.retain(|name| {
        let has_run = study
            .trials
            .iter()
            .any(|trial| trial.params.contains_key(*name));
        has_run && !layout.averaged.contains(*name)
    });
    if names.is_empty() {
        return vec!["study".to_owned()];
    }
    names.into_iter().map(str::to_owned).collect()
}

fn written(
    stored: StoredStudy,
    layout: &Layout,
    columns: Option<&str>,
    metric: Option<ExtraMetric>,
) -> Value {
    let study = stored.study;
    let compared = row_names(study, layout);
    let mut flags = format!("--rows {}", text::shell_word(&compared.join(",")));
    for (flag, name) in [
        ("--columns", columns),
        ("--metric", metric.map(|metric| metric.name)),
    ] {
        if let Some(name) = name {
            flags += &format!(" {flag} {}", text::shell_word(name));
        }
    }
    let (statistic, flag) = match aggregate(study) {
        Aggregate::Mean | Aggregate::Worst => (Statistic::Mean, ""),
        Aggregate::Iqm => (Statistic::Iqm, " --stat iqm"),
        Aggregate::Median => (Statistic::Median, " --stat median"),
    };
    let command = text::printable(&stored.suggest("table", &(flags + flag)));
    // The values of a seed parameter share a cell of the table.
    let seed_counts = study
        .spec
        .space
        .seed_axes()
        .filter_map(|axis| axis.domain.count());
    let seeds = seed_counts.fold(1, u64::saturating_mul);
    let cells = study.spec.space.grid().map_or(0, |grid| grid.cells()) / seeds.max(1);
    if cells.saturating_mul(study.task_names().count() as u64) > MOST_CELLS {
        let note =
            format!("The grid has more than {MOST_CELLS} cells. {command} prints its table.");
        return json!({"notes": [note]});
    }
    let query = ResultsQuery {
        compared,
        split: columns.map(str::to_owned),
        conditions: Vec::new(),
        pooled: Vec::new(),
        statistic,
        interval: results::IntervalMethod::SmallSample,
    };
    let named = [NamedStudy {
        name: results::study_name(stored.dir),
        study,
    }];
    let dataset = match metric {
        None => Ok(Dataset::new(&named)),
        Some(ExtraMetric { name, curves }) => {
            let other = OtherMetric {
                name: name.to_owned(),
                direction: study.spec.metric.also.get(name).copied(),
            };
            Dataset::new(&named)
                .with_metric(other, |_, run| Ok(curves.of(run).last_metrics.clone()))
        }
    };
    match dataset.and_then(|dataset| ResultsTable::new(&dataset, &query, &[])) {
        Ok(results) => drawn(study, &results, &command),
        // Only the first line is shown, since the rest is a hint about flags.
        Err(error) => {
            let cause = text::printable(error.0.lines().next().unwrap_or_default());
            json!({"notes": [format!("There is no table: {cause}. {command} says more.")]})
        }
    }
}

fn drawn(study: &Study, results: &ResultsTable, command: &str) -> Value {
    // A table has no statistic for the worst task.
    let ranks_otherwise =
        aggregate(study) == Aggregate::Worst && results.column_headings.keys.len() > 1;
    let cell = |cell: &WrittenCell| {
        json!({
            "value": cell.value,
            "interval": cell.interval,
            "seeds": cell.seeds(),
            "mark": cell.mark,
        })
    };
    let mut columns = Vec::new();
    for (place, column) in table::columns(results).into_iter().enumerate() {
        let is_aggregate = place >= results.column_headings.keys.len();
        columns.push(json!({
            "heading": if is_aggregate && ranks_otherwise { "mean" } else { &column.heading },
            "trials": (!is_aggregate).then(|| trials_of(study, &results.column_headings, place)),
            "cells": column.cells.iter().map(cell).collect::<Vec<_>>(),
        }));
    }
    let row = |place: usize| {
        let labels: Vec<_> = results.row_headings.keys[place]
            .iter()
            .map(|level| &level.label)
            .collect();
        json!({"labels": labels, "trials": trials_of(study, &results.row_headings, place)})
    };
    // The page shows the study's lasting warnings elsewhere.
    let lasting = view::warnings(&Assessment::of(study));
    let mut notes = table::caption(results, "Bold", "~");
    if ranks_otherwise {
        notes.push(
            "Here it is their mean, but the winner and the ranks go by the worst task.".to_owned(),
        );
    }
    notes.extend(
        results
            .warnings
            .iter()
            .filter(|warning| !lasting.contains(warning))
            .cloned(),
    );
    notes.push(format!("{command} prints this table, also as LaTeX."));
    let names = results.row_headings.names.iter();
    json!({
        "names": names.map(|name| text::printable(name)).collect::<Vec<_>>(),
        "rows": (0..results.rows.len()).map(row).collect::<Vec<_>>(),
        "columns": columns,
        "notes": notes,
    })
}

/// The trials of a row or a column. A name that is no parameter, such as the task, rules out none.
fn trials_of(study: &Study, headings: &Headings, place: usize) -> Vec<TrialId> {
    let wanted = || headings.names.iter().zip(&headings.keys[place]);
    let belongs = |trial: &&Trial| {
        wanted()
            .filter(|(name, _)| study.spec.space.parameter(name).is_some())
            .all(|(name, level)| {
                trial.params.get(name).map(|value| value.identity())
                    == level.value.as_ref().map(|value| value.identity())
            })
    };
    study
        .trials
        .iter()
        .filter(belongs)
        .map(|trial| trial.id)
        .collect()
}
