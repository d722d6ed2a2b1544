//! What a study prints on stdout when it ends or is interrupted.

use std::path::Path;

use super::page::{Page, Tone};
use super::{best, board, details, failures, front};
use crate::assessment::{Assessment, Row};
use crate::spec::Mode;
use crate::study::Study;
use crate::view::{self, Front, StoredStudy, Tally, advice, text};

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
    let assessment = &Assessment::of(study);
    failures::write(page, stored, true);
    if study.spec.mode == Mode::Grid {
        if assessment.rows.iter().all(|row| row.score.is_none()) {
            write_silent_grid(page, stored, assessment);
            return details::write_warnings(page, assessment);
        }
        write_cells(page, stored, assessment);
    }
    write_confirmation(page, assessment);
    best::write_task_leaders(page, assessment);
    front::write(
        page,
        stored,
        assessment,
        &Front::among(assessment.ranked(), 0),
    );
    best::write_winner(page, stored, assessment);
    best::write_confidence(page, stored, assessment);
    if let Some(winner) = assessment.best() {
        best::write_notes(page, &advice::of(assessment));
        best::write_command(page, stored, winner, best::CommandForm::Short);
    }
}

/// A grid may be used only to launch runs, so one whose runs never reported is not shown as having failed.
fn write_silent_grid(page: &mut Page, stored: StoredStudy, assessment: &Assessment) {
    let runs = Tally::of_runs(stored.study);
    match runs.completed {
        0 => page.heading(&view::why_no_best(assessment)),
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

fn write_cells(page: &mut Page, stored: StoredStudy, assessment: &Assessment) {
    // Confirmed means are left out here, since they have a table of their own.
    let mut cells = assessment.leaderboard().to_vec();
    cells.iter_mut().for_each(|row| row.confirmed = None);
    page.heading(&format!(
        "{}, best first",
        text::count(
            cells.len(),
            if assessment.layout.is_folded() {
                "configuration"
            } else {
                "cell"
            }
        )
    ));
    board::write(page, assessment, &cells[..cells.len().min(MOST_ROWS)]);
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

fn write_confirmation(page: &mut Page, assessment: &Assessment) {
    let took_part = |row: &&Row| {
        row.confirmation_runs(assessment.study)
            .any(|run| run.state.has_ended())
    };
    let confirmed: Vec<Row> = assessment
        .rows
        .iter()
        .filter(took_part)
        .take(MOST_ROWS)
        .cloned()
        .collect();
    if confirmed.iter().any(|row| row.confirmed.is_some()) {
        page.heading("Confirmation on unseen seeds");
        board::write(page, assessment, &confirmed);
    }
}
