//! The sentences that say why a study has no winner, or how sure its winner is.

use super::board::Entry;
use super::confidence::{
    BaselineLead, Basis, Comparison, Gap, compare_baselines, compare_leaders, misleading_noise,
};
use super::objectives::{breach_text, passed_over, why_none_is_feasible};
use super::stored::StoredStudy;
use super::tally::Tally;
use super::text;
use super::warnings::unranked_leader;
use crate::spec::Score;
use crate::study::{State, Study, Trial, TrialId};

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

impl Remark {
    fn neutral(text: String) -> Self {
        Self {
            kind: RemarkKind::Neutral,
            text,
        }
    }
}

pub fn why_no_best(study: &Study) -> String {
    let tally = Tally::of_trials(study);
    let completed = || {
        study
            .trials
            .iter()
            .filter(|trial| study.trial_state(trial) == State::Completed)
    };
    if completed().any(|trial| study.feasible_score(trial).is_some()) {
        let meets = if study.spec.metric.require.is_empty() {
            ""
        } else {
            " and meets `[metric] require`"
        };
        format!("There is no best trial: each one that completed{meets} has a failed confirmation.")
    } else if let Some(why) = why_none_is_feasible(study) {
        why
    } else if completed().any(|trial| study.broken_constraint(trial).is_some()) {
        "There is no best trial: none that has a score meets today's `constraints`.".to_owned()
    } else if completed().next().is_some() {
        "There is no best trial: no completed run reported a reward.".to_owned()
    } else if tally.ended() + tally.running + tally.waiting == 0 {
        "No trial completed: none has started.".to_owned()
    } else {
        format!(
            "No trial completed, so there is no best one: {}.",
            text::tally(&tally)
        )
    }
}

/// Says how sure the winner is. A study without a winner gets no remark.
pub fn confidence_notes(stored: StoredStudy, winner: Option<&Entry>) -> Vec<Remark> {
    let (study, Some(winner)) = (stored.study, winner) else {
        return Vec::new();
    };
    let mut notes: Vec<Remark> = passed_over(study, winner)
        .into_iter()
        .chain(upset(study, winner))
        .map(Remark::neutral)
        .collect();
    notes.extend(pruned_peak(stored, winner));
    let seed = winner.trial.params.get("seed");
    if seed.is_some()
        && study
            .trials
            .iter()
            .any(|trial| trial.params.get("seed") != seed)
    {
        let text = "`seed` is a parameter here, so this is the luckiest seed, and other values may be better on average. \
                    `tune table` averages over it, and `[seeds]` would rank by the mean.";
        notes.push(Remark {
            kind: RemarkKind::Doubt,
            text: text.to_owned(),
        });
    }
    let is_one_seed = winner
        .confirmed
        .or(winner.score)
        .is_some_and(|sample| sample.n == 1);
    match compare_leaders(study) {
        Some(comparison) => notes.push(conclusion(stored, &comparison)),
        None if is_one_seed => {
            let confirm = stored.suggest("confirm", "");
            let note = format!(
                "That is 1 seed, which can be lucky: {confirm} reruns the best trials on unseen seeds."
            );
            notes.push(Remark::neutral(note));
        }
        None => {}
    }
    if study.baselines().contains(&winner.trial.id) && unranked_leader(study).is_none() {
        notes.push(Remark::neutral(format!(
            "Trial {} is a baseline: no trial has beaten it.",
            winner.trial.id
        )));
    }
    notes.extend(
        compare_baselines(study, winner.trial)
            .iter()
            .map(|lead| over_baseline(winner.trial.id, lead)),
    );
    for baseline in study.baselines() {
        let said = |breach| {
            format!(
                "The baseline, trial {baseline}, {}.",
                breach_text(study, breach)
            )
        };
        notes.extend(
            study
                .breach(study.trial(baseline))
                .map(said)
                .map(Remark::neutral),
        );
    }
    notes
}

/// Points to `count = "auto"` where a search would have gained by it.
pub fn noise_note(study: &Study) -> Option<String> {
    let noise = text::significant(misleading_noise(study)?, 2);
    Some(format!(
        "The scores look noisy: the seed alone moves one by about {noise}, so a search may pick a lucky seed over good \
         values. With `[seeds] count = \"auto\"` it aims for the best mean over seeds."
    ))
}

/// Says so when the winner is not the trial that led the search, or not the one with the top score.
fn upset(study: &Study, winner: &Entry) -> Option<String> {
    if winner.confirmed.is_none() && winner.estimate.is_some() {
        return outscored(study, winner);
    }
    let former = Entry::of(study, study.trial(*study.search_ranking().first()?));
    let lead = match former.estimate {
        Some(estimate) => format!("an estimate of {}", text::reward(estimate.mean)),
        None => text::reward(former.score?.mean),
    };
    let led = format!("Trial {} led with {lead}", former.trial.id);
    let is_news = former.trial.id != winner.trial.id && unranked_leader(study).is_none();
    is_news.then(|| match (former.breach, former.confirmed) {
        (Some(breach), _) => format!("{led}, but {}.", breach_text(study, breach)),
        (_, Some(confirmed)) => format!(
            "{led}, but scored {} on unseen seeds.",
            text::reward(confirmed.mean)
        ),
        (_, None) => format!("{led}, but has not been confirmed."),
    })
}

/// Under `score = "best"`, further training could only have raised a pruned run's score.
fn pruned_peak(stored: StoredStudy, winner: &Entry) -> Option<Remark> {
    let study = stored.study;
    let upward = |score: f64| study.spec.direction.upward(score);
    let applies = study.spec.metric.score == Score::Best
        && study.spec.tasks.is_none()
        && winner.confirmed.is_none();
    let is_pruned =
        |trial: &&Trial| applies && study.trial_state(trial) == State::Pruned && !trial.killed;
    let pruned = study
        .trials
        .iter()
        .filter(is_pruned)
        .filter(|trial| study.is_feasible(trial));
    let scored = pruned.filter_map(|trial| Some((trial.id, study.trial_score(trial)?)));
    let (trial, peak) = scored.max_by(|a, b| upward(a.1).total_cmp(&upward(b.1)))?;
    // The peak is from one seed, so it must beat each of the winner's.
    study
        .seed_scores(winner.trial)
        .into_iter()
        .all(|score| upward(peak) > upward(score))
        .then(|| {
            let (peak, confirm) = (
                text::reward(peak),
                stored.suggest("confirm", &format!("--trial {trial} --top 1")),
            );
            let text = format!(
                "Trial {trial} reached {peak} before it was pruned: {confirm} compares the two."
            );
            Remark {
                kind: RemarkKind::Doubt,
                text,
            }
        })
}

fn outscored(study: &Study, winner: &Entry) -> Option<String> {
    let upward = |trial: &Trial| Some(study.spec.direction.upward(study.eligible_score(trial)?));
    let scored = study
        .trials
        .iter()
        .filter_map(|trial| Some((upward(trial)?, trial)));
    let (highest, trial) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    let top = (highest > upward(winner.trial)?).then(|| Entry::of(study, trial))?;
    let (score, estimate) = (top.score?, top.estimate?);
    Some(format!(
        "Trial {} has the top score, {} on {}, but a fresh seed of it is expected to score {}.",
        trial.id,
        text::reward(score.mean),
        text::count(score.n, "seed"),
        text::reward(estimate.mean)
    ))
}

/// `95% interval 1.2 to 3.4, paired by seed`.
fn uncertainty(gap: &Gap) -> String {
    format!(
        "95% interval {}{}",
        text::interval(gap.lead),
        if gap.paired { ", paired by seed" } else { "" }
    )
}

fn conclusion(stored: StoredStudy, comparison: &Comparison) -> Remark {
    if let Some(gap) = comparison.gaps.iter().find(|gap| gap.is_clear_deficit()) {
        let (best, deficit) = (comparison.best, text::reward(gap.lead.value));
        let verdict = format!(
            "Trial {best} ranks first, but is clearly behind trial {} on like runs",
            gap.trial
        );
        let advice = format!(
            "{} gives the leaders the same seeds",
            stored.suggest("confirm", "--seeds N")
        );
        let text = format!(
            "{verdict}: its lead is {deficit} ({}). {advice}.",
            uncertainty(gap)
        );
        return Remark {
            kind: RemarkKind::Doubt,
            text,
        };
    }
    let close: Vec<_> = comparison
        .gaps
        .iter()
        .filter(|gap| !gap.is_clear())
        .collect();
    let (best, nearest) = (
        comparison.best,
        close.first().copied().unwrap_or(&comparison.gaps[0]),
    );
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
        return Remark {
            kind: RemarkKind::Good,
            text: format!("Trial {best} is clearly ahead: {evidence}."),
        };
    }
    let close: Vec<TrialId> = close.iter().map(|gap| gap.trial).collect();
    let more = match comparison.basis {
        Basis::Confirmation => {
            2 * stored
                .study
                .confirmed_by_seed(stored.study.trial(best))
                .len()
        }
        Basis::Seeds | Basis::Estimate => 10,
    };
    let confirm = stored.suggest("confirm", &format!("--seeds {more}"));
    let verdict = format!(
        "Trial {best} cannot be told apart from {}",
        text::trials(&close)
    );
    Remark {
        kind: RemarkKind::Doubt,
        text: format!("{verdict}: {evidence}. More seeds may settle it: {confirm}."),
    }
}

fn over_baseline(best: TrialId, baseline: &BaselineLead) -> Remark {
    let other = format!("the baseline, trial {}", baseline.trial);
    let Some(lead) = baseline.lead else {
        return Remark {
            kind: RemarkKind::Doubt,
            text: format!("There is no score of {other}, to compare with."),
        };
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
    let (kind, text) = match &baseline.gap {
        _ if lead == 0.0 => (
            RemarkKind::Doubt,
            format!("Trial {best} ties with {other}, {basis}."),
        ),
        Some(gap) if gap.is_clear() => {
            (RemarkKind::Good, format!("{claim} ({}).", uncertainty(gap)))
        }
        Some(gap) => (
            RemarkKind::Doubt,
            format!("{claim}, which may be noise ({}).", uncertainty(gap)),
        ),
        None => (
            RemarkKind::Neutral,
            format!("{claim}, on too few seeds for an interval."),
        ),
    };
    Remark { kind, text }
}
