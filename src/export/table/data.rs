//! A results table for programs, with every digit: JSON with an object for each row, or CSV with a line for each cell.

use serde_json::{Map, Value, json};

use super::wording::{AGGREGATE, SCORE};
use crate::export::csv::{number, safe_text};
use crate::view::results::{CellMark, Level, ResultsTable, TableCell};

fn column_name(key: &[Level]) -> &str {
    key.first().map_or(SCORE, |level| &level.name)
}

pub fn json(table: &ResultsTable) -> Value {
    let columns = || {
        table
            .column_headings
            .keys
            .iter()
            .map(|key| column_name(key).to_owned())
    };
    let cell = |cell: &TableCell| {
        json!({
            "value": cell.summary.map(|summary| summary.value),
            "interval": cell.summary.and_then(|summary| summary.interval),
            "n": cell.seeds.n,
            "failed": cell.seeds.failed,
            "pruned": cell.seeds.pruned,
            "missing": cell.seeds.missing,
            "outdated": cell.seeds.outdated,
            "mark": cell.mark,
        })
    };
    let rows = table
        .row_headings
        .keys
        .iter()
        .zip(&table.rows)
        .map(|(key, row)| {
            let values = key.iter().map(|level| json!(level.value));
            json!({
                "key": table.row_headings.names.iter().cloned().zip(values).collect::<Map<_, _>>(),
                "cells": columns().zip(row.cells.iter().map(cell)).collect::<Map<_, _>>(),
                "aggregate": cell(&row.aggregate),
            })
        });
    let ranges: Map<_, _> = columns()
        .zip(table.ranges.iter().map(|range| json!(range)))
        .collect();
    json!({
        "stat": table.statistic,
        "metric": table.metric,
        "direction": table.direction,
        "rows": rows.collect::<Vec<_>>(),
        "ranges": (!table.column_headings.names.is_empty()).then_some(ranges),
        "warnings": table.warnings,
    })
}

pub fn csv(table: &ResultsTable, is_terminal: bool) -> anyhow::Result<Vec<u8>> {
    const FIELDS: [&str; 10] = [
        "kind", "value", "low", "high", "n", "failed", "pruned", "missing", "outdated", "mark",
    ];
    let names = table
        .row_headings
        .names
        .iter()
        .chain(&table.column_headings.names);
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(header(names, &FIELDS, is_terminal))?;
    let no_column = [Level {
        value: None,
        name: String::new(),
        label: String::new(),
    }];
    for (key, row) in table.row_headings.keys.iter().zip(&table.rows) {
        let cells = table
            .column_headings
            .keys
            .iter()
            .zip(&row.cells)
            .map(|(column, cell)| (SCORE, &column[..], cell));
        let aggregate =
            (row.cells.len() > 1).then_some((AGGREGATE, &no_column[..], &row.aggregate));
        for (
            kind,
            column,
            TableCell {
                summary,
                seeds,
                mark,
            },
        ) in cells.chain(aggregate)
        {
            let end = |side: usize| summary.and_then(|summary| Some(summary.interval?[side]));
            let mut record: Vec<String> = key
                .iter()
                .chain(column)
                .map(|level| level_text(level, is_terminal))
                .collect();
            record.push(kind.to_owned());
            record.extend(
                [summary.map(|summary| summary.value), end(0), end(1)]
                    .map(|value| value.map(number).unwrap_or_default()),
            );
            record.extend(
                [
                    seeds.n,
                    seeds.failed,
                    seeds.pruned,
                    seeds.missing,
                    seeds.outdated,
                ]
                .map(|count| count.to_string()),
            );
            record.push(
                mark.map_or("", |mark| {
                    if mark == CellMark::Best {
                        "best"
                    } else {
                        "tied"
                    }
                })
                .to_owned(),
            );
            writer.write_record(record)?;
        }
    }
    Ok(writer.into_inner()?)
}

/// A parameter that a run does not have is an empty field.
pub fn level_text(level: &Level, is_terminal: bool) -> String {
    level
        .value
        .as_ref()
        .map(|_| safe_text(&level.name, is_terminal))
        .unwrap_or_default()
}

/// The names of parameters, then the fixed fields. A parameter whose name is taken gets `param.` before it.
pub fn header<'a>(
    names: impl Iterator<Item = &'a String>,
    fields: &[&str],
    is_terminal: bool,
) -> Vec<String> {
    let mut header: Vec<String> = fields.iter().map(|field| (*field).to_owned()).collect();
    for (place, name) in names.enumerate() {
        let mut name = safe_text(name, is_terminal);
        while header.contains(&name) {
            name.insert_str(0, "param.");
        }
        header.insert(place, name);
    }
    header
}
