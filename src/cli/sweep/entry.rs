//! A parameter of a sweep.

use crate::primitives::is_secret_name;
use crate::spec::Mode;

/// An entry of `[space]`.
pub struct Entry {
    pub name: String,
    /// In TOML.
    pub values: String,
}

/// Whether a parameter with one value is written as a constant. In a grid it is a choice, so that
/// another value may take its place in the same study, but only a constant is kept secret.
pub fn is_constant(name: &str, mode: Mode) -> bool {
    mode == Mode::Search || is_secret_name(name)
}
