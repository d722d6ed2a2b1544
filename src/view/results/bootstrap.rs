//! The mean, the interquartile mean and the median of scores on several tasks, and their stratified bootstrap.
//!
//! The method is that of Agarwal et al., "Deep Reinforcement Learning at the Edge of the Statistical Precipice"
//! (2021): each task's seeds are drawn again with replacement, and the interval spans the middle 95% of the results.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::statistic::Statistic;

/// Each task has a score.
pub fn value(tasks: &[Vec<f64>], statistic: Statistic) -> f64 {
    Strata::new(tasks).statistic(statistic)
}

/// The random numbers always start from one seed, so the result depends on nothing but the scores.
pub fn interval(tasks: &[Vec<f64>], statistic: Statistic, resamples: usize) -> [f64; 2] {
    let mut scores = Strata::new(tasks);
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut draws = Vec::with_capacity(resamples);
    for _ in 0..resamples {
        scores.resample(&mut random);
        draws.push(scores.statistic(statistic));
    }
    [0.025, 0.975].map(|share: f64| {
        let place = (share * (resamples - 1) as f64).round() as usize;
        *draws.select_nth_unstable_by(place, f64::total_cmp).1
    })
}

/// The scores of all tasks in ascending order. A resample only counts how often each was drawn, and so needs no sort.
struct Strata {
    /// Each score, with the number of scores that its task has.
    scores: Vec<(f64, usize)>,
    /// For each task, the places of its scores.
    tasks: Vec<Vec<usize>>,
    drawn: Vec<f64>,
}

impl Strata {
    fn new(tasks: &[Vec<f64>]) -> Self {
        let mut all: Vec<(f64, usize)> = tasks
            .iter()
            .zip(0..)
            .flat_map(|(scores, task)| scores.iter().map(move |score| (*score, task)))
            .collect();
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut places = vec![Vec::new(); tasks.len()];
        for (place, (_, task)) in all.iter().enumerate() {
            places[*task].push(place);
        }
        let scores = all
            .iter()
            .map(|(score, task)| (*score, tasks[*task].len()))
            .collect();
        Self {
            scores,
            tasks: places,
            drawn: vec![1.0; all.len()],
        }
    }

    fn resample(&mut self, random: &mut ChaCha8Rng) {
        self.drawn.fill(0.0);
        for places in &self.tasks {
            for _ in places {
                self.drawn[places[random.random_range(0..places.len())]] += 1.0;
            }
        }
    }

    fn statistic(&self, statistic: Statistic) -> f64 {
        let count = self.scores.len();
        let tasks = self.tasks.len();
        // Every task gets the same weight, or seeds that failed on a hard task would raise the result.
        let weight = |drawn: f64, of_task: usize| drawn * (count as f64 / (tasks * of_task) as f64);
        let all = self
            .scores
            .iter()
            .zip(&self.drawn)
            .map(|((score, of_task), drawn)| (*score, weight(*drawn, *of_task)));
        match statistic {
            Statistic::Mean => trimmed_mean(all, count, 0),
            Statistic::Iqm => trimmed_mean(all, count, count / 4),
            Statistic::Median if tasks == 1 => trimmed_mean(all, count, (count - 1) / 2),
            Statistic::Median => {
                let mean = |places: &Vec<usize>| {
                    trimmed_mean(
                        places
                            .iter()
                            .map(|place| (self.scores[*place].0, self.drawn[*place])),
                        places.len(),
                        0,
                    )
                };
                let mut means: Vec<f64> = self.tasks.iter().map(mean).collect();
                means.sort_by(f64::total_cmp);
                trimmed_mean(
                    means.into_iter().map(|mean| (mean, 1.0)),
                    tasks,
                    (tasks - 1) / 2,
                )
            }
        }
    }
}

/// The mean of ascending values whose weights add up to `total`, after a weight of `cut` is taken off each end.
fn trimmed_mean(weighted: impl Iterator<Item = (f64, f64)>, total: usize, cut: usize) -> f64 {
    // Scaling by a power of two rounds nothing, and keeps the sum of huge scores finite.
    let unit = (total.next_power_of_two() as f64).recip();
    let from = cut as f64;
    let to = (total - cut) as f64;
    let mut passed = 0.0;
    let mut sum = 0.0;
    let mut lowest = f64::INFINITY;
    let mut highest = f64::NEG_INFINITY;
    for (value, weight) in weighted {
        let kept = to.min(passed + weight) - from.max(passed);
        passed += weight;
        if kept > 0.0 {
            (sum, lowest, highest) = (sum + value * (kept * unit), lowest.min(value), value);
        }
    }
    // Without the bounds, rounding in the sum would move the mean of equal values.
    (sum / ((to - from) * unit)).max(lowest).min(highest)
}
