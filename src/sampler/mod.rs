//! Proposes the values of new trials.

use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::space::Params;
use crate::spec::Spec;
use crate::study::{Study, TrialId};

/// What a sampler needs to know of one trial. It owns its data, so that the sampler can work on another thread.
#[derive(Clone, Debug)]
pub struct Observation {}

impl Observation {
    pub fn of(_study: &Study, _trial: TrialId) -> Self {
        Self {}
    }
}

pub struct Sampler {
    spec: Arc<Spec>,
    seed: u64,
}

impl Sampler {
    /// A sampler that has observed nothing yet.
    pub fn new(study: &Study) -> Self {
        Self { spec: Arc::clone(&study.spec), seed: study.seed }
    }

    /// Replaces what was known of that trial.
    pub fn observe(&mut self, _observation: Observation) {}

    /// Values in `fixed`, from a `[[start]]` table, are kept as they are.
    pub fn propose(&mut self, trial: TrialId, fixed: &Params) -> Params {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        rng.set_stream(u64::from(trial.0));
        let point: Vec<f64> = self.spec.space.axes().map(|_| rng.random()).collect();
        self.spec.space.decode(&point, fixed)
    }
}
