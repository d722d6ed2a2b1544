//! Puts runs that stopped at different steps on one scale, from 0 for the worst to 1 for the best.
//!
//! Rewards from different steps cannot be compared. So runs are ranked where they are first judged, and at each later
//! stage those that reached it deal their standings among themselves anew. A run that passed a rung only for lack of
//! rivals thus stays low, unless it does well later.

use std::collections::BTreeMap;

use super::ranks;

/// A rung's step, or `END`.
pub type Stage = crate::primitives::Step;
pub const END: Stage = Stage::MAX;

/// A run's value at each stage that it reached: higher is better, and none is NaN. It is not empty.
pub type History = Vec<(Stage, f64)>;

pub fn of(histories: &[History]) -> Vec<f64> {
    let mut stages: BTreeMap<Stage, Vec<(f64, usize)>> = BTreeMap::new();
    for (run, history) in histories.iter().enumerate() {
        history.iter().for_each(|(stage, value)| stages.entry(*stage).or_default().push((*value, run)));
    }
    let mut standings = vec![0.0; histories.len()];
    for (stage, mut field) in stages {
        let (values, newcomers): (Vec<f64>, Vec<usize>) =
            field.iter().copied().filter(|(_, run)| histories[*run][0].0 == stage).unzip();
        newcomers.into_iter().zip(ranks::quantiles(&values)).for_each(|(run, quantile)| standings[run] = quantile);

        let mut held: Vec<f64> = field.iter().map(|(_, run)| standings[*run]).collect();
        held.sort_by(f64::total_cmp);
        field.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut held = held.into_iter();
        for tied in field.chunk_by(|a, b| a.0 == b.0) {
            let shared = held.by_ref().take(tied.len()).sum::<f64>() / tied.len() as f64;
            tied.iter().for_each(|(_, run)| standings[*run] = shared);
        }
    }
    standings
}
