//! Which configuration is best, how sure that is, and why each other one is not.
//!
//! This is the one owner of the answer. Displays, exports, hooks, `target` and the choice of
//! finalists read an `Assessment`, and decide nothing themselves. It fits no model: estimates come
//! from the journal.
//!
//! Only like is compared with like. `scores` says which runs count, `layout` folds seeds and
//! environments into configurations, `scale` normalises tasks, `exclusion` rules configurations out,
//! and `ranking` orders the rest on the seeds that they share.

mod answer;
mod challengers;
mod comparison;
mod disposal;
mod doubts;
mod exclusion;
mod feasibility;
pub mod forecast;
mod layout;
mod ranking;
mod row;
pub mod scale;
mod scores;
pub mod stages;
mod trial;

pub use answer::{Assessment, Finalists, TaskLeader};
pub use challengers::Challenger;
pub use comparison::{BaselineLead, Basis, Comparison, Gap};

pub use doubts::Doubt;
pub use exclusion::CRASHED_REPEATS_THAT_EXCLUDE;
pub use feasibility::{
    Breach, breach, broken_constraint, first_breach, has_objectives, is_feasible, is_no_costlier,
    trial_metric,
};
pub use layout::{Environment, Layout};
pub use row::{Excluded, Row, TaskScore};
pub use scores::counts;
pub use trial::{
    completed_score, feasible_score, partial_scores, representative_run, seed_scores, trial_score,
};
