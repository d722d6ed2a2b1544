//! What to change in the next study: which parameters matter, which ranges are too narrow, which rungs mislead.
//!
//! Each part says nothing unless the evidence is clear. `tests/rates.rs` measures how often each errs.

mod dependence;
mod edges;
mod effect;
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
use crate::sampler::Landscape;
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
    with_model(assessment, Landscape::of(assessment.study).as_ref())
}

/// For a caller that has fitted the study's model already.
pub fn with_model(assessment: &Assessment, landscape: Option<&Landscape>) -> Advice {
    let study = assessment.study;
    // A member's score comes from its ancestors' values as much as from its own.
    if study.spec.pbt.is_some() {
        return Advice::default();
    }
    let data = training_set::TrainingSet::of(study);
    let effects = match landscape {
        Some(landscape) => dependence::main_effects(&study.spec.space, landscape, &data),
        None => fanova::main_effects(&data),
    };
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
