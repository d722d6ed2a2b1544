//! Proposes the values of new trials, and which trials to repeat. `docs/search.md` explains the methods.

mod auto;
mod cube;
mod history;
mod hypervolume;
mod observation;
mod projection;
mod rated;
mod repeat;
mod standing;
#[cfg(test)]
mod tests;
mod tpe;
mod warm_start;

use std::collections::VecDeque;
use std::sync::Arc;

use rand::{RngExt, SeedableRng};

use crate::model;
use crate::space::{Params, Value};
use crate::spec::{SamplerKind, Spec};
use crate::study::{Study, TrialId};
use auto::AutoSampler;
use cube::{Cube, Rng, Tried};
use history::TrialHistory;
pub use observation::{Observation, seed_outcomes};
pub use warm_start::{EarlierStudy, Unusable};

/// At most so many trials of all the studies of `warm_start` are run again.
const MOST_LEADERS: usize = 6;

/// What a sampler has yet to hear.
#[derive(Clone, Debug)]
pub struct News {
    /// The studies of `warm_start`. With them come the observations of all trials.
    pub earlier: Vec<EarlierStudy>,
    pub observations: Vec<Observation>,
}

pub struct Sampler {
    spec: Arc<Spec>,
    seed: u64,
    history: TrialHistory,
    tried: Tried,
    auto: AutoSampler,
    /// The best values of the studies of `warm_start` that no trial has had yet, the next first.
    leaders: VecDeque<Params>,
}

impl Sampler {
    /// A sampler that has observed nothing yet.
    pub fn new(study: &Study) -> Self {
        Self {
            spec: Arc::clone(&study.spec),
            seed: study.seed,
            history: TrialHistory::default(),
            tried: Tried::default(),
            auto: AutoSampler::new(&study.spec),
            leaders: VecDeque::new(),
        }
    }

    pub fn hear(
        &mut self,
        News {
            earlier,
            observations,
        }: News,
    ) {
        if !earlier.is_empty() && self.spec.sampler != SamplerKind::Random {
            let in_turn = (0..MOST_LEADERS).flat_map(|at| {
                earlier
                    .iter()
                    .filter_map(move |study| study.leaders.get(at))
            });
            self.leaders = in_turn.take(MOST_LEADERS).cloned().collect();
            self.auto.earlier = earlier.into_iter().map(|study| study.model).collect();
        }
        observations
            .into_iter()
            .for_each(|observation| self.observe(observation));
    }

    /// Replaces what was known of that trial.
    pub fn observe(&mut self, observation: Observation) {
        if self.spec.sampler == SamplerKind::Random && !self.spec.seeds.auto {
            return;
        }
        // A condition may have left out one of a leader's values.
        let has = |(name, value): (&String, &Value)| {
            observation.params.get(name).map(|own| own.same_as(value))
        };
        self.leaders
            .retain(|leader| leader.iter().filter_map(has).reduce(|a, b| a && b) != Some(true));
        if let Some(point) = model::locate(&self.spec.space, &observation.params) {
            // Random draws depend on nothing but the study's seed.
            if self.spec.sampler != SamplerKind::Random {
                self.tried.insert(&point);
            }
            self.history
                .record(observation.trial, point, observation.results);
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
        let leader = fixed.is_empty().then(|| self.next_leader(rng)).flatten();
        let fixed = leader.as_ref().unwrap_or(fixed);
        let cube = Cube::new(&self.spec.space, fixed, &self.tried);
        let favourite = match self.spec.sampler {
            _ if cube.axes.is_empty() => Vec::new(),
            SamplerKind::Random => cube.draw(rng),
            SamplerKind::Tpe => tpe::propose(&cube, &self.history.evidence(), rng),
            SamplerKind::Auto => self.auto.propose(&cube, &self.history.evidence(), rng),
        };
        let favourite = if cube.allows(&favourite) {
            favourite
        } else {
            cube.draw(rng)
        };
        if !fixed.is_empty() || cube.welcome(&favourite).is_some() {
            return self.spec.space.decode(&favourite, fixed);
        }
        let untried = cube.find_untried(rng);
        if untried.is_none() {
            self.tried.allow_repeats();
        }
        self.spec.space.decode(&untried.unwrap_or(favourite), fixed)
    }

    /// Passes over the leaders that today's constraints rule out, or leave next to no room.
    fn next_leader(&mut self, rng: &mut Rng) -> Option<Params> {
        const DRAWS: usize = 200;
        let space = &self.spec.space;
        let mut is_allowed = |leader: &Params| {
            (0..DRAWS)
                .any(|_| space.allows(&space.decode(&space.draw(&mut || rng.random()), leader)))
        };
        std::iter::from_fn(|| self.leaders.pop_front()).find(|leader| is_allowed(leader))
    }
}
