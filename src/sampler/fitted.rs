//! Fits the model of curves to a search's history, and reads its estimates and cutoffs.

use std::collections::{BTreeMap, BTreeSet};

use super::history::{Remembered, TrialHistory};
use crate::assessment::stages::Stage;
use crate::model::{
    Curve, CurveLearner, CurveModel, Dimension, Estimate, Features, SeedOutcome, Steadying,
    features,
};
use crate::study::{Study, TrialId};

/// The cost of a fit grows with its stages, so only this many before the last are modelled.
const MOST_EARLY_STAGES: usize = 8;
/// It is cubic in its trials, so a long study is fitted to this many and the rest are predicted.
const MOST_FITTED: usize = 96;
/// Among them are at most this many of each kind. The rest are evenly spaced in time, since
/// choosing only by score would teach the model that luck is the rule.
const MOST_REPEATED: usize = 16;
const MOST_BEST: usize = 20;
const MOST_LATEST: usize = 20;
/// While a study has fewer results than this, each changes much, and a fit takes two steps.
const FEW_RESULTS: usize = 24;
const FOLDS: usize = 6;

/// For each running trial, the worst value with which it goes on from each stage that may prune.
/// Higher is better.
pub type Cutoffs = BTreeMap<TrialId, BTreeMap<Stage, f64>>;

/// A place before the end where trials are measured.
#[derive(Clone, Copy)]
struct EarlyStage {
    stage: Stage,
    /// Of a trial's whole training.
    share: f64,
    /// How many times noisier a value here is than a trial's score, which is a mean over more tasks.
    noise_factor: f64,
}

pub struct Fitter {
    stages: Vec<EarlyStage>,
    learner: CurveLearner,
}

impl Fitter {
    pub fn new(study: &Study) -> Self {
        let stages = early_stages(study);
        let shares = Vec::from_iter(stages.iter().map(|stage| stage.share));
        Self {
            learner: CurveLearner::new(&Dimension::all_of(&study.spec.space), &shares),
            stages,
        }
    }

    /// Takes at least this many steps.
    pub fn fit(&mut self, history: &TrialHistory, steps: usize) -> Fitted {
        let steadying = Steadying::of(&history.seeds());
        let curves = self.curves(&fitted_subset(history), &steadying);
        let least_steps = if curves.len() < FEW_RESULTS { 2 } else { 1 };
        let is_noiseless = history.is_noiseless();
        let mut fitted = Fitted {
            model: self
                .learner
                .fit(&curves, is_noiseless, steps.max(least_steps)),
            stages: self.stages.clone(),
            estimates: BTreeMap::new(),
            steadying,
        };
        let completed = Vec::from_iter(history.completed().map(|trial| Scored {
            input: features(&trial.point),
            seeds: &trial.results.seeds,
        }));
        let ids = history.completed().map(|trial| trial.id);
        fitted.estimates = ids.zip(fitted.estimate(&completed)).collect();
        fitted
    }

    fn curves(&self, trials: &[&Remembered], steadying: &Steadying) -> Vec<Curve> {
        let curve = |trial: &&Remembered| {
            let value_at = |early: &EarlyStage| {
                let mut values = trial.results.stages.iter();
                Some(values.find(|(stage, _)| *stage == early.stage)?.1)
            };
            Curve {
                input: features(&trial.point),
                early: self.stages.iter().map(value_at).collect(),
                scores: steadying.scores(&trial.results.seeds),
                is_running: trial.results.is_running(),
                has_broken_down: trial.results.failed,
            }
        };
        trials.iter().map(curve).collect()
    }

    /// For each fitted trial, the level that the model expects of it when it is left out of the fit.
    pub fn cross_validated(&self, history: &TrialHistory) -> BTreeMap<TrialId, f64> {
        let trials = fitted_subset(history);
        let curves = self.curves(&trials, &Steadying::of(&history.seeds()));
        let mut levels = BTreeMap::new();
        for fold in 0..FOLDS {
            let (unseen, seen): (Vec<usize>, Vec<usize>) =
                (0..trials.len()).partition(|place| place % FOLDS == fold);
            let seen = Vec::from_iter(seen.iter().map(|place| curves[*place].clone()));
            let model = self.learner.clone().fit(&seen, history.is_noiseless(), 1);
            let inputs = Vec::from_iter(unseen.iter().map(|place| curves[*place].input.clone()));
            for (place, belief) in unseen.iter().zip(model.predict(&inputs)) {
                levels.insert(trials[*place].id, belief.mean);
            }
        }
        levels
    }

    /// How many full trainings the remembered trials' first seeds add up to.
    pub fn trainings_spent(&self, history: &TrialHistory) -> f64 {
        let share = |trial: &Remembered| match trial.results.stages.last() {
            Some((Stage::End, _)) => 1.0,
            Some((last, _)) => {
                let reached = self.stages.iter().rfind(|early| early.stage <= *last);
                reached.map_or(0.0, |early| early.share)
            }
            None => f64::from(trial.results.failed),
        };
        history.trials().map(share).sum()
    }
}

/// The rungs of the first task, and then the end of each task but the last.
fn early_stages(study: &Study) -> Vec<EarlyStage> {
    let tasks = study.task_names().count();
    let first_task = study.task_names().next().flatten();
    let own_ladder = first_task.and_then(|task| study.task_ladders.get(task));
    let mut stages = Vec::new();
    if let Some(ladder) = own_ladder.or(study.ladder.as_ref()) {
        let length = |task| {
            study
                .spec
                .max_step_of(task, false)
                .unwrap_or(ladder.max_step)
                .as_f64()
        };
        let lengths = Vec::from_iter(study.task_names().map(length));
        let total: f64 = lengths.iter().sum();
        let rungs = ladder.brackets.iter().take(1).flatten();
        stages.extend(rungs.map(|rung| EarlyStage {
            stage: Stage::Rung(*rung),
            share: rung.as_f64() / total,
            noise_factor: (tasks as f64).sqrt(),
        }));
        let mut spent = 0.0;
        for (done, length) in (1..tasks).zip(lengths) {
            spent += length;
            stages.push(EarlyStage {
                stage: Stage::Tasks(done),
                share: spent / total,
                noise_factor: (tasks as f64 / done as f64).sqrt(),
            });
        }
    }
    stages.retain(|stage| stage.share > 0.0 && stage.share < 1.0);
    evenly_spaced(&stages, MOST_EARLY_STAGES)
}

fn evenly_spaced<T: Copy>(all: &[T], most: usize) -> Vec<T> {
    let count = all.len().min(most);
    (0..count)
        .map(|place| all[place * all.len() / count])
        .collect()
}

fn fitted_subset(history: &TrialHistory) -> Vec<&Remembered> {
    let all = Vec::from_iter(history.trials());
    if all.len() <= MOST_FITTED {
        return all;
    }
    let scores = history.normal_scores();
    let mut best_first = Vec::from_iter(0..all.len());
    let score = |index: &usize| scores[*index].unwrap_or(f64::MIN);
    best_first.sort_by(|a, b| score(b).total_cmp(&score(a)));
    let repeated = best_first
        .iter()
        .filter(|index| all[**index].results.seeds.len() > 1);
    let mut chosen = BTreeSet::from_iter(repeated.take(MOST_REPEATED).copied());
    chosen.extend(&best_first[..MOST_BEST]);
    chosen.extend(all.len() - MOST_LATEST..all.len());
    // Where most trials are pruned, those that were not must still show what the rungs foretell.
    let completed = (0..all.len()).filter(|index| !all[*index].results.seeds.is_empty());
    chosen.extend(evenly_spaced(&Vec::from_iter(completed), MOST_BEST));
    let rest = Vec::from_iter((0..all.len()).filter(|index| !chosen.contains(index)));
    chosen.extend(evenly_spaced(&rest, MOST_FITTED - chosen.len()));
    chosen.into_iter().map(|index| all[index]).collect()
}

/// A trial that has completed at least one seed.
pub struct Scored<'a> {
    pub input: Features,
    pub seeds: &'a [SeedOutcome],
}

pub struct Fitted {
    pub model: CurveModel,
    stages: Vec<EarlyStage>,
    steadying: Steadying,
    /// For each completed trial of the history.
    pub estimates: BTreeMap<TrialId, Estimate>,
}

impl Fitted {
    pub fn estimate(&self, trials: &[Scored]) -> Vec<Estimate> {
        let inputs = Vec::from_iter(trials.iter().map(|trial| trial.input.clone()));
        let surface = self.model.predict(&inputs);
        let estimate = |(trial, surface): (&Scored, _)| {
            let scores = self.steadying.scores(trial.seeds);
            self.model.estimate(&trial.input, surface, &scores)
        };
        trials.iter().zip(surface).map(estimate).collect()
    }

    /// The trial with the best estimate among those that may win. Of equal ones it is the earliest,
    /// as in the ranking.
    pub fn leader(&self, history: &TrialHistory) -> Option<TrialId> {
        let candidates = history.completed().filter(|trial| trial.results.may_win);
        let score = |id: &TrialId| self.estimates[id].score;
        let latest_first = candidates.map(|trial| trial.id).rev();
        latest_first.max_by(|a, b| score(a).total_cmp(&score(b)))
    }

    /// The highest level that a trial which may win is believed to have.
    pub fn leading_level(&self, history: &TrialHistory) -> Option<f64> {
        let candidates = history.completed().filter(|trial| trial.results.may_win);
        let levels = candidates.map(|trial| self.estimates[&trial.id].level.mean);
        levels.reduce(f64::max)
    }

    pub fn cutoffs(
        &self,
        running: &[(TrialId, Features)],
        leading_level: f64,
        reward_unit: f64,
    ) -> Cutoffs {
        let noise = |early: &EarlyStage| {
            let unit = if matches!(early.stage, Stage::Rung(_)) {
                reward_unit
            } else {
                1.0
            };
            unit * early.noise_factor * self.model.seed_noise()
        };
        let noises = Vec::from_iter(self.stages.iter().map(noise));
        let inputs = Vec::from_iter(running.iter().map(|(_, input)| input.clone()));
        let mut cutoffs = Cutoffs::new();
        for ((id, _), values) in
            running
                .iter()
                .zip(self.model.cutoffs(&inputs, leading_level, &noises))
        {
            for (early, value) in self.stages.iter().zip(values) {
                if let Some(value) = value {
                    cutoffs.entry(*id).or_default().insert(early.stage, value);
                }
            }
        }
        cutoffs
    }
}
