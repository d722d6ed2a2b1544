//! The numbers of a results table: a summary in each cell, an aggregate for each row, and the best of each column.

use serde::Serialize;

use super::bootstrap::{Statistic, Summary};
use super::dataset::Dataset;
use super::grouping::{GroupingError, Groups, Headings, ResultsQuery};
use super::seeds::{SeedCounts, SeedResult};
use crate::spec::Direction;
use crate::view::text;

/// With this many, the end of an interval moves by about 1% of the interval's width from one random seed to another.
const RESAMPLES: usize = 10_000;
/// Below this many seeds, a bootstrap interval misses the truth more than one time in six.
const FEWEST_SOUND_SEEDS: usize = 5;
const MOST_CELLS: usize = 1_000_000;

#[derive(Clone, Debug, PartialEq)]
pub struct ResultsTable {
    pub statistic: Statistic,
    pub direction: Direction,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CellMark {
    /// It has the best value of its column.
    Best,
    /// The seeds cannot tell it from the best.
    Tied,
}

impl ResultsTable {
    /// `given_ranges` names columns, with the scores that count as 0 and 1 in them.
    pub fn new(
        dataset: &Dataset,
        query: &ResultsQuery,
        given_ranges: &[(String, [f64; 2])],
    ) -> Result<Self, GroupingError> {
        let direction = direction(dataset)?;
        let Groups { compared, split, members, mut warnings } = Groups::new(dataset, query, "--rows")?;
        let (height, width) = (compared.keys.len(), split.keys.len());
        if height.saturating_mul(width) > MOST_CELLS {
            return Err(GroupingError(format!("{height} rows of {width} columns are more than {MOST_CELLS} cells")));
        }
        let seeds = |row: usize, column: usize| {
            members.get(&(row, column)).into_iter().flatten().map(|seed| &dataset.seeds[*seed])
        };
        let scores = |row, column| seeds(row, column).filter_map(SeedResult::score);
        let mut ranges: Vec<_> =
            (0..width).map(|column| span((0..height).flat_map(|row| scores(row, column)))).collect();
        for (name, range) in given_ranges {
            ranges[find_column(&split, name)?] = Some(*range);
        }
        let summarise = |tasks: &[Vec<f64>], seeds| TableCell {
            summary: Summary::of(tasks, query.statistic, RESAMPLES),
            seeds,
            mark: None,
        };
        let row = |row: usize| {
            let cell = |column| summarise(&[scores(row, column).collect()], SeedCounts::of(seeds(row, column)));
            let cells: Vec<TableCell> = (0..width).map(cell).collect();
            let normalised = |column: usize| {
                scores(row, column).filter_map(|score| Some(normalise(score, ranges[column]?))).collect()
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
        for column in 0..width {
            mark(rows.iter_mut().map(|row| &mut row.cells[column]).collect(), direction);
        }
        mark(rows.iter_mut().map(|row| &mut row.aggregate).collect(), direction);
        warnings.extend(seed_warnings(&rows));
        Ok(Self {
            statistic: query.statistic,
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
    let with = |direction| dataset.studies.iter().find(|named| named.study.spec.direction == direction);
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
    columns.keys.iter().position(|key| matches!(key.as_slice(), [level] if level.answers_to(name))).ok_or_else(|| {
        let labels: Vec<&str> = columns.keys.iter().flatten().map(|level| level.label.as_str()).collect();
        let hint = match labels.as_slice() {
            [] => "a range belongs to a value of `--columns`".to_owned(),
            _ => format!("the columns are {}", labels.join(", ")),
        };
        GroupingError(format!("there is no column `{name}` to give a range\n  = hint: {hint}"))
    })
}

/// The lowest and the highest score.
fn span(scores: impl Iterator<Item = f64>) -> Option<[f64; 2]> {
    scores.map(|score| [score; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}

fn normalise(score: f64, [zero, one]: [f64; 2]) -> f64 {
    // Halves keep the difference of huge scores finite. A column of equal scores puts every row in the middle.
    let share = (score / 2.0 - zero / 2.0) / (one / 2.0 - zero / 2.0);
    if share.is_nan() { 0.5 } else { share.clamp(f64::MIN, f64::MAX) }
}

/// A column with a single result has nothing to compare, and gets no marks.
fn mark(column: Vec<&mut TableCell>, direction: Direction) {
    let summaries: Vec<Summary> = column.iter().filter_map(|cell| cell.summary).collect();
    let best = summaries.iter().max_by(|a, b| direction.upward(a.value).total_cmp(&direction.upward(b.value)));
    let Some(best) = best.filter(|_| summaries.len() > 1) else { return };
    for cell in column {
        cell.mark = cell.summary.and_then(|summary| match summary.value == best.value {
            true => Some(CellMark::Best),
            false => (!summary.differs_from(best)).then_some(CellMark::Tied),
        });
    }
}

fn seed_warnings(rows: &[TableRow]) -> Vec<String> {
    let cells = || rows.iter().flat_map(|row| &row.cells).map(|cell| cell.seeds);
    let mut warnings = Vec::new();
    let unused: usize = cells().map(|seeds| seeds.failed + seeds.pruned + seeds.missing).sum();
    if unused > 0 {
        let seeds = text::count(unused, "seed");
        warnings.push(format!(
            "Failed, pruned or missing, and so in no value: {seeds}. The others may flatter their cells."
        ));
    }
    if cells().any(|seeds| seeds.n == 1) {
        warnings.push("A cell with one seed has no interval, and cannot be told from any other.".to_owned());
    }
    if cells().any(|seeds| (2..FEWEST_SOUND_SEEDS).contains(&seeds.n)) {
        warnings.push(format!("With fewer than {FEWEST_SOUND_SEEDS} seeds, a bootstrap interval is much too narrow."));
    }
    warnings
}
