//! Gathers the candidates for a run's score from its output and its files.

use std::cmp::Reverse;

use super::candidate::Candidate;
use super::names::Fitness;
use super::{Probe, logged, printed, written};

/// The likeliest score comes first.
pub fn find(probe: &Probe) -> Vec<Candidate> {
    // Of two that are alike a file goes first, since printed numbers are rounded.
    let mut found = logged::candidates(&written::inside(probe), false);
    found.extend(printed::candidates(&probe.output()));
    found.extend(logged::candidates(&written::outside(probe), true));
    found.retain(|candidate| candidate.count > 1 || candidate.fitness() != Fitness::Unknown);
    found.sort_by_key(|candidate| {
        let is_curve = candidate.count > 1;
        (
            Reverse(candidate.fitness()),
            !is_curve,
            candidate.is_outside,
        )
    });
    found
}
