//! The `auto` sampler: draw a point that the model of curves says may well be better.
//!
//! The acquisition is the upper confidence bound of Srinivas et al., "Gaussian Process Optimization
//! in the Bandit Setting" (2010). Drawing by it in place of maximising it follows Garcia-Barcos and
//! Martinez-Cantin, "Fully Distributed Bayesian Optimization with Stochastic Policies" (2019).

pub(super) mod candidates;
mod exploration;
mod feasibility;
mod front;
mod subset;
mod transfer;

use self::candidates::Nudge;
use self::exploration::Exploration;
use self::feasibility::Feasibility;
pub use self::transfer::EarlierModel;
use self::transfer::Transfer;
use super::cube::{CandidatePoint, Cube, Rng};
use super::fitted::{Fitted, Fitter};
use super::history::{Remembered, TrialHistory};
use super::run_lengths::RunLengths;
use crate::model::{Belief, Dimension, Features, PriorMean, SurfaceLearner};
use crate::spec::Spec;

const RESULTS_BEFORE_MODEL: usize = 8;

const FIRST_CANDIDATES: usize = 24;
const NUDGES: [Nudge; 3] = [Nudge::Reflected(0.15); 3];
const VARIATIONS: usize = 12;

type Predict<'a> = dyn Fn(&[Features]) -> Vec<Belief> + 'a;

/// What a proposal draws on. The model is fitted only if the proposal needs it.
pub struct Knowledge<'a> {
    pub history: &'a TrialHistory,
    pub fitter: &'a mut Fitter,
    pub fitted: &'a mut Option<Fitted>,
    pub lengths: Option<&'a RunLengths>,
}

pub struct AutoSampler {
    /// Of the trials' normal scores, which earlier studies are compared by.
    ranks: SurfaceLearner,
    /// Under `also`, one for the reward and one for each further objective.
    objectives: Vec<SurfaceLearner>,
    /// One for each condition of `require`.
    margins: Vec<SurfaceLearner>,
    pub earlier: Vec<EarlierModel>,
    /// Trials get more than one seed.
    has_repeats: bool,
}

impl AutoSampler {
    pub fn new(spec: &Spec) -> Self {
        let axes = Dimension::all_of(&spec.space);
        let also = spec.metric.also.len();
        // A cost rises from one end of a range to the other, and a front runs along it, so neither
        // favours the centre.
        let flat = |count: usize| vec![SurfaceLearner::new(&axes, PriorMean::Flat); count];
        Self {
            ranks: SurfaceLearner::new(&axes, PriorMean::Centred),
            objectives: flat(if also == 0 { 0 } else { 1 + also }),
            margins: flat(spec.metric.require.len()),
            earlier: Vec::new(),
            has_repeats: spec.seeds.auto
                || spec
                    .seeds
                    .values
                    .as_ref()
                    .is_some_and(|seeds| seeds.len() > 1),
        }
    }

    pub fn propose(&mut self, cube: &Cube, known: Knowledge, rng: &mut Rng) -> CandidatePoint {
        let history = known.history;
        let has_result =
            |trial: &&Remembered| trial.results.failed || !trial.results.stages.is_empty();
        let is_early = history.trials().filter(has_result).count() < RESULTS_BEFORE_MODEL;
        let mut feasibility = Feasibility::default();
        let mut transfer = None;
        if !(self.objectives.is_empty() && self.margins.is_empty() && self.earlier.is_empty()) {
            let all = history.rated();
            let kernel = self.objectives.first().unwrap_or(&self.ranks).kernel();
            let trials = subset::select(&all, &kernel);
            feasibility = Feasibility::fit(&mut self.margins, &trials);
            if !is_early && !self.objectives.is_empty() {
                let learners = &mut self.objectives;
                return front::propose(learners, cube, &all, &trials, &feasibility, rng);
            }
            let pending = subset::pending(&all);
            transfer = Transfer::draw(&self.earlier, &mut self.ranks, &trials, &pending, rng);
        }
        if is_early && transfer.is_none() {
            let favours_centre = self.objectives.is_empty();
            return candidates::spread_out(cube, history, favours_centre, rng);
        }

        let mut starts = Vec::from_iter((0..FIRST_CANDIDATES).map(|_| cube.draw(rng)));
        let trainings = known.fitter.trainings_spent(history);
        let exploration;
        let predict: Box<Predict> = match transfer {
            Some(transfer) => {
                let best = transfer.best_points().iter();
                starts.extend(best.map(|point| cube.around(point, rng)));
                let trainings = trainings + transfer.results() as f64;
                exploration = Exploration::with_hints(transfer.unexplained_share(), trainings);
                Box::new(move |inputs| transfer.predict(inputs))
            }
            None => {
                let fitted = known
                    .fitted
                    .get_or_insert_with(|| known.fitter.fit(history, 1));
                exploration =
                    Exploration::draw(&fitted.model, history, self.has_repeats, trainings, rng);
                Box::new(|inputs| fitted.model.predict(inputs))
            }
        };
        let acquisition = |inputs: &[Features]| {
            let mut values = feasibility.log_chances(inputs);
            for ((value, belief), input) in values.iter_mut().zip(predict(inputs)).zip(inputs) {
                *value += exploration.worth(&cube.axes, input, belief);
            }
            let penalties = known.lengths.map(|lengths| lengths.penalties(inputs));
            for (value, penalty) in values.iter_mut().zip(penalties.unwrap_or_default()) {
                *value -= penalty;
            }
            values
        };

        candidates::climb(
            cube,
            acquisition,
            exploration.temperature,
            starts,
            &NUDGES,
            VARIATIONS,
            rng,
        )
    }
}
