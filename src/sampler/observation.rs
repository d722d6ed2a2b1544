//! What a sampler needs to know of one trial.

use crate::space::Params;
use crate::study::stages::{Stage, StageValues};
use crate::study::{Run, State, Study, Trial, TrialId};

/// It owns its data, so that the sampler can work on another thread.
#[derive(Clone, Debug)]
pub struct Observation {
    pub(super) trial: TrialId,
    pub(super) params: Params,
    pub(super) results: TrialResults,
}

#[derive(Clone, Debug)]
pub enum TrialResults {
    /// Finite, higher is better, and by ascending stage. A trial that has just started has none.
    Values(StageValues),
    /// It crashed or diverged.
    Failed,
}

impl Observation {
    pub fn of(study: &Study, id: TrialId) -> Self {
        let trial = study.trial(id);
        Self { trial: id, params: trial.params.clone(), results: results(study, trial) }
    }
}

fn results(study: &Study, trial: &Trial) -> TrialResults {
    let verdicts = study.own_runs(trial).next().map_or(&[][..], |first| &first.verdicts);
    let diverged = verdicts.last().is_some_and(|last| last.value.finite().is_none());
    if study.own_runs(trial).any(|run| run.state == State::Failed || (run.state == State::Pruned && diverged)) {
        return TrialResults::Failed;
    }
    let scores: Vec<f64> = study.own_runs(trial).filter_map(steadied_score).collect();
    let end = (!scores.is_empty()).then(|| (Stage::End, scores.iter().map(|score| score / scores.len() as f64).sum()));
    let rungs = verdicts.iter().filter_map(|verdict| Some((Stage::Rung(verdict.rung), verdict.value.finite()?)));
    TrialResults::Values(rungs.chain(end).map(|(stage, value)| (stage, study.spec.direction.upward(value))).collect())
}

/// The score is what counts, and the smoothed score is less noisy, so this lies halfway between them.
fn steadied_score(run: &Run) -> Option<f64> {
    let score = run.score().filter(|_| run.state == State::Completed)?;
    Some(run.progress?.smoothed.finite().map_or(score, |smoothed| score.midpoint(smoothed)))
}
