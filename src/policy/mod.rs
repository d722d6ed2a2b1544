//! Decides what is trained: a search, a grid or a confirmation, each behind `Policy`.
//!
//! What a study still owes is derived from its state, so any prefix of a journal is a place to go on
//! from.

mod choice;
mod confirmation;
mod ended;
mod grid;
mod grid_order;
mod population;
mod seam;
pub mod search;
mod seeds;

pub use choice::for_study;
pub use confirmation::{ConfirmationPolicy, ConfirmationRequest};
pub use grid::GridPolicy;
pub use grid_order::{GridOrder, PlannedRun};
pub use population::{PopulationPolicy, first_values};
pub use seam::{Decisions, Policy, TimeLeft};
pub use search::{Proposal, SearchPolicy, Suggestion};
pub use seeds::SeedAllocator;
