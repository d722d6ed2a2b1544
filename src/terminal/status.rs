//! A study at a glance: whether it runs, how far it is, its slots and its leaderboard.

use super::page::{Page, Tone};
use super::table::{self, Column};
use super::{board, details, failures, front};
use crate::assessment::{Assessment, forecast};
use crate::journal::Owner;
use crate::spec::Mode;
use crate::study::{Purpose, Request, State};
use crate::view::{BusySlot, Overview, StoredStudy, Tally, text};

/// `owner` is the `tune` that runs the study now.
pub fn write(
    page: &mut Page,
    stored: StoredStudy,
    assessment: &Assessment,
    overview: &Overview,
    owner: Option<&Owner>,
    is_submitted: bool,
) {
    let StoredStudy {
        study, argument, ..
    } = stored;
    let (word, phrase) = text::study_state(study, owner);
    page.heading(&text::printable(&format!(
        "{argument} [{}] {phrase}",
        text::clock(overview.now)
    )));
    let tally = Tally::of_trials(study);
    let unit = if study.spec.mode == Mode::Grid {
        "cell"
    } else {
        "trial"
    };
    let mut progress = match tally.planned {
        Some(planned) => format!(
            "{} of {} ended",
            tally.ended(),
            text::count(planned as usize, unit)
        ),
        None => format!("{} ended", text::count(tally.ended() as usize, unit)),
    };
    progress.extend(
        Some(text::tally(&tally))
            .filter(|counts| !counts.is_empty())
            .map(|counts| format!(": {counts}")),
    );
    page.say(0, Tone::Plain, &progress);
    if study.runs.len() > study.trials.len() {
        page.say(
            0,
            Tone::Plain,
            &format!("Runs: {}", text::tally(&Tally::of_runs(study))),
        );
    }
    let remaining = owner.and(forecast::remaining(study, overview.now));
    let outlook = study.estimates.more_trials_help.map(text::outlook);
    let forecasts = [remaining.map(text::time_left), outlook.map(str::to_owned)];
    if forecasts.iter().any(Option::is_some) {
        let forecasts = Vec::from_iter(forecasts.into_iter().flatten()).join("; ");
        page.say(0, Tone::Plain, &format!("Outlook: {forecasts}"));
    }
    if !overview.leaders.is_empty() {
        page.say(
            0,
            Tone::Plain,
            &format!("A run's score is {}", text::scoring_rule(study)),
        );
    }
    if !study.requests.is_empty() {
        const LATEST: usize = 5;
        let told = |(at, request): &(_, Request)| {
            let trial = request
                .trial()
                .map(|trial| format!(" #{trial}"))
                .unwrap_or_default();
            format!("{}{trial} at {}", request.name(), text::clock(*at))
        };
        let latest = Vec::from_iter(
            study.requests[study.requests.len().saturating_sub(LATEST)..]
                .iter()
                .map(told),
        );
        page.say(
            0,
            Tone::Plain,
            &format!("Latest requests: {}", latest.join(", ")),
        );
    }
    if is_submitted {
        page.say(
            0,
            Tone::Plain,
            &format!(
                "It is submitted to Slurm; {} ends its jobs.",
                stored.suggest("stop", "")
            ),
        );
    } else if matches!(word, "interrupted" | "aborted" | "stuck" | "killed") {
        page.say(
            0,
            Tone::Plain,
            &format!("{} goes on with it.", stored.suggest("run", "")),
        );
    }
    if !overview.leaders.is_empty() {
        let part = if overview.scored > overview.leaders.len() {
            format!(", {} of {}", overview.leaders.len(), overview.scored)
        } else {
            String::new()
        };
        page.heading(&format!("Leaderboard{part}"));
        board::write(page, assessment, &overview.leaders);
    }
    front::write(page, stored, assessment, &overview.front);
    write_slots(page, overview);
    failures::write(page, stored, false);
    details::write_warnings(page, assessment);
}

fn write_slots(page: &mut Page, overview: &Overview) {
    if overview.slots.is_empty() {
        return;
    }
    let cells = |cell: &dyn Fn(&BusySlot) -> Option<String>| -> Vec<String> {
        overview
            .slots
            .iter()
            .map(|slot| cell(slot).unwrap_or_default())
            .collect()
    };
    let note = |slot: &BusySlot| match (slot.run.state, slot.run.purpose, slot.run.attempts.len()) {
        (State::Pruned, ..) => Some("pruned".to_owned()),
        (_, Purpose::Confirm, _) => Some("confirming".to_owned()),
        (.., attempts) => (attempts > 1).then(|| format!("attempt {attempts}")),
    };
    let rewards: Vec<_> = overview
        .slots
        .iter()
        .map(|slot| Some(slot.latest.as_ref()?.1.0))
        .collect();
    page.heading(&format!(
        "{} in use",
        text::count(overview.slots.len(), "slot")
    ));
    let columns = vec![
        Column::numbers("trial", cells(&|slot| Some(slot.run.trial.to_string()))),
        Column::text("task", cells(&|slot| slot.run.task.clone())),
        Column::numbers(
            "step",
            cells(&|slot| Some(text::step(slot.latest.as_ref()?.0))),
        ),
        Column::numbers("reward", text::aligned_rewards(&rewards)),
        Column::numbers(
            "time",
            cells(&|slot| {
                Some(text::clock(
                    overview.now.saturating_sub(slot.attempt.started),
                ))
            }),
        ),
        Column::text("host", cells(&|slot| Some(slot.attempt.host.clone()))),
        Column::text(
            "gpu",
            cells(&|slot| Some(slot.attempt.place.gpus.join(","))),
        ),
        Column::numbers(
            "slot",
            cells(&|slot| Some(slot.attempt.place.slot.to_string())),
        )
        .extra(),
        Column::numbers("seed", cells(&|slot| Some(slot.run.seed.to_string()))).extra(),
        Column::text("", cells(&note)).extra(),
    ];
    table::write(page, columns);
}
