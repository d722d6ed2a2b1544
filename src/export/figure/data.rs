//! The numbers of a figure as CSV, with a line for each point.

use crate::export::csv::number;
use crate::export::table::{header, level_text};
use crate::view::results::CurveSet;

pub fn csv(curves: &CurveSet) -> anyhow::Result<Vec<u8>> {
    let names = curves
        .line_headings
        .names
        .iter()
        .chain(&curves.panel_headings.names);
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(header(
        names,
        &["step", "value", "low", "high", "n", "failed"],
        false,
    ))?;
    for (facet, panel) in curves.panel_headings.keys.iter().zip(&curves.panels) {
        for line in &panel.lines {
            let levels = curves.line_headings.keys[line.key].iter().chain(facet);
            let key: Vec<String> = levels.map(|level| level_text(level, false)).collect();
            for point in &line.points {
                let [low, high] = point
                    .interval
                    .map(|ends| ends.map(number))
                    .unwrap_or_default();
                let n = point.n.to_string();
                let failed = line.failed.to_string();
                writer.write_record(key.iter().chain(&[
                    point.step.to_string(),
                    number(point.value),
                    low,
                    high,
                    n,
                    failed,
                ]))?;
            }
        }
    }
    Ok(writer.into_inner()?)
}
