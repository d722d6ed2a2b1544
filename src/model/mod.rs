//! A statistical model of results over the parameter space, which the sampler and the estimates share.

mod cholesky;
mod gaussian_process;
mod kernel;
mod score_scale;
mod seed_means;
mod unit_cube;

pub use gaussian_process::{GaussianProcess, Hyperparameters, Prediction, Scatter, TrainingPoint};
pub use kernel::{Kernel, VariancePriors, rational_quadratic};
pub use score_scale::{ScoreScale, mean};
pub use seed_means::{CompletedTrial, Posterior, SeedMeans, SeedOutcome, is_noiseless};
pub use unit_cube::{Dimension, Features, PriorMean, UnitPoint, features, locate};
