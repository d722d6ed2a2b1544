//! What every display shows of a study: leaderboards, statistics, advice, and the words for them.

pub mod advice;
mod board;
mod confidence;
mod failures;
mod given;
mod numbers;
mod objectives;
mod overview;
mod parameters;
mod remarks;
pub mod results;
mod stats;
mod stored;
mod tally;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
pub mod text;
mod warnings;

pub use crate::primitives::normalized;
pub use board::{Entry, leaderboard};
pub use confidence::{
    BaselineLead, Basis, Comparison, Gap, compare_baselines, compare_leaders, misleading_noise,
};
pub use failures::{FailureGroup, failures};
pub use given::{code_root, given_params, launch, params_to_repeat, recorded_holes, trial_params};
pub use objectives::{Front, breach_text};
pub use overview::{BusySlot, Overview};
pub use parameters::{is_drawn_from_range, metric_names, parameter_names, varying_names};
pub use remarks::{Remark, RemarkKind, confidence_notes, noise_note, why_no_best};
pub use stats::{Interval, Sample, TaskScore};
pub use stored::StoredStudy;
pub use tally::{Tally, live_attempts, running_time, seconds};
pub use warnings::warnings;
