//! Ranks trials that stopped at different steps on one scale.
//!
//! Rewards from different steps cannot be compared. So trials are ranked at the stage where they
//! are first measured, and those that reach a later stage share out their ranks anew by their
//! values there. A trial that passed a rung only for lack of rivals thus stays low, unless it does
//! well later.

use std::collections::BTreeMap;

use crate::primitives::Step;

/// A place where trials are compared. Later stages sort after earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Rung(Step),
    /// After this many of `[tasks]`.
    Tasks(usize),
    End,
}

/// A trial's value at each stage that it reached. Higher is better, and none is NaN.
pub type StageValues = Vec<(Stage, f64)>;

/// Each trial's rank, or `None` if it has no value. `scale` turns a quantile, which lies between 0
/// for the worst and 1 for the best, into the caller's unit. Trials that tie get the mean of their
/// ranks in that unit.
pub fn ranks<'a>(
    trials: impl IntoIterator<Item = &'a [(Stage, f64)]>,
    scale: impl Fn(f64) -> f64,
) -> Vec<Option<f64>> {
    let (mut stages, mut ranks) = (BTreeMap::<Stage, Vec<(usize, f64)>>::new(), Vec::new());
    for (trial, values) in trials.into_iter().enumerate() {
        values
            .iter()
            .for_each(|(stage, value)| stages.entry(*stage).or_default().push((trial, *value)));
        ranks.push(None);
    }
    for mut present in stages.into_values() {
        let mut held: Vec<f64> = present
            .iter()
            .filter_map(|(trial, _)| ranks[*trial])
            .collect();
        let newcomers = present.len() - held.len();
        held.extend((0..newcomers).map(|place| scale((place as f64 + 0.5) / newcomers as f64)));
        held.sort_unstable_by(f64::total_cmp);
        present.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
        let mut held = held.into_iter();
        for tied in present.chunk_by(|a, b| a.1 == b.1) {
            let shared = held.by_ref().take(tied.len()).sum::<f64>() / tied.len() as f64;
            tied.iter()
                .for_each(|(trial, _)| ranks[*trial] = Some(shared));
        }
    }
    ranks
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantiles(trials: &[&[(Stage, f64)]]) -> Vec<Option<f64>> {
        ranks(trials.iter().copied(), |quantile| quantile)
    }

    #[test]
    fn passing_a_rung_for_lack_of_rivals_earns_no_rank() {
        let rung = Stage::Rung(1.into());
        let pruned = &[(rung, 2.0)];
        let good = &[(rung, 3.0), (Stage::End, 20.0)];
        let [low, middle, high] = [1.0 / 6.0, 0.5, 5.0 / 6.0].map(Some);
        assert_eq!(
            quantiles(&[&[(rung, 1.0), (Stage::End, 10.0)], pruned, good]),
            [low, middle, high]
        );
        assert_eq!(
            quantiles(&[&[(rung, 1.0), (Stage::End, 30.0)], pruned, good]),
            [high, middle, low]
        );
    }

    #[test]
    fn ties_share_their_ranks_and_a_trial_without_values_has_none() {
        let tied = &[(Stage::End, 1.0)];
        assert_eq!(quantiles(&[tied, &[], tied]), [Some(0.5), None, Some(0.5)]);
    }
}
