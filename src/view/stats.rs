//! Means over a few seeds, and their 95% confidence intervals by Student's t.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Sample {
    pub mean: f64,
    /// With n − 1 in the denominator; `None` for one value.
    pub std: Option<f64>,
    pub n: usize,
}

/// A value, and how far its 95% confidence interval reaches to each side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub margin: f64,
}

impl Sample {
    /// `None` for no values.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let values: Vec<f64> = values.into_iter().collect();
        let (first, n) = (*values.first()?, values.len());
        // Rounding in the sum would give equal values a spread.
        if values.iter().all(|value| *value == first) {
            return Some(Self { mean: first, std: (n > 1).then_some(0.0), n });
        }
        // Dividing first, and `hypot` for the squares, keep huge scores finite.
        let mean: f64 = values.iter().map(|value| value / n as f64).sum();
        let std = values.iter().map(|value| (value - mean) / ((n - 1) as f64).sqrt()).fold(0.0, f64::hypot);
        Some(Self { mean, std: Some(std), n })
    }

    /// The mean; `None` for one value.
    pub fn estimate(&self) -> Option<Estimate> {
        Estimate::new(self.mean, self.standard_error()?, (self.n - 1) as f64)
    }

    /// This mean less that of an independent sample, by Welch's method.
    pub fn minus(&self, other: &Self) -> Option<Estimate> {
        let (ours, theirs) = (self.standard_error()?, other.standard_error()?);
        let error = ours.hypot(theirs);
        let share = |part: f64, n: usize| (part / error).powi(4) / (n - 1) as f64;
        let freedom = if error > 0.0 { (share(ours, self.n) + share(theirs, other.n)).recip() } else { 1.0 };
        Estimate::new(self.mean - other.mean, error, freedom)
    }

    fn standard_error(&self) -> Option<f64> {
        Some(self.std? / (self.n as f64).sqrt())
    }
}

impl Estimate {
    fn new(value: f64, standard_error: f64, freedom: f64) -> Option<Self> {
        let margin = StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(0.975) * standard_error;
        (value.is_finite() && margin.is_finite()).then_some(Self { value, margin })
    }

    pub fn interval(&self) -> [f64; 2] {
        [self.value - self.margin, self.value + self.margin]
    }
}
