//! What the displays show of `[metric] require` and `also`.

use super::text;
use crate::assessment::{Breach, Row};
use crate::study::{Purpose, Study};

/// The rows of the Pareto front that a table has room for.
pub struct Front<'a> {
    /// In the order of the ranking. Of a longer front they are an even selection, with both ends.
    pub rows: Vec<Row<'a>>,
    /// The number of trials on the front.
    pub size: usize,
}

impl<'a> Front<'a> {
    /// `top` is the number of leaders that the user asked for.
    pub fn among(rows: &[Row<'a>], top: usize) -> Self {
        const USUAL_ROWS: usize = 20;
        let all: Vec<&Row> = rows.iter().filter(|row| row.is_on_front).collect();
        let size = all.len();
        let shown = all.len().min(top.max(USUAL_ROWS));
        Self {
            rows: (0..shown)
                .map(|row| all[row * (size - 1) / (shown - 1).max(1)].clone())
                .collect(),
            size,
        }
    }
}

/// `` breaks `latency < 20` with latency = 23.5 on seed 3 ``. It can follow a trial's name.
pub fn breach_text(study: &Study, Breach { run, condition }: Breach) -> String {
    let metrics = study.last_metrics(run);
    let value = |name: &String| match metrics.get(name) {
        Some(value) => format!("{name} = {}", text::score(value, None)),
        None => format!("no value for {name}"),
    };
    let values: Vec<String> = condition.names().iter().map(value).collect();
    let place = match run.purpose {
        Purpose::Confirm => format!(" in its confirmation on {}", text::seed_and_task(run)),
        _ if study.trial(run.trial).runs.len() > 1 => format!(" on {}", text::seed_and_task(run)),
        _ => String::new(),
    };
    text::printable(&format!(
        "breaks `{condition}` with {}{place}",
        values.join(", ")
    ))
}
