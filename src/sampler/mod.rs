//! Proposes the values of new trials, and which trials to repeat. `docs/search.md` explains the methods.

mod auto;
mod cube;
mod history;
mod observation;
mod repeat;
#[cfg(test)]
mod tests;
mod tpe;

use std::sync::Arc;

use rand::SeedableRng;

use crate::model;
use crate::space::Params;
use crate::spec::{SamplerKind, Spec};
use crate::study::{Study, TrialId};
use auto::AutoSampler;
use cube::{Cube, Rng, Tried};
use history::TrialHistory;
pub use observation::Observation;

pub struct Sampler {
    spec: Arc<Spec>,
    seed: u64,
    history: TrialHistory,
    tried: Tried,
    auto: AutoSampler,
}

impl Sampler {
    /// A sampler that has observed nothing yet.
    pub fn new(study: &Study) -> Self {
        Self {
            spec: Arc::clone(&study.spec),
            seed: study.seed,
            history: TrialHistory::default(),
            tried: Tried::default(),
            auto: AutoSampler::default(),
        }
    }

    /// Replaces what was known of that trial.
    pub fn observe(&mut self, observation: Observation) {
        if self.spec.sampler == SamplerKind::Random && !self.spec.seeds.auto {
            return;
        }
        if let Some(point) = model::locate(&self.spec.space, &observation.params) {
            // Random draws depend on nothing but the study's seed.
            if self.spec.sampler != SamplerKind::Random {
                self.tried.insert(&point);
            }
            self.history.record(observation.trial, point, observation.results);
        }
    }

    /// The completed trial that most deserves another seed now, if any does. The engine asks only under
    /// `count = "auto"`, and only while the budget for repeats allows one more.
    pub fn repeat(&mut self) -> Option<TrialId> {
        repeat::choose(&model::Dimension::all_of(&self.spec.space), &self.history)
    }

    /// Values in `fixed`, from a `[[start]]` table, are kept as they are.
    pub fn propose(&mut self, trial: TrialId, fixed: &Params) -> Params {
        let rng = &mut Rng::seed_from_u64(self.seed);
        rng.set_stream(u64::from(trial.0));
        let cube = Cube::new(&self.spec.space, fixed, &self.tried);
        let favourite = match self.spec.sampler {
            _ if cube.axes.is_empty() => Vec::new(),
            SamplerKind::Random => cube.draw(rng),
            SamplerKind::Tpe => tpe::propose(&cube, &self.history.evidence(), rng),
            SamplerKind::Auto => self.auto.propose(&cube, &self.history.evidence(), rng),
        };
        let favourite = if cube.allows(&favourite) { favourite } else { cube.draw(rng) };
        if !fixed.is_empty() || cube.welcome(&favourite).is_some() {
            return self.spec.space.decode(&favourite, fixed);
        }
        let untried = cube.find_untried(rng);
        if untried.is_none() {
            self.tried.allow_repeats();
        }
        self.spec.space.decode(&untried.unwrap_or(favourite), fixed)
    }
}
