//! Hyperband's brackets, from Li et al., "Hyperband: A Novel Bandit-Based Approach to
//! Hyperparameter Optimization" (2018). Each is successive halving from a later first rung.

use super::asha;
use crate::spec::Pruner;
use crate::study::{Ladder, TrialId};

pub fn ladder(pruner: &Pruner) -> Ladder {
    let (first, factor) = asha::first_rung_and_factor(pruner);
    let count = asha::powers(first, factor)
        .take_while(|step| *step <= pruner.max_step)
        .count()
        .max(1);
    let rungs = |bracket| {
        asha::powers(first, factor)
            .skip(bracket)
            .take_while(|rung| *rung < pruner.max_step)
            .collect()
    };
    let share = |bracket| {
        let later = (count - 1 - bracket) as u32;
        let weight = u128::from(factor)
            .saturating_pow(later)
            .saturating_mul(count as u128);
        u64::try_from(weight.div_ceil(u128::from(later) + 1)).unwrap_or(u64::MAX)
    };
    Ladder {
        brackets: (0..count).map(rungs).collect(),
        shares: (0..count).map(share).collect(),
        ..asha::ladder(pruner)
    }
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
