//! Each run's share of the host: its threads, and under `runs_per_gpu = "auto"` its card.

use std::time::Instant;

use super::gpu::Gpu;
use super::headroom::host_memory;
use super::sharing::Sharing;
use super::table::{Booking, Slots, cores};

/// A run keeps its threads for life, so under `runs_per_gpu = "auto"` even the first leaves cores
/// for this many on each card.
const LEAST_EXPECTED_SHARERS: u32 = 4;

impl Slots {
    /// How many threads each process of a run should have, unless the run has the host to itself.
    /// Cards that others use now count too, since so do the cores that go with them.
    pub fn threads_per_process(&self) -> Option<u32> {
        let mut runs = self.most;
        let mut processes_per_run = 1;
        if self.uses_gpus() {
            let fixed = self.resources.runs_per_gpu;
            let sharers = |gpu: &Gpu| {
                let measured = gpu.sharing.as_ref().map_or(1, Sharing::limit);
                fixed.unwrap_or(measured.max(LEAST_EXPECTED_SHARERS))
            };
            let shares = self.wanted_gpus().map(sharers).fold(0, u32::saturating_add);
            processes_per_run = self.resources.gpus_per_run.max(1);
            runs = runs.min(shares / processes_per_run);
        }
        (runs > 1).then(|| (cores() / runs / processes_per_run).max(1))
    }

    /// A note on each card that carries more runs than its measured limit.
    pub(super) fn crowded_cards(&self) -> Vec<String> {
        let note = |gpu: &Gpu| {
            let (entry, limit) = (&gpu.candidate.entry, gpu.sharing.as_ref()?.limit());
            (gpu.load > limit).then(|| format!("GPU {entry} goes back to {limit} as its runs end"))
        };
        self.gpus.iter().filter_map(note).collect()
    }

    pub(super) fn with_sharing(&mut self, places: &[usize], mut act: impl FnMut(&mut Sharing)) {
        for place in places {
            if let Some(sharing) = &mut self.gpus[*place].sharing {
                act(sharing);
            }
        }
    }

    pub(super) fn measures_sharing(&self, booking: &Booking) -> bool {
        (booking.places.iter()).any(|place| self.gpus[*place].sharing.is_some())
    }

    pub(super) fn on_report(&mut self, booking: &Booking, at: Instant, step: f64) {
        self.with_sharing(&booking.places, |sharing| {
            sharing.on_report(booking.ticket, at, step)
        });
    }

    pub(super) fn was_busy_since(&self, booking: &Booking, since: Instant) -> bool {
        (booking.places.iter()).any(|place| self.gpus[*place].last_busy >= since)
    }

    /// Lets each card's limit follow what has been measured on it, under `runs_per_gpu = "auto"`.
    pub(super) fn review_sharing(&mut self) {
        if self.resources.runs_per_gpu.is_some() {
            return;
        }
        let runs = self.booked.len() as u32;
        if let Some((used, total)) = host_memory() {
            self.host_headroom.observe(used, total, runs);
        }
        // The cards may all grow at once, so each gets its part of the host's room.
        let host_room = self.host_headroom.room(runs) / self.usable().count().max(1) as u32;
        for gpu in &mut self.gpus {
            let Some(sharing) = &mut gpu.sharing else {
                continue;
            };
            let room = gpu.headroom.room(sharing.limit()).min(host_room);
            if sharing.review(Instant::now(), room) {
                gpu.headroom.forget_peak();
                self.host_headroom.forget_peak();
            }
        }
    }
}
