//! What a trial that stopped early would have given at the end, in the unit of the end.
//!
//! Values from different steps cannot be compared. So a value at a rung stands for the final value
//! that has the same place among the trials that completed. A metric that does not change during a
//! run thus keeps its value.

use std::collections::BTreeMap;

use crate::assessment::stages::Stage;

/// Each trial's value at the end, known or projected. There is none until some trial has both its
/// stage and the end.
pub fn final_values<'a>(
    trials: impl Iterator<Item = &'a [(Stage, f64)]> + Clone,
) -> Vec<Option<f64>> {
    let mut by_stage: BTreeMap<Stage, [Vec<f64>; 2]> = BTreeMap::new();
    for values in trials.clone() {
        let Some(((Stage::End, end), earlier)) = values.split_last() else {
            continue;
        };
        for (stage, value) in earlier {
            let [early, late] = by_stage.entry(*stage).or_default();
            early.push(*value);
            late.push(*end);
        }
    }
    by_stage
        .values_mut()
        .flatten()
        .for_each(|values| values.sort_unstable_by(f64::total_cmp));
    let project = |&(stage, value): &(Stage, f64)| match stage {
        Stage::End => Some(value),
        _ => by_stage
            .get(&stage)
            .map(|[early, late]| interpolate(early, late, value))
            .filter(|end| end.is_finite()),
    };
    trials
        .map(|values| values.iter().rev().find_map(project))
        .collect()
}

/// Both lists ascend and have one length. Beyond their ends, the line through those ends goes on.
fn interpolate(from: &[f64], to: &[f64], value: f64) -> f64 {
    let above = from.partition_point(|other| *other < value);
    let last = from.len() - 1;
    let (low, high) = if (1..=last).contains(&above) {
        (above - 1, above)
    } else {
        (0, last)
    };
    let slope = if from[high] > from[low] {
        (to[high] - to[low]) / (from[high] - from[low])
    } else {
        1.0
    };
    to[low] + slope * (value - from[low])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn projected(completed: &[[f64; 2]], stopped: &[f64]) -> Vec<Option<f64>> {
        let rung = Stage::Rung(1.into());
        let stopped = stopped.iter().map(|value| vec![(rung, *value)]);
        let all: Vec<_> = completed
            .iter()
            .map(|[a, b]| vec![(rung, *a), (Stage::End, *b)])
            .chain(stopped)
            .collect();
        final_values(all.iter().map(Vec::as_slice)).split_off(completed.len())
    }

    #[test]
    fn a_steady_metric_keeps_its_value_and_a_growing_one_is_scaled() {
        assert_eq!(projected(&[[2.0, 2.0]], &[7.0]), [Some(7.0)]);
        assert_eq!(
            projected(&[[2.0, 2.0], [4.0, 4.0]], &[1.0, 3.0, 9.0]),
            [1.0, 3.0, 9.0].map(Some)
        );
        assert_eq!(
            projected(&[[2.0, 20.0], [4.0, 40.0]], &[1.0, 3.0, 9.0]),
            [10.0, 30.0, 90.0].map(Some)
        );
        assert_eq!(projected(&[], &[1.0]), [None]);
    }
}
