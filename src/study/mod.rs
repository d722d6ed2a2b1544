//! A study's durable state, and the events that alone change it.

pub mod aggregate;
mod estimate;
mod event;
mod index;
mod ladder;
mod measurements;
mod metrics;
mod model;
mod objectives;
mod provenance;
mod ranking;
mod requests;
mod runs;
mod scorer;
mod scores;
pub mod stages;
mod state;
mod todays_values;
mod versions;
mod warnings;

pub use event::{Closing, Event, Record, Request};
pub use ladder::{Ladder, Pool, Spared};
pub use measurements::MetricValues;
pub use metrics::{LatestMetrics, RunMetrics, named_metrics};
pub use model::{
    Attempt, Confirmation, Ending, ExpectedScore, Failure, Millis, Placement, Progress, Purpose,
    Reason, Run, State, Trial, TrialId, Verdict, Warning, millis, run_folder,
};
pub use objectives::Breach;
pub use scorer::Scorer;
pub use state::{Study, StudyError};

pub use crate::primitives::RunId;
