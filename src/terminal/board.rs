//! The leaderboard as a table.

use super::page::{Page, Tone};
use super::table::{self, Column};
use crate::space::Value;
use crate::spec::Mode;
use crate::study::{State, Study, TrialId};
use crate::view::{self, Entry, text};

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

/// Has only the columns that say something about these entries.
pub fn write(page: &mut Page, study: &Study, entries: &[Entry]) {
    let cells = |cell: &dyn Fn(&Entry) -> Option<String>| -> Vec<String> {
        entries
            .iter()
            .map(|entry| cell(entry).unwrap_or_default())
            .collect()
    };
    let scores = |score: &dyn Fn(&Entry) -> Option<f64>| {
        text::aligned_rewards(&entries.iter().map(score).collect::<Vec<_>>())
    };
    let is_confirmed = entries.iter().any(|entry| entry.confirmed.is_some());
    let has_seeds = study.spec.mode == Mode::Grid
        || study.spec.seeds.auto
        || entries
            .iter()
            .any(|entry| entry.score.is_some_and(|score| score.n > 1));
    let mut columns = vec![Column::numbers(
        "trial",
        cells(&|entry| Some(entry.trial.id.to_string())),
    )];
    if is_confirmed {
        let interval = |entry: &Entry| Some(text::interval(entry.confirmed?.interval()?));
        columns.extend([
            Column::numbers("confirmed", scores(&|entry| Some(entry.confirmed?.mean))),
            Column::numbers("95% interval", cells(&interval)).extra(),
            Column::numbers(
                "seeds",
                cells(&|entry| Some(entry.confirmed?.n.to_string())),
            )
            .extra(),
        ]);
    }
    columns.push(Column::numbers(
        "estimate",
        scores(&|entry| Some(entry.estimate?.mean)),
    ));
    if !is_confirmed {
        columns.push(
            Column::numbers(
                "95% interval",
                cells(&|entry| Some(text::range(entry.estimate?.interval))),
            )
            .extra(),
        );
    }
    let header = match (is_confirmed, study.spec.mode) {
        (true, Mode::Search) => "search",
        (true, Mode::Grid) => "grid",
        (false, _) if has_seeds && study.spec.tasks.is_none() && !study.spec.seeds.auto => "mean",
        (false, _) => "score",
    };
    columns.push(Column::numbers(
        header,
        scores(&|entry| Some(entry.score?.mean)),
    ));
    if has_seeds && !is_confirmed {
        // The estimate's interval says how sure a score is, and leaves no room for a second measure of that.
        columns.extend(
            (!study.spec.seeds.auto)
                .then(|| Column::numbers("std", scores(&|entry| entry.score?.std))),
        );
        columns.push(Column::numbers(
            "seeds",
            cells(&|entry| Some(entry.score.map_or(0, |score| score.n).to_string())),
        ));
    }
    let metric =
        |name| Column::numbers(name, scores(&|entry| entry.metrics.get(name).copied())).vital();
    columns.extend(view::metric_names(study).into_iter().map(metric));
    let baselines = study.baselines();
    columns
        .push(Column::toned("note", entries.iter().map(|entry| note(entry, &baselines))).vital());
    if (has_seeds || is_confirmed) && entries.iter().any(|entry| entry.failed > 0) {
        columns.push(Column::numbers(
            "failed",
            cells(&|entry| Some(entry.failed.to_string())),
        ));
    }
    if entries.iter().any(|entry| entry.state != State::Completed) {
        let state = |entry: &Entry| (tone(entry.state), text::state(entry.state).to_owned());
        let states = Column::toned("state", entries.iter().map(state));
        // A grid can spare this column on a narrow page, since its count of failed seeds tells the same.
        columns.push(if study.spec.mode == Mode::Grid {
            states.extra()
        } else {
            states
        });
    }
    if entries.iter().any(|entry| entry.state == State::Pruned) {
        columns.push(Column::numbers("step", cells(&|entry| entry.step.map(text::step))).extra());
    }
    let task = |name: &str| {
        Column::numbers(
            name,
            scores(&|entry| Some(entry.deciding_tasks().get(name)?.mean)),
        )
    };
    let mut tasks: Vec<Column> = study.task_names().flatten().map(task).collect();
    if tasks.len() <= MOST_LEADING_TASKS {
        columns.append(&mut tasks);
    }
    for name in view::varying_names(study) {
        let values = cells(&|entry| Some(text::value(study, name, entry.trial.params.get(name)?)));
        let is_numeric = entries
            .iter()
            .filter_map(|entry| entry.trial.params.get(name))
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

fn note(entry: &Entry, baselines: &[TrialId]) -> (Tone, String) {
    let notes = [
        (entry.breach.is_some(), "breaks require"),
        (entry.is_outdated, "before an edit"),
        (baselines.contains(&entry.trial.id), "baseline"),
    ];
    let words: Vec<&str> = notes
        .into_iter()
        .filter_map(|(applies, note)| applies.then_some(note))
        .collect();
    (
        if entry.is_outdated || entry.breach.is_some() {
            Tone::Warning
        } else {
            Tone::Plain
        },
        words.join(", "),
    )
}
