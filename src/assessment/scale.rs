//! Puts the scores of several tasks on one scale, and makes one number of them.

use crate::spec::{Aggregate, Direction};
use crate::statistics::{interquartile_mean, mean, median};
use crate::study::Study;

/// The scores that count as 0 and 1.
pub type Range = [f64; 2];

#[derive(Clone, Debug)]
pub struct Scale {
    aggregate: Aggregate,
    pub direction: Direction,
    /// One for each task, or `None` for a task that has no score yet. It is empty for a study with
    /// a single problem, whose scores stay as they are.
    pub ranges: Vec<Option<Range>>,
}

impl Scale {
    pub fn new(study: &Study, ranges: Vec<Option<Range>>) -> Self {
        let aggregate = study
            .spec
            .tasks
            .as_ref()
            .map(|tasks| tasks.aggregate)
            .unwrap_or_default();
        Self {
            aggregate,
            direction: study.spec.direction,
            ranges,
        }
    }

    /// For the trials' own runs on `[tasks]`.
    pub fn of_tasks(study: &Study) -> Self {
        let names = study.task_names().flatten();
        Self::new(study, names.map(|name| task_range(study, name)).collect())
    }

    pub fn of_confirmed_tasks(study: &Study) -> Self {
        let range = |name: &str| {
            let declared = study.spec.task(Some(name)).and_then(|task| task.range);
            let confirmed = study.confirmation_pool(name).ascending();
            declared.or_else(|| widened(study, task_range(study, name), confirmed))
        };
        Self::new(study, study.task_names().flatten().map(range).collect())
    }

    pub fn tasks(&self) -> usize {
        self.ranges.len().max(1)
    }

    /// One number for these scores, each with the position of its task.
    pub fn combine(&self, scores: impl Iterator<Item = (usize, f64)>) -> Option<f64> {
        if self.ranges.is_empty() {
            return mean(&scores.map(|(_, score)| score).collect::<Vec<_>>());
        }
        let mut by_task = vec![Vec::new(); self.ranges.len()];
        for (task, score) in scores {
            by_task[task].extend(self.ranges[task].map(|range| normalised(score, range)));
        }
        over_tasks(self.aggregate, self.direction, &by_task)
    }
}

/// The task's `range`, or else the one that its completed runs span.
pub fn task_range(study: &Study, name: &str) -> Option<Range> {
    let declared = study.spec.task(Some(name)).and_then(|task| task.range);
    declared.or_else(|| found_range(study, study.task_pool(name).ascending()))
}

/// Confirmations may lie far outside the search's scores, which may even all tie, so they widen
/// their own scale.
pub fn widened(study: &Study, own: Option<Range>, confirmed_ascending: &[f64]) -> Option<Range> {
    let both = own
        .into_iter()
        .chain(found_range(study, confirmed_ascending));
    both.reduce(|one, other| [one[0].min(other[0]), one[1].max(other[1])])
}

/// The range of these scores. It has a least width, so that a task on which all configurations do
/// alike does not weigh as much as one on which they differ.
pub fn found_range(study: &Study, ascending: &[f64]) -> Option<Range> {
    let [low, high] = extremes_without_outliers(ascending, study.spec.direction)?;
    let least_width = study.spec.least_range_share * low.abs().max(high.abs());
    if high - low >= least_width {
        return Some([low, high]);
    }
    let middle = low.midpoint(high);
    let reach = least_width / 2.0;
    Some([
        (middle - reach).max(f64::MIN),
        (middle + reach).min(f64::MAX),
    ])
}

/// Takes each task's normalised scores. As in Agarwal et al., "Deep Reinforcement Learning at the
/// Edge of the Statistical Precipice" (2021), the interquartile mean is over all runs, and the
/// others are over the tasks' means.
pub fn over_tasks(aggregate: Aggregate, direction: Direction, by_task: &[Vec<f64>]) -> Option<f64> {
    let means: Vec<f64> = by_task.iter().filter_map(|scores| mean(scores)).collect();
    match aggregate {
        Aggregate::Mean => mean(&means),
        Aggregate::Iqm => interquartile_mean(&by_task.concat()),
        Aggregate::Median => median(&means),
        Aggregate::Worst => means.into_iter().min_by(|a, b| direction.compare(*a, *b)),
    }
}

/// Where a score lies from 0 at `low` to 1 at `high`. If the two are equal, it lies in the middle.
pub fn normalised(score: f64, [low, high]: Range) -> f64 {
    if low >= high {
        return 0.5;
    }
    // Halving keeps the difference of huge scores finite.
    ((score / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0)).clamp(f64::MIN, f64::MAX)
}

/// The least and the greatest of some sorted scores. A run that blew up would squeeze all the
/// others into a sliver of that range, so a score is left out if it is a hundred times further from
/// the best than the worse quartile is. Since the quartile may have blown up too, so is one that is
/// ten thousand times the size of the better half.
pub fn extremes_without_outliers(ascending: &[f64], direction: Direction) -> Option<Range> {
    const OUTLIER_DISTANCE: f64 = 100.0;
    const OUTLIER_SIZE: f64 = 10_000.0;
    let last = ascending.len().checked_sub(1)?;
    let from_best = |place: usize| match direction {
        Direction::Minimize => ascending[place],
        Direction::Maximize => ascending[last - place],
    };
    let best = from_best(0);
    let median = from_best(ascending.len() / 2);
    let worse_quartile = from_best(last - ascending.len() / 4);
    let mut reach = f64::INFINITY;
    if worse_quartile != best {
        reach = OUTLIER_DISTANCE * (best - worse_quartile).abs();
    }
    if median != best {
        reach = reach.min(OUTLIER_SIZE * best.abs().max(median.abs()));
    }
    let first = ascending.partition_point(|score| best - score > reach);
    let end = ascending.partition_point(|score| score - best <= reach);
    Some([ascending[first], ascending[end - 1]])
}
