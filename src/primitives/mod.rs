//! The small values that are both stored in a study directory and sent to agents.
//!
//! Their JSON is part of the stored format, so a change here needs a new `journal::FORMAT`.

mod code;
mod masking;
mod owner;
mod path;
mod report;
mod reward;
pub mod run_folder;
#[cfg(test)]
mod schema;
mod secret;
mod step;

pub use code::{Code, CodeSnapshot};
pub use masking::{Secret, Secrets};
pub use owner::Owner;
pub use path::normalized;
pub use report::{CurveHeader, Decision, Metrics, Repeats, Report, RunId};
pub use reward::Reward;
pub use secret::is_secret_name;
pub use step::Step;
