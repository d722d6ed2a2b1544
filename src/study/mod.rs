//! A study's durable state, and the events that alone change it.

mod event;
mod ladder;
mod model;
mod scorer;
mod standing;
mod state;

pub use event::{Closing, Event, Record};
pub use ladder::{Ladder, Pool};
pub use model::{
    Attempt, Ending, Failure, Millis, Progress, Purpose, Reason, Run, State, Trial, TrialId, Verdict, millis,
    run_folder,
};
pub use scorer::Scorer;
pub use state::{Confirmation, Study, StudyError};

pub use crate::wire::RunId;
