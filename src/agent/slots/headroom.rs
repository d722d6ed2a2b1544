//! How many more runs a card's memory, or the host's, would hold.

use procfs::Current;

/// Runs grow as they train, so this share of the memory is all that is planned for.
const USABLE_SHARE: f64 = 0.9;

#[derive(Clone, Copy, Default)]
pub struct Headroom {
    /// The bytes in use when none of the study's runs was there.
    without_runs: u64,
    /// The most bytes in use lately.
    peak: u64,
    total: Option<u64>,
}

impl Headroom {
    pub fn observe(&mut self, used: u64, total: u64, runs: u32) {
        self.without_runs = if runs == 0 && self.total.is_none() {
            used
        } else {
            self.without_runs.min(used)
        };
        self.peak = self.peak.max(used);
        self.total = Some(total);
    }

    pub fn forget_peak(&mut self) {
        self.peak = 0;
    }

    /// Beside this many runs, and of their mean size. With no reading there is no known bound.
    pub fn room(&self, runs: u32) -> u32 {
        let Some(total) = self.total else {
            return u32::MAX;
        };
        let free = total as f64 * USABLE_SHARE - self.peak as f64;
        let held = self.peak.saturating_sub(self.without_runs).max(1);
        (free / held as f64 * f64::from(runs.max(1))) as u32
    }
}

/// The host's bytes in use and in all. What the kernel would free on demand is not in use.
pub fn host_memory() -> Option<(u64, u64)> {
    let memory = procfs::Meminfo::current().ok()?;
    let used = memory.mem_total.saturating_sub(memory.mem_available?);
    Some((used, memory.mem_total))
}
