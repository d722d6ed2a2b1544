//! One number for several scores.

use crate::spec::{Aggregate, Direction};

/// `None` for no values.
pub fn mean(values: &[f64]) -> Option<f64> {
    let count = values.len() as f64;
    let exact = Some(values.iter().sum::<f64>() / count).filter(|mean| mean.is_finite());
    // Dividing first rounds more, but keeps the sum of huge scores finite.
    (count > 0.0).then(|| exact.unwrap_or_else(|| values.iter().map(|value| value / count).sum()))
}

/// The mean of what is left when this many values are cut from each end.
fn trimmed_mean(mut values: Vec<f64>, cut: usize) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    mean(&values[cut..values.len() - cut])
}

/// Takes each task's normalised scores. As in Agarwal et al., "Deep Reinforcement Learning at the Edge of the
/// Statistical Precipice" (2021), the interquartile mean is over all runs, and the others are over the tasks' means.
pub fn over_tasks(aggregate: Aggregate, direction: Direction, by_task: &[Vec<f64>]) -> Option<f64> {
    let means: Vec<f64> = by_task.iter().filter_map(|scores| mean(scores)).collect();
    match aggregate {
        Aggregate::Mean => mean(&means),
        Aggregate::Iqm => trimmed_mean(
            by_task.concat(),
            by_task.iter().map(Vec::len).sum::<usize>() / 4,
        ),
        Aggregate::Median => trimmed_mean(means.clone(), means.len().saturating_sub(1) / 2),
        Aggregate::Worst => means
            .into_iter()
            .min_by(|a, b| direction.upward(*a).total_cmp(&direction.upward(*b))),
    }
}

/// Where a score lies from 0 at `low` to 1 at `high`. If the two are equal, it lies in the middle.
pub fn normalised(score: f64, [low, high]: [f64; 2]) -> f64 {
    // Halving keeps the difference of huge scores finite.
    if low < high {
        ((score / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0)).clamp(f64::MIN, f64::MAX)
    } else {
        0.5
    }
}

/// The least and the greatest of some sorted scores. A run that blew up would squeeze all the others into a sliver of
/// that range, so a score is left out if it is a hundred times further from the best than the worse quartile is. Since
/// the quartile may have blown up too, so is one that is ten thousand times the size of the better half.
pub fn extremes_without_outliers(ascending: &[f64], direction: Direction) -> Option<[f64; 2]> {
    const OUTLIER_DISTANCE: f64 = 100.0;
    const OUTLIER_SIZE: f64 = 10_000.0;
    let last = ascending.len().checked_sub(1)?;
    let from_best = |place: usize| {
        ascending[if direction == Direction::Minimize {
            place
        } else {
            last - place
        }]
    };
    let (best, median, quartile) = (
        from_best(0),
        from_best(ascending.len() / 2),
        from_best(last - ascending.len() / 4),
    );
    let reaches = [
        (quartile, OUTLIER_DISTANCE * (best - quartile).abs()),
        (median, OUTLIER_SIZE * best.abs().max(median.abs())),
    ];
    let reach = reaches
        .into_iter()
        .filter(|(score, _)| *score != best)
        .map(|(_, reach)| reach)
        .fold(f64::INFINITY, f64::min);
    let first = ascending.partition_point(|score| best - score > reach);
    Some([
        ascending[first],
        ascending[ascending.partition_point(|score| score - best <= reach) - 1],
    ])
}
