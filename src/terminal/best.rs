//! What won, and how sure that is.

use super::page::{Page, Tone};
use super::table::{self, Column};
use super::{board, details};
use crate::study::Study;
use crate::view::advice::{self, Advice};
pub use crate::view::why_no_best;
use crate::view::{self, Entry, RemarkKind, StoredStudy, text};

const MOST_IMPORTANT: usize = 10;
/// Narrow enough that a table never has to shorten a bar.
const BAR_WIDTH: f64 = 12.0;

/// `tune best`: the winner, a table of the `top` best, and commands for the first `commands` of them.
pub fn write(page: &mut Page, stored: StoredStudy, top: usize, commands: usize) {
    let mut entries = view::leaderboard(stored.study);
    entries.retain(|entry| entry.rank.is_some_and(|rank| rank <= top));
    let Some(winner) = entries.first() else {
        return page.say(0, Tone::Strong, &why_no_best(stored.study));
    };
    write_winner(page, stored.study, winner);
    if entries.len() > 1 {
        page.heading(&format!("The best {} trials", entries.len()));
        board::write(page, stored.study, &entries);
    }
    write_confidence(page, stored, Some(winner));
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
            Column::text("parameter", shares().map(|importance| importance.name.clone())),
            Column::numbers("share", shares().map(|importance| format!("{:.0}%", 100.0 * importance.share))),
            Column::text("", shares().map(|importance| bar(importance.share))).extra(),
        ];
        table::write(page, columns);
    }
    for note in &advice.notes {
        page.gap();
        page.say(0, Tone::Plain, &text::printable(&note.text));
    }
}

pub fn write_winner(page: &mut Page, study: &Study, winner: &Entry) {
    let kind = if winner.confirmed.is_some() { "confirmed score" } else { "score" };
    let score = winner.confirmed.or(winner.score).map(|sample| text::score(sample.mean)).unwrap_or_default();
    page.heading(&format!("Best: trial {}, {kind} {score}", winner.trial.id));
    details::write_samples(page, study, winner);
    details::write_params(page, winner.trial);
}

pub fn write_command(page: &mut Page, stored: StoredStudy, entry: &Entry) {
    if let Some(run) = stored.study.own_runs(entry.trial).next() {
        page.heading(&format!("Run trial {} again with:", entry.trial.id));
        details::write_command(page, 2, stored, run);
    }
}

pub fn write_confidence(page: &mut Page, stored: StoredStudy, winner: Option<&Entry>) {
    let notes = confidence_notes(stored, winner);
    if !notes.is_empty() {
        page.gap();
    }
    for (tone, note) in notes {
        page.say(0, tone, &note);
    }
}

pub fn confidence_notes(stored: StoredStudy, winner: Option<&Entry>) -> Vec<(Tone, String)> {
    let tone = |kind| match kind {
        RemarkKind::Neutral => Tone::Plain,
        RemarkKind::Good => Tone::Good,
        RemarkKind::Doubt => Tone::Warning,
    };
    let notes = view::confidence_notes(stored, winner).into_iter().map(|note| (tone(note.kind), note.text));
    let warnings = view::warnings(stored.study).into_iter().map(|text| (Tone::Warning, format!("warning: {text}")));
    notes.chain(warnings).collect()
}
