//! The failed runs by their cause, each cause with the lines that tell of it.

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::rows;
use super::secrets::Secrets;
use crate::study::{Run, Study};
use crate::view::{self, FailureGroup, text};

const MOST_EXAMPLES: usize = 3;

pub fn of(study: &Study, secrets: &Secrets) -> Vec<Value> {
    let kind = |group: FailureGroup| {
        let mut cause = text::failure(group.failure);
        // The examples show the message.
        if let Some(name) = group.exception.and_then(|line| line.split(':').next()) {
            cause += &format!(" ({name})");
        }
        let lines: IndexSet<String> = group
            .runs
            .iter()
            .filter_map(|run| telling_line(run))
            .collect();
        let examples = lines
            .iter()
            .take(MOST_EXAMPLES)
            .map(|line| secrets.hide(line));
        let place = |run: &&Run| json!({"trial": run.trial, "run": rows::place_of(study, run)});
        json!({
            "key": group.runs[0].id.0.to_string(),
            "cause": secrets.hide(&cause),
            "examples": examples.collect::<Vec<_>>(),
            "other_examples": lines.len().saturating_sub(MOST_EXAMPLES),
            "runs": group.runs.iter().map(place).collect::<Vec<_>>(),
        })
    };
    view::failures(study).into_iter().map(kind).collect()
}

fn telling_line(run: &Run) -> Option<String> {
    let tail = &run.failure()?.tail;
    text::last_lines(FailureGroup::exception_line(tail).unwrap_or(tail), 1).pop()
}
