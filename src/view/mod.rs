//! Leaderboards, statistics and advice: numbers for display.

pub mod advice;
mod board;
mod confidence;
mod failures;
mod parameters;
pub mod results;
mod stats;
#[cfg(test)]
pub mod story;
mod tally;
#[cfg(test)]
mod tests;
pub mod text;

pub use board::{Entry, leaderboard};
pub use confidence::{Basis, Comparison, Gap, compare_leaders, identical_curves};
pub use failures::{FailureGroup, failures};
pub use parameters::{is_drawn_from_range, parameter_names, varying_names};
pub use stats::{Estimate, Sample};
pub use tally::{Tally, is_left_over, live_attempts, running_time};
