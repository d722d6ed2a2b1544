//! What a fresh seed of each trial is expected to score, and which values the search would choose.

use crate::assessment::{self, completed_score};
use crate::model::{self, SeedOutcome, UnitPoint};
use crate::sampler::{Sampler, UntriedChoice, may_win, seed_outcomes};
use crate::spec::Direction;
use crate::statistics::mean;
use crate::study::{Estimates, ExpectedScore, Recommendation, Study, TrialEstimate, TrialId};

/// An interval reaches this many posterior standard deviations to each side. A normal posterior
/// would need 1.96, but the noise is itself estimated, differs between trials and has heavy tails.
/// `benches/search/intervals.py` measures the coverage.
const INTERVAL_DEVIATIONS: f64 = 3.0;
/// The last estimates are made from the start, with this many steps.
const FINAL_FIT_STEPS: usize = 16;

/// The completed trials of a search. It owns its data, so that another thread can read it.
#[derive(Clone, Debug)]
pub struct Evidence {
    direction: Direction,
    pub trials: Vec<TrialEvidence>,
}

#[derive(Clone, Debug)]
pub struct TrialEvidence {
    id: TrialId,
    runs: u32,
    /// `None` for values outside the space, as `[[start]]` may give.
    pub point: Option<UnitPoint>,
    /// There is at least one.
    pub seeds: Vec<SeedOutcome>,
}

/// The estimates from every result so far, unless the study has them or needs none. They recommend
/// a trial that has run.
pub fn final_unless_stored(study: &Study) -> Option<Estimates> {
    if !study.spec.seeds.auto || study.estimates.is_final || !study.has_results() {
        return None;
    }
    let evidence = Evidence::of(study);
    let seeds = Vec::from_iter(evidence.trials.iter().map(|trial| &trial.seeds[..]));
    let input = |trial: &TrialEvidence| {
        model::features(&study.spec.space.encode(&study.trial(trial.id).params))
    };
    let is_noiseless = model::is_noiseless(&seeds, || evidence.trials.iter().map(input).collect());
    let trials = if is_noiseless {
        evidence.own_scores()
    } else {
        let mut sampler = Sampler::caught_up(study, Vec::new());
        sampler.fit(FINAL_FIT_STEPS);
        evidence.estimates(&mut sampler)
    };
    Some(Estimates {
        recommended: best_of(study, &trials),
        trials,
        is_noiseless,
        more_trials_help: study.estimates.more_trials_help,
        is_final: true,
    })
}

/// The trial with the best estimate among those that may win. Of equal ones it is the earliest.
pub fn best_of(study: &Study, estimates: &[TrialEstimate]) -> Option<Recommendation> {
    let direction = study.spec.direction;
    let mut best_first = Vec::from_iter(estimates);
    best_first.sort_by(|a, b| direction.compare(b.score.mean, a.score.mean));
    let best = best_first
        .into_iter()
        .find(|each| may_win(study, study.trial(each.trial)))?;
    Some(Recommendation {
        params: study.trial(best.trial).params.clone(),
        estimate: best.score,
        trial: Some(best.trial),
    })
}

/// In a study with no noise, that is the trial with the top score.
pub fn top_scorer(study: &Study, trial: TrialId) -> Option<Recommendation> {
    let trial = study.trial(trial);
    Some(Recommendation {
        params: trial.params.clone(),
        estimate: ExpectedScore::around(completed_score(study, trial)?, 0.0)?,
        trial: Some(trial.id),
    })
}

pub fn untried(choice: &UntriedChoice, direction: Direction) -> Option<Recommendation> {
    let reach = INTERVAL_DEVIATIONS * choice.deviation;
    Some(Recommendation {
        params: choice.params.clone(),
        estimate: ExpectedScore::around(direction.upward(choice.score), reach)?,
        trial: None,
    })
}

impl Evidence {
    pub fn of(study: &Study) -> Self {
        let mut trials = Vec::new();
        for trial in &study.trials {
            if completed_score(study, trial).is_none() {
                continue;
            }
            let seeds = seed_outcomes(study, trial);
            let runs = study.own_runs(trial);
            if !seeds.is_empty() {
                trials.push(TrialEvidence {
                    id: trial.id,
                    runs: runs.filter(|run| assessment::counts(study, run)).count() as u32,
                    point: model::locate(&study.spec.space, &trial.params),
                    seeds,
                });
            }
        }
        Self {
            direction: study.spec.direction,
            trials,
        }
    }

    pub fn estimates(&self, sampler: &mut Sampler) -> Vec<TrialEstimate> {
        let trials = self.trials.iter();
        let trials = Vec::from_iter(trials.map(|trial| (trial.point.as_ref(), &trial.seeds[..])));
        let estimated = self.trials.iter().zip(sampler.estimate(&trials));
        let estimates = estimated.filter_map(|(trial, estimate)| {
            let reach = INTERVAL_DEVIATIONS * estimate.deviation;
            let score = ExpectedScore::around(self.direction.upward(estimate.score), reach)?;
            Some(trial.estimated_at(score))
        });
        estimates.collect()
    }

    fn own_scores(&self) -> Vec<TrialEstimate> {
        let estimates = self.trials.iter().filter_map(|trial| {
            let score = mean(&Vec::from_iter(trial.seeds.iter().map(|seed| seed.score)))?;
            Some(trial.estimated_at(ExpectedScore::around(self.direction.upward(score), 0.0)?))
        });
        estimates.collect()
    }
}

impl TrialEvidence {
    pub fn estimated_at(&self, score: ExpectedScore) -> TrialEstimate {
        TrialEstimate {
            trial: self.id,
            runs: self.runs,
            score,
        }
    }
}
