//! A study's durable state, and the events that alone change it.

mod estimate;
mod event;
mod ladder;
mod model;
mod scorer;
pub mod stages;
mod standing;
mod state;

pub use estimate::ExpectedScore;
pub use event::{Closing, Event, Record};
pub use ladder::{Ladder, Pool, Spared};
pub use model::{
    Attempt, Ending, Failure, Millis, Placement, Progress, Purpose, Reason, Run, State, Trial, TrialId, Verdict,
    millis, run_folder,
};
pub use scorer::Scorer;
pub use state::{Confirmation, Study, StudyError};

pub use crate::primitives::RunId;
