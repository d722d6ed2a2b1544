//! Learns from a search's trials. It proposes new ones, chooses which to repeat, and says what the
//! model of curves believes of them. `docs/search.md` explains the methods.

mod auto;
mod convergence;
mod cube;
mod fitted;
mod history;
mod hypervolume;
mod landscape;
mod observation;
mod outdated;
mod preference;
mod projection;
mod rated;
mod recommendation;
mod repeat;
mod rounding;
mod run_lengths;
mod surroundings;
#[cfg(test)]
mod tests;
mod tpe;
mod warm_start;

use std::collections::VecDeque;
use std::sync::Arc;

use rand::{RngExt, SeedableRng};

use self::auto::{AutoSampler, Knowledge};
use self::cube::{CandidatePoint, Cube, Rng, Tried};
pub use self::fitted::Cutoffs;
use self::fitted::{Fitted, Fitter, Scored};
use self::history::{Remembered, TrialHistory};
pub use self::landscape::Landscape;
pub use self::observation::{Observation, may_win, seed_outcomes};
pub use self::recommendation::UntriedChoice;
pub use self::rounding::decode_rounded;
use self::run_lengths::RunLengths;
pub use self::run_lengths::TimeBudget;
use self::surroundings::Surroundings;
pub use self::warm_start::{EarlierStudy, Unusable};
use crate::model::{self, Dimension, Estimate, PriorMean, SeedOutcome, SurfaceLearner, UnitPoint};
use crate::space::{Params, Value};
use crate::spec::{SamplerKind, Spec};
use crate::study::{Millis, Study, TrialId};

/// At most so many trials of all the earlier studies are run again.
const MOST_LEADERS: usize = 6;
/// If a proposal would not finish in time, this many random points are tried in its place.
const DRAWS_FOR_A_SHORT_RUN: usize = 32;
/// A position well outside the unit cube.
const FAR_AWAY: f64 = 10.0;

pub struct Sampler {
    spec: Arc<Spec>,
    seed: u64,
    /// Random proposals need no history, unless something else in the study does.
    keeps_history: bool,
    history: TrialHistory,
    tried: Tried,
    auto: AutoSampler,
    fitter: Fitter,
    /// It is dropped with each new observation, and fitted again only when something needs it.
    fitted: Option<Fitted>,
    length_learner: SurfaceLearner,
    /// Under a `time_limit`, once a run has completed.
    lengths: Option<RunLengths>,
    /// The best values of the earlier studies that no trial has had yet, the next first.
    leaders: VecDeque<Params>,
}

impl Sampler {
    /// A sampler that has observed nothing yet.
    pub fn new(study: &Study) -> Self {
        let spec = &study.spec;
        Self {
            spec: Arc::clone(spec),
            seed: study.seed,
            keeps_history: spec.sampler != SamplerKind::Random
                || spec.seeds.auto
                || spec.ends_when_converged
                || spec.time_limit.is_some()
                || study.ladder.as_ref().is_some_and(|ladder| ladder.adaptive),
            history: TrialHistory::default(),
            tried: Tried::default(),
            auto: AutoSampler::new(spec),
            fitter: Fitter::new(study),
            fitted: None,
            length_learner: SurfaceLearner::new(&Dimension::all_of(&spec.space), PriorMean::Flat),
            lengths: None,
            leaders: VecDeque::new(),
        }
    }

    /// A sampler that has observed every trial of the study.
    pub fn caught_up(study: &Study, earlier: Vec<EarlierStudy>) -> Self {
        let mut sampler = Self::new(study);
        sampler.learn_from(earlier);
        for trial in &study.trials {
            sampler.observe(Observation::of(study, trial.id));
        }
        sampler
    }

    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// Takes hints from earlier studies. It comes before any observation.
    pub fn learn_from(&mut self, earlier: Vec<EarlierStudy>) {
        for place in 0..MOST_LEADERS {
            let in_this_place = earlier.iter().filter_map(|study| study.leaders.get(place));
            self.leaders.extend(in_this_place.cloned());
        }
        self.leaders.truncate(MOST_LEADERS);
        let models = earlier.into_iter().filter_map(|study| study.model);
        self.auto.earlier.extend(models);
    }

    /// Replaces what was known of that trial.
    pub fn observe(&mut self, observation: Observation) {
        self.fitted = None;
        if observation.results.is_some() || observation.is_continued {
            self.leaders
                .retain(|leader| !has_values(&observation.params, leader));
        }
        let Some(results) = observation.results else {
            self.history.forget(observation.trial);
            return;
        };
        if self.keeps_history
            && let Some(point) = model::locate(&self.spec.space, &observation.params)
        {
            // Random draws depend on nothing but the study's seed.
            if self.spec.sampler != SamplerKind::Random {
                self.tried.insert(&point);
            }
            self.history.record(observation.trial, point, results);
        }
    }

    /// From now on, it chooses only runs that are expected to end within this time.
    pub fn limit_time(&mut self, budget: TimeBudget) {
        self.lengths = RunLengths::fit(&mut self.length_learner, &self.history, budget);
    }

    /// How long a run with these values is expected to take. It is known only under a time limit.
    pub fn run_length(&self, params: &Params) -> Option<Millis> {
        let input = model::features(&self.spec.space.encode(params));
        self.lengths.as_ref()?.expected(&[input]).pop()
    }

    /// Whether a recommendation has to start now, if it is to end within the time limit.
    pub fn is_last_chance(&mut self) -> bool {
        if self.lengths.is_none() || self.spec.sampler != SamplerKind::Auto {
            return false;
        }
        let (fitted, around) = self.fitted();
        let leader = fitted.leader(around.history);
        match leader
            .and_then(|id| around.history.get(id))
            .zip(around.lengths)
        {
            Some((leader, lengths)) => lengths.is_last_chance(model::features(&leader.point)),
            None => false,
        }
    }

    /// Whether repeats have shown that the seed has no effect on the score.
    pub fn is_noiseless(&self) -> bool {
        self.history.is_noiseless()
    }

    /// Fits the model with at least this many steps, unless it has seen every observation.
    pub fn fit(&mut self, steps: usize) {
        if self.fitted.is_none() {
            self.fitted = Some(self.fitter.fit(&self.history, steps));
        }
    }

    fn fitted(&mut self) -> (&Fitted, Surroundings<'_>) {
        let fitted = self
            .fitted
            .get_or_insert_with(|| self.fitter.fit(&self.history, 1));
        let surroundings = Surroundings {
            spec: &self.spec,
            history: &self.history,
            tried: &self.tried,
            lengths: self.lengths.as_ref(),
        };
        (fitted, surroundings)
    }

    /// The completed trial that most deserves another seed now, if any does.
    pub fn repeat(&mut self) -> Option<TrialId> {
        if !repeat::is_due(&self.history) {
            return None;
        }
        let (fitted, around) = self.fitted();
        let fits = |trial: &Remembered| {
            let input = model::features(&trial.point);
            around.lengths.is_none_or(|lengths| lengths.fits(input))
        };
        repeat::choose(around.history, fitted, fits)
    }

    /// For the trials that are running, and for one that is about to be created with these values.
    /// `reward_unit` is what one point of a trial's score is worth in the rewards at the rungs.
    pub fn cutoffs(&mut self, new: Option<(TrialId, &Params)>, reward_unit: f64) -> Cutoffs {
        if self.history.completed().next().is_none() {
            return Cutoffs::new();
        }
        let (fitted, around) = self.fitted();
        let Some(leading_level) = fitted.leading_level(around.history) else {
            return Cutoffs::new();
        };
        let running = around.history.trials();
        let running = running.filter(|trial| trial.results.is_running());
        let mut inputs =
            Vec::from_iter(running.map(|trial| (trial.id, model::features(&trial.point))));
        if let Some((id, params)) = new {
            inputs.push((id, model::features(&around.spec.space.encode(params))));
        }
        fitted.cutoffs(&inputs, leading_level, reward_unit)
    }

    /// An estimate for each of these completed trials, given by its point and its seeds. Unlike the
    /// history, they may be all trials of a long study.
    pub fn estimate(&mut self, trials: &[(Option<&UnitPoint>, &[SeedOutcome])]) -> Vec<Estimate> {
        // A trial outside the space is taken to lie far from all others.
        let far_away = vec![FAR_AWAY; self.spec.space.axes().count()];
        let scored = trials.iter().map(|(point, seeds)| Scored {
            input: point.map_or_else(|| far_away.clone(), model::features),
            seeds,
        });
        self.fitted().0.estimate(&Vec::from_iter(scored))
    }

    /// Values that no trial has had, if the model trusts them more than the best trial.
    pub fn untried_choice(&mut self) -> Option<UntriedChoice> {
        let rules = &self.spec.metric;
        let has_one_goal = rules.also.is_empty() && rules.require.is_empty();
        if self.spec.sampler != SamplerKind::Auto || !has_one_goal || self.is_noiseless() {
            return None;
        }
        let rng = &mut self.rng(u64::MAX);
        let (fitted, around) = self.fitted();
        recommendation::untried(fitted, &around, rng)
    }

    /// The earliest trial with the best first score, among those that may win.
    pub fn top_scorer(&self) -> Option<TrialId> {
        let latest_first = self.history.completed().rev();
        let score = |trial: &Remembered| trial.results.seeds[0].score;
        let best = latest_first
            .filter(|trial| trial.results.may_win)
            .max_by(|a, b| score(a).total_cmp(&score(b)));
        Some(best?.id)
    }

    /// Whether twice the training is likely to find something notably better. `None` while it is
    /// too early to tell.
    pub fn more_trials_help(&mut self) -> Option<bool> {
        let trainings = self.fitter.trainings_spent(&self.history);
        if convergence::is_too_early(&self.history, trainings) {
            return None;
        }
        let rules = &self.spec.metric;
        if !rules.also.is_empty() || !rules.require.is_empty() {
            return Some(convergence::front_has_moved(&self.history));
        }
        let rng = &mut self.rng(u64::MAX);
        let (fitted, around) = self.fitted();
        Some(convergence::promises_more(fitted, &around, trainings, rng))
    }

    /// Values in `fixed`, from a `[[start]]` table, are kept as they are.
    pub fn propose(&mut self, trial: TrialId, fixed: &Params) -> Params {
        let rng = &mut self.rng(trial.0.into());
        let leader = if fixed.is_empty() {
            self.next_leader(rng)
        } else {
            None
        };
        let fixed = leader.as_ref().unwrap_or(fixed);
        let cube = Cube::new(&self.spec.space, fixed, &self.tried);
        let mut favourite = match self.spec.sampler {
            _ if cube.axes.is_empty() => Vec::new(),
            SamplerKind::Random => cube.draw(rng),
            SamplerKind::Tpe => tpe::propose(&cube, &self.history.rated(), rng),
            SamplerKind::Auto => {
                let knowledge = Knowledge {
                    history: &self.history,
                    fitter: &mut self.fitter,
                    fitted: &mut self.fitted,
                    lengths: self.lengths.as_ref(),
                };
                self.auto.propose(&cube, knowledge, rng)
            }
        };
        if !cube.allows(&favourite) {
            favourite = cube.draw(rng);
        }
        if let Some(lengths) = &self.lengths {
            favourite = short_enough(favourite, &cube, lengths, rng);
        }
        let mut is_used_up = false;
        if fixed.is_empty() && cube.new_point(&favourite).is_none() {
            match cube.find_untried(rng) {
                Some(untried) => favourite = untried,
                None => is_used_up = true,
            }
        }
        let params = match self.spec.sampler {
            SamplerKind::Auto => cube.rounded(&favourite),
            _ => self.spec.space.decode(&favourite, fixed),
        };
        if is_used_up {
            self.tried.allow_duplicates();
        }
        params
    }

    fn rng(&self, stream: u64) -> Rng {
        let mut rng = Rng::seed_from_u64(self.seed);
        rng.set_stream(stream);
        rng
    }

    /// Passes over the leaders that today's constraints rule out, or leave next to no room.
    fn next_leader(&mut self, rng: &mut Rng) -> Option<Params> {
        let space = &self.spec.space;
        let mut is_allowed =
            |leader: &Params| space.draw_allowed(&mut || rng.random(), leader).is_some();
        std::iter::from_fn(|| self.leaders.pop_front()).find(|leader| is_allowed(leader))
    }
}

/// Whether a trial has a leader's values. A condition may have left out some of them.
fn has_values(params: &Params, leader: &Params) -> bool {
    let agrees = |(name, value): (&String, &Value)| Some(params.get(name)?.same_as(value));
    let shared = Vec::from_iter(leader.iter().filter_map(agrees));
    !shared.is_empty() && shared.into_iter().all(|agrees| agrees)
}

/// The candidate if it is expected to end in time, or else a random one that is, if there is any.
fn short_enough(
    candidate: CandidatePoint,
    cube: &Cube,
    lengths: &RunLengths,
    rng: &mut Rng,
) -> CandidatePoint {
    let fits = |candidate: &CandidatePoint| lengths.fits(model::features(&cube.point(candidate)));
    if fits(&candidate) {
        return candidate;
    }
    let mut draws = (0..DRAWS_FOR_A_SHORT_RUN).map(|_| cube.draw(rng));
    draws.find(fits).unwrap_or(candidate)
}
