//! What to change in the next study: which parameters matter, which ranges are too narrow, which rungs mislead.
//!
//! Each part says nothing unless the evidence is clear. `tests/rates.rs` measures how often each errs.

mod edges;
mod fanova;
mod note;
mod ranks;
mod rungs;
#[cfg(test)]
mod tests;
mod training_set;
mod tree;

use serde::Serialize;

use crate::assessment::Assessment;
pub use note::{Finding, Note, Side};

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

/// The same study always gives the same advice.
pub fn of(assessment: &Assessment) -> Advice {
    let study = assessment.study;
    // A member's score comes from its ancestors' values as much as from its own.
    if study.spec.pbt.is_some() {
        return Advice::default();
    }
    let effects = fanova::main_effects(&training_set::TrainingSet::of(study));
    let axes = || study.spec.space.axes().zip(&effects);
    let mut importance: Vec<Importance> = axes()
        .map(|(axis, effect)| Importance {
            name: axis.name.clone(),
            share: effect.share,
        })
        .collect();
    if importance.len() < 2 {
        importance.clear();
    }
    importance.sort_by(|a, b| b.share.total_cmp(&a.share));
    let best = edges::best_trials(assessment);
    let settings = axes().filter(|(axis, _)| !assessment.layout.averaged.contains(&axis.name));
    let crowded = settings.filter_map(|(axis, effect)| edges::note(axis, effect, &best));
    Advice {
        importance,
        notes: crowded.chain(rungs::note(study)).collect(),
    }
}
