//! Shows a study in a terminal.

pub mod best;
mod board;
mod chart;
mod details;
mod failures;
mod front;
pub mod page;
pub mod progress;
pub mod status;
pub mod summary;
pub mod table;
#[cfg(test)]
mod tests;
pub mod trial;

pub use details::path;
