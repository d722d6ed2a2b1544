//! The runs that wait for a slot.

use std::collections::{BTreeSet, HashMap, VecDeque};

use crate::study::{Millis, RunId};

#[derive(Default)]
pub struct RunQueue {
    /// In the order in which they start.
    pub ready: VecDeque<RunId>,
    /// Runs that must not start before a certain time.
    delayed: BTreeSet<(Millis, RunId)>,
    /// The same times, which outlast a run's place in the queue, since a reload may queue it anew.
    not_before: HashMap<RunId, Millis>,
    /// Runs that wait for the host that has their checkpoint, each with the time until which that host may be absent.
    pub pinned: Vec<(RunId, Millis)>,
}

impl RunQueue {
    /// The run goes to the front once that time has come.
    pub fn delay(&mut self, run: RunId, not_before: Millis) {
        self.hold(run, not_before);
        self.delayed.insert((not_before, run));
    }

    /// Keeps a run that is not queued from starting before that time, should it be queued again.
    pub fn hold(&mut self, run: RunId, not_before: Millis) {
        self.not_before.insert(run, not_before);
    }

    /// Whether a run that has come to the front may start. One that may not has another place in the queue.
    pub fn admits(&mut self, run: RunId, now: Millis) -> bool {
        match self.not_before.remove(&run) {
            Some(at) if at > now => {
                self.delay(run, at);
                false
            }
            _ => self.pinned.iter().all(|(pinned, _)| *pinned != run),
        }
    }

    pub fn wake(&mut self, now: Millis) {
        while let Some(&(_, run)) = self.delayed.first().filter(|(at, _)| *at <= now) {
            self.delayed.pop_first();
            self.ready.push_front(run);
        }
    }

    pub fn next_deadline(&self, now: Millis) -> Option<Millis> {
        let absences = self
            .pinned
            .iter()
            .map(|(_, until)| *until)
            .filter(|until| *until > now);
        absences
            .chain(self.delayed.first().map(|(at, _)| *at))
            .min()
    }

    pub fn is_empty(&self) -> bool {
        self.ready.is_empty() && self.delayed.is_empty() && self.pinned.is_empty()
    }

    pub fn retain(&mut self, is_wanted: impl Fn(RunId) -> bool) {
        self.ready.retain(|run| is_wanted(*run));
        self.delayed.retain(|(_, run)| is_wanted(*run));
        self.pinned.retain(|(run, _)| is_wanted(*run));
    }
}
