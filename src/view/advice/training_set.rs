//! A study as a table that a model can learn from: where each trial lies, and how well it did.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::assessment;
use crate::assessment::stages::{self, Stage, StageValues};
use crate::space::Domain;
use crate::spec::Mode;
use crate::study::{Reason, Run, State, Study, Trial};

/// An axis is cut into at most this many levels, so that a set of levels fits in the bits of a `u64`.
pub const MOST_LEVELS: usize = u64::BITS as usize;

#[derive(Clone, Copy)]
pub struct BinnedAxis {
    pub levels: usize,
    pub is_ordered: bool,
}

pub struct TrainingRow {
    /// One per axis.
    pub levels: Vec<u8>,
    /// From 0 for the worst to 1 for the best.
    pub quantile: f64,
}

pub struct TrainingSet {
    pub axes: Vec<BinnedAxis>,
    pub rows: Vec<TrainingRow>,
}

impl TrainingSet {
    pub fn of(study: &Study) -> Self {
        let axes: Vec<BinnedAxis> = study
            .spec
            .space
            .axes()
            .map(|axis| BinnedAxis::of(&axis.domain))
            .collect();
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut points = Vec::new();
        let mut all_histories = Vec::new();
        for trial in study
            .trials
            .iter()
            .filter(|trial| !trial.is_continued)
            .filter(|trial| study.own_runs(trial).all(|run| study.is_comparable(run)))
        {
            let Some(positions) = positions(study, trial) else {
                continue;
            };
            for history in histories(study, trial) {
                // An absent parameter could have had any value. Drawing one leaves the credit for being absent with
                // the choice that decides it.
                let level = |(axis, position): (&BinnedAxis, &Option<f64>)| {
                    axis.level(position.unwrap_or_else(|| random.random())) as u8
                };
                points.push(axes.iter().zip(&positions).map(level).collect());
                all_histories.push(history);
            }
        }
        let rows = points.into_iter().zip(stages::ranks(
            all_histories.iter().map(Vec::as_slice),
            |quantile| quantile,
        ));
        Self {
            axes,
            rows: rows
                .filter_map(|(levels, quantile)| {
                    Some(TrainingRow {
                        levels,
                        quantile: quantile?,
                    })
                })
                .collect(),
        }
    }
}

impl BinnedAxis {
    fn of(domain: &Domain) -> Self {
        let has_even_shares = matches!(
            domain.without_null(),
            Domain::Choice(_) | Domain::Points { .. }
        ) || !(domain.is_log() || domain.null_share() > 0.0);
        let even_shares = if has_even_shares {
            domain.count()
        } else {
            None
        };
        let levels =
            even_shares.map_or(MOST_LEVELS, |count| count.min(MOST_LEVELS as u64) as usize);
        Self {
            levels,
            is_ordered: domain.is_ordered(),
        }
    }

    pub fn level(self, position: f64) -> usize {
        ((position * self.levels as f64) as usize).min(self.levels - 1)
    }
}

/// `None` for a trial that an edit has left outside the space.
fn positions(study: &Study, trial: &Trial) -> Option<Vec<Option<f64>>> {
    let space = &study.spec.space;
    let positions = space.encode(&trial.params);
    if positions.contains(&None) {
        let used = space.parameters.iter().zip(space.in_effect(&trial.params));
        let used_axes = used.filter(|(parameter, used)| *used && parameter.is_axis());
        return (used_axes.count() == positions.iter().flatten().count()).then_some(positions);
    }
    Some(positions)
}

/// A trial of a search gives one row. A cell of a grid gives one for each seed, since a grid has few cells to learn from.
fn histories(study: &Study, trial: &Trial) -> Vec<StageValues> {
    let upward = |value: Option<f64>| {
        value.map_or(f64::NEG_INFINITY, |value| {
            study.spec.direction.upward(value)
        })
    };
    // Any other failure may be the host's fault, and says nothing about the reward.
    let has_diverged = |run: &&Run| {
        run.failure()
            .is_some_and(|failure| failure.reason == Reason::Diverged)
    };
    if study.spec.mode == Mode::Grid {
        let diverged = study.own_runs(trial).filter(has_diverged).map(|_| None);
        let scores = assessment::seed_scores(study, trial)
            .into_iter()
            .map(Some)
            .chain(diverged);
        return scores
            .map(|score| vec![(Stage::End, upward(score))])
            .collect();
    }
    let runs: Vec<&Run> = study.first_runs(trial).collect();
    let completed = runs
        .iter()
        .take_while(|run| run.state == State::Completed)
        .count();
    let end = match runs.get(completed) {
        Some(run) if has_diverged(run) => Some(None),
        Some(run) if run.state == State::Pruned => None,
        None if trial.dropped.is_some() => None,
        None if completed == study.task_names().count()
            && assessment::trial_score(study, trial).is_some() =>
        {
            Some(assessment::trial_score(study, trial))
        }
        _ => return Vec::new(),
    };
    // Tasks differ in scale, so only the first one's rungs are stages. The later tasks count by their aggregate.
    let verdicts = runs.first().into_iter().flat_map(|run| &run.verdicts);
    let mut values: StageValues = verdicts
        .map(|verdict| (Stage::Rung(verdict.rung), upward(verdict.value.finite())))
        .collect();
    let partial = (1..study.task_names().count()).zip(assessment::partial_scores(study, trial));
    values.extend(partial.map(|(tasks, score)| (Stage::Tasks(tasks), upward(Some(score)))));
    values.extend(end.map(|score| (Stage::End, upward(score))));
    vec![values]
}
