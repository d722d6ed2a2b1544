//! The Pareto front as a table.

use super::board;
use super::page::{Page, Tone};
use crate::assessment::Assessment;
use crate::spec::Direction;
use crate::view::{Front, StoredStudy, text};

pub fn write(
    page: &mut Page,
    stored: StoredStudy,
    assessment: &Assessment,
    Front { rows, size }: &Front,
) {
    if rows.is_empty() {
        return;
    }
    let spec = &stored.study.spec;
    let aim = |name: &str, direction| match direction {
        Direction::Maximize => format!("high {name}"),
        Direction::Minimize => format!("low {name}"),
    };
    let further = spec
        .metric
        .also
        .iter()
        .map(|(name, direction)| aim(name, *direction));
    let aims: Vec<String> = [aim("score", spec.direction)]
        .into_iter()
        .chain(further)
        .collect();
    page.heading(&text::printable(&format!(
        "Pareto front of {}: {}",
        aims.join(", "),
        text::count(*size, "trial")
    )));
    board::write(page, assessment, rows);
    if *size > rows.len() {
        let status = stored.suggest("status", &format!("--top {size}"));
        page.say(
            2,
            Tone::Plain,
            &format!(
                "and {} more among these; {status} lists them all",
                size - rows.len()
            ),
        );
    }
}
