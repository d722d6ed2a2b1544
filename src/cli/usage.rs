//! The error that is the user's to correct.

/// An error in what the user typed or wrote, which exits with 2. So does a `SpecError`; any other exits with 1.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);
