//! The regression model that the sampler and the estimates share.
