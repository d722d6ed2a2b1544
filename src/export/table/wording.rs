//! The words and rounded numbers of a results table, which text, Markdown and LaTeX share.

use crate::spec::Direction;
use crate::view::results::{CellMark, IntervalMethod, ResultsTable, SeedCounts, TableCell};
use crate::view::text;

/// The heading of the only column of a table that has no `--columns`.
pub const SCORE: &str = "score";
pub const AGGREGATE: &str = "aggregate";
/// A caption lists the ranges of at most this many columns.
const MOST_RANGES: usize = 8;

pub struct WrittenColumn {
    pub heading: String,
    pub cells: Vec<WrittenCell>,
}

pub struct WrittenCell {
    pub value: Option<String>,
    pub interval: Option<[String; 2]>,
    pub seeds: SeedCounts,
    pub mark: Option<CellMark>,
}

impl WrittenCell {
    /// Such as `n=4, 1 failed`.
    pub fn seeds(&self) -> String {
        [vec![format!("n={}", self.seeds.n)], self.seeds.exceptions()]
            .concat()
            .join(", ")
    }
}

/// The columns of results. The aggregate is one of them only if there is something to aggregate.
pub fn columns(table: &ResultsTable) -> Vec<WrittenColumn> {
    let keys = &table.column_headings.keys;
    let own = (0..keys.len()).map(|place| {
        let heading = if keys[place].is_empty() {
            text::printable(table.metric.as_deref().unwrap_or(SCORE))
        } else {
            table.column_headings.label(place)
        };
        column(
            heading,
            table.rows.iter().map(|row| &row.cells[place]).collect(),
        )
    });
    let aggregate = (keys.len() > 1).then(|| table.rows.iter().map(|row| &row.aggregate).collect());
    own.chain(aggregate.map(|cells| column(AGGREGATE.to_owned(), cells)))
        .collect()
}

/// A typical value gets three significant digits, or as many more as it takes to keep rounding from misleading.
fn column(heading: String, cells: Vec<&TableCell>) -> WrittenColumn {
    let summaries = || cells.iter().filter_map(|cell| cell.summary);
    let mut sizes: Vec<f64> = summaries()
        .map(|summary| summary.value.abs())
        .filter(|size| *size > 0.0)
        .collect();
    sizes.sort_by(f64::total_cmp);
    let exponent = sizes
        .get(sizes.len() / 2)
        .map_or(0, |size| size.log10().floor() as i32);
    let best = cells
        .iter()
        .find(|cell| cell.mark == Some(CellMark::Best))
        .and_then(|cell| cell.summary);
    let is_enough = |digits: &i32| {
        let differ = |[a, b]: [f64; 2]| {
            a == b || number(a, *digits, exponent) != number(b, *digits, exponent)
        };
        let against_best = summaries().filter_map(|summary| Some([summary.value, best?.value]));
        against_best
            .chain(summaries().filter_map(|summary| summary.interval))
            .all(differ)
    };
    // Differences beyond twelve digits come from the order of a sum, and are not worth showing.
    let digits = (3..=12).find(is_enough).unwrap_or(3);
    let written = |cell: &&TableCell| WrittenCell {
        value: cell
            .summary
            .map(|summary| number(summary.value, digits, exponent)),
        interval: cell
            .summary
            .and_then(|summary| summary.interval)
            .map(|ends| ends.map(|end| number(end, digits, exponent))),
        seeds: cell.seeds,
        mark: cell.mark,
    };
    WrittenColumn {
        heading,
        cells: cells.iter().map(written).collect(),
    }
}

/// With the decimals that give `digits` to a value of this exponent, unless the result would be very long or all zeros.
fn number(value: f64, digits: i32, exponent: i32) -> String {
    let decimals = (digits - 1 - exponent).max(0);
    // A value far beyond the typical one, as of a run that diverged, has no use for its decimals.
    let is_out_of_scale = exponent < -4 || value.abs() >= 10f64.powi(exponent + 3).min(1e9);
    if is_out_of_scale {
        text::significant(value, digits as usize)
    } else if value != 0.0 && value.abs() < 10f64.powi(-decimals) {
        text::significant(value, 1)
    } else {
        format!("{:.*}", decimals as usize, value + 0.0)
    }
}

/// What the numbers are. `best` and `tied` name the two marks in the format at hand.
pub fn caption(table: &ResultsTable, best: &str, tied: &str) -> Vec<String> {
    let better = match table.direction {
        Some(Direction::Maximize) => "; higher is better",
        Some(Direction::Minimize) => "; lower is better",
        None => "",
    };
    let method = if table.interval == IntervalMethod::Bootstrap {
        "bootstrap "
    } else {
        ""
    };
    let mut sentences = vec![format!(
        "Each cell is the {} of n seeds, with its 95% {method}interval{better}.",
        table.statistic.name()
    )];
    if table.rows.len() > 1 && table.direction.is_some() {
        sentences
            .push(format!("{best} marks the best of a column, and {tied} those that the seeds cannot tell from it."));
    }
    if table.ranges.len() > 1 {
        let range = |(place, range): (usize, &Option<[f64; 2]>)| {
            let [zero, one] = (*range)?.map(text::reward);
            Some(format!(
                "{zero} and {one} on {}",
                table.column_headings.label(place)
            ))
        };
        let ranges: Vec<String> = table.ranges.iter().enumerate().filter_map(range).collect();
        let listed = match ranges.len() {
            1..=MOST_RANGES => ranges.join("; "),
            _ => "the `ranges` of `--format json`".to_owned(),
        };
        sentences.push(format!(
            "The aggregate is over normalised scores, where 0 and 1 stand for {listed}."
        ));
    }
    sentences
}
