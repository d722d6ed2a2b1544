//! The ways to make one number of the scores of several seeds.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Statistic {
    /// Over several tasks, the mean of their means.
    Mean,
    /// The mean of the middle half of all scores.
    Iqm,
    /// Over several tasks, the median of their means.
    Median,
}

impl Statistic {
    pub fn name(self) -> &'static str {
        match self {
            Self::Mean => "mean",
            Self::Iqm => "IQM",
            Self::Median => "median",
        }
    }
}
