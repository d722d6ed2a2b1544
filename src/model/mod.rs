//! Statistical models of results over the parameter space. Nothing here knows what a study is.
//!
//! `curves` models whole learning curves, and `surface` any one quantity. Both are made of the same
//! `regression` and `kernel`.

mod curves;
mod hyperparameter;
mod kernel;
mod regression;
mod score_scale;
mod seeds;
mod stage;
mod stopping;
mod surface;
#[cfg(test)]
mod tests;
mod unit_cube;
mod warp;

pub use curves::{Curve, CurveLearner, CurveModel, Estimate};
pub use kernel::Kernel;
pub use regression::{Belief, Prediction};
pub use score_scale::ScoreScale;
pub use seeds::{SeedOutcome, Steadying, is_noiseless};
pub use stopping::expected_improvement;
pub use surface::{Surface, SurfaceLearner, TrainingPoint};
pub use unit_cube::{Dimension, Features, PriorMean, UnitPoint, features, locate};
