//! Chooses what goes into a page that is written as a file, which has no server to ask for more.

use std::collections::BTreeSet;
use std::time::SystemTime;

use serde_json::{Map, Value, json};

use super::curves::CurveCache;
use super::page;
use super::reader::{Depth, PageReader};
use super::table::TableChoice;
use crate::assessment::Assessment;
use crate::study::TrialId;
use crate::view::text;

/// A file has the long excerpt and the fine curves for this many leaders, and for as many trials
/// that failed.
const TRIALS_IN_FULL: usize = 200;
/// A curve of an extra metric takes about a kilobyte.
const MOST_METRIC_CURVES: usize = 10_000;
const MOST_METRIC_TABLES: usize = 10;
/// Each parameter that the reader may choose as the environment takes every trial's row again.
const MOST_FURTHER_ROWS: usize = 20_000;

impl PageReader {
    /// The page with all its data in it.
    pub fn into_file(mut self) -> anyhow::Result<String> {
        self.refresh()?;
        let assessment = Assessment::of(&self.study);
        let in_full = trials_in_full(&assessment);
        let with_metrics = trials_with_metrics(&assessment, &self.curves);
        let mut details = String::new();
        for trial in &self.study.trials {
            let depth = Depth {
                is_full: in_full.contains(&trial.id),
                has_metrics: with_metrics.contains(&trial.id),
            };
            details += &serde_json::to_string(&self.detail_of(trial, depth)?)?;
            details.push('\n');
        }

        let saved = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let snapshot = |environment: Option<&str>| {
            let mut snapshot = self.snapshot(environment);
            snapshot["saved"] = json!(saved);
            snapshot["trials_with_metrics"] = json!(with_metrics.len());
            snapshot
        };
        let usual = snapshot(None);
        let most = MOST_FURTHER_ROWS / self.study.trials.len().max(1);
        let environments = self.possible_environments().into_iter().take(most);
        let across: Map<String, Value> = environments
            .map(|name| {
                (
                    text::printable(name),
                    snapshot(Some(&text::printable(name))),
                )
            })
            .collect();
        let tables = self.tables_for(&usual, across.keys());
        let embedded = json!({"snapshot": usual, "across": across, "tables": tables});
        let embedded = serde_json::to_string(&embedded)?;
        Ok(page::file(&page::random_word()?, &embedded, &details))
    }

    fn tables_for<'a>(
        &mut self,
        snapshot: &'a Value,
        environments: impl Iterator<Item = &'a String>,
    ) -> Vec<Value> {
        let Some(usual) = snapshot["table_columns"].as_str() else {
            return Vec::new();
        };
        let names = self
            .curves
            .metric_names()
            .into_iter()
            .take(MOST_METRIC_TABLES);
        let metrics: Vec<String> = [""].into_iter().chain(names).map(text::printable).collect();
        let of_metrics = metrics.into_iter().map(|metric| TableChoice {
            columns: usual.to_owned(),
            metric,
        });
        let of_environments = environments.map(|name| TableChoice {
            columns: name.clone(),
            metric: String::new(),
        });
        let entry = |choice: TableChoice| {
            let table = self.table(&choice);
            json!({"columns": choice.columns, "metric": choice.metric, "table": table})
        };
        of_metrics.chain(of_environments).map(entry).collect()
    }
}

fn trials_in_full(assessment: &Assessment) -> BTreeSet<TrialId> {
    let study = assessment.study;
    let trials = || assessment.rows.iter().flat_map(|row| &row.trials);
    let failed = trials().filter(|trial| {
        trial
            .runs
            .iter()
            .any(|run| study.run(*run).failure().is_some())
    });
    let chosen = trials()
        .take(TRIALS_IN_FULL)
        .chain(failed.take(TRIALS_IN_FULL));
    chosen.map(|trial| trial.id).collect()
}

/// A configuration has them on all its seeds and environments or on none. A mean over only its
/// leading seeds would flatter it.
fn trials_with_metrics(assessment: &Assessment, curves: &CurveCache) -> BTreeSet<TrialId> {
    let (mut trials, mut count) = (BTreeSet::new(), 0);
    for row in &assessment.rows {
        if count >= MOST_METRIC_CURVES {
            break;
        }
        let runs = row.trials.iter().flat_map(|trial| &trial.runs);
        count += runs
            .map(|run| curves.of(*run).last_metrics.len())
            .sum::<usize>();
        trials.extend(row.trials.iter().map(|trial| trial.id));
    }
    trials
}
