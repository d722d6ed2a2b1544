//! Counts the trials or runs that have ended, as they end and as failed ones are requeued.

use std::collections::BTreeSet;

use crate::progress::Completion;
use crate::study::State;

#[derive(Default)]
pub struct EndedSet {
    ended: BTreeSet<u32>,
    failed: BTreeSet<u32>,
}

impl EndedSet {
    pub fn set(&mut self, id: u32, state: State) {
        for (set, belongs) in [
            (&mut self.ended, state.has_ended()),
            (&mut self.failed, state == State::Failed),
        ] {
            if belongs {
                set.insert(id);
            } else {
                set.remove(&id);
            }
        }
    }

    pub fn completion(&self, total: Option<u64>) -> Completion {
        Completion {
            ended: self.ended.len() as u64,
            failed: self.failed.len() as u64,
            total,
        }
    }
}
