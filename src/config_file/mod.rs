//! A user's YAML, JSON or TOML file: what it holds, and copies of it in which some values are replaced.
//!
//! A copy is the file's own text with the new values spliced in. Loading and dumping it would change what the rest means,
//! since readers disagree about `1e-4`, `no` and `1:30`.

mod copy;
mod format;
mod json;
mod paths;
#[cfg(test)]
mod tests;
mod toml;
mod tree;
mod yaml;

pub use copy::NewValue;
pub use format::Format;
pub use paths::{KeyPath, PathError};
pub use tree::{ConfigFile, Content, ItemId, SyntaxError};
