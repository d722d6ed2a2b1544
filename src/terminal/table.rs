//! Tables that fit the page: long text is shortened first, then the least needed columns go. Numbers are never cut.

use console::{Alignment, measure_text_width, pad_str, truncate_str};

use super::page::{Page, Tone};
use super::text;

const INDENT: usize = 2;
const SPACING: usize = 2;
const NARROWEST_TEXT: usize = 12;

pub struct Column {
    header: String,
    cells: Vec<(Tone, String)>,
    is_numeric: bool,
    is_extra: bool,
    width: usize,
}

impl Column {
    pub fn text(header: &str, cells: impl IntoIterator<Item = String>) -> Self {
        Self::toned(header, cells.into_iter().map(|cell| (Tone::Plain, cell)))
    }

    pub fn numbers(header: &str, cells: impl IntoIterator<Item = String>) -> Self {
        Self { is_numeric: true, ..Self::text(header, cells) }
    }

    pub fn toned(header: &str, cells: impl IntoIterator<Item = (Tone, String)>) -> Self {
        let cells: Vec<_> = cells.into_iter().map(|(tone, cell)| (tone, text::printable(&cell))).collect();
        let mut column = Self { header: text::printable(header), cells, is_numeric: false, is_extra: false, width: 0 };
        column.width = column.widest_cell().max(measure_text_width(&column.header));
        column
    }

    /// Goes before any other when the page is narrow.
    pub fn extra(self) -> Self {
        Self { is_extra: true, ..self }
    }

    fn widest_cell(&self) -> usize {
        self.cells.iter().map(|(_, cell)| measure_text_width(cell)).max().unwrap_or(0)
    }

    fn narrowest(&self) -> usize {
        self.width.min(NARROWEST_TEXT).max(if self.is_numeric { self.widest_cell() } else { 0 })
    }

    fn fitted(&self, cell: &str) -> String {
        let alignment = if self.is_numeric { Alignment::Right } else { Alignment::Left };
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
    let end: String = truncate_str(&backwards, width - width / 3 - 1, "").chars().rev().collect();
    format!("{start}…{end}")
}

/// Columns with nothing in them are left out.
pub fn write(page: &mut Page, mut columns: Vec<Column>) {
    columns.retain(|column| column.widest_cell() > 0);
    let hidden = fit(&mut columns, page.width - INDENT + SPACING);
    let mut write_row = |cell: &dyn Fn(&Column) -> (Tone, &str)| {
        let used = columns.iter().rposition(|column| !cell(column).1.is_empty()).map_or(0, |last| last + 1);
        let paint = |(position, column): (usize, &Column)| {
            let (tone, fitted) = (cell(column).0, column.fitted(cell(column).1));
            page.paint(tone, if position + 1 == used { fitted.trim_end() } else { &fitted })
        };
        let cells: Vec<String> = columns[..used].iter().enumerate().map(paint).collect();
        if used > 0 {
            page.cut_line(INDENT, &cells.join(&" ".repeat(SPACING)));
        }
    };
    write_row(&|column| (Tone::Faint, &column.header));
    for row in 0..columns.first().map_or(0, |column| column.cells.len()) {
        write_row(&|column| column.cells.get(row).map_or((Tone::Plain, ""), |(tone, cell)| (*tone, cell)));
    }
    if !hidden.is_empty() {
        let note = page.paint(Tone::Faint, &format!("no room for {}", hidden.join(", ")));
        page.cut_line(INDENT, &note);
    }
}

/// Returns the headers of the columns that had to go, extras aside.
fn fit(columns: &mut Vec<Column>, room: usize) -> Vec<String> {
    let total = |columns: &[Column], width: fn(&Column) -> usize| -> usize {
        columns.iter().map(|column| width(column) + SPACING).sum()
    };
    let mut hidden = Vec::new();
    while columns.len() > 2 && total(columns, Column::narrowest) > room {
        let gone = columns.remove(columns.iter().rposition(|column| column.is_extra).unwrap_or(columns.len() - 1));
        if !gone.is_extra {
            hidden.insert(0, gone.header);
        }
    }
    let least: Vec<usize> = columns.iter().map(Column::narrowest).collect();
    for _ in room..total(columns, |column| column.width) {
        let shrinkable = columns.iter_mut().zip(&least).filter(|(column, least)| column.width > **least);
        let Some((widest, _)) = shrinkable.max_by_key(|(column, _)| column.width) else { break };
        widest.width -= 1;
    }
    hidden
}
