//! Watches what a running attempt does with its slot: how fast it reports, and whether it is idle.

use std::cell::RefCell;
use std::collections::HashSet;
use std::convert::Infallible;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::table::{Booking, Slots};
use super::watch::on_another_thread;
use crate::agent::outbox::Outbox;
use crate::agent::platform;
use crate::agent::reports::Reports;
use crate::wire::{AttemptId, FromAgent};

const BETWEEN_LOOKS_AT_STEPS: Duration = Duration::from_millis(100);
/// The threads of a logger or a tracker go on in a run that hangs, and use less of a core than this.
const IDLE_SHARE_OF_A_CORE: f64 = 0.02;

pub struct WatchedAttempt<'a> {
    pub id: AttemptId,
    pub booking: &'a Booking,
    pub reports: &'a Reports,
    /// The pid of its supervisor, below which all its processes are.
    pub supervisor: i32,
    pub log: PathBuf,
    pub idle_check: Duration,
}

impl WatchedAttempt<'_> {
    pub async fn watch(&self, slots: &RefCell<Slots>, outbox: &Outbox) -> Infallible {
        tokio::select! {
            never = self.pass_on_steps(slots) => never,
            never = self.tell_of_idleness(slots, outbox) => never,
        }
    }

    async fn pass_on_steps(&self, slots: &RefCell<Slots>) -> Infallible {
        while slots.borrow().measures_sharing(self.booking) {
            tokio::time::sleep(BETWEEN_LOOKS_AT_STEPS).await;
            if let Some((at, step)) = self.reports.latest() {
                slots
                    .borrow_mut()
                    .on_report(self.booking, at, step.as_f64());
            }
        }
        std::future::pending().await
    }

    /// The checks are counted rather than timed, so the time for which the host was suspended is not
    /// taken for idleness.
    async fn tell_of_idleness(&self, slots: &RefCell<Slots>, outbox: &Outbox) -> Infallible {
        let most_idle_ticks = self.idle_check.as_secs_f64()
            * procfs::ticks_per_second() as f64
            * IDLE_SHARE_OF_A_CORE;
        let (mut idle_for, mut before) = (Duration::ZERO, None::<Traces>);
        loop {
            let since = Instant::now();
            tokio::time::sleep(self.idle_check).await;
            let has_reported = self.reports.latest().is_some_and(|(at, _)| at >= since);
            if has_reported || slots.borrow().was_busy_since(self.booking, since) {
                (idle_for, before) = (Duration::ZERO, None);
                continue;
            }
            let (supervisor, log) = (self.supervisor, self.log.clone());
            let now = on_another_thread(move || Traces::read(supervisor, &log)).await;
            let is_idle = now.zip(before).is_some_and(|(now, before)| {
                now.log_length == before.log_length
                    && now.cpu_ticks.abs_diff(before.cpu_ticks) as f64 <= most_idle_ticks
            });
            before = now;
            if is_idle {
                idle_for += self.idle_check;
                outbox.send(&FromAgent::Idle(self.id, idle_for));
            } else {
                idle_for = Duration::ZERO;
            }
        }
    }
}

/// What a run that works keeps changing.
#[derive(Clone, Copy)]
struct Traces {
    log_length: u64,
    cpu_ticks: u64,
}

impl Traces {
    /// `None` where the run's processes or its log cannot be seen.
    fn read(supervisor: i32, log: &std::path::Path) -> Option<Self> {
        let (mut family, mut cpu_ticks) = (HashSet::from([supervisor]), None);
        for process in platform::descendants(|_| false) {
            if family.contains(&process.parent) {
                family.insert(process.pid);
                *cpu_ticks.get_or_insert(0) += process.cpu_ticks;
            }
        }
        Some(Self {
            log_length: log.metadata().ok()?.len(),
            cpu_ticks: cpu_ticks?,
        })
    }
}
