//! What crashed: failures by reason, each with its last lines, its log and a command to rerun it.

use super::details;
use super::page::{Page, Tone};
use crate::study::{Failure, Run, TrialId};
use crate::view::{self, FailureGroup, StoredStudy, text};

const MOST_GROUPS: usize = 8;
const MOST_LINES: usize = 8;

/// `exit code 1: trials 3 and 5`.
pub fn headline(group: &FailureGroup) -> String {
    let mut trials: Vec<TrialId> = group.runs.iter().map(|run| run.trial).collect();
    trials.sort();
    trials.dedup();
    let runs = if trials.len() < group.runs.len() {
        format!("{} runs of ", group.runs.len())
    } else {
        String::new()
    };
    let exception = group
        .exception
        .map(|name| format!(" ({name})"))
        .unwrap_or_default();
    format!(
        "{}{exception}: {runs}{}",
        text::failure(group.failure),
        text::trials(&trials)
    )
}

/// With `explain`, each group's first run is shown in full.
pub fn write(page: &mut Page, stored: StoredStudy, explain: bool) {
    let groups = view::failures(stored.study);
    if groups.is_empty() {
        return;
    }
    page.heading(&format!(
        "{} failed",
        text::count(groups.iter().map(|group| group.runs.len()).sum(), "run")
    ));
    for (position, group) in groups.iter().take(MOST_GROUPS).enumerate() {
        if explain && position > 0 {
            page.gap();
        }
        page.say(2, Tone::Bad, &headline(group));
        if let Some(run) = group.runs.first().filter(|_| explain) {
            write_evidence(page, stored, run, group.failure);
            page.say(
                4,
                Tone::Plain,
                &format!(
                    "Rerun trial {} on {} with:",
                    run.trial,
                    text::seed_and_task(run)
                ),
            );
            details::write_command(page, 4, stored, run);
        }
    }
    if groups.len() > MOST_GROUPS {
        let rest = text::count(groups.len() - MOST_GROUPS, "more kind");
        page.say(
            2,
            Tone::Plain,
            &format!("and {rest}; {} has them all", stored.suggest("export", "")),
        );
    }
}

/// The last lines of a failed run, and where the rest is.
pub fn write_evidence(page: &mut Page, stored: StoredStudy, run: &Run, failure: &Failure) {
    let lines = text::last_lines(&failure.tail, MOST_LINES);
    for (position, line) in lines.iter().enumerate() {
        let line = format!("{} {line}", page.paint(Tone::Faint, "|"));
        // The last line usually names the error, so all of it is shown.
        if position + 1 == lines.len() {
            page.whole_line(4, &line)
        } else {
            page.cut_line(4, &line)
        }
    }
    page.whole_line(4, &format!("Log: {}", details::path(&stored.log(run))));
}
