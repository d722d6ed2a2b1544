//! The numbers of a results table: a summary in each cell, an aggregate for each row, and the best of each column.

use std::collections::BTreeMap;

use super::dataset::{Dataset, NamedStudy};
use super::grouping::{GroupingError, Groups, Headings, ResultsQuery};
use super::marks::{CellMark, Column, Eligibility};
use super::seeds::{SeedCounts, SeedResult};
use super::statistic::Statistic;
use super::summary::{IntervalMethod, Summary};
use crate::assessment::scale;
use crate::spec::{Direction, Task};
use crate::study::Purpose;
use crate::view::text;

/// With this many, the end of an interval moves by about 1% of the interval's width from one random seed to another.
const RESAMPLES: usize = 10_000;
/// Below this many seeds, a bootstrap interval misses the truth more than one time in six.
const FEWEST_SOUND_SEEDS: usize = 5;
const MOST_CELLS: usize = 1_000_000;

#[derive(Clone, Debug, PartialEq)]
pub struct ResultsTable {
    pub statistic: Statistic,
    pub interval: IntervalMethod,
    /// What the scores are called, if they have a name.
    pub metric: Option<String>,
    /// `None` for a metric of which neither end is known to be better.
    pub direction: Option<Direction>,
    pub row_headings: Headings,
    pub column_headings: Headings,
    /// For each column, the scores that count as 0 and 1 in the aggregate. It is `None` for a column with no score.
    pub ranges: Vec<Option<[f64; 2]>>,
    pub rows: Vec<TableRow>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableRow {
    pub cells: Vec<TableCell>,
    /// Over the normalised scores of all columns. With no column names it is the only cell.
    pub aggregate: TableCell,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableCell {
    /// `None` for a cell with no score, and for the aggregate of a row that has such a cell.
    pub summary: Option<Summary>,
    pub seeds: SeedCounts,
    pub mark: Option<CellMark>,
}

impl ResultsTable {
    /// `given_ranges` names columns, with the scores that count as 0 and 1 in them.
    pub fn new(
        dataset: &Dataset,
        query: &ResultsQuery,
        given_ranges: &[(String, [f64; 2])],
    ) -> Result<Self, GroupingError> {
        let direction = match &dataset.metric {
            Some(metric) => metric.direction,
            None => Some(direction(dataset)?),
        };
        let Groups {
            compared,
            split,
            members,
            mut warnings,
        } = Groups::new(dataset, query, "--rows")?;
        let height = compared.keys.len();
        let width = split.keys.len();
        if height.saturating_mul(width) > MOST_CELLS {
            return Err(GroupingError(format!(
                "{height} rows of {width} columns are more than {MOST_CELLS} cells"
            )));
        }
        let seeds = |row: usize, column: usize| {
            members
                .get(&(row, column))
                .into_iter()
                .flatten()
                .map(|seed| &dataset.seeds[*seed])
        };
        let scores = |row, column| seeds(row, column).filter_map(|seed| seed.score);
        let given = given_ranges
            .iter()
            .map(|(name, range)| Ok((find_column(&split, name)?, *range)));
        let given: BTreeMap<usize, [f64; 2]> = given.collect::<Result<_, GroupingError>>()?;
        let has_confirmations = members
            .values()
            .flatten()
            .any(|seed| dataset.seeds[*seed].purpose == Purpose::Confirm);
        let range = |column: usize| match given.get(&column) {
            Some(range) => Ok(Some(*range)),
            None => Ok(
                task_range(dataset, &split, column, has_confirmations)?.or_else(|| {
                    span(
                        dataset,
                        (0..height).flat_map(|row| scores(row, column)).collect(),
                    )
                }),
            ),
        };
        let ranges = (0..width)
            .map(range)
            .collect::<Result<Vec<_>, GroupingError>>()?;
        let summarise = |tasks: &[Vec<f64>], seeds| TableCell {
            summary: Summary::of(tasks, query.statistic)
                .map(|summary| summary.by(query.interval, tasks, query.statistic, RESAMPLES)),
            seeds,
            mark: None,
        };
        let row = |row: usize| {
            let cell = |column| {
                summarise(
                    &[scores(row, column).collect()],
                    SeedCounts::of(seeds(row, column)),
                )
            };
            let cells: Vec<TableCell> = (0..width).map(cell).collect();
            let normalised = |column: usize| {
                let mut by_seed: Vec<&SeedResult> = seeds(row, column).collect();
                by_seed.sort_by_key(|seed| seed.run.map(|run| run.replicate));
                by_seed
                    .into_iter()
                    .filter_map(|seed| Some(scale::normalised(seed.score?, ranges[column]?)))
                    .collect()
            };
            let aggregate = match cells.as_slice() {
                [only] if split.names.is_empty() => only.clone(),
                _ => summarise(
                    &(0..width).map(normalised).collect::<Vec<_>>(),
                    SeedCounts::of((0..width).flat_map(|column| seeds(row, column))),
                ),
            };
            TableRow { cells, aggregate }
        };
        let mut rows: Vec<TableRow> = (0..height).map(row).collect();
        let eligibility = Eligibility::new(dataset, query, &split, given_ranges.is_empty());
        let seeds_of_row = |row: usize| {
            (0..width)
                .flat_map(|column| seeds(row, column))
                .collect::<Vec<_>>()
        };
        let whole = eligibility.whole_rows((0..height).map(seeds_of_row).collect());
        for (row, assessed) in rows.iter_mut().zip(whole.assessed(has_confirmations)) {
            if width > 1 && assessed.is_some() && row.aggregate.summary.is_some() {
                row.aggregate.summary = assessed;
            }
        }
        for column in 0..width {
            let cells = rows.iter_mut().map(|row| &mut row.cells[column]).collect();
            if width == 1 {
                mark(cells, &whole);
            } else {
                mark(
                    cells,
                    &eligibility.column(
                        (0..height)
                            .map(|row| seeds(row, column).collect())
                            .collect(),
                    ),
                );
            }
        }
        mark(
            rows.iter_mut().map(|row| &mut row.aggregate).collect(),
            &whole,
        );
        warnings.extend(seed_warnings(&rows, query.interval));
        Ok(Self {
            statistic: query.statistic,
            interval: query.interval,
            metric: dataset.metric_name().map(str::to_owned),
            direction,
            row_headings: compared,
            column_headings: split,
            ranges,
            rows,
            warnings,
        })
    }
}

fn direction(dataset: &Dataset) -> Result<Direction, GroupingError> {
    let with = |direction| {
        dataset
            .studies
            .iter()
            .find(|named| named.study.spec.direction == direction)
    };
    match (with(Direction::Maximize), with(Direction::Minimize)) {
        (Some(up), Some(down)) => Err(GroupingError(format!(
            "{} maximises and {} minimises, so no score is the best of both",
            up.name, down.name
        ))),
        (None, Some(_)) => Ok(Direction::Minimize),
        _ => Ok(Direction::Maximize),
    }
}

fn find_column(columns: &Headings, name: &str) -> Result<usize, GroupingError> {
    columns
        .keys
        .iter()
        .position(|key| matches!(key.as_slice(), [level] if level.answers_to(name)))
        .ok_or_else(|| {
            let labels: Vec<&str> = columns
                .keys
                .iter()
                .flatten()
                .map(|level| level.label.as_str())
                .collect();
            let hint = match labels.as_slice() {
                [] => "a range belongs to a value of `--columns`".to_owned(),
                _ => format!("the columns are {}", labels.join(", ")),
            };
            GroupingError(format!(
                "there is no column `{name}` to give a range\n  = hint: {hint}"
            ))
        })
}

/// The range that the study files declare for a column that is a task. A single study also lends the range that it
/// works out itself, so that a row's aggregate agrees with its trial's score.
fn task_range(
    dataset: &Dataset,
    columns: &Headings,
    column: usize,
    has_confirmations: bool,
) -> Result<Option<[f64; 2]>, GroupingError> {
    let ([name], [level]) = (columns.names.as_slice(), columns.keys[column].as_slice()) else {
        return Ok(None);
    };
    if dataset.metric.is_some() {
        return Ok(None);
    }
    let range_in = |named: &NamedStudy| {
        let tasks = named.study.spec.tasks.as_ref()?;
        let is_meant = |task: &Task| {
            task.params
                .get(name)
                .zip(level.value.as_ref())
                .is_some_and(|(a, b)| a.same_as(b))
        };
        let meant = tasks.tasks.iter().filter(|(_, task)| is_meant(task));
        let [(task_name, task)] = meant.collect::<Vec<_>>()[..] else {
            return None;
        };
        match dataset.assessments.as_slice() {
            [only] => only.range(task_name, has_confirmations),
            _ => task.range,
        }
    };
    if let [only] = dataset.assessments.as_slice()
        && only.layout.environment.as_ref() == Some(name)
    {
        return Ok(level
            .value
            .as_ref()
            .and_then(|value| only.range(&value.to_string(), has_confirmations)));
    }
    let mut ranges: Vec<[f64; 2]> = dataset
        .studies
        .iter()
        .filter_map(range_in)
        .filter(|[low, high]| low < high)
        .collect();
    ranges.dedup();
    match ranges.as_slice() {
        [_, _, ..] => Err(GroupingError(format!(
            "the studies give `{0}` different ranges\n  = hint: choose one with `--range {0}=LOW,HIGH`",
            level.label
        ))),
        _ => Ok(ranges.pop()),
    }
}

fn span(dataset: &Dataset, mut scores: Vec<f64>) -> Option<[f64; 2]> {
    scores.sort_unstable_by(f64::total_cmp);
    scale::found_range(dataset.studies[0].study, &scores)
}

fn mark(mut cells: Vec<&mut TableCell>, column: &Column) {
    let summaries: Vec<Option<Summary>> = cells.iter().map(|cell| cell.summary).collect();
    for (cell, mark) in cells.iter_mut().zip(column.marks(&summaries)) {
        cell.mark = mark;
    }
}

fn seed_warnings(rows: &[TableRow], interval: IntervalMethod) -> Vec<String> {
    let cells = || {
        rows.iter()
            .flat_map(|row| &row.cells)
            .map(|cell| cell.seeds)
    };
    let mut warnings = Vec::new();
    let unused: usize = cells()
        .map(|seeds| seeds.failed + seeds.pruned + seeds.missing)
        .sum();
    if unused > 0 {
        let seeds = text::count(unused, "seed");
        warnings.push(format!(
            "Failed, pruned or missing, and so in no value: {seeds}. The others may flatter their cells."
        ));
    }

    if interval == IntervalMethod::Bootstrap
        && cells().any(|seeds| (2..FEWEST_SOUND_SEEDS).contains(&seeds.n))
    {
        warnings.push(format!(
            "With fewer than {FEWEST_SOUND_SEEDS} seeds, a bootstrap interval is much too narrow."
        ));
    }
    warnings
}
