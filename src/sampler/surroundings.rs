//! What a fitted model is read together with.

use super::cube::Tried;
use super::history::TrialHistory;
use super::run_lengths::RunLengths;
use crate::spec::Spec;

pub struct Surroundings<'a> {
    pub spec: &'a Spec,
    pub history: &'a TrialHistory,
    pub tried: &'a Tried,
    pub lengths: Option<&'a RunLengths>,
}
