//! What a sampler needs to know of one trial.

use std::collections::BTreeSet;

use crate::assessment;
use crate::assessment::stages::{Stage, StageValues};
use crate::model::{self, SeedOutcome};
use crate::space::Params;
use crate::spec::Direction;
use crate::study::{RunMetrics, State, Study, Trial, TrialId};

/// It owns its data, so that the sampler can work on another thread.
#[derive(Clone, Debug)]
pub struct Observation {
    pub(super) trial: TrialId,
    pub(super) params: Params,
    pub(super) results: TrialResults,
}

#[derive(Clone, Debug, Default)]
pub struct TrialResults {
    /// Whether a run crashed or diverged. It then has no values.
    pub failed: bool,
    /// They are finite. A trial that has just started has none.
    pub stages: StageValues,
    /// One for each seed that has completed.
    pub seeds: Vec<SeedOutcome>,
    /// The number of seeds that are waiting or running.
    pub pending_seeds: usize,
    /// The number of further seeds that crashed.
    pub crashed_seeds: usize,
    /// Whether it meets `require` and the `constraints`, without which it earns no further seed.
    pub is_feasible: bool,
    /// For each objective of `also`, with higher being better.
    pub objectives: Vec<StageValues>,
    /// For each condition of `require`, how far inside it the trial is. At the end, that is its worst run's margin.
    pub margins: Vec<StageValues>,
}

impl Observation {
    pub fn of(study: &Study, id: TrialId) -> Self {
        let trial = study.trial(id);
        Self {
            trial: id,
            params: trial.params.clone(),
            results: results(study, trial),
        }
    }
}

/// What each seed that the trial has completed gave, with higher being better.
pub fn seed_outcomes(study: &Study, trial: &Trial) -> Vec<SeedOutcome> {
    let direction = study.spec.direction;
    let scored = study
        .own_runs(trial)
        .filter(|run| assessment::counts(study, run) && run.score().is_some());
    let mut curves = scored.filter_map(|run| run.progress);
    let outcome = |score: f64| {
        // An aggregate over tasks has no curve of its own.
        let curve = if study.spec.tasks.is_none() {
            curves.next()
        } else {
            None
        };
        let smoothed = curve
            .and_then(|curve| curve.smoothed.finite())
            .unwrap_or(score);
        SeedOutcome {
            score: direction.upward(score),
            smoothed: direction.upward(smoothed),
            fingerprint: curve.map_or(0, |curve| curve.fingerprint),
        }
    };
    assessment::seed_scores(study, trial)
        .into_iter()
        .filter(|score| score.is_finite())
        .map(outcome)
        .collect()
}

fn results(study: &Study, trial: &Trial) -> TrialResults {
    let (runs, rules) = (study.own_runs(trial), &study.spec.metric);
    let is_outdated = trial.superseded || runs.clone().any(|run| !study.is_comparable(run));
    let diverged = runs
        .clone()
        .filter(|run| run.state == State::Pruned)
        .filter_map(|run| run.verdicts.last());
    let failed = || runs.clone().filter(|run| run.state == State::Failed);
    if is_outdated
        || failed().any(|run| !run.is_crashed_repeat())
        || diverged.into_iter().any(|last| !last.value.0.is_finite())
    {
        let (objectives, margins) = (
            vec![Vec::new(); rules.also.len()],
            vec![Vec::new(); rules.require.len()],
        );
        return TrialResults {
            failed: !is_outdated,
            objectives,
            margins,
            ..TrialResults::default()
        };
    }
    let verdicts = runs.clone().next().map_or(&[][..], |first| &first.verdicts);
    let at_rungs = verdicts
        .iter()
        .filter_map(|verdict| Some((Stage::Rung(verdict.rung), verdict.value.finite()?)));
    let partial_scores = (1..study.task_names().count())
        .map(Stage::Tasks)
        .zip(assessment::partial_scores(study, trial));
    let mut stages: StageValues = at_rungs
        .chain(partial_scores)
        .map(|(stage, value)| (stage, study.spec.direction.upward(value)))
        .collect();

    // The score is what counts and the smoothed score is less noisy, so the value at the end lies between them.
    let seeds = seed_outcomes(study, trial);
    let ends: Vec<f64> = seeds
        .iter()
        .map(|seed| seed.score.midpoint(seed.smoothed))
        .collect();
    stages.extend((!ends.is_empty()).then(|| (Stage::End, model::mean(&ends))));
    let crashed_seeds = failed()
        .map(|run| run.replicate)
        .collect::<BTreeSet<u64>>()
        .len();
    let pending: BTreeSet<u64> = runs
        .clone()
        .filter(|run| !run.state.has_ended())
        .map(|run| run.replicate)
        .collect();

    let objective = |(name, direction): (&String, &Direction)| {
        let end = assessment::trial_metric(study, trial, name).filter(|_| !seeds.is_empty());
        let values = metric_stages(study, trial, |metrics| metrics.get(name), end).into_iter();
        values
            .map(|(stage, value)| (stage, direction.upward(value)))
            .collect()
    };
    let completed = runs
        .chain(study.confirmation_runs(trial))
        .filter(|run| run.state == State::Completed);
    let margin = |condition| {
        let end = completed
            .clone()
            .filter_map(|run| study.last_metrics(run).margin(condition))
            .reduce(f64::min);
        metric_stages(study, trial, |metrics| metrics.margin(condition), end)
    };
    let (objectives, margins) = (
        rules.also.iter().map(objective).collect(),
        rules.require.iter().map(margin).collect(),
    );
    TrialResults {
        failed: false,
        stages,
        seeds,
        pending_seeds: pending.len(),
        crashed_seeds,
        is_feasible: assessment::is_feasible(study, trial)
            && !study.is_removed(trial)
            && !trial.killed,
        objectives,
        margins,
    }
}

/// A value at each rung of the trial's first run that had one, and then `end`.
fn metric_stages(
    study: &Study,
    trial: &Trial,
    value: impl Fn(RunMetrics) -> Option<f64>,
    end: Option<f64>,
) -> StageValues {
    let rungs = study
        .own_runs(trial)
        .take(1)
        .flat_map(|run| run.verdicts.iter().map(move |at| (run, at.rung)));
    let at_rungs = rungs
        .filter_map(|(run, rung)| Some((Stage::Rung(rung), value(study.metrics_at(run, rung))?)));
    at_rungs.chain(end.map(|end| (Stage::End, end))).collect()
}
