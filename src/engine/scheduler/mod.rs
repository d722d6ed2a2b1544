//! Decides what runs next: a search, a grid or a confirmation, each behind `Scheduler`.
//!
//! What a study still owes is derived from its state, so any prefix of a journal is a place to go on from.

mod confirm;
mod ended;
mod grid;
mod grid_order;
mod policy;
mod repeats;
mod search;
mod seeds;

pub use confirm::ConfirmScheduler;
pub use grid::GridScheduler;
pub use grid_order::{GridOrder, PlannedRun};
pub use policy::Scheduler;
pub use search::SearchScheduler;
pub use seeds::SeedAllocator;
