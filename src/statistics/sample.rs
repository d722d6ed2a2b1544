//! Means over a few seeds, and their 95% confidence intervals by Student's t.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::averages::mean;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Sample {
    pub mean: f64,
    /// The standard deviation, with n − 1 in the denominator. One value has none.
    pub std: Option<f64>,
    pub n: usize,
}

/// A value, and how far its 95% confidence interval reaches to each side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub value: f64,
    pub margin: f64,
}

impl Sample {
    /// `None` for no values.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let values: Vec<f64> = values.into_iter().collect();
        let (first, n) = (*values.first()?, values.len());
        // Equal values are a case of their own, since rounding in their sum would give them a spread.
        if values.iter().all(|value| *value == first) {
            return Some(Self {
                mean: first,
                std: (n > 1).then_some(0.0),
                n,
            });
        }
        // Adding the squares with `hypot` keeps huge scores from overflowing.
        let mean = mean(&values)?;
        let std = values
            .iter()
            .map(|value| (value - mean) / ((n - 1) as f64).sqrt())
            .fold(0.0, f64::hypot);
        Some(Self {
            mean,
            std: Some(std),
            n,
        })
    }

    /// The mean with its confidence interval, which one value does not give.
    pub fn interval(&self) -> Option<Interval> {
        Interval::new(self.mean, self.standard_error()?, (self.n - 1) as f64)
    }

    /// This mean less that of an independent sample, by Welch's method.
    pub fn minus(&self, other: &Self) -> Option<Interval> {
        let (ours, theirs) = (self.standard_error()?, other.standard_error()?);
        let error = ours.hypot(theirs);
        let share = |part: f64, n: usize| (part / error).powi(4) / (n - 1) as f64;
        let freedom = if error > 0.0 {
            (share(ours, self.n) + share(theirs, other.n)).recip()
        } else {
            1.0
        };
        Interval::new(self.mean - other.mean, error, freedom)
    }

    fn standard_error(&self) -> Option<f64> {
        Some(self.std? / (self.n as f64).sqrt())
    }
}

impl Interval {
    pub fn new(value: f64, standard_error: f64, freedom: f64) -> Option<Self> {
        let margin = StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(0.975) * standard_error;
        (value.is_finite() && margin.is_finite()).then_some(Self { value, margin })
    }

    pub fn bounds(&self) -> [f64; 2] {
        [self.value - self.margin, self.value + self.margin]
    }
}
