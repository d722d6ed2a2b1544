//! The hosts that attempts can run on, and which of them gets the next one.

use std::time::Duration;

use crate::study::{Millis, millis};
use crate::wire::{Capacity, HostId};

/// A short wait spares a new trip through the queue when more work is about to come.
const IDLE_BEFORE_RELEASE: Millis = 5_000;

/// When a job began to serve the study, and when it expires.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    pub began: Millis,
    pub ends: Millis,
}

impl Term {
    pub fn starting(now: Millis, left: Duration) -> Self {
        Self {
            began: now,
            ends: now.saturating_add(millis(left)),
        }
    }

    pub fn length(self) -> Millis {
        self.ends - self.began
    }
}

#[derive(Clone, Debug)]
pub struct ConnectedHost {
    pub name: String,
    /// `None` until the agent has said.
    pub capacity: Option<Capacity>,
    /// Attempts sent to it that have not ended.
    pub booked: u32,
    pub(super) rented: bool,
    pub(super) allocation: Option<Term>,
    /// The most cards that it has ever had for the study.
    pub(super) most_gpus: u32,
    /// Those that its agent was last told to avoid.
    pub(super) resting_cards: Vec<String>,
    pub(super) idle_since: Millis,
    /// Why it takes no more attempts.
    pub(super) leaving: Option<String>,
    /// Its attempts have been told that its allocation is about to end.
    pub(super) was_warned: bool,
}

impl ConnectedHost {
    pub fn slots(&self) -> u32 {
        match &self.capacity {
            Some(capacity) if self.leaving.is_none() => capacity.slots,
            _ => 0,
        }
    }

    /// Whether a run of this length would end before the allocation does. `goes_on` says that the study has more jobs to
    /// come, or that its runs can resume.
    pub(super) fn has_time_for(&self, length: Option<Millis>, now: Millis, goes_on: bool) -> bool {
        let (Some(length), Some(term)) = (length, self.allocation) else {
            return true;
        };
        // Waiting for another allocation is no help to a run that no allocation could hold.
        let could_never_fit = length > term.length() && (self.rented || goes_on);
        could_never_fit || now.saturating_add(length) <= term.ends
    }

    pub(super) fn release_at(&self) -> Option<Millis> {
        let idle = self.rented && self.booked == 0 && self.slots() > 0;
        idle.then_some(self.idle_since + IDLE_BEFORE_RELEASE)
    }
}

/// The host with a free slot whose slots are least full, so that runs spread out.
pub(super) fn least_loaded<'a>(
    hosts: impl Iterator<Item = (&'a HostId, &'a ConnectedHost)>,
) -> Option<HostId> {
    let load = |host: &ConnectedHost, other: &ConnectedHost| {
        u64::from(host.booked) * u64::from(other.slots())
    };
    let free = hosts.filter(|(_, host)| host.booked < host.slots());
    free.min_by(|(_, a), (_, b)| load(a, b).cmp(&load(b, a)))
        .map(|(id, _)| *id)
}

/// The job that the study itself runs in, where its end is the study's too.
#[derive(Clone, Copy, PartialEq)]
pub enum OwnJob {
    Running(Term),
    /// The runs have been told to save.
    Ending,
}
