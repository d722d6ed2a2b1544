//! A study's durable state, and the events that alone change it. It holds facts: what they mean for
//! the answer is the matter of `assessment`.

mod attempt;
mod estimates;
mod event;
mod fold;
mod index;
mod indexing;
mod ladder;
mod lazy;
mod lineage;
mod measurements;
mod metrics;
mod model;
mod provenance;
mod requests;
mod runs;
mod scorer;
mod state;
mod todays_values;
mod versions;

pub use attempt::{
    Attempt, Checkpoint, Ending, Failure, Millis, Placement, Reason, Standing, Stretch, Warning,
    millis,
};
pub use estimates::{Estimates, ExpectedScore, Recommendation, TrialEstimate};
pub use event::{Closing, Event, Question, Record, Request, Seat, Topic};
pub use fold::StudyError;
pub use ladder::{Ladder, Pool, Spared, Verdict};
pub use lineage::{Parent, Phase, intervals_at, pause_after};
pub use measurements::MetricValues;
pub use metrics::{LatestMetrics, RunMetrics, named_metrics};
pub use model::{
    Confirmation, Origin, Progress, Purpose, Run, Shape, State, Texture, Trend, Trial, TrialId,
    run_folder,
};
pub use scorer::Scorer;
pub use state::Study;

pub use crate::primitives::RunId;
