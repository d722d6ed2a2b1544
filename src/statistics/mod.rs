//! Averages, intervals and Pareto dominance. Nothing here knows what a study is.

mod averages;
mod dominance;
mod sample;

pub use averages::{interquartile_mean, mean, median};
pub use dominance::{dominates, front, is_no_worse};
pub use sample::{Interval, Sample};
