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

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_close(found: f64, expected: f64) {
        assert!((found - expected).abs() < 1e-5, "{found} is not {expected}");
    }

    #[test]
    fn an_interval_uses_students_t() {
        let sample = Sample::of([1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
        assert_close(sample.std.unwrap(), 2.5f64.sqrt());
        // The tabulated quantiles for 4 degrees of freedom, and for 1.
        assert_close(sample.interval().unwrap().margin, 2.776445 * 0.5f64.sqrt());
        assert_close(
            Sample::of([0.0, 2.0]).unwrap().interval().unwrap().margin,
            12.706205,
        );
        assert_eq!(Sample::of([3.0]).unwrap().interval(), None);
    }

    #[test]
    fn equal_values_have_no_spread_and_huge_ones_stay_finite() {
        assert_eq!(
            Sample::of([0.1; 7]),
            Some(Sample {
                mean: 0.1,
                std: Some(0.0),
                n: 7
            })
        );
        let huge = Sample::of([1.0e308, 1.2e308]).unwrap();
        assert!(huge.mean.is_finite() && huge.std.unwrap().is_finite());
    }

    #[test]
    fn welchs_interval_has_the_freedom_of_both_samples() {
        let (low, high) = (
            Sample::of([1.0, 2.0, 3.0]).unwrap(),
            Sample::of([4.0, 5.0, 6.0]).unwrap(),
        );
        assert_close(
            high.minus(&low).unwrap().margin,
            2.776445 * (2.0f64 / 3.0).sqrt(),
        );
    }
}
