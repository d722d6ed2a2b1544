//! Shows a study in a terminal.

pub mod best;
mod board;
mod chart;
mod failures;
pub mod page;
pub mod progress;
pub mod status;
pub mod summary;
mod table;
#[cfg(test)]
mod tests;
pub mod trial;

pub use crate::export::{Subject, command, csv, json};
pub use crate::view::text;
