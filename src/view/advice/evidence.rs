//! A study as a table that a model can learn from: where each trial lies, and how well it did.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::ranks;
use crate::space::Domain;
use crate::spec::Mode;
use crate::study::{Reason, Run, State, Study, Trial};

/// An axis is cut into at most this many levels, so that a set of them is one word.
pub const MOST_LEVELS: usize = u64::BITS as usize;

#[derive(Clone, Copy)]
pub struct Axis {
    pub levels: usize,
    pub is_ordered: bool,
}

pub struct Row {
    /// One per axis.
    pub levels: Vec<u8>,
    /// The share of its bracket that did worse.
    pub standing: f64,
}

pub struct Evidence {
    pub axes: Vec<Axis>,
    pub rows: Vec<Row>,
}

/// Worst first. Rewards from different steps cannot be compared, but a run that passed a rung beat those that did not.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Outcome {
    Diverged,
    Pruned { rung: u64, value: f64 },
    Completed(f64),
}

impl Evidence {
    pub fn of(study: &Study) -> Self {
        let axes: Vec<Axis> = study.spec.space.axes().map(|axis| Axis::of(&axis.domain)).collect();
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut brackets: BTreeMap<Option<u32>, (Vec<Vec<u8>>, Vec<Outcome>)> = BTreeMap::new();
        for trial in &study.trials {
            let Some(positions) = positions(study, trial) else { continue };
            for outcome in outcomes(study, trial) {
                // An absent parameter could have had any value. Drawing one leaves the credit for being absent with
                // the choice that decides it.
                let level = |(axis, position): (&Axis, &Option<f64>)| {
                    axis.level(position.unwrap_or_else(|| random.random())) as u8
                };
                let (points, outcomes) = brackets.entry(trial.bracket).or_default();
                points.push(axes.iter().zip(&positions).map(level).collect());
                outcomes.push(outcome);
            }
        }
        let ranked =
            brackets.into_values().flat_map(|(points, outcomes)| points.into_iter().zip(ranks::quantiles(&outcomes)));
        Self { axes, rows: ranked.map(|(levels, standing)| Row { levels, standing }).collect() }
    }
}

impl Axis {
    fn of(domain: &Domain) -> Self {
        let even_shares = domain.count().filter(|_| !matches!(domain, Domain::Int { log: true, .. }));
        let levels = even_shares.map_or(MOST_LEVELS, |count| count.min(MOST_LEVELS as u64) as usize);
        Self { levels, is_ordered: domain.is_ordered() }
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
        let used_axes = used.filter(|(parameter, used)| *used && !matches!(parameter.domain, Domain::Constant(_)));
        return (used_axes.count() == positions.iter().flatten().count()).then_some(positions);
    }
    Some(positions)
}

/// One for a trial of a search, and one per seed for a cell of a grid, which has few cells to learn from.
fn outcomes(study: &Study, trial: &Trial) -> Vec<Outcome> {
    let direction = study.spec.direction;
    let of_run = |run: &Run| match run.state {
        State::Completed => Some(Outcome::Completed(direction.upward(run.score()?))),
        State::Pruned => {
            let verdict = run.verdicts.last()?;
            let pruned = |value| Outcome::Pruned { rung: verdict.rung, value: direction.upward(value) };
            Some(verdict.value.finite().map_or(Outcome::Diverged, pruned))
        }
        // Any other failure may be the host's fault, and says nothing about the reward.
        _ => (run.failure()?.reason == Reason::Diverged).then_some(Outcome::Diverged),
    };
    let each_run = study.own_runs(trial).filter_map(of_run);
    match (study.spec.mode, study.completed_score(trial)) {
        (Mode::Grid, _) => each_run.collect(),
        (Mode::Search, Some(score)) => vec![Outcome::Completed(direction.upward(score))],
        (Mode::Search, None) => each_run.take(1).collect(),
    }
}
