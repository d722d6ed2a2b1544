//! What won, and how sure that is.

use super::page::{Page, Tone};
use super::table::{self, Column};
use super::{board, details, front};
use crate::view::advice::{self, Advice};
use crate::view::{self, Entry, Front, RemarkKind, StoredStudy, text};

const MOST_IMPORTANT: usize = 10;
/// The bar for a share of 100%. A table shortens only wider text, so no bar is ever cut.
const BAR_WIDTH: f64 = 12.0;

/// `tune best`: the winner, a table of the `top` best, and commands for the first `commands` of them.
pub fn write(page: &mut Page, stored: StoredStudy, top: usize, commands: usize) {
    let mut entries = view::leaderboard(stored.study);
    entries.retain(|entry| entry.rank.is_some());
    let Some(winner) = entries.first() else {
        page.say(0, Tone::Strong, &view::why_no_best(stored.study));
        return details::write_warnings(page, stored.study);
    };
    write_winner(page, stored, winner, entries.get(1));
    let listed = &entries[..top.min(entries.len())];
    if listed.len() > 1 {
        page.heading(&format!("The best {} trials", listed.len()));
        board::write(page, stored.study, listed);
    }
    front::write(page, stored, &Front::among(&entries, top));
    write_confidence(page, stored, Some(winner));
    if let Some(note) = view::noise_note(stored.study) {
        page.gap();
        page.say(0, Tone::Plain, &note);
    }
    write_advice(page, &advice::of(stored.study));
    for entry in entries.iter().take(commands) {
        write_command(page, stored, entry);
    }
}

fn write_advice(page: &mut Page, advice: &Advice) {
    let shares = || advice.importance.iter().take(MOST_IMPORTANT);
    if !advice.importance.is_empty() {
        page.heading("Which parameters matter");
        let bar = |share: f64| "█".repeat((share * BAR_WIDTH).round() as usize);
        let columns = vec![
            Column::text(
                "parameter",
                shares().map(|importance| importance.name.clone()),
            ),
            Column::numbers(
                "share",
                shares().map(|importance| format!("{:.0}%", 100.0 * importance.share)),
            ),
            Column::text("", shares().map(|importance| bar(importance.share))).extra(),
        ];
        table::write(page, columns);
    }
    for note in &advice.notes {
        page.gap();
        page.say(0, Tone::Plain, &text::printable(&note.text));
    }
}

/// The winner's score gets the digits that tell it from the `runner_up`'s.
pub fn write_winner(
    page: &mut Page,
    stored: StoredStudy,
    winner: &Entry,
    runner_up: Option<&Entry>,
) {
    let rival = runner_up
        .and_then(Entry::deciding_score)
        .map(|(_, score)| score);
    let score = winner
        .deciding_score()
        .map(|(kind, score)| format!(", {kind} {}", text::score(score, rival)));
    page.heading(&format!(
        "Best: trial {}{}",
        winner.trial.id,
        score.unwrap_or_default()
    ));
    details::write_scores(page, stored.study, winner);
    details::write_params(page, stored, winner.trial);
    details::write_tasks(page, stored.study, winner);
}

pub fn write_command(page: &mut Page, stored: StoredStudy, entry: &Entry) {
    if let Some(run) = stored.study.representative_run(entry.trial) {
        let task = run
            .task
            .as_ref()
            .map(|task| format!(" on task {}", text::printable(task)))
            .unwrap_or_default();
        page.heading(&format!("Run trial {}{task} again with:", entry.trial.id));
        details::write_command(page, 2, stored, run);
    }
}

/// Ends with the lasting warnings, which a study without a winner gets too.
pub fn write_confidence(page: &mut Page, stored: StoredStudy, winner: Option<&Entry>) {
    let notes = view::confidence_notes(stored, winner);
    if !notes.is_empty() {
        page.gap();
    }
    for note in notes {
        let tone = match note.kind {
            RemarkKind::Neutral => Tone::Plain,
            RemarkKind::Good => Tone::Good,
            RemarkKind::Doubt => Tone::Warning,
        };
        page.say(0, tone, &note.text);
    }
    details::write_warnings(page, stored.study);
}
