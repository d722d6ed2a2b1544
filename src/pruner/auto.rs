//! The rungs of the `auto` pruner, and its rule for studies with tasks or further objectives:
//! successive halving in which each rung prunes only as far as its own record justifies.

use super::asha;
use super::discordance::Discordance;
use crate::primitives::Step;
use crate::spec::Pruner;
use crate::study::{Ladder, Run, Study};

/// Unless the study says otherwise, the rungs double from a tenth of the training.
const GROWTH: u64 = 2;
const SPAN: u64 = 10;
const TAIL_SHARE: f64 = 0.3;

/// A rung lets everyone pass from this discordance up; a coin would have one half. It is also what
/// a rung is assumed to have before it has a record, so nothing is pruned without evidence.
const UNSAFE_DISCORDANCE: f64 = 0.36;
/// That assumption counts as much as this many runs.
const PRIOR_RUNS: f64 = 4.0;
const SMALLEST_SHARE: f64 = 0.25;

pub fn ladder(pruner: &Pruner, has_window: bool) -> Ladder {
    let max_step = pruner.max_step;
    let growth = pruner.reduction_factor.unwrap_or(GROWTH);
    let first = pruner.min_step.unwrap_or(asha::part(max_step, SPAN));
    // Late rungs that nobody asked for are left out, since a prune there saves little and loses a
    // candidate.
    let is_given = pruner.min_step.is_some() && pruner.reduction_factor.is_some();
    let worthwhile = |rung: &Step| {
        *rung < max_step
            && (is_given
                || *rung == first
                || rung.checked_mul(2).is_some_and(|twice| twice <= max_step))
    };
    Ladder {
        brackets: vec![asha::powers(first, growth).take_while(worthwhile).collect()],
        tail_share: (!has_window).then_some(TAIL_SHARE),
        adaptive: pruner.reduction_factor.is_none(),

        ..asha::ladder(pruner)
    }
}

/// How many of the trials that are present at a rung go on. It is at least one, and `None` lets
/// everyone pass.
pub fn quota(
    study: &Study,
    run: &Run,
    ladder: &Ladder,
    rung: Step,
    present: usize,
) -> Option<usize> {
    let share = share(study, run, ladder, rung);
    (share < 1.0).then(|| ((present as f64 * share).round() as usize).max(1))
}

/// Squaring keeps a rung that predicts well bold, while one that predicts only a little prunes only
/// the worst.
fn share(study: &Study, run: &Run, ladder: &Ladder, rung: Step) -> f64 {
    let record = Discordance::at(study, run, rung, ladder.max_step);
    (record.with_prior(UNSAFE_DISCORDANCE, PRIOR_RUNS) / UNSAFE_DISCORDANCE)
        .powi(2)
        .max(SMALLEST_SHARE)
}
