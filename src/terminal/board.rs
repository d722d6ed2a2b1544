//! The leaderboard as a table.

use super::page::{Page, Tone};
use super::table::{self, Column};
use crate::assessment::{Assessment, Excluded, Row};
use crate::space::Value;
use crate::spec::Mode;
use crate::study::{State, TrialId};
use crate::view::{self, text};

pub fn tone(state: State) -> Tone {
    match state {
        State::Waiting | State::Running => Tone::Plain,
        State::Completed => Tone::Good,
        State::Pruned => Tone::Warning,
        State::Failed => Tone::Bad,
    }
}

/// A study with more tasks lists them after the parameters, which a narrow page would otherwise lose.
const MOST_LEADING_TASKS: usize = 4;

/// Has only the columns that say something about these rows.
pub fn write(page: &mut Page, assessment: &Assessment, rows: &[Row]) {
    let study = assessment.study;
    let cells = |cell: &dyn Fn(&Row) -> Option<String>| -> Vec<String> {
        rows.iter()
            .map(|row| cell(row).unwrap_or_default())
            .collect()
    };
    let scores = |score: &dyn Fn(&Row) -> Option<f64>| {
        text::aligned_rewards(&rows.iter().map(score).collect::<Vec<_>>())
    };
    let is_confirmed = rows.iter().any(|row| row.confirmed.is_some());
    let has_seeds = study.spec.mode == Mode::Grid
        || rows
            .iter()
            .any(|row| row.score.is_some_and(|score| score.n > 1));
    let mut columns = vec![Column::numbers(
        "trial",
        cells(&|row| Some(row.trial.id.to_string())),
    )];
    if is_confirmed {
        let interval = |row: &Row| Some(text::interval(row.confirmed?.interval()?));
        columns.extend([
            Column::numbers("confirmed", scores(&|row| Some(row.confirmed?.mean))),
            Column::numbers("95% interval", cells(&interval)).extra(),
            Column::numbers("seeds", cells(&|row| Some(row.confirmed?.n.to_string()))).extra(),
        ]);
    }
    // Where the seed has no effect, an estimate only repeats the score.
    let has_estimates =
        !study.estimates.is_noiseless && rows.iter().any(|row| row.estimate.is_some());
    if has_estimates {
        columns.push(Column::numbers(
            "estimate",
            scores(&|row| Some(row.estimate?.mean)),
        ));
    }
    if has_estimates && !is_confirmed {
        columns.push(
            Column::numbers(
                "95% interval",
                cells(&|row| Some(text::range(row.estimate?.interval))),
            )
            .extra(),
        );
    }
    let header = match (is_confirmed, study.spec.mode) {
        (true, Mode::Search | Mode::Pbt) => "search",
        (true, Mode::Grid) => "grid",
        (false, _) if has_seeds && assessment.layout.tasks.is_empty() && !study.spec.seeds.auto => {
            "mean"
        }
        (false, _) => "score",
    };
    columns.push(Column::numbers(
        header,
        scores(&|row| Some(row.score?.mean)),
    ));
    if (has_seeds || has_estimates) && !is_confirmed {
        // The estimate's interval says how sure a score is, and leaves no room for a second measure of that.
        if !has_estimates {
            // Nothing is ranked by it, so two that look alike need no more digits.
            let rounded = |row: &Row| text::reward(row.score?.std?).parse().ok();
            columns.push(Column::numbers("std", scores(&rounded)));
        }
        columns.push(Column::numbers(
            "seeds",
            cells(&|row| Some(row.score.map_or(0, |score| score.n).to_string())),
        ));
    }
    if rows.iter().any(|row| row.trial.max_step.is_some()) {
        let length = |row: &Row| {
            row.trial
                .max_step
                .or(study.spec.max_step)
                .map(|step| step.to_string())
        };
        columns.push(Column::numbers("to step", cells(&length)).vital());
    }
    if rows.iter().any(|row| study.parent_of(row.trial).is_some()) {
        let parent = |row: &Row| {
            study
                .parent_of(row.trial)
                .map(|parent| format!("{} at {}", parent.trial, parent.step))
        };
        columns.push(Column::text("fork of", cells(&parent)).extra());
    }
    let metric =
        |name| Column::numbers(name, scores(&|row| row.metrics.get(name).copied())).vital();
    columns.extend(view::metric_names(study).into_iter().map(metric));
    let baselines = study.baselines();
    columns.push(Column::toned("note", rows.iter().map(|row| note(row, &baselines))).vital());
    if (has_seeds || is_confirmed) && rows.iter().any(|row| row.failed > 0) {
        columns.push(Column::numbers(
            "failed",
            cells(&|row| Some(row.failed.to_string())),
        ));
    }
    if rows.iter().any(|row| row.state != State::Completed) {
        let state = |row: &Row| {
            (
                tone(row.state),
                if row.trial.killed {
                    "killed"
                } else {
                    text::state(row.state)
                }
                .to_owned(),
            )
        };
        let states = Column::toned("state", rows.iter().map(state));
        // A grid can spare this column on a narrow page, since its count of failed seeds tells the same.
        columns.push(if study.spec.mode == Mode::Grid {
            states.extra()
        } else {
            states
        });
    }
    if rows.iter().any(|row| row.state == State::Pruned) {
        columns.push(Column::numbers("step", cells(&|row| row.step.map(text::step))).extra());
    }
    let task = |name: &str| {
        Column::numbers(
            name,
            scores(&|row| Some(row.deciding_tasks().get(name)?.mean)),
        )
    };
    let mut tasks: Vec<Column> = assessment
        .layout
        .tasks
        .iter()
        .map(|name| task(name))
        .collect();
    if tasks.len() <= MOST_LEADING_TASKS {
        columns.append(&mut tasks);
    }
    for name in view::varying_names(study) {
        if assessment.layout.averaged.contains(name) {
            continue;
        }
        let values = cells(&|row| Some(text::value(study, name, row.trial.params.get(name)?)));
        let is_numeric = rows
            .iter()
            .filter_map(|row| row.trial.params.get(name))
            .map(Value::as_f64)
            .all(|number| number.is_some());
        let column = if is_numeric {
            Column::numbers(name, values)
        } else {
            Column::text(name, values)
        };
        // A cell of a grid is known only by its values, so a narrow page must keep them.
        columns.push(if study.spec.mode == Mode::Grid {
            column.vital()
        } else {
            column
        });
    }
    columns.append(&mut tasks);
    table::write(page, columns);
}

fn note(row: &Row, baselines: &[TrialId]) -> (Tone, String) {
    let notes = [
        (row.breach.is_some(), "breaks require"),
        (row.is_outdated, "before an edit"),
        (row.excluded() == Some(Excluded::Removed), "removed"),
        (
            row.excluded() == Some(Excluded::Diverged) && row.score.is_some(),
            "diverged",
        ),
        (
            row.excluded() == Some(Excluded::Crashed) && row.score.is_some(),
            "crashed",
        ),
        (
            row.excluded() == Some(Excluded::FailedConfirmation),
            "failed confirmation",
        ),
        (baselines.contains(&row.trial.id), "baseline"),
    ];
    let words: Vec<&str> = notes
        .into_iter()
        .filter_map(|(applies, note)| applies.then_some(note))
        .collect();
    (
        if row.is_outdated || row.breach.is_some() {
            Tone::Warning
        } else {
            Tone::Plain
        },
        words.join(", "),
    )
}
