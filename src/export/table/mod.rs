//! Writes a results table: as text, Markdown and LaTeX for people, and as CSV and JSON for programs.

mod data;
mod latex;
mod plain;
mod wording;

pub use data::{csv, json};
pub(super) use data::{header, level_text};
pub use latex::latex;
pub use plain::{markdown, text};
pub use wording::{WrittenCell, caption, columns};
