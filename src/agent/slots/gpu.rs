//! One card over time: whether it is idle, who has claimed it, and how many of our attempts it carries.

use std::time::{Duration, Instant};

use super::driver::Reading;
use super::selection::Candidate;
use crate::agent::platform::Claim;
use crate::wire::{GpuStatus, Idle};

/// A card must stay under the limits for this long: a busy one dips between batches.
const IDLE_TIME: Duration = Duration::from_secs(1);
/// A claim outlasts its last attempt by this long, so that the card is still ours for the next.
const KEPT_TIME: Duration = Duration::from_secs(5);

pub struct Gpu {
    pub candidate: Candidate,
    pub load: u32,
    /// `None` for a card that the study asked for outright, which is used however busy or claimed it is.
    limits: Option<Idle>,
    reading: Reading,
    claim: Option<Claim>,
    claimed_by_another: bool,
    unused_since: Instant,
    quiet_since: Option<Instant>,
    is_idle: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Usable,
    /// It looks idle, but has not for long enough.
    Settling,
    Busy,
    Claimed,
    Faulty,
    Excluded,
}

impl Gpu {
    pub fn new(candidate: Candidate, limits: Option<Idle>) -> Self {
        Self {
            candidate,
            load: 0,
            limits,
            reading: Reading::default(),
            claim: None,
            claimed_by_another: false,
            unused_since: Instant::now(),
            quiet_since: None,
            is_idle: false,
        }
    }

    pub fn state(&self) -> State {
        match () {
            _ if self.candidate.excluded.is_some() => State::Excluded,
            _ if self.reading.fault.is_some() => State::Faulty,
            // Our own runs make a card look busy.
            _ if self.limits.is_none() || self.is_ours() => State::Usable,
            _ if self.claimed_by_another => State::Claimed,
            _ if self.is_idle => State::Usable,
            _ if self.quiet_since.is_some() => State::Settling,
            _ => State::Busy,
        }
    }

    pub fn is_ours(&self) -> bool {
        self.claim.is_some()
    }

    /// Whether anything depends on how busy it is.
    pub fn needs_full_reading(&self) -> bool {
        self.limits.is_some() && self.load == 0
    }

    pub fn observe(&mut self, reading: Reading, is_full: bool, now: Instant) {
        self.reading = reading;
        let is_quiet =
            is_full && self.reading.fault.is_none() && self.limits.as_ref().is_some_and(|limits| self.is_under(limits));
        self.quiet_since = is_quiet.then(|| self.quiet_since.unwrap_or(now));
        self.is_idle = self.quiet_since.is_some_and(|since| now - since >= IDLE_TIME);
        if self.load == 0 && now.saturating_duration_since(self.unused_since) >= KEPT_TIME {
            self.claim = None;
        }
        self.claimed_by_another = !self.is_ours() && Claim::is_held(&self.claim_name());
        if self.load > 0 {
            self.claim();
        }
    }

    fn is_under(&self, limits: &Idle) -> bool {
        let under = |percent: f64, limit: f64| percent < limit || percent == 0.0 || limit >= 100.0;
        let Reading { utilization, memory, processes, .. } = self.reading;
        // With no reading of memory, only its process shows a job that holds the card and is between batches.
        let most_processes = limits.processes.or((memory.is_none() && limits.memory < 100.0).then_some(0));
        utilization.is_none_or(|percent| under(percent.into(), limits.utilization))
            && memory.is_none_or(|(used, total)| under(100.0 * used as f64 / total as f64, limits.memory))
            && processes.zip(most_processes).is_none_or(|(count, most)| count <= most)
    }

    fn claim_name(&self) -> String {
        format!("gpu/{}", self.candidate.card.uuid().unwrap_or(&self.candidate.entry))
    }

    /// Returns whether the card may be used. One that was asked for outright is claimed only to keep others off it.
    pub fn claim(&mut self) -> bool {
        if !self.is_ours() {
            self.claim = Claim::take(&self.claim_name());
            self.claimed_by_another = !self.is_ours();
        }
        self.state() == State::Usable
    }

    pub fn unclaim(&mut self) {
        self.claim = None;
    }

    pub fn unload(&mut self) {
        self.load -= 1;
        self.unused_since = Instant::now();
    }

    pub fn note(&self) -> String {
        format!("GPU {}: {}", self.candidate.entry, self.reason())
    }

    fn reason(&self) -> String {
        match self.state() {
            State::Excluded => self.candidate.excluded.clone().unwrap_or_default(),
            State::Faulty => self.reading.fault.clone().unwrap_or_default(),
            State::Claimed => "claimed by another study".into(),
            State::Usable if self.limits.is_none() => "asked for by `resources.gpus`, busy or not".into(),
            State::Usable => "idle".into(),
            State::Settling => "idle for less than a second".into(),
            State::Busy => {
                let Reading { utilization, memory, processes, .. } = self.reading;
                let readings = [
                    utilization.map(|percent| format!("{percent}% utilization")),
                    memory.map(|(used, total)| format!("{} of {} MiB used", used >> 20, total >> 20)),
                    processes
                        .filter(|count| *count > 0)
                        .map(|count| format!("{count} process{}", if count > 1 { "es" } else { "" })),
                ];
                format!("busy ({})", readings.into_iter().flatten().collect::<Vec<_>>().join(", "))
            }
        }
    }

    pub fn status(&self) -> GpuStatus {
        GpuStatus {
            id: self.candidate.entry.clone(),
            uuid: self.candidate.card.uuid().map(str::to_owned),
            name: self.candidate.card.name.clone(),
            utilization: self.reading.utilization,
            memory_used_mib: self.reading.memory.map(|(used, _)| used >> 20),
            memory_total_mib: self.reading.memory.map(|(_, total)| total >> 20),
            processes: self.reading.processes,
            usable: self.state() == State::Usable,
            reason: self.reason(),
        }
    }
}
