//! Turns a stream of reports into rung values and a score, in memory that does not grow with the stream.

use super::{Ladder, Progress};
use crate::spec::Spec;

#[derive(Clone, Debug)]
pub struct Scorer {}

impl Scorer {
    pub fn new(_spec: &Spec, _ladder: Option<&Ladder>) -> Self {
        todo!()
    }

    /// Takes a report. One whose step is not above all earlier ones is ignored, and gives `false`.
    pub fn push(&mut self, _step: u64, _reward: f64) -> bool {
        todo!()
    }

    pub fn finish(&mut self, _reward: f64) {
        todo!()
    }

    /// `None` before any report or `finish`.
    pub fn progress(&self) -> Option<Progress> {
        todo!()
    }
}
