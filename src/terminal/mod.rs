//! Shows a study in a terminal.

pub mod progress;
pub mod summary;
pub mod text;
