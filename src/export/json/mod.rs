//! The JSON forms of a study and its trials. Their fields are kept for good, and none holds a secret.

mod commands;
mod curve;
mod space;
mod trial;
mod writer;

pub use commands::{best, export, status};
pub use trial::trial;
pub use writer::{write, write_for_yaml_readers};
