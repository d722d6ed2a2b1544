//! Writes the study file for a sweep of Weights & Biases, and says what it could not carry over.

mod command;
mod distributions;
mod parameters;
mod study;
mod sweep;
#[cfg(test)]
mod tests;

pub use study::{Imported, import_sweep};
pub use sweep::ImportError;
