//! Where the rungs lie, and which bracket a trial joins.
//!
//! ASHA is from Li et al., "A System for Massively Parallel Hyperparameter Tuning" (2020), and Hyperband from Li et
//! al., "Hyperband: A Novel Bandit-Based Approach to Hyperparameter Optimization" (2018).

use crate::primitives::Step;
use crate::spec::{Pruner, PrunerKind, Spec};
use crate::study::{Ladder, TrialId};

const CLASSIC_FACTOR: u64 = 3;
/// Unless told otherwise, `asha` and `hyperband` first judge no earlier than this part of the training.
const CLASSIC_SPAN: u64 = 27;

/// Unless told otherwise, `auto` has rungs that double, and keeps about a third at all but the first.
const AUTO_FACTOR: u64 = 3;
const AUTO_GROWTH: u64 = 2;
const AUTO_SPAN: u64 = 20;
const AUTO_TAIL_SHARE: f64 = 0.3;

pub fn ladder(spec: &Spec) -> Option<Ladder> {
    let pruner = spec.pruner.as_ref()?;
    Some(match pruner.kind {
        PrunerKind::Auto => auto(pruner, spec.metric.window.is_some()),
        PrunerKind::Asha | PrunerKind::Hyperband => classic(pruner),
    })
}

fn auto(pruner: &Pruner, has_window: bool) -> Ladder {
    let (max_step, growth) = (pruner.max_step, pruner.reduction_factor.unwrap_or(AUTO_GROWTH));
    let first = pruner.min_step.unwrap_or(part(max_step, AUTO_SPAN));
    // Late rungs that nobody asked for are left out: a prune there saves little and loses a candidate.
    let is_given = pruner.min_step.is_some() && pruner.reduction_factor.is_some();
    let worthwhile = |rung: &Step| {
        *rung < max_step && (is_given || *rung == first || rung.checked_mul(2).is_some_and(|twice| twice <= max_step))
    };
    Ladder {
        max_step,
        reduction_factor: pruner.reduction_factor.unwrap_or(AUTO_FACTOR),
        brackets: vec![powers(first, growth).take_while(worthwhile).collect()],
        shares: vec![1],
        tail_share: (!has_window).then_some(AUTO_TAIL_SHARE),
        adaptive: pruner.reduction_factor.is_none(),
    }
}

fn classic(pruner: &Pruner) -> Ladder {
    let (max_step, factor) = (pruner.max_step, pruner.reduction_factor.unwrap_or(CLASSIC_FACTOR));
    let span = powers(factor.into(), factor)
        .filter_map(Step::as_whole)
        .take_while(|span| *span <= CLASSIC_SPAN)
        .last()
        .unwrap_or(factor);
    let first = pruner.min_step.unwrap_or(part(max_step, span));
    let count = match pruner.kind {
        PrunerKind::Hyperband => powers(first, factor).take_while(|step| *step <= max_step).count().max(1),
        _ => 1,
    };
    let rungs = |bracket| powers(first, factor).skip(bracket).take_while(|rung| *rung < max_step).collect();
    let share = |bracket| {
        let later = (count - 1 - bracket) as u32;
        let share = (count as u128 * u128::from(factor).pow(later)).div_ceil(u128::from(later) + 1);
        u64::try_from(share).unwrap_or(u64::MAX)
    };
    Ladder {
        max_step,
        reduction_factor: factor,
        brackets: (0..count).map(rungs).collect(),
        shares: (0..count).map(share).collect(),
        tail_share: None,
        adaptive: false,
    }
}

/// A whole `max_step` has whole parts, since its script most likely reports whole steps.
fn part(max_step: Step, parts: u64) -> Step {
    let fraction = || Step::rounded(max_step.as_f64() / parts as f64).filter(|part| *part > Step::ZERO);
    max_step.as_whole().map(|whole| whole.div_ceil(parts).into()).or_else(fraction).unwrap_or(max_step)
}

fn powers(first: Step, factor: u64) -> impl Iterator<Item = Step> {
    std::iter::successors(Some(first), move |step| step.checked_mul(factor.max(2)))
}

/// Each bracket takes its share, evenly spaced, of the trials that the brackets before it left.
pub fn bracket(ladder: &Ladder, trial: TrialId) -> u32 {
    let mut position = u128::from(trial.0);
    let mut total: u128 = ladder.shares.iter().map(|share| u128::from(*share)).sum();
    for (bracket, share) in (0..).zip(ladder.shares.iter().map(|share| u128::from(*share))) {
        let taken = |trials: u128| (trials * share + total / 2) / total.max(1);
        if taken(position + 1) > taken(position) {
            return bracket;
        }
        position -= taken(position);
        total -= share;
    }
    0
}
