//! A grid's results table, with the numbers and words of `tune table`.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::axes;
use crate::export::table::{self, WrittenCell};
use crate::spec::{Aggregate, Mode};
use crate::study::{State, Study, Trial, TrialId};
use crate::view::results::{
    self, Dataset, Headings, NamedStudy, ResultsQuery, ResultsTable, Statistic,
};
use crate::view::{self, StoredStudy, text};

/// Each cell takes a bootstrap, and nobody reads a larger table on a screen.
const MOST_CELLS: u64 = 500;

/// Keeps each table until a run's result changes.
#[derive(Default)]
pub struct TableCache {
    results: Vec<(State, Option<f64>)>,
    by_columns: HashMap<String, Value>,
}

impl TableCache {
    /// `shown` names the parameter of the columns as the page does. It is `None` if there is no such table.
    pub fn of(&mut self, stored: StoredStudy, shown: &str) -> Option<Value> {
        let columns = column_names(stored.study)
            .into_iter()
            .find(|name| text::printable(name) == shown)?;
        let results: Vec<_> = stored
            .study
            .runs
            .iter()
            .map(|run| (run.state, run.score()))
            .collect();
        if self.results != results {
            *self = Self {
                results,
                ..Self::default()
            };
        }
        Some(
            self.by_columns
                .entry(columns.to_owned())
                .or_insert_with(|| written(stored, columns))
                .clone(),
        )
    }
}

/// The parameters that can give a table its columns.
pub fn column_names(study: &Study) -> Vec<&str> {
    match &study.spec.tasks {
        _ if study.spec.mode != Mode::Grid => Vec::new(),
        Some(tasks) => vec![&tasks.name],
        None => axes::facet_names(study),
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

fn written(stored: StoredStudy, columns: &str) -> Value {
    let study = stored.study;
    let has_run = |name: &&str| {
        study
            .trials
            .iter()
            .any(|trial| trial.params.contains_key(*name))
    };
    let names = study
        .spec
        .space
        .axes()
        .map(|axis| axis.name.as_str())
        .chain(axes::facet_names(study));
    let names: IndexSet<&str> = names
        .filter(|name| *name != columns && *name != axes::SEED)
        .filter(has_run)
        .collect();
    let rows: Vec<String> = names.into_iter().map(str::to_owned).collect();
    let compared = if rows.is_empty() {
        vec!["study".to_owned()]
    } else {
        rows
    };
    let words =
        [compared.join(","), columns.to_owned()].map(|word| text::shell_word(&word).to_string());
    let (statistic, flag) = match aggregate(study) {
        Aggregate::Mean | Aggregate::Worst => (Statistic::Mean, ""),
        Aggregate::Iqm => (Statistic::Iqm, " --stat iqm"),
        Aggregate::Median => (Statistic::Median, " --stat median"),
    };
    let flags = format!("--rows {} --columns {}{flag}", words[0], words[1]);
    let command = text::printable(&stored.suggest("table", &flags));
    // The values of `seed` share a cell of the table.
    let seeds = study
        .spec
        .space
        .parameter(axes::SEED)
        .and_then(|seed| seed.domain.count())
        .unwrap_or(1);
    let cells = study.spec.space.grid().map_or(0, |grid| grid.cells()) / seeds.max(1);
    if cells.saturating_mul(study.task_names().count() as u64) > MOST_CELLS {
        return json!({"notes": [format!("The grid has more than {MOST_CELLS} cells. {command} prints its table.")]});
    }
    let query = ResultsQuery {
        compared,
        split: Some(columns.to_owned()),
        conditions: Vec::new(),
        pooled: Vec::new(),
        statistic,
        interval: results::IntervalMethod::SmallSample,
    };
    let named = [NamedStudy {
        name: results::study_name(stored.dir),
        study,
    }];
    match ResultsTable::new(&Dataset::new(&named), &query, &[]) {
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
    let cell = |cell: &WrittenCell| json!({"value": cell.value, "interval": cell.interval, "seeds": cell.seeds(), "mark": cell.mark});
    let columns = table::columns(results).into_iter().enumerate().map(|(place, column)| {
        let is_aggregate = place >= results.column_headings.keys.len();
        let trials = (!is_aggregate).then(|| trials_of(study, &results.column_headings, place));
        let heading = if is_aggregate && ranks_otherwise { "mean" } else { &column.heading };
        json!({"heading": heading, "trials": trials, "cells": column.cells.iter().map(cell).collect::<Vec<_>>()})
    });
    let row = |place: usize| {
        let labels: Vec<_> = results.row_headings.keys[place]
            .iter()
            .map(|level| &level.label)
            .collect();
        json!({"labels": labels, "trials": trials_of(study, &results.row_headings, place)})
    };
    // The page shows the study's lasting warnings elsewhere.
    let lasting = view::warnings(&crate::assessment::Assessment::of(study));
    let mut notes = table::caption(results, "Bold", "~");
    if ranks_otherwise {
        notes.push(
            "Here it is their mean, but the summary and the ranks go by the worst task.".to_owned(),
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
    json!({
        "names": results.row_headings.names.iter().map(|name| text::printable(name)).collect::<Vec<_>>(),
        "rows": (0..results.rows.len()).map(row).collect::<Vec<_>>(),
        "columns": columns.collect::<Vec<_>>(),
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
