//! What a study prints on stdout when it ends or is interrupted.

use std::path::Path;

use super::page::{Page, Tone};
use super::{best, board, details, failures, front};
use crate::spec::Mode;
use crate::study::Study;
use crate::view::{self, Entry, Front, StoredStudy, Tally, text};

const MOST_ROWS: usize = 100;

/// `argument` is what the user types as `STUDY`; `dir` is the study directory.
pub fn render(study: &Study, argument: &str, dir: &Path) -> String {
    let mut page = Page::for_stdout();
    write(
        &mut page,
        StoredStudy {
            study,
            dir,
            argument,
        },
    );
    page.finish()
}

/// The winner comes last, so that it is still on the screen after a long summary.
pub fn write(page: &mut Page, stored: StoredStudy) {
    let study = stored.study;
    let entries = view::leaderboard(study);
    let winner = entries.first().filter(|entry| entry.rank.is_some());
    failures::write(page, stored, true);
    if study.spec.mode == Mode::Grid {
        if entries.iter().all(|entry| entry.score.is_none()) {
            write_silent_grid(page, stored);
            return details::write_warnings(page, study);
        }
        write_cells(page, stored, &entries);
    }
    write_confirmation(page, study, &entries);
    front::write(page, stored, &Front::among(&entries, 0));
    match winner {
        Some(winner) => best::write_winner(page, stored, winner, entries.get(1)),
        None => page.heading(&view::why_no_best(study)),
    }
    best::write_confidence(page, stored, winner);
    if let Some(winner) = winner {
        best::write_command(page, stored, winner);
    }
}

/// A grid may be used only to launch runs, so one whose runs never reported is not shown as having failed.
fn write_silent_grid(page: &mut Page, stored: StoredStudy) {
    let runs = Tally::of_runs(stored.study);
    match runs.completed {
        0 => page.heading(&view::why_no_best(stored.study)),
        _ => page.heading(&format!("Runs: {}", text::tally(&runs))),
    }
    if runs.ended() > 0 {
        page.whole_line(
            0,
            &format!(
                "Their output is in {}",
                details::path(&stored.dir.join("runs"))
            ),
        );
    }
}

fn write_cells(page: &mut Page, stored: StoredStudy, entries: &[Entry]) {
    // Confirmed means are left out here, since they have a table of their own.
    let cells: Vec<Entry> = entries
        .iter()
        .map(|entry| Entry {
            confirmed: None,
            ..entry.clone()
        })
        .collect();
    page.heading(&format!("{}, best first", text::count(cells.len(), "cell")));
    board::write(page, stored.study, &cells[..cells.len().min(MOST_ROWS)]);
    if cells.len() > MOST_ROWS {
        let status = stored.suggest("status", &format!("--top {}", cells.len()));
        page.say(
            2,
            Tone::Plain,
            &format!(
                "and {} more; {status} lists them all",
                cells.len() - MOST_ROWS
            ),
        );
    }
}

fn write_confirmation(page: &mut Page, study: &Study, entries: &[Entry]) {
    let took_part = |entry: &&Entry| {
        study
            .confirmation_runs(entry.trial)
            .any(|run| run.state.has_ended())
    };
    let confirmed: Vec<Entry> = entries
        .iter()
        .filter(took_part)
        .take(MOST_ROWS)
        .cloned()
        .collect();
    if confirmed.iter().any(|entry| entry.confirmed.is_some()) {
        page.heading("Confirmation on unseen seeds");
        board::write(page, study, &confirmed);
    }
}
