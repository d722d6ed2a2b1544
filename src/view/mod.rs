//! What every display shows of a study: tables, advice, and the words for the assessment.

pub mod advice;
mod conclusion;
mod failures;
mod given;
mod numbers;
mod objectives;
mod overview;
mod parameters;

pub mod results;

mod stored;
mod tally;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
pub mod text;
mod warnings;

pub use crate::primitives::normalized;
pub use conclusion::{Sentence, Stance, conclusion, why_excluded, why_no_best};
pub use failures::{FailureGroup, failures};
pub use given::{
    code_root, given_command, given_params, launch, params_to_repeat, recorded_holes, trial_params,
    trial_params_with_secrets,
};
pub use objectives::{Front, breach_text};
pub use overview::{BusySlot, Overview};
pub use parameters::{is_drawn_from_range, metric_names, parameter_names, varying_names};

pub use stored::StoredStudy;
pub use tally::{Tally, live_attempts, running_time, seconds};
pub use warnings::{warning, warnings};
