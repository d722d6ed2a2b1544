//! Proposes the values of new trials.

use crate::space::Params;
use crate::study::{Study, TrialId};

/// What a sampler needs to know of one trial. It owns its data, so that the sampler can work on another thread.
#[derive(Clone, Debug)]
pub struct Observation {}

impl Observation {
    pub fn of(_study: &Study, _trial: TrialId) -> Self {
        todo!()
    }
}

pub struct Sampler {}

impl Sampler {
    /// A sampler that has observed nothing yet.
    pub fn new(_study: &Study) -> Self {
        todo!()
    }

    /// Replaces what was known of that trial.
    pub fn observe(&mut self, _observation: Observation) {
        todo!()
    }

    /// Values in `fixed`, from a `[[start]]` table, are kept as they are.
    pub fn propose(&mut self, _trial: TrialId, _fixed: &Params) -> Params {
        todo!()
    }
}
