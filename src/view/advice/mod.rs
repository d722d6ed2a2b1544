//! What to change in the next study: which parameters matter, which ranges are too narrow, which rungs mislead.
//!
//! Each part says nothing unless the evidence is clear. `docs/dashboard.md` has the methods and their error rates.

mod edges;
mod evidence;
mod fanova;
mod ranks;
mod rungs;
mod standing;
#[cfg(test)]
mod tests;
mod tree;

use serde::Serialize;

use crate::primitives::Step;
use crate::space::Value;
use crate::study::Study;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Advice {
    /// The largest first. Empty with fewer than two parameters, and when the trials show no clear effect.
    pub importance: Vec<Importance>,
    pub notes: Vec<Note>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Importance {
    pub name: String,
    /// Its part of what single parameters explain. The shares sum to 1.
    pub share: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Note {
    #[serde(flatten)]
    pub finding: Finding,
    /// The finding and what to do about it, in plain sentences.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Finding {
    /// The best trials crowd one end of a range. `range` is the one to try.
    Edge { name: String, side: Side, range: [Value; 2] },
    /// The order of runs at `rung` says little about their order at the rung `later`, or at their end for `None`.
    Rung { rung: Step, later: Option<Step>, correlation: f64, runs: usize },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Low,
    High,
}

/// The same study always gives the same advice.
pub fn of(study: &Study) -> Advice {
    let effects = fanova::main_effects(&evidence::Evidence::of(study));
    let axes = || study.spec.space.axes().zip(&effects);
    let mut importance: Vec<Importance> = axes()
        .filter(|_| effects.len() > 1)
        .map(|(axis, effect)| Importance { name: axis.name.clone(), share: effect.share })
        .collect();
    importance.sort_by(|a, b| b.share.total_cmp(&a.share));
    let best = edges::best_trials(study);
    let crowded = axes().filter_map(|(axis, effect)| edges::note(axis, effect, &best));
    Advice { importance, notes: crowded.chain(rungs::note(study)).collect() }
}
