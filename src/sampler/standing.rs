//! One order for all trials under `require` and `also`.
//!
//! Trials that meet `require` come first, by how few others dominate them and then by how much room they have on the
//! front. The rest follow by how far they miss. This is constrained domination with the crowding distance, from Deb et
//! al., "A Fast and Elitist Multiobjective Genetic Algorithm: NSGA-II" (2002).

use super::history::Rated;

/// Every standing of a trial that meets `require` is above this.
const INFEASIBLE: f64 = -1e6;

/// Higher is better.
pub fn standings(trials: &[Rated]) -> Vec<f64> {
    let conditions = trials.first().map_or(0, |trial| trial.margins.len());
    let worst_miss = |condition: usize| trials.iter().filter_map(|trial| trial.margins[condition]).fold(0.0, f64::min);
    let worst_misses: Vec<f64> = (0..conditions).map(worst_miss).collect();
    let values: Vec<Option<Vec<f64>>> = trials.iter().map(comparable_values).collect();
    let dominators = |own: &Vec<f64>| {
        values.iter().flatten().filter(|other| *other != own && other.iter().zip(own).all(|(a, b)| a >= b)).count()
    };
    let ranks: Vec<Option<usize>> = values.iter().map(|own| own.as_ref().map(dominators)).collect();
    let front: Vec<&Vec<f64>> =
        values.iter().zip(&ranks).filter_map(|(own, rank)| own.as_ref().filter(|_| *rank == Some(0))).collect();
    let standing = |(index, trial): (usize, &Rated)| {
        let misses = trial.margins.iter().zip(&worst_misses);
        let miss: f64 = misses.filter_map(|(margin, worst)| Some(margin.filter(|own| *own < 0.0)? / worst)).sum();
        match (&values[index], ranks[index]) {
            _ if trial.failed => 2.0 * INFEASIBLE,
            _ if !trial.is_feasible() => INFEASIBLE - miss,
            _ if trial.objectives.is_empty() => trial.merit,
            (Some(own), Some(0)) => crowding_distance(own, &front),
            (_, rank) => -(rank.unwrap_or(trials.len()) as f64),
        }
    };
    trials.iter().enumerate().map(standing).collect()
}

/// `None` for a trial that cannot be on the front.
fn comparable_values(trial: &Rated) -> Option<Vec<f64>> {
    let takes_part = !trial.failed && trial.is_feasible() && !trial.objectives.is_empty();
    takes_part.then(|| trial.objectives.iter().copied().collect()).flatten()
}

/// The gap between a point's two neighbours on each objective, as a share of the front's extent. An end counts as 1.
fn crowding_distance(own: &[f64], front: &[&Vec<f64>]) -> f64 {
    let gap = |(objective, own): (usize, &f64)| {
        let values = || front.iter().map(|point| point[objective]);
        let below = values().filter(|value| value < own).reduce(f64::max)?;
        let above = values().filter(|value| value > own).reduce(f64::min)?;
        let share = (above - below) / (values().fold(above, f64::max) - values().fold(below, f64::min));
        share.is_finite().then_some(share)
    };
    own.iter().enumerate().map(|objective| gap(objective).unwrap_or(1.0)).sum()
}
