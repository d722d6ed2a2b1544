//! What a fresh seed of each trial is expected to score.

use crate::assessment::{self, completed_score};
use crate::model::{self, CompletedTrial, Dimension, Features, SeedMeans, SeedOutcome};
use crate::sampler::seed_outcomes;
use crate::spec::Direction;
use crate::study::{Estimates, ExpectedScore, Study, TrialEstimate, TrialId};

/// An interval reaches this many posterior standard deviations to each side. A normal posterior
/// would need 1.96, but the noise is itself estimated, differs between trials and has heavy tails.
/// `docs/performance.md` has the coverage.
const INTERVAL_DEVIATIONS: f64 = 3.0;

/// The completed trials of a search. It owns its data, so that another thread can fit it.
#[derive(Clone, Debug)]
pub struct Evidence {
    direction: Direction,
    axes: Vec<Dimension>,
    trials: Vec<TrialEvidence>,
}

#[derive(Clone, Debug)]
struct TrialEvidence {
    id: TrialId,
    runs: u32,
    input: Option<Features>,
    seeds: Vec<SeedOutcome>,
}

/// The estimates from every result so far, unless the study has them or needs none.
pub fn final_unless_stored(study: &Study) -> Option<Estimates> {
    if !study.spec.seeds.auto || study.estimates.is_final || !study.has_results() {
        return None;
    }
    Some(Estimates {
        is_final: true,
        ..Evidence::of(study).estimates()
    })
}

impl Evidence {
    pub fn of(study: &Study) -> Self {
        let space = &study.spec.space;
        let mut trials = Vec::new();
        for trial in study
            .trials
            .iter()
            .filter(|trial| completed_score(study, trial).is_some())
        {
            let seeds = seed_outcomes(study, trial);
            if !seeds.is_empty() {
                let runs = study
                    .own_runs(trial)
                    .filter(|run| assessment::counts(study, run))
                    .count();
                let input =
                    model::locate(space, &trial.params).map(|point| model::features(&point));
                trials.push(TrialEvidence {
                    id: trial.id,
                    runs: runs as u32,
                    input,
                    seeds,
                });
            }
        }
        Self {
            direction: study.spec.direction,
            axes: Dimension::all_of(space),
            trials,
        }
    }

    pub fn estimates(self) -> Estimates {
        let completed = self.trials.iter().map(|trial| CompletedTrial {
            input: trial.input.clone(),
            seeds: &trial.seeds,
        });
        let completed: Vec<CompletedTrial> = completed.collect();
        let means = SeedMeans::fit(&self.axes, &completed);
        let mut trials = Vec::new();
        for (trial, posterior) in self.trials.iter().zip(means.posteriors) {
            let mean = self.direction.upward(posterior.mean);
            let reach = INTERVAL_DEVIATIONS * posterior.deviation;
            let interval = [(mean - reach).max(f64::MIN), (mean + reach).min(f64::MAX)];
            // The journal has no spelling for an estimate that is not finite.
            if mean.is_finite() {
                trials.push(TrialEstimate {
                    trial: trial.id,
                    runs: trial.runs,
                    score: ExpectedScore { mean, interval },
                });
            }
        }
        Estimates {
            trials,
            is_noiseless: model::is_noiseless(&completed),
            ..Estimates::default()
        }
    }
}
