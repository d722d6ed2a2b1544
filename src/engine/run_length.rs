//! How long a full run takes.

use std::collections::VecDeque;

use crate::study::{Attempt, Ending, Millis, Study};

const REMEMBERED: usize = 21;

/// The lengths of the latest attempts that completed.
#[derive(Default)]
pub struct RunLength {
    lengths: VecDeque<Millis>,
    pub expected: Option<Millis>,
}

impl RunLength {
    pub fn of(study: &Study) -> Self {
        let mut lengths = Self::default();
        let recent = study.runs.len().saturating_sub(50 * REMEMBERED);
        study.runs[recent..]
            .iter()
            .filter_map(|run| run.attempts.last())
            .for_each(|attempt| lengths.note(attempt));
        lengths
    }

    pub fn note(&mut self, attempt: &Attempt) {
        let Some((ended, Ending::Completed)) = attempt.ended else {
            return;
        };
        if self.lengths.len() == REMEMBERED {
            self.lengths.pop_front();
        }
        self.lengths
            .push_back(ended.saturating_sub(attempt.started));
        let mut sorted = Vec::from(self.lengths.clone());
        sorted.sort_unstable();
        // The upper quartile and a margin: a run that is cut off costs more than a slot left empty.
        let length = sorted[sorted.len() * 3 / 4];
        self.expected = Some(length.saturating_add(length / 20));
    }
}
