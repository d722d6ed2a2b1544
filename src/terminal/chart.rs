//! A learning curve in Braille dots. Every report is drawn, so a spike or a collapse cannot hide.

use super::page::{Page, Tone};
use crate::primitives::{Report, Step};
use crate::view::text;

const ROWS: usize = 8;
const WIDEST: usize = 80;
/// The bit of each dot of a Braille character, by column and then from the top.
const DOTS: [[u32; 4]; 2] = [[0x01, 0x02, 0x04, 0x40], [0x08, 0x10, 0x20, 0x80]];

/// Where a value lies in a range, on a scale of `0..size`.
fn place(value: f64, (low, high): (f64, f64), size: usize) -> usize {
    // The values are halved first, since the difference of two huge ones could overflow.
    let share = if high > low {
        (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0)
    } else {
        0.5
    };
    ((share * (size - 1) as f64).round() as usize).min(size - 1)
}

/// Draws nothing for under two finite reports. `rungs` are marked on the axis.
pub fn write(page: &mut Page, curve: &[Report], rungs: &[Step]) {
    let points: Vec<(Step, f64)> = curve
        .iter()
        .filter_map(|report| Some((report.0, report.1.finite()?)))
        .collect();
    let [(first, _), .., (last, _)] = points[..] else {
        return;
    };
    let steps = (first.as_f64(), last.as_f64());
    let rewards = points
        .iter()
        .fold((f64::MAX, f64::MIN), |(low, high), point| {
            (low.min(point.1), high.max(point.1))
        });
    let bottom = text::reward(rewards.0);
    let top = text::reward(rewards.1);
    let margin = bottom.len().max(top.len());
    let columns = page.width.min(WIDEST).saturating_sub(margin + 4).max(2);
    let rows = if rewards.0 < rewards.1 { ROWS } else { 1 };
    let dot = |point: &(Step, f64)| {
        (
            place(point.0.as_f64(), steps, 2 * columns),
            place(point.1, rewards, 4 * rows),
        )
    };
    let mut cells = vec![vec![0; columns]; rows];
    for pair in points.windows(2) {
        let from = dot(&pair[0]);
        let to = dot(&pair[1]);
        let length = from.0.abs_diff(to.0).max(from.1.abs_diff(to.1)).max(1);
        for along in 0..=length {
            let between = |from: usize, to: usize| {
                (from * (length - along) + to * along + length / 2) / length
            };
            let x = between(from.0, to.0);
            let y = 4 * rows - 1 - between(from.1, to.1);
            cells[y / 4][x / 2] |= DOTS[x % 2][y % 4];
        }
    }
    for (row, cells) in cells.iter().enumerate() {
        let label = [(0, &top), (rows - 1, &bottom)]
            .into_iter()
            .find(|(labelled, _)| *labelled == row);
        let axis = label.map_or(format!("{:margin$} │", ""), |(_, label)| {
            format!("{label:>margin$} ┤")
        });
        let glyph = |bits: &u32| {
            char::from_u32(0x2800 + bits)
                .filter(|_| *bits != 0)
                .unwrap_or(' ')
        };
        let line: String = cells.iter().map(glyph).collect();
        page.cut_line(2, &(page.paint(Tone::Faint, &axis) + line.trim_end()));
    }
    let mut axis = vec!['─'; columns];
    for rung in rungs.iter().filter(|rung| (first..=last).contains(rung)) {
        axis[place(rung.as_f64(), steps, 2 * columns) / 2] = '┴';
    }
    let start = format!("step {}", text::step(first));
    let end = text::step(last);
    let rest = columns.saturating_sub(start.len() + 1);
    for line in [
        format!("└{}", String::from_iter(axis)),
        format!(" {start} {end:>rest$}"),
    ] {
        page.cut_line(margin + 3, &page.paint(Tone::Faint, &line));
    }
}
