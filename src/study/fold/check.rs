//! Why an event cannot be applied.

use crate::spec::SpecError;

#[derive(Debug, thiserror::Error)]
pub enum StudyError {
    #[error("the stored study file cannot be read: {0}")]
    Spec(#[from] SpecError),
    #[error("{0}")]
    Impossible(&'static str),
    /// What the user asked of this start cannot be done, for this cause.
    #[error("{0}")]
    Refused(String),
}

pub type Applied = Result<(), StudyError>;

pub fn require(holds: bool, otherwise: &'static str) -> Applied {
    if holds {
        Ok(())
    } else {
        Err(StudyError::Impossible(otherwise))
    }
}
