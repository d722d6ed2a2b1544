//! A statistic of some seeds' scores, with an interval that holds its true value 95 times in 100.

use statrs::distribution::{Binomial, DiscreteCDF};

use super::bootstrap;
use super::statistic::Statistic;
use crate::statistics::Sample;

/// For normal scores, the standard error of a median is about this many times that of a mean.
const MEDIAN_ERROR_RATIO: f64 = 1.25;

/// How an interval is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntervalMethod {
    /// It holds at any number of seeds, or is left out.
    SmallSample,
    /// As `rliable` has it. With a handful of seeds it is far too narrow.
    Bootstrap,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    pub value: f64,
    /// `None` where the seeds are too few to give one.
    pub interval: Option<[f64; 2]>,
    /// A sample whose mean is this value, with the same standard error and degrees of freedom.
    equivalent: Sample,
}

impl Summary {
    /// `tasks` holds each task's finite scores, with those of one seed at the same position. The
    /// result is `None` if there is no task, or a task has no score.
    pub fn of(tasks: &[Vec<f64>], statistic: Statistic) -> Option<Self> {
        let fewest = tasks
            .iter()
            .map(Vec::len)
            .min()
            .filter(|fewest| *fewest > 0)?;
        let value = bootstrap::value(tasks, statistic);
        let [scores] = tasks else {
            // A seed may be lucky on every task, so whole seeds are the independent samples.
            let of_seed = |seed: usize| {
                let scores: Vec<Vec<f64>> = tasks.iter().map(|scores| vec![scores[seed]]).collect();
                bootstrap::value(&scores, statistic)
            };
            return Some(Self::from(Sample {
                mean: value,
                ..Sample::of((0..fewest).map(of_seed))?
            }));
        };
        let mut ascending = scores.clone();
        ascending.sort_by(f64::total_cmp);
        let plain = Sample {
            mean: value,
            ..Sample::of(scores.iter().copied())?
        };
        Some(match statistic {
            Statistic::Mean => Self::from(plain),
            Statistic::Iqm => Self::from(Sample {
                mean: value,
                ..trimmed_equivalent(&ascending)?
            }),
            Statistic::Median => {
                let equivalent = Sample {
                    std: plain.std.map(|std| MEDIAN_ERROR_RATIO * std),
                    ..plain
                };
                Self {
                    value,
                    interval: interval_of_median(&ascending),
                    equivalent,
                }
            }
        })
    }

    /// With the interval of this method. `tasks` and `statistic` are those that it was made from.
    pub fn by(
        self,
        method: IntervalMethod,
        tasks: &[Vec<f64>],
        statistic: Statistic,
        resamples: usize,
    ) -> Self {
        if method == IntervalMethod::SmallSample || tasks.iter().any(|scores| scores.len() == 1) {
            return self;
        }
        Self {
            interval: Some(bootstrap::interval(tasks, statistic, resamples)),
            ..self
        }
    }

    /// Whether the seeds tell two results apart, by Welch's test.
    pub fn differs_from(&self, other: &Self) -> bool {
        self.equivalent
            .minus(&other.equivalent)
            .is_some_and(|gap| gap.value.abs() > gap.margin)
    }
}

impl From<Sample> for Summary {
    fn from(sample: Sample) -> Self {
        Self {
            value: sample.mean,
            interval: sample.interval().map(|interval| interval.bounds()),
            equivalent: sample,
        }
    }
}

/// The error of an interquartile mean, from the spread of the scores once the outer quarters are
/// moved in to the middle half's ends. This is Yuen's method, from "The Two-Sample Trimmed t for
/// Unequal Population Variances" (1974).
fn trimmed_equivalent(ascending: &[f64]) -> Option<Sample> {
    let count = ascending.len();
    let cut = count / 4;
    let kept = count - 2 * cut;
    let low = ascending[cut];
    let high = ascending[count - 1 - cut];
    let winsorised = Sample::of(ascending.iter().map(|score| score.clamp(low, high)))?;
    let std = winsorised
        .std
        .map(|std| std * ((count - 1) as f64 / (kept - 1) as f64).sqrt());
    Some(Sample {
        std,
        n: kept,
        ..winsorised
    })
}

/// Two of the scores, which enclose the true median whatever their distribution is. It takes six
/// seeds for even the least and the greatest to do that 95 times in 100.
fn interval_of_median(ascending: &[f64]) -> Option<[f64; 2]> {
    let count = ascending.len();
    let below = Binomial::new(0.5, count as u64).ok()?;
    let cut = (0..count / 2)
        .take_while(|cut| below.cdf(*cut as u64) <= 0.025)
        .last()?;
    Some([ascending[cut], ascending[count - 1 - cut]])
}
