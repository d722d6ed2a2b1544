//! One card over time: whether it is idle, who has claimed it, and how many of our attempts it carries.

use std::time::{Duration, Instant};

use super::driver::GpuReading;
use super::headroom::{Headroom, host_memory};
use super::selection::Candidate;
use super::sharing::Sharing;
use crate::agent::claim::Claim;
use crate::wire::{GpuStatus, Idle, RunId};

/// A card must stay under the limits for this long, since a busy one dips between batches.
const IDLE_TIME: Duration = Duration::from_secs(1);
/// A claim outlasts its last attempt by this long, so that the card is still ours for the next.
const KEPT_TIME: Duration = Duration::from_secs(5);
/// A desktop on a card keeps its utilization under this percentage.
const LEAST_BUSY_PERCENT: u32 = 5;

pub struct Gpu {
    pub candidate: Candidate,
    /// The attempts that have booked the card.
    pub load: u32,
    /// Those of them whose processes have ended, and whose failure is being looked into.
    pub failed: u32,
    pub reading: GpuReading,
    pub quarantine: Option<Quarantine>,
    /// The card was once blamed for memory that may have been our own runs', and that has not proved right.
    pub was_blamed_in_doubt: bool,
    /// Only under `runs_per_gpu = "auto"`.
    pub sharing: Option<Sharing>,
    pub headroom: Headroom,
    /// When the card last worked, or could not say whether it did.
    pub last_busy: Instant,
    /// `None` for a card that the study asked for outright, which is used however busy or claimed it is.
    limits: Option<Idle>,
    claim: Option<Claim>,
    claimed_by_another: bool,
    unused_since: Instant,
    quiet_since: Option<Instant>,
    is_idle: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum GpuState {
    Usable,
    /// It looks idle, but has not for long enough.
    Settling,
    Busy,
    Claimed,
    Quarantined,
    Faulty,
    Excluded,
}

/// A card that made a run fail gets no other until the obstacle has gone.
pub struct Quarantine {
    pub obstacle: Obstacle,
    pub run: RunId,
    pub reason: String,
    pub last_obstructed: Instant,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Obstacle {
    /// Other programs hold at least this percentage of the card's memory.
    Filled(f64),
    /// A run has met a hardware error on it. No reading shows when that is mended.
    Damaged,
    /// The card's mode allows one process, and it has one.
    Occupied,
}

impl Gpu {
    pub fn new(candidate: Candidate, limits: Option<Idle>, sharing: Option<Sharing>) -> Self {
        Self {
            candidate,
            load: 0,
            failed: 0,
            reading: GpuReading::default(),
            quarantine: None,
            was_blamed_in_doubt: false,
            sharing,
            headroom: Headroom::default(),
            last_busy: Instant::now(),
            limits,
            claim: None,
            claimed_by_another: false,
            unused_since: Instant::now(),
            quiet_since: None,
            is_idle: false,
        }
    }

    /// `found` is this card under new `[resources]`, if they see it at all.
    pub fn adopt(&mut self, found: Option<Self>) {
        match found {
            Some(found) if self.load == 0 && !self.is_ours() && self.quarantine.is_none() => {
                *self = found
            }
            Some(Self {
                candidate,
                limits,
                sharing,
                ..
            }) => {
                (self.candidate, self.limits) = (candidate, limits);
                // What has been measured still holds after a change to another key.
                self.sharing = sharing.map(|new| self.sharing.take().unwrap_or(new));
            }
            None => {
                self.candidate.excluded = Some("no longer asked for by `resources.gpus`".into())
            }
        }
        self.give_up_if_excluded();
    }

    /// An excluded card is not read, so its claim would never lapse.
    fn give_up_if_excluded(&mut self) {
        if self.load == 0 && self.state() == GpuState::Excluded {
            self.unclaim();
        }
    }

    pub fn state(&self) -> GpuState {
        match () {
            _ if self.candidate.excluded.is_some() => GpuState::Excluded,
            _ if self.reading.fault.is_some() => GpuState::Faulty,
            _ if self.quarantine.is_some() => GpuState::Quarantined,
            // The readings of a card that we have claimed are ignored, since our own runs make it look busy.
            _ if self.limits.is_none() || self.is_ours() => GpuState::Usable,
            _ if self.claimed_by_another => GpuState::Claimed,
            _ if self.is_idle => GpuState::Usable,
            _ if self.quiet_since.is_some() => GpuState::Settling,
            _ => GpuState::Busy,
        }
    }

    pub fn is_ours(&self) -> bool {
        self.claim.is_some()
    }

    /// How many more attempts fit on the card.
    pub fn room(&self, runs_per_gpu: Option<u32>) -> u32 {
        let measured = self.sharing.as_ref().map(Sharing::limit);
        let limit = match runs_per_gpu.or(measured) {
            Some(limit) if !self.reading.is_exclusive => limit,
            _ => 1,
        };
        limit.saturating_sub(self.load)
    }

    /// Whether anything depends on the card's memory and processes.
    pub fn needs_full_reading(&self) -> bool {
        self.quarantine.is_some()
            || self.sharing.is_some()
            || self.failed > 0
            || (self.limits.is_some() && self.load == 0)
    }

    pub fn observe(&mut self, reading: GpuReading, is_full: bool, now: Instant) {
        self.reading = reading;
        let utilization = self.reading.utilization;
        if utilization.is_none_or(|percent| percent >= LEAST_BUSY_PERCENT) {
            self.last_busy = now;
        }
        if is_full && let Some((used, total)) = self.memory() {
            self.headroom.observe(used, total, self.load);
        }
        let is_quiet = is_full
            && self.reading.fault.is_none()
            && self
                .limits
                .as_ref()
                .is_some_and(|limits| self.is_under(limits));
        self.quiet_since = is_quiet.then(|| self.quiet_since.unwrap_or(now));
        self.is_idle = self
            .quiet_since
            .is_some_and(|since| now - since >= IDLE_TIME);
        if self.load == 0 && now.saturating_duration_since(self.unused_since) >= KEPT_TIME {
            self.claim = None;
        }
        self.claimed_by_another = !self.is_ours() && Claim::is_held(&self.claim_name());
        if is_full {
            self.review_quarantine(now);
        }
    }

    fn review_quarantine(&mut self, now: Instant) {
        let Some(mut quarantine) = self.quarantine.take() else {
            return;
        };
        if self.has(quarantine.obstacle) {
            quarantine.last_obstructed = now;
            self.was_blamed_in_doubt &= self.is_in_doubt();
        }
        self.quarantine =
            Some(quarantine).filter(|kept| now - kept.last_obstructed < 2 * IDLE_TIME);
    }

    /// The bytes in use and in all. A GH200 keeps the pages of processes that have gone, and a GB10
    /// gives no total since it uses the host's memory, but both tell what each process holds.
    fn memory(&self) -> Option<(u64, u64)> {
        let card = &self.candidate.card;
        let total = match self.reading.memory {
            Some(memory) if !card.is_numa_node => return Some(memory),
            Some((_, total)) => total,
            None if card.mig.is_some() || card.partition.is_some() => return None,
            None => host_memory()?.1,
        };
        let mut processes = self.reading.processes.as_ref()?.iter();
        let used = processes.try_fold(0, |sum, process| process.bytes?.checked_add(sum))?;
        Some((used, total))
    }

    fn is_under(&self, limits: &Idle) -> bool {
        let under = |percent: f64, limit: f64| percent < limit || percent == 0.0 || limit >= 100.0;
        let memory = self.memory();
        // With no memory reading to go by, only its process shows a job that holds the card and is between batches.
        let has_only_processes = memory.is_none() && limits.memory < 100.0;
        let most_processes = if self.reading.is_exclusive {
            Some(0)
        } else {
            limits.processes.or(has_only_processes.then_some(0))
        };
        self.reading
            .utilization
            .is_none_or(|percent| under(percent.into(), limits.utilization))
            && memory.is_none_or(|(used, total)| {
                under(100.0 * used as f64 / total as f64, limits.memory)
            })
            && self
                .reading
                .process_count()
                .zip(most_processes)
                .is_none_or(|(count, most)| count <= most)
    }

    pub fn has(&self, obstacle: Obstacle) -> bool {
        match obstacle {
            Obstacle::Filled(limit) => self
                .foreign_percent()
                .is_some_and(|percent| percent >= limit),
            Obstacle::Damaged => true,
            Obstacle::Occupied => {
                self.reading.is_exclusive
                    && (self.load > self.failed || self.reading.process_count() > Some(0))
            }
        }
    }

    /// The bytes in use that are not known to be our attempts', and the bytes in all.
    pub fn foreign_memory(&self) -> Option<(u64, u64)> {
        let (used, total) = self.reading.memory?;
        let held_by = |ours: bool| {
            let processes = self
                .reading
                .processes
                .iter()
                .flatten()
                .filter(|process| process.is_ours == ours);
            processes
                .filter_map(|process| process.bytes)
                .fold(0, u64::saturating_add)
        };
        Some((
            if self.candidate.card.is_numa_node {
                held_by(false)
            } else {
                used.saturating_sub(held_by(true))
            },
            total,
        ))
    }

    pub fn foreign_percent(&self) -> Option<f64> {
        self.foreign_memory()
            .map(|(bytes, total)| 100.0 * bytes as f64 / total as f64)
    }

    /// Whether memory of our live attempts may be counted as foreign. In a container the driver lists processes by the
    /// host's pids, and under WSL it does not give their memory.
    pub fn is_in_doubt(&self) -> bool {
        let ours = self
            .reading
            .processes
            .iter()
            .flatten()
            .filter(|process| process.is_ours && process.bytes.is_some());
        self.load > self.failed && ours.count() == 0
    }

    fn claim_name(&self) -> String {
        let card = &self.candidate.card;
        match (card.uuid(), card.partition) {
            (Some(uuid), Some(partition)) => format!("gpu/{uuid}/{partition}"),
            (uuid, _) => format!("gpu/{}", uuid.unwrap_or(&self.candidate.entry)),
        }
    }

    /// Returns whether the card may be used. One that was asked for outright is claimed only to keep others off it.
    pub fn claim(&mut self, holder: &str) -> bool {
        if !self.is_ours() {
            self.claim = Claim::take(&self.claim_name()).map(|claim| claim.signed(holder));
            self.claimed_by_another = !self.is_ours();
        }
        self.state() == GpuState::Usable
    }

    pub fn unclaim(&mut self) {
        self.claim = None;
    }

    pub fn unload(&mut self) {
        self.load -= 1;
        self.unused_since = Instant::now();
        self.give_up_if_excluded();
    }

    pub fn note(&self) -> String {
        format!("GPU {}: {}", self.candidate.entry, self.reason())
    }

    fn reason(&self) -> String {
        match self.state() {
            GpuState::Excluded => self.candidate.excluded.clone().unwrap_or_default(),
            GpuState::Faulty => self.reading.fault.clone().unwrap_or_default(),
            GpuState::Quarantined => self
                .quarantine
                .as_ref()
                .map(|kept| kept.reason.clone())
                .unwrap_or_default(),
            GpuState::Claimed => match Claim::holder(&self.claim_name()) {
                Some(holder) => format!("claimed by another study ({holder})"),
                None => "claimed by another study".into(),
            },
            GpuState::Usable if self.limits.is_none() => {
                "asked for by `resources.gpus`, busy or not".into()
            }
            GpuState::Usable => "idle".into(),
            GpuState::Settling => "idle for less than a second".into(),
            GpuState::Busy => {
                let processes = self.reading.process_count().filter(|count| *count > 0);
                let readings = [
                    self.reading
                        .utilization
                        .map(|percent| format!("{percent}% utilization")),
                    self.memory()
                        .map(|(used, total)| format!("{} of {} MiB used", used >> 20, total >> 20)),
                    processes.map(|count| {
                        format!("{count} process{}", if count > 1 { "es" } else { "" })
                    }),
                    self.reading
                        .is_exclusive
                        .then(|| "exclusive-process mode".to_owned()),
                ];
                format!(
                    "busy ({})",
                    readings
                        .into_iter()
                        .flatten()
                        .collect::<Vec<_>>()
                        .join(", ")
                )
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
            processes: self.reading.process_count(),
            usable: self.state() == GpuState::Usable,
            reason: self.reason(),
        }
    }
}
