//! Parameters, their ranges, conditions and constraints, and their encoding in the unit cube.

mod constraints;
mod domain;
mod drawing;
mod expression;
mod grid;
mod listed;
mod parameters;
mod roles;
mod scale;
mod steps;
#[cfg(test)]
pub(crate) mod tests;
mod value;
mod weights;

pub use constraints::{Exclusion, Undefined};
pub use domain::Domain;
pub use expression::{Expression, ExpressionError, NoValue, Slack, Types};
pub use grid::Grid;
pub use parameters::{Parameter, Space};
pub use roles::is_seed_name;
pub use value::{Params, Value, identity};
pub use weights::Weights;
