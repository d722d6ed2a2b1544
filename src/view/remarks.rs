//! The sentences that say why a study has no winner, or how sure its winner is.

use super::board::Entry;
use super::confidence::{Basis, Comparison, compare_leaders};
use super::stored::StoredStudy;
use super::tally::Tally;
use super::text;
use crate::study::{State, Study, TrialId};

#[derive(Clone, Debug, PartialEq)]
pub struct Remark {
    pub kind: RemarkKind,
    pub text: String,
}

/// Whether a remark speaks for the winner, against it, or neither.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RemarkKind {
    Neutral,
    Good,
    Doubt,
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

/// Says how sure the winner is. A study without a winner gets no remark.
pub fn confidence_notes(stored: StoredStudy, winner: Option<&Entry>) -> Vec<Remark> {
    let (study, Some(winner)) = (stored.study, winner) else { return Vec::new() };
    let neutral = |text| Remark { kind: RemarkKind::Neutral, text };
    let mut notes: Vec<Remark> = upset(study, winner).map(neutral).into_iter().collect();
    match compare_leaders(study) {
        Some(comparison) => notes.push(conclusion(stored, &comparison)),
        None if winner.confirmed.or(winner.score).is_some_and(|sample| sample.n == 1) => {
            let confirm = stored.suggest("confirm", "");
            let note = format!("That is 1 seed, which can be lucky: {confirm} reruns the best trials on unseen seeds.");
            notes.push(neutral(note));
        }
        None => {}
    }
    notes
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

fn conclusion(stored: StoredStudy, comparison: &Comparison) -> Remark {
    let close: Vec<_> = comparison.gaps.iter().filter(|gap| !gap.is_clear()).collect();
    let (best, nearest) = (comparison.best, close.first().copied().unwrap_or(&comparison.gaps[0]));
    let method = if nearest.paired { ", paired by seed" } else { "" };
    let (lead, interval) = (text::reward(nearest.lead.value), text::interval(nearest.lead));
    let evidence = format!("its lead over trial {} is {lead} (95% interval {interval}{method})", nearest.trial);
    if close.is_empty() {
        return Remark { kind: RemarkKind::Good, text: format!("Trial {best} is clearly ahead: {evidence}.") };
    }
    let close: Vec<TrialId> = close.iter().map(|gap| gap.trial).collect();
    let more = match comparison.basis {
        Basis::Confirmation => 2 * stored.study.confirmation_runs(stored.study.trial(best)).count(),
        Basis::Seeds => 10,
    };
    let confirm = stored.suggest("confirm", &format!("--seeds {more}"));
    let verdict = format!("Trial {best} cannot be told apart from {}", text::trials(&close));
    Remark { kind: RemarkKind::Doubt, text: format!("{verdict}: {evidence}. More seeds may settle it: {confirm}.") }
}
