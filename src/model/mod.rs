//! A statistical model of results over the parameter space, which the sampler and the estimates share.

mod cholesky;
mod gaussian_process;
mod kernel;
mod unit_cube;

pub use gaussian_process::{GaussianProcess, Hyperparameters};
pub use kernel::{Kernel, rational_quadratic};
pub use unit_cube::{Dimension, Features, UnitPoint, centre_preference, features, locate};
