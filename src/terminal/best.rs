//! What won, and how sure that is.

use super::command::Pasteable;
use super::page::{Page, Tone};
use super::table::{self, Column};
use super::{Subject, board, text};
use crate::spec::Mode;
use crate::study::{State, Study, TrialId};
use crate::view::advice::{self, Advice};
use crate::view::{self, Basis, Comparison, Entry, Sample, Tally};

const MOST_IMPORTANT: usize = 10;
/// Narrow enough that a table never has to shorten a bar.
const BAR_WIDTH: f64 = 12.0;

/// `tune best`: the winner, a table of the `top` best, and commands for the first `commands` of them.
pub fn write(page: &mut Page, subject: Subject, top: usize, commands: usize) {
    let mut entries = view::leaderboard(subject.study);
    entries.retain(|entry| entry.rank.is_some_and(|rank| rank <= top));
    let Some(winner) = entries.first() else {
        return page.say(0, Tone::Strong, &why_no_best(subject.study));
    };
    write_winner(page, subject.study, winner);
    if entries.len() > 1 {
        page.heading(&format!("The best {} trials", entries.len()));
        board::write(page, subject.study, &entries);
    }
    write_confidence(page, subject, Some(winner));
    write_advice(page, &advice::of(subject.study));
    for entry in entries.iter().take(commands) {
        write_command(page, subject, entry);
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

pub fn why_no_best(study: &Study) -> String {
    let tally = Tally::of_trials(study);
    let completed = || study.trials.iter().filter(|trial| study.trial_state(trial) == State::Completed);
    if completed().any(|trial| study.trial_score(trial).is_some()) {
        "There is no best trial: each one that completed has a failed confirmation.".to_owned()
    } else if completed().next().is_some() {
        "There is no best trial: no completed run reported a reward.".to_owned()
    } else if tally.ended() + tally.running + tally.waiting == 0 {
        "No trial completed: none has started.".to_owned()
    } else {
        format!("No trial completed, so there is no best one: {}.", text::tally(&tally))
    }
}

/// `mean 224, std 11.2, 95% interval 210.1 to 237.9, 5 seeds`.
fn describe(sample: &Sample, seed: &str) -> String {
    let (mean, seeds) = (text::reward(sample.mean), text::count(sample.n, seed));
    let Some((std, estimate)) = sample.std.zip(sample.estimate()) else { return format!("{mean}, {seeds}") };
    format!("mean {mean}, std {}, 95% interval {}, {seeds}", text::reward(std), text::interval(estimate))
}

/// What lies behind a trial's score, if that is more than one run.
pub fn write_samples(page: &mut Page, study: &Study, entry: &Entry) {
    if let Some(confirmed) = &entry.confirmed {
        page.say(0, Tone::Plain, &format!("Confirmed: {}", describe(confirmed, "unseen seed")));
    }
    if let Some(score) = entry.score.filter(|score| score.n > 1 || entry.confirmed.is_some()) {
        let stage = if study.spec.mode == Mode::Grid { "Grid" } else { "Search" };
        page.say(0, Tone::Plain, &format!("{stage}: {}", describe(&score, "seed")));
    }
}

pub fn write_winner(page: &mut Page, study: &Study, winner: &Entry) {
    let kind = if winner.confirmed.is_some() { "confirmed score" } else { "score" };
    let score = winner.confirmed.or(winner.score).map(|sample| text::score(sample.mean)).unwrap_or_default();
    page.heading(&format!("Best: trial {}, {kind} {score}", winner.trial.id));
    write_samples(page, study, winner);
    super::trial::write_params(page, winner.trial);
}

pub fn write_command(page: &mut Page, subject: Subject, entry: &Entry) {
    if let Some(run) = subject.study.own_runs(entry.trial).next() {
        page.heading(&format!("Run trial {} again with:", entry.trial.id));
        Pasteable::new(subject.study, subject.dir, run).write(page, 2);
    }
}

pub fn write_confidence(page: &mut Page, subject: Subject, winner: Option<&Entry>) {
    let notes = confidence_notes(subject, winner);
    if !notes.is_empty() {
        page.gap();
    }
    for (tone, note) in notes {
        page.say(0, tone, &note);
    }
}

/// Sentences on how sure the winner is.
pub fn confidence_notes(subject: Subject, winner: Option<&Entry>) -> Vec<(Tone, String)> {
    let study = subject.study;
    let mut notes: Vec<(Tone, String)> = Vec::new();
    if let Some(winner) = winner {
        notes.extend(upset(study, winner).map(|note| (Tone::Plain, note)));
        match view::compare_leaders(study) {
            Some(comparison) => notes.push(conclusion(subject, &comparison)),
            None if winner.confirmed.or(winner.score).is_some_and(|sample| sample.n == 1) => {
                let confirm = subject.suggest("confirm", "");
                let note =
                    format!("That is 1 seed, which can be lucky: {confirm} reruns the best trials on unseen seeds.");
                notes.push((Tone::Plain, note));
            }
            None => {}
        }
    }
    notes.extend(warnings(study).into_iter().map(|warning| (Tone::Warning, format!("warning: {warning}"))));
    notes
}

pub fn warnings(study: &Study) -> Vec<String> {
    let identical = view::identical_curves(study);
    let warning = || {
        let trials = text::trials(&identical);
        format!(
            "different seeds gave identical curves in {trials}, so the script may ignore its seed, and a spread of 0 \
             then means nothing. Check that it reads its seed argument or TUNE_SEED."
        )
    };
    (!identical.is_empty()).then(warning).into_iter().collect()
}

/// Says so when confirmation unseated the search's winner.
fn upset(study: &Study, winner: &Entry) -> Option<String> {
    let former = Entry::of(study, study.trial(*study.search_ranking().first()?));
    let led = format!("Trial {} led with {}", former.trial.id, text::reward(former.score?.mean));
    (former.trial.id != winner.trial.id).then(|| match former.confirmed {
        Some(confirmed) => format!("{led}, but scored {} on unseen seeds.", text::reward(confirmed.mean)),
        None => format!("{led}, but has not been confirmed."),
    })
}

fn conclusion(subject: Subject, comparison: &Comparison) -> (Tone, String) {
    let close: Vec<_> = comparison.gaps.iter().filter(|gap| !gap.is_clear()).collect();
    let (best, nearest) = (comparison.best, close.first().copied().unwrap_or(&comparison.gaps[0]));
    let method = if nearest.paired { ", paired by seed" } else { "" };
    let (lead, interval) = (text::reward(nearest.lead.value), text::interval(nearest.lead));
    let evidence = format!("its lead over trial {} is {lead} (95% interval {interval}{method})", nearest.trial);
    if close.is_empty() {
        return (Tone::Good, format!("Trial {best} is clearly ahead: {evidence}."));
    }
    let close: Vec<TrialId> = close.iter().map(|gap| gap.trial).collect();
    let more = match comparison.basis {
        Basis::Confirmation => 2 * subject.study.confirmation_runs(subject.study.trial(best)).count(),
        Basis::Seeds => 10,
    };
    let confirm = subject.suggest("confirm", &format!("--seeds {more}"));
    let verdict = format!("Trial {best} cannot be told apart from {}", text::trials(&close));
    (Tone::Warning, format!("{verdict}: {evidence}. More seeds may settle it: {confirm}."))
}
