//! What a sampler needs to know of one trial.

use std::collections::BTreeSet;

use crate::model::{self, SeedOutcome};
use crate::space::Params;
use crate::study::stages::{Stage, StageValues};
use crate::study::{State, Study, Trial, TrialId};

/// It owns its data, so that the sampler can work on another thread.
#[derive(Clone, Debug)]
pub struct Observation {
    pub(super) trial: TrialId,
    pub(super) params: Params,
    pub(super) results: TrialResults,
}

#[derive(Clone, Debug, Default)]
pub struct TrialResults {
    /// Whether a run crashed or diverged. The other fields are then empty.
    pub failed: bool,
    /// They are finite. A trial that has just started has none.
    pub stages: StageValues,
    /// One for each seed that has completed.
    pub seeds: Vec<SeedOutcome>,
    /// The number of seeds that are waiting or running.
    pub pending_seeds: usize,
}

impl Observation {
    pub fn of(study: &Study, id: TrialId) -> Self {
        let trial = study.trial(id);
        Self { trial: id, params: trial.params.clone(), results: results(study, trial) }
    }
}

fn results(study: &Study, trial: &Trial) -> TrialResults {
    let runs = study.own_runs(trial);
    let diverged = runs.clone().filter(|run| run.state == State::Pruned).filter_map(|run| run.verdicts.last());
    if runs.clone().any(|run| run.state == State::Failed) || diverged.into_iter().any(|last| !last.value.0.is_finite())
    {
        return TrialResults { failed: true, ..TrialResults::default() };
    }
    let verdicts = runs.clone().next().map_or(&[][..], |first| &first.verdicts);
    let at_rungs = verdicts.iter().filter_map(|verdict| Some((Stage::Rung(verdict.rung), verdict.value.finite()?)));
    let partial_scores = (1..study.task_names().count()).map(Stage::Tasks).zip(study.partial_scores(trial));
    let mut stages: StageValues =
        at_rungs.chain(partial_scores).map(|(stage, value)| (stage, study.spec.direction.upward(value))).collect();

    // The score is what counts and the smoothed score is less noisy, so the value at the end lies between them.
    let seeds = study.seed_outcomes(trial);
    let ends: Vec<f64> = seeds.iter().map(|seed| seed.score.midpoint(seed.smoothed)).collect();
    stages.extend((!ends.is_empty()).then(|| (Stage::End, model::mean(&ends))));
    let pending: BTreeSet<u64> = runs.filter(|run| !run.state.has_ended()).map(|run| run.replicate).collect();
    TrialResults { failed: false, stages, seeds, pending_seeds: pending.len() }
}
