//! The assessment in sentences: why a study has no winner, or how sure its winner is.

use super::objectives::breach_text;
use super::stored::StoredStudy;
use super::tally::Tally;
use super::text;
use crate::assessment::{
    self, Assessment, BaselineLead, Basis, Challenger, Comparison, Excluded, Gap, Row,
};
use crate::study::{State, Study, TrialId};

#[derive(Clone, Debug, PartialEq)]
pub struct Sentence {
    pub stance: Stance,
    pub text: String,
}

/// Whether a sentence speaks for the winner, against it, or neither.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    Neutral,
    For,
    Against,
}

impl Stance {
    fn say(self, text: String) -> Sentence {
        Sentence { stance: self, text }
    }
}

/// Why the configuration cannot be the best, in words that can follow "since".
pub fn why_excluded(study: &Study, row: &Row) -> Option<String> {
    let words = match row.excluded()? {
        Excluded::Unfinished => "it has not had all of its runs",
        Excluded::Pruned => "it was pruned",
        Excluded::Killed => "it was killed",
        Excluded::Crashed if row.score.is_none() => "it failed",
        Excluded::Crashed => "too many of its runs crashed",
        Excluded::Diverged if row.score.is_none() => "it diverged",
        Excluded::Diverged => "it diverged on more of its seeds than others did",
        Excluded::FailedConfirmation => "a confirmation run of it failed",
        Excluded::NoScore => "it reported no reward",
        Excluded::Outdated => "its results are from before an edit",
        Excluded::Removed => "the study file no longer has its values or its seeds",
        Excluded::Undecided => "the study waits for an answer",
        Excluded::Infeasible => {
            return match assessment::broken_constraint(study, row.trial) {
                Some(constraint) => Some(text::printable(&format!(
                    "it breaks the constraint `{constraint}`"
                ))),
                None => Some(format!("it {}", breach_text(study, row.breach?))),
            };
        }
    };
    Some(words.to_owned())
}

pub fn why_no_best(assessment: &Assessment) -> String {
    let study = assessment.study;
    let has = |excluded: Excluded| {
        assessment
            .rows
            .iter()
            .any(|row| row.excluded() == Some(excluded))
    };
    let tally = Tally::of_trials(study);
    let cause = if study.question.is_some() {
        "the study has stopped to ask a question".to_owned()
    } else if has(Excluded::FailedConfirmation) {
        let meets = if study.spec.metric.require.is_empty() {
            ""
        } else {
            " and meets `[metric] require`"
        };
        format!("each one that completed{meets} has a failed confirmation")
    } else if let Some((row, breach)) = assessment.nearest_to_feasible() {
        format!(
            "none meets `[metric] require`. The nearest, trial {}, {}",
            row.trial.id,
            breach_text(study, breach)
        )
    } else if has(Excluded::Infeasible) {
        "none that has a score meets today's `constraints`".to_owned()
    } else if has(Excluded::Outdated) {
        "none has completed since the last edit".to_owned()
    } else if has(Excluded::Removed) {
        "none that has a score has today's values and seeds".to_owned()
    } else if has(Excluded::NoScore) {
        "no completed run reported a reward".to_owned()
    } else if let Some(row) = assessment
        .rows
        .iter()
        .find(|row| row.state == State::Completed)
    {
        format!(
            "trial {} cannot be it, since {}",
            row.trial.id,
            why_excluded(study, row).unwrap_or_default()
        )
    } else if tally.ended() + tally.running + tally.waiting == 0 {
        return "No trial completed: none has started.".to_owned();
    } else {
        return format!(
            "No trial completed, so there is no best one: {}.",
            text::tally(&tally)
        );
    };
    format!("There is no best trial: {cause}.")
}

/// Says how sure the winner is. A study without a winner gets no sentence.
pub fn conclusion(stored: StoredStudy, assessment: &Assessment) -> Vec<Sentence> {
    let study = stored.study;
    let Some(winner) = assessment.best() else {
        return Vec::new();
    };
    let challengers = assessment.challengers().into_iter();
    let mut sentences: Vec<Sentence> = challengers
        .filter_map(|challenger| why_not(stored, challenger))
        .collect();
    let has_one_run = winner.deciding_runs().count() <= assessment.layout.tasks.len().max(1);
    if let Some(comparison) = assessment.comparison() {
        sentences.push(lead(stored, winner, &comparison));
    } else if has_one_run && !study.estimates.is_noiseless {
        let confirm = stored.suggest("confirm", "");
        let text = format!(
            "That is 1 seed, which can be lucky: {confirm} reruns the best trials on unseen seeds."
        );
        sentences.push(Stance::Neutral.say(text));
    }
    let is_sound =
        |row: &Row| row.status.is_ok() && row.confirmed.is_some() == winner.confirmed.is_some();
    if study.baselines().contains(&winner.trial.id)
        && assessment.leaders().next().is_none_or(is_sound)
    {
        sentences.push(Stance::Neutral.say(format!(
            "Trial {} is a baseline: no trial has beaten it.",
            winner.trial.id
        )));
    }
    for baseline in assessment.baseline_leads() {
        sentences.push(over_baseline(winner.trial.id, &baseline));
        if let Some(breach) = assessment.row_of(baseline.trial).breach {
            let text = format!(
                "The baseline, trial {}, {}.",
                baseline.trial,
                breach_text(study, breach)
            );
            sentences.push(Stance::Neutral.say(text));
        }
    }
    sentences
}

fn why_not(stored: StoredStudy, challenger: Challenger) -> Option<Sentence> {
    Some(match challenger {
        Challenger::Infeasible { row, breach, count } => Stance::Neutral.say(format!(
            "`[metric] require` rules out {} with a better score. Trial {} scored {}, but {}.",
            text::count(count, "trial"),
            row.trial.id,
            text::reward(row.score?.mean),
            breach_text(stored.study, breach)
        )),
        Challenger::Overtaken(row) => {
            let lead = match row.estimate {
                Some(estimate) => format!("an estimate of {}", text::reward(estimate.mean)),
                None => text::reward(row.score?.mean),
            };
            let confirmed = text::reward(row.confirmed?.mean);
            Stance::Neutral.say(format!(
                "Trial {} led with {lead}, but scored {confirmed} on unseen seeds.",
                row.trial.id
            ))
        }
        Challenger::Lucky(row) => Stance::Neutral.say(format!(
            "Trial {} has the top score, {} on {}, but a fresh seed of it is expected to score {}.",
            row.trial.id,
            text::reward(row.score?.mean),
            text::count(row.score?.n, "seed"),
            text::reward(row.estimate?.mean)
        )),
        Challenger::PrunedAtPeak(row) => {
            let trial = row.trial.id;
            let peak = text::reward(row.score?.mean);
            let confirm = stored.suggest("confirm", &format!("--trial {trial} --top 1"));
            Stance::Against.say(format!(
                "Trial {trial} reached {peak} before it was pruned: {confirm} compares the two."
            ))
        }
    })
}

/// `95% interval 1.2 to 3.4, paired by seed`.
fn uncertainty(gap: &Gap) -> String {
    let pairing = if gap.paired { ", paired by seed" } else { "" };
    format!("95% interval {}{pairing}", text::interval(gap.lead))
}

fn lead(stored: StoredStudy, winner: &Row, comparison: &Comparison) -> Sentence {
    let best = comparison.best;
    let close: Vec<&Gap> = comparison
        .gaps
        .iter()
        .filter(|gap| !gap.is_clear())
        .collect();
    let nearest = close.first().copied().unwrap_or(&comparison.gaps[0]);
    let kind = if comparison.basis == Basis::Estimate {
        "estimated lead"
    } else {
        "lead"
    };
    let lead = text::reward(nearest.lead.value);
    let evidence = format!(
        "its {kind} over trial {} is {lead} ({})",
        nearest.trial,
        uncertainty(nearest)
    );
    if close.is_empty() {
        return Stance::For.say(format!("Trial {best} is clearly ahead: {evidence}."));
    }
    let close = text::trials(&close.iter().map(|gap| gap.trial).collect::<Vec<_>>());
    let more_seeds = winner.confirmed.map_or(10, |confirmed| 2 * confirmed.n);
    let confirm = stored.suggest("confirm", &format!("--seeds {more_seeds}"));
    Stance::Against.say(format!(
        "Trial {best} cannot be told apart from {close}: {evidence}. More seeds may settle it: {confirm}."
    ))
}

fn over_baseline(best: TrialId, baseline: &BaselineLead) -> Sentence {
    let other = format!("the baseline, trial {}", baseline.trial);
    let Some(lead) = baseline.lead else {
        return Stance::Against.say(format!("There is no score of {other}, to compare with."));
    };
    let verb = if lead < 0.0 { "trails" } else { "beats" };
    let basis = match baseline.basis {
        Basis::Confirmation => "on unseen seeds",
        Basis::Seeds => "in the search",
        Basis::Estimate => "in their estimates",
    };
    let claim = format!(
        "Trial {best} {verb} {other}, by {} {basis}",
        text::reward(lead.abs())
    );
    match &baseline.gap {
        _ if lead == 0.0 => {
            Stance::Against.say(format!("Trial {best} ties with {other}, {basis}."))
        }
        Some(gap) if gap.is_clear() => Stance::For.say(format!("{claim} ({}).", uncertainty(gap))),
        Some(gap) => Stance::Against.say(format!(
            "{claim}, which may be noise ({}).",
            uncertainty(gap)
        )),
        None => Stance::Neutral.say(format!("{claim}, on too few seeds for an interval.")),
    }
}
