//! What a sampler needs to know of one trial.

use std::collections::BTreeSet;

use crate::assessment::stages::{Stage, StageValues};
use crate::assessment::{self, forecast};
use crate::model::SeedOutcome;
use crate::space::Params;
use crate::statistics::mean;
use crate::study::{Millis, Run, RunMetrics, State, Study, Trial, TrialId};

/// It owns its data, so that the sampler can work on another thread.
#[derive(Clone, Debug)]
pub struct Observation {
    pub(super) trial: TrialId,
    pub(super) params: Params,
    /// `None` where they say nothing about a new trial's: after an edit, an extension or a fork.
    pub(super) results: Option<TrialResults>,
    /// It was extended or forked. Its values have run all the same.
    pub(super) is_continued: bool,
}

#[derive(Clone, Debug, Default)]
pub struct TrialResults {
    /// A run on its first seed crashed, or any diverged. It then has only the values from before.
    pub failed: bool,
    /// They are finite. A trial that has just started has none.
    pub stages: StageValues,
    /// One for each seed that has completed.
    pub seeds: Vec<SeedOutcome>,
    /// The number of seeds that are waiting or running.
    pub pending_seeds: usize,
    /// The number of further seeds that crashed.
    pub crashed_seeds: usize,
    pub may_win: bool,
    /// How long one of its runs takes, if any has completed.
    pub run_length: Option<Millis>,
    /// For each objective of `also`, with higher being better.
    pub objectives: Vec<StageValues>,
    /// For each condition of `require`, how far inside it the trial is. At the end, that is its
    /// worst run's margin.
    pub margins: Vec<StageValues>,
}

impl Observation {
    pub fn of(study: &Study, id: TrialId) -> Self {
        let trial = study.trial(id);
        let is_current = !trial.superseded
            && !trial.is_continued
            && study.own_runs(trial).all(|run| study.is_comparable(run));
        Self {
            trial: id,
            params: trial.params.clone(),
            results: is_current.then(|| TrialResults::of(study, trial)),
            is_continued: trial.is_continued && !trial.superseded,
        }
    }
}

impl TrialResults {
    fn of(study: &Study, trial: &Trial) -> Self {
        let runs = study.own_runs(trial);
        let rules = &study.spec.metric;
        let mut stages = values_at_rungs(study, trial);
        if runs.clone().any(has_broken_down) {
            return Self {
                failed: true,
                stages,
                objectives: vec![Vec::new(); rules.also.len()],
                margins: vec![Vec::new(); rules.require.len()],
                ..Self::default()
            };
        }
        let partial_scores = assessment::partial_scores(study, trial);
        for (tasks, score) in (1..study.task_names().count()).zip(partial_scores) {
            stages.push((Stage::Tasks(tasks), study.spec.direction.upward(score)));
        }
        // The score is what counts and the smoothed score is less noisy, so the end lies between.
        let seeds = seed_outcomes(study, trial);
        let ends = Vec::from_iter(seeds.iter().map(|seed| seed.score.midpoint(seed.smoothed)));
        stages.extend(mean(&ends).map(|end| (Stage::End, end)));

        Self {
            failed: false,
            stages,
            pending_seeds: count_seeds(study, trial, |run| !run.state.has_ended()),
            crashed_seeds: count_seeds(study, trial, Run::is_crashed_repeat),
            may_win: may_win(study, trial),
            run_length: forecast::own_run_length(study, trial),
            objectives: objectives(study, trial, !seeds.is_empty()),
            margins: margins(study, trial),
            seeds,
        }
    }

    /// The values that it is ranked by, of which a failed trial has none.
    pub fn ranked_stages(&self) -> &[(Stage, f64)] {
        if self.failed { &[] } else { &self.stages }
    }

    /// Its first seed is under way.
    pub fn is_running(&self) -> bool {
        self.seeds.is_empty() && self.pending_seeds > 0
    }
}

/// Whether nothing rules the trial out whatever it scores, such as `require` or `tune kill`.
pub fn may_win(study: &Study, trial: &Trial) -> bool {
    let crashed_seeds = count_seeds(study, trial, Run::is_crashed_repeat);
    assessment::is_feasible(study, trial)
        && !study.is_removed(trial)
        && !trial.killed
        && crashed_seeds < assessment::CRASHED_REPEATS_THAT_EXCLUDE
}

/// How many of the trial's seeds have a run that meets the condition.
fn count_seeds(study: &Study, trial: &Trial, condition: fn(&Run) -> bool) -> usize {
    let matching = study.own_runs(trial).filter(|run| condition(run));
    BTreeSet::from_iter(matching.map(|run| run.replicate)).len()
}

pub fn has_broken_down(run: &Run) -> bool {
    match run.state {
        State::Failed => !run.is_crashed_repeat(),
        State::Pruned => run
            .verdicts
            .last()
            .is_some_and(|at| !at.value.0.is_finite()),
        _ => false,
    }
}

/// Those of the trial's first seed on its first task, with higher being better.
pub fn values_at_rungs(study: &Study, trial: &Trial) -> StageValues {
    let verdicts = study
        .first_runs(trial)
        .take(1)
        .flat_map(|run| &run.verdicts);
    let finite = verdicts.filter_map(|verdict| {
        let value = study.spec.direction.upward(verdict.value.finite()?);
        Some((Stage::Rung(verdict.rung), value))
    });
    finite.collect()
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

fn objectives(study: &Study, trial: &Trial, has_completed: bool) -> Vec<StageValues> {
    let mut objectives = Vec::new();
    for (name, direction) in &study.spec.metric.also {
        let mut values = metric_at_rungs(study, trial, |metrics| metrics.get(name));
        if has_completed && let Some(end) = assessment::trial_metric(study, trial, name) {
            values.push((Stage::End, end));
        }
        for (_, value) in &mut values {
            *value = direction.upward(*value);
        }
        objectives.push(values);
    }
    objectives
}

fn margins(study: &Study, trial: &Trial) -> Vec<StageValues> {
    let runs = study.own_runs(trial).chain(study.confirmation_runs(trial));
    let completed = runs.filter(|run| run.state == State::Completed);
    let mut margins = Vec::new();
    for condition in &study.spec.metric.require {
        let mut values = metric_at_rungs(study, trial, |metrics| metrics.margin(condition));
        let at_ends = completed
            .clone()
            .filter_map(|run| study.last_metrics(run).margin(condition));
        values.extend(at_ends.reduce(f64::min).map(|worst| (Stage::End, worst)));
        margins.push(values);
    }
    margins
}

/// A value at each rung of the trial's first run that had one.
fn metric_at_rungs(
    study: &Study,
    trial: &Trial,
    value: impl Fn(RunMetrics) -> Option<f64>,
) -> StageValues {
    let Some(run) = study.own_runs(trial).next() else {
        return Vec::new();
    };
    let rungs = run.verdicts.iter().map(|verdict| verdict.rung);
    rungs
        .filter_map(|rung| Some((Stage::Rung(rung), value(study.metrics_at(run, rung))?)))
        .collect()
}
