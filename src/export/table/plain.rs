//! A results table as aligned text, and as Markdown.

use console::{Alignment, measure_text_width, pad_str};

use super::wording::{self, WrittenCell, WrittenColumn};
use crate::view::results::{CellMark, ResultsTable};
use crate::view::text::printable;

const NO_VALUE: &str = "-";

pub fn text(table: &ResultsTable) -> String {
    let mut columns = key_columns(table, str::to_owned);
    columns.extend(wording::columns(table).into_iter().map(text_column));
    let mut lines: Vec<String> = rows(&columns)
        .map(|cells| cells.join("   ").trim_end().to_owned())
        .collect();
    lines.push(String::new());
    lines.extend(
        wording::caption(table, "*", "~")
            .into_iter()
            .chain(table.warnings.iter().cloned()),
    );
    lines.join("\n") + "\n"
}

/// The values, the intervals and the counts each line up.
fn text_column(column: WrittenColumn) -> Vec<String> {
    let part = |write: &dyn Fn(&WrittenCell) -> String, alignment| {
        padded(column.cells.iter().map(write).collect(), alignment)
    };
    let values = part(
        &|cell| cell.value.as_deref().unwrap_or(NO_VALUE).to_owned(),
        Alignment::Right,
    );
    let intervals = part(&interval, Alignment::Left);
    let cell = |((cell, value), interval): ((&WrittenCell, String), String)| {
        let mark = cell
            .mark
            .map_or(' ', |mark| if mark == CellMark::Best { '*' } else { '~' });
        format!("{value}{mark} {interval}{}", cell.seeds())
    };
    std::iter::once(column.heading.clone())
        .chain(column.cells.iter().zip(values).zip(intervals).map(cell))
        .collect()
}

pub fn markdown(table: &ResultsTable) -> String {
    let cell = |cell: &WrittenCell| {
        let stars = cell
            .mark
            .map_or("", |mark| if mark == CellMark::Best { "**" } else { "*" });
        format!(
            "{stars}{}{stars} {}{}",
            cell.value.as_deref().unwrap_or(NO_VALUE),
            interval(cell),
            cell.seeds()
        )
    };
    let column = |column: WrittenColumn| {
        std::iter::once(escape(&column.heading))
            .chain(column.cells.iter().map(cell))
            .collect()
    };
    let mut columns = key_columns(table, escape);
    columns.extend(wording::columns(table).into_iter().map(column));
    for column in &mut columns {
        column.insert(1, "-".repeat(widest(column).max(3)));
    }
    let mut lines: Vec<String> = rows(&columns)
        .map(|cells| format!("| {} |", cells.join(" | ")))
        .collect();
    let caption = wording::caption(table, "Bold", "italics").join(" ");
    lines.extend(
        [caption]
            .iter()
            .chain(&table.warnings)
            .map(|paragraph| format!("\n{}", escape(paragraph))),
    );
    lines.join("\n") + "\n"
}

/// With a space after it, if there is one.
fn interval(cell: &WrittenCell) -> String {
    cell.interval
        .as_ref()
        .map(|[low, high]| format!("[{low}, {high}] "))
        .unwrap_or_default()
}

/// A backslash before each character that Markdown, its tables or its mathematics would obey.
fn escape(text: &str) -> String {
    let characters: Vec<char> = text.chars().collect();
    let escaped = |(place, character): (usize, &char)| {
        let is_letter = |place: Option<usize>| {
            place
                .and_then(|at| characters.get(at))
                .is_some_and(|c| c.is_alphanumeric())
        };
        // An underscore inside a word means nothing, and names are full of them.
        let is_inside_word =
            *character == '_' && is_letter(place.checked_sub(1)) && is_letter(Some(place + 1));
        let backslash = ("\\`*_[]<>|&~$#".contains(*character) && !is_inside_word).then_some('\\');
        backslash.into_iter().chain([*character])
    };
    characters.iter().enumerate().flat_map(escaped).collect()
}

/// A column for each name of the rows, with its heading first.
fn key_columns(table: &ResultsTable, escape: fn(&str) -> String) -> Vec<Vec<String>> {
    let column = |(place, name): (usize, &String)| {
        let labels = table
            .row_headings
            .keys
            .iter()
            .map(|key| escape(&key[place].label));
        std::iter::once(escape(&printable(name)))
            .chain(labels)
            .collect()
    };
    table
        .row_headings
        .names
        .iter()
        .enumerate()
        .map(column)
        .collect()
}

fn widest(cells: &[String]) -> usize {
    cells
        .iter()
        .map(|cell| measure_text_width(cell))
        .max()
        .unwrap_or(0)
}

fn padded(cells: Vec<String>, alignment: Alignment) -> Vec<String> {
    let width = widest(&cells);
    cells
        .iter()
        .map(|cell| pad_str(cell, width, alignment, None).into_owned())
        .collect()
}

/// The cells of each row, padded to the widths of their columns.
fn rows(columns: &[Vec<String>]) -> impl Iterator<Item = Vec<String>> {
    let mut columns: Vec<_> = columns
        .iter()
        .map(|column| padded(column.clone(), Alignment::Left).into_iter())
        .collect();
    let height = columns.first().map_or(0, ExactSizeIterator::len);
    (0..height).map(move |_| columns.iter_mut().filter_map(Iterator::next).collect())
}
