//! Tables that fit the page: long text is shortened first, then the least needed columns go. Numbers are never cut.

use std::collections::HashSet;

use console::{Alignment, measure_text_width, pad_str, truncate_str};

use super::page::{Page, Tone};
use crate::view::text;

const INDENT: usize = 2;
const SPACING: usize = 2;
const NARROWEST_TEXT: usize = 12;
const WIDEST_SHORTENED: usize = 80;

/// What becomes of a column on a page too narrow for it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    /// It is left out before any other column, without a note.
    Extra,
    /// It is left out, and a note under the table names it.
    Usual,
    /// Its cells move to a line under their rows.
    Vital,
}

pub struct Column {
    header: String,
    cells: Vec<(Tone, String)>,
    is_numeric: bool,
    need: Need,
    width: usize,
}

impl Column {
    pub fn text(header: &str, cells: impl IntoIterator<Item = String>) -> Self {
        Self::toned(header, cells.into_iter().map(|cell| (Tone::Plain, cell)))
    }

    pub fn numbers(header: &str, cells: impl IntoIterator<Item = String>) -> Self {
        Self {
            is_numeric: true,
            ..Self::text(header, cells)
        }
    }

    pub fn toned(header: &str, cells: impl IntoIterator<Item = (Tone, String)>) -> Self {
        let cells: Vec<_> = cells
            .into_iter()
            .map(|(tone, cell)| (tone, text::printable(&cell)))
            .collect();
        let mut column = Self {
            header: text::printable(header),
            cells,
            is_numeric: false,
            need: Need::Usual,
            width: 0,
        };
        column.width = column.widest_cell().max(measure_text_width(&column.header));
        column
    }

    pub fn extra(self) -> Self {
        Self {
            need: Need::Extra,
            ..self
        }
    }

    pub fn vital(self) -> Self {
        Self {
            need: Need::Vital,
            ..self
        }
    }

    fn cell(&self, row: usize) -> (Tone, &str) {
        self.cells
            .get(row)
            .map_or((Tone::Plain, ""), |(tone, cell)| (*tone, cell))
    }

    fn widest_cell(&self) -> usize {
        self.cells
            .iter()
            .map(|(_, cell)| measure_text_width(cell))
            .max()
            .unwrap_or(0)
    }

    /// The least width at which no number is cut, and cells that differ still look different.
    fn narrowest(&self) -> usize {
        let least = self.width.min(NARROWEST_TEXT).max(if self.is_numeric {
            self.widest_cell()
        } else {
            0
        });
        let cells: HashSet<&str> = self.cells.iter().map(|(_, cell)| cell.as_str()).collect();
        let kinds = |width: usize| {
            cells
                .iter()
                .map(|cell| shortened(cell, width))
                .collect::<HashSet<_>>()
                .len()
        };
        (least..self.width.min(WIDEST_SHORTENED))
            .find(|width| kinds(*width) == cells.len())
            .unwrap_or(self.width)
    }

    fn fitted(&self, cell: &str) -> String {
        let alignment = if self.is_numeric {
            Alignment::Right
        } else {
            Alignment::Left
        };
        pad_str(&shortened(cell, self.width), self.width, alignment, None).into_owned()
    }
}

/// Keeps both ends, since paths and dotted names differ at the end.
fn shortened(cell: &str, width: usize) -> String {
    if measure_text_width(cell) <= width {
        return cell.to_owned();
    }
    let start = truncate_str(cell, width / 3, "");
    let backwards: String = cell.chars().rev().collect();
    let end: String = truncate_str(&backwards, width - width / 3 - 1, "")
        .chars()
        .rev()
        .collect();
    format!("{start}…{end}")
}

/// Columns with nothing in them are left out.
pub fn write(page: &mut Page, mut columns: Vec<Column>) {
    columns.retain(|column| column.widest_cell() > 0);
    let hidden = fit(&mut columns, page.width - INDENT + SPACING);
    let hidden = |need: Need| hidden.iter().filter(move |column| column.need == need);
    write_row(page, &columns, |column| (Tone::Faint, &column.header));
    for row in 0..columns.first().map_or(0, |column| column.cells.len()) {
        write_row(page, &columns, |column| column.cell(row));
        let moved = hidden(Need::Vital).filter(|column| !column.cell(row).1.is_empty());
        let pairs: Vec<String> = moved
            .map(|column| format!("{}={}", column.header, column.cell(row).1))
            .collect();
        if !pairs.is_empty() {
            page.say(2 * INDENT, Tone::Faint, &pairs.join(" "));
        }
    }
    let missing: Vec<&str> = hidden(Need::Usual)
        .map(|column| column.header.as_str())
        .collect();
    if !missing.is_empty() {
        page.cut_line(
            INDENT,
            &page.paint(Tone::Faint, &format!("no room for {}", missing.join(", "))),
        );
    }
}

fn write_row(page: &mut Page, columns: &[Column], cell: impl Fn(&Column) -> (Tone, &str)) {
    let Some(last) = columns
        .iter()
        .rposition(|column| !cell(column).1.is_empty())
    else {
        return;
    };
    let paint = |(position, column): (usize, &Column)| {
        let tone = cell(column).0;
        let fitted = column.fitted(cell(column).1);
        page.paint(
            tone,
            if position == last {
                fitted.trim_end()
            } else {
                &fitted
            },
        )
    };
    let cells: Vec<String> = columns[..=last].iter().enumerate().map(paint).collect();
    page.cut_line(INDENT, &cells.join(&" ".repeat(SPACING)));
}

/// Removes and narrows columns until the rest fit in `room`, and returns those that it removed.
fn fit(columns: &mut Vec<Column>, room: usize) -> Vec<Column> {
    let full = |columns: &[Column]| {
        columns
            .iter()
            .map(|column| column.width + SPACING)
            .sum::<usize>()
    };
    let mut hidden = Vec::new();
    if full(columns) <= room {
        return hidden;
    }
    let mut least: Vec<usize> = columns.iter().map(Column::narrowest).collect();
    while columns.len() > 2 && least.iter().map(|width| width + SPACING).sum::<usize>() > room {
        let position = columns
            .iter()
            .rposition(|column| column.need == Need::Extra)
            .unwrap_or(columns.len() - 1);
        least.remove(position);
        hidden.insert(0, columns.remove(position));
    }
    for _ in room..full(columns) {
        let shrinkable = columns
            .iter_mut()
            .zip(&least)
            .filter(|(column, least)| column.width > **least);
        let Some((widest, _)) = shrinkable.max_by_key(|(column, _)| column.width) else {
            break;
        };
        widest.width -= 1;
    }
    hidden
}
