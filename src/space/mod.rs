//! Parameters, their ranges and conditions, and their encoding in the unit cube.

mod domain;
mod grid;
mod listed;
mod parameters;
mod steps;
#[cfg(test)]
pub(crate) mod tests;
mod value;

pub use domain::Domain;
pub use grid::Grid;
pub use parameters::{Parameter, Space};
pub use value::{Params, Value, identity};
