//! Asynchronous successive halving, from Li et al., "A System for Massively Parallel Hyperparameter
//! Tuning" (2020). The other pruners build on its rungs.

use crate::primitives::Step;
use crate::spec::Pruner;
use crate::study::Ladder;

pub const DEFAULT_FACTOR: u64 = 3;
/// Unless `min_step` says otherwise, the first rung is no earlier than `max_step` divided by this.
const DEFAULT_SPAN: u64 = 27;

pub fn ladder(pruner: &Pruner) -> Ladder {
    let (first, factor) = first_rung_and_factor(pruner);
    Ladder {
        max_step: pruner.max_step,
        reduction_factor: factor,
        brackets: vec![
            powers(first, factor)
                .take_while(|rung| *rung < pruner.max_step)
                .collect(),
        ],
        shares: vec![1],
        tail_share: None,
        adaptive: false,
    }
}

/// How many of the trials that are present at a rung go on. It is at least one.
pub fn quota(ladder: &Ladder, present: usize) -> usize {
    (present as u64 / ladder.reduction_factor.max(1)).max(1) as usize
}

pub fn first_rung_and_factor(pruner: &Pruner) -> (Step, u64) {
    let factor = pruner.reduction_factor.unwrap_or(DEFAULT_FACTOR);
    let spans = powers(factor.into(), factor).filter_map(Step::as_whole);
    let span = spans
        .take_while(|span| *span <= DEFAULT_SPAN)
        .last()
        .unwrap_or(factor);
    (
        pruner.min_step.unwrap_or(part(pruner.max_step, span)),
        factor,
    )
}

/// A whole `max_step` has whole parts, since its script most likely reports whole steps.
pub fn part(max_step: Step, parts: u64) -> Step {
    let fraction =
        || Step::rounded(max_step.as_f64() / parts as f64).filter(|part| *part > Step::ZERO);
    max_step
        .as_whole()
        .map(|whole| whole.div_ceil(parts).into())
        .or_else(fraction)
        .unwrap_or(max_step)
}

pub fn powers(first: Step, factor: u64) -> impl Iterator<Item = Step> {
    std::iter::successors(Some(first), move |step| step.checked_mul(factor.max(2)))
}
