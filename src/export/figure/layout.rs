//! Arranges a figure from top to bottom: the panels with their titles, the axes' labels, one legend, and footnotes.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{self, Canvas, TypeSize, UNITS_PER_POINT};
use super::palette::Pen;
use super::panel::{self, PanelDrawing};
use super::render::Picture;
use crate::view::results::CurveSet;

/// More lines or panels than these cannot be read, and would take minutes to draw.
pub const MOST_LINES: usize = 250;
pub const MOST_PANELS: usize = 120;
const MOST_FOOTNOTES: usize = 8;

const INCH: i32 = 72 * UNITS_PER_POINT;
/// The width of the text on a page of two columns, and that of one column.
const PAGE_WIDTH: i32 = INCH * 27 / 4;
const COLUMN_WIDTH: i32 = INCH * 13 / 4;
/// The narrowest panel that can be read, with the labels of its ticks.
const NARROWEST_PANEL: i32 = INCH * 3 / 2;
const GAP: i32 = 50;
/// Room for half of the last tick's label.
const RIGHT_MARGIN: i32 = 110;
/// The length of a line's sample in the legend.
const SWATCH: i32 = 160;

pub struct FigureOptions {
    /// In inches. By default a single panel is one column wide, and several fill a page.
    pub width: Option<f64>,
    pub x_label: String,
    pub y_label: String,
    pub is_log: bool,
}

pub fn draw(curves: &CurveSet, options: &FigureOptions) -> anyhow::Result<Picture> {
    let count = curves.panels.len();
    let lines = curves.line_headings.keys.len();
    let usual_width = if count == 1 && lines <= 8 {
        COLUMN_WIDTH
    } else {
        PAGE_WIDTH
    };
    let width = options
        .width
        .map_or(usual_width, |inches| (inches * f64::from(INCH)) as i32);
    let (columns, rows) = balanced_grid(count, ((width - 3 * GAP) / NARROWEST_PANEL) as usize);

    let panels: Vec<_> = curves
        .panels
        .iter()
        .map(|panel| PanelDrawing::new(panel, options.is_log))
        .collect();
    let left_margin = panels
        .iter()
        .map(PanelDrawing::left_margin)
        .max()
        .unwrap_or(0);
    let plot_height = (width / columns as i32 * 5 / 8).clamp(INCH, 3 * INCH);
    let y_label = TypeSize::LABEL.wrap(&options.y_label, plot_height * rows as i32 + 4 * GAP)?;
    let left = GAP + TypeSize::LABEL.height(&y_label);
    let cell_width = (width - left) / columns as i32;
    let plot_width = cell_width - left_margin - RIGHT_MARGIN;
    anyhow::ensure!(
        plot_width >= INCH / 4,
        "the labels leave no room for the curves\n  = hint: give a larger `--width`"
    );

    let title = |panel| {
        TypeSize::TITLE.wrap(
            &curves.panel_headings.label(panel),
            plot_width + RIGHT_MARGIN,
        )
    };
    let titles = (0..count).map(title).collect::<anyhow::Result<Vec<_>>>()?;
    let title_height = titles
        .iter()
        .map(|title| TypeSize::TITLE.height(title))
        .max()
        .unwrap_or(0);
    let cell_height = GAP + title_height + GAP / 2 + plot_height + panel::bottom_margin();
    let x_label = TypeSize::LABEL.wrap(&options.x_label, plot_width)?;
    let legend = Legend::new(curves, width - 2 * GAP)?;
    let footnotes = TypeSize::SMALL.wrap(&footnotes(curves), width - 2 * GAP)?;
    let legend_top = cell_height * rows as i32 + TypeSize::LABEL.height(&x_label) + GAP;
    let footnotes_top = legend_top + legend.height() + GAP / 2;

    canvas::paint(
        (
            width,
            footnotes_top + TypeSize::SMALL.height(&footnotes) + GAP / 2,
        ),
        |canvas| {
            for (place, (panel, title)) in panels.iter().zip(&titles).enumerate() {
                let x = left + (place % columns) as i32 * cell_width + left_margin;
                let bottom = (place / columns + 1) as i32 * cell_height - panel::bottom_margin();
                let middle = x + plot_width / 2;
                let top = bottom - plot_height;
                TypeSize::TITLE.write(
                    canvas,
                    title,
                    HPos::Center,
                    (middle, top - GAP / 2 - TypeSize::TITLE.height(title)),
                )?;
                panel.draw(canvas, [x, top, x + plot_width, bottom], lines)?;
                if place >= (rows - 1) * columns {
                    TypeSize::LABEL.write(
                        canvas,
                        &x_label,
                        HPos::Center,
                        (middle, bottom + panel::bottom_margin()),
                    )?;
                }
            }
            let middle =
                (cell_height * (rows as i32 + 1) - plot_height) / 2 - panel::bottom_margin();
            let upright = TypeSize::LABEL
                .style(HPos::Center)
                .transform(FontTransform::Rotate270);
            for (line, number) in y_label.iter().zip(0..) {
                canvas.draw_text(
                    line,
                    &upright,
                    (GAP + 10 + number * TypeSize::LABEL.line_height(), middle),
                )?;
            }
            legend.draw(canvas, width / 2, legend_top)?;
            TypeSize::SMALL.write(canvas, &footnotes, HPos::Left, (GAP, footnotes_top))
        },
    )
}

/// The columns and rows for `count` items, with at most `most` in a row and the last row as full as it can be.
fn balanced_grid(count: usize, most: usize) -> (usize, usize) {
    let rows = count.div_ceil(most.max(1)).max(1);
    (count.div_ceil(rows).max(1), rows)
}

/// Empty when every seed is drawn in full.
fn footnotes(curves: &CurveSet) -> String {
    let mut notes: Vec<String> = curves
        .footnotes
        .iter()
        .take(MOST_FOOTNOTES)
        .cloned()
        .collect();
    let rest = curves.footnotes.len() - notes.len();
    notes.extend((rest > 0).then(|| format!("And so on, for {rest} more lines")));
    let mut lines = curves.panels.iter().flat_map(|panel| &panel.lines);
    if lines.any(|line| line.points.iter().any(|point| point.n < line.seeds)) {
        notes.push("A thin line has only some of its seeds".to_owned());
    }
    notes.iter().map(|note| format!("{note}. ")).collect()
}

struct Legend {
    /// The lines of text of each entry.
    entries: Vec<Vec<String>>,
    /// The width of each column, whose entries run across and then down.
    widths: Vec<i32>,
}

impl Legend {
    fn new(curves: &CurveSet, room: i32) -> anyhow::Result<Self> {
        let label =
            |key| TypeSize::LABEL.wrap(&curves.line_headings.label(key), room - SWATCH - GAP);
        let entries = (0..curves.line_headings.keys.len())
            .map(label)
            .collect::<anyhow::Result<Vec<_>>>()?;
        let mut widths = vec![SWATCH + GAP; entries.len()];
        for (entry, width) in entries.iter().zip(&mut widths) {
            for line in entry {
                *width = (*width).max(SWATCH + GAP + TypeSize::LABEL.width(line)?);
            }
        }
        let in_columns = |most: usize| -> Vec<i32> {
            let (columns, _) = balanced_grid(entries.len(), most);
            (0..columns)
                .filter_map(|column| widths.iter().skip(column).step_by(columns).max().copied())
                .collect()
        };
        let widths = (2..=entries.len())
            .rev()
            .map(in_columns)
            .find(|widths| Self::width(widths) <= room);
        Ok(Self {
            widths: widths.unwrap_or_else(|| in_columns(1)),
            entries,
        })
    }

    fn width(widths: &[i32]) -> i32 {
        widths.iter().map(|width| width + 3 * GAP).sum::<i32>() - 3 * GAP
    }

    fn row_height(row: &[Vec<String>]) -> i32 {
        row.iter()
            .map(|entry| TypeSize::LABEL.height(entry))
            .max()
            .unwrap_or(0)
            + GAP / 5
    }

    fn height(&self) -> i32 {
        self.entries
            .chunks(self.widths.len().max(1))
            .map(Self::row_height)
            .sum()
    }

    fn draw(&self, canvas: &Canvas, middle: i32, mut top: i32) -> anyhow::Result<()> {
        let mut pens = (0..self.entries.len()).map(|place| Pen::nth(place, self.entries.len()));
        for row in self.entries.chunks(self.widths.len().max(1)) {
            let mut x = middle - Self::width(&self.widths) / 2;
            let y = top + TypeSize::LABEL.line_height() / 2;
            for ((entry, width), pen) in row.iter().zip(&self.widths).zip(&mut pens) {
                pen.stroke(
                    canvas,
                    vec![(x, y), (x + SWATCH, y)],
                    Pen::WIDTH * 3 / 2,
                    1.0,
                )?;
                TypeSize::LABEL.write(canvas, entry, HPos::Left, (x + SWATCH + GAP, top))?;
                x += width + 3 * GAP;
            }
            top += Self::row_height(row);
        }
        Ok(())
    }
}
