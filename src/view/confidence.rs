//! How sure the winner is: whether its seeds tell it from the next best trials.

use std::collections::BTreeMap;

use serde::Serialize;

use super::stats::{Interval, Sample};
use crate::study::{Run, Study, TrialId};

/// The best trial is compared with this many of those behind it.
const RIVALS: usize = 10;

/// Which runs a comparison rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Confirmation,
    /// The trials' own runs.
    Seeds,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub best: TrialId,
    pub basis: Basis,
    /// Never empty, and in the ranking's order.
    pub gaps: Vec<Gap>,
}

/// How far the best trial is ahead of another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gap {
    pub trial: TrialId,
    /// Positive when the best trial is better, in either direction.
    pub lead: Interval,
    /// Compared seed by seed, which cancels the luck that a seed brings to both.
    pub paired: bool,
}

impl Gap {
    pub fn is_clear(&self) -> bool {
        self.lead.value > self.lead.margin
    }
}

/// `None` unless the best trial and another have two seeds each.
pub fn compare_leaders(study: &Study) -> Option<Comparison> {
    let ranking = study.ranking();
    let (best, rivals) = ranking.split_first()?;
    let basis = if study.confirmed_score(study.trial(*best)).is_some() { Basis::Confirmation } else { Basis::Seeds };
    let scores = |id: TrialId| -> BTreeMap<u64, f64> {
        let upward = |run: &Run| Some((run.seed, study.spec.direction.upward(run.score()?)));
        match basis {
            Basis::Confirmation => study.confirmation_runs(study.trial(id)).filter_map(upward).collect(),
            Basis::Seeds => study.own_runs(study.trial(id)).filter_map(upward).collect(),
        }
    };
    let ours = scores(*best);
    let gaps: Vec<Gap> = rivals.iter().take(RIVALS).filter_map(|rival| gap(*rival, &ours, &scores(*rival))).collect();
    (!gaps.is_empty()).then_some(Comparison { best: *best, basis, gaps })
}

fn gap(trial: TrialId, ours: &BTreeMap<u64, f64>, theirs: &BTreeMap<u64, f64>) -> Option<Gap> {
    let differences = Sample::of(ours.iter().filter_map(|(seed, score)| Some(score - theirs.get(seed)?)));
    let paired = differences.and_then(|differences| differences.interval());
    let unpaired = || Sample::of(ours.values().copied())?.minus(&Sample::of(theirs.values().copied())?);
    Some(Gap { trial, lead: paired.or_else(unpaired)?, paired: paired.is_some() })
}
