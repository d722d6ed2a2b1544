//! Finds the host's cards and keeps reading them, on another thread, since the driver can take seconds to answer.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use super::Slots;
use super::driver::{Card, Driver, Reading};
use super::gpu::State;
use super::selection::{self, MASK};
use crate::wire::{Capacity, GpuStatus, Gpus, Resources};

const BETWEEN_LOOKS: Duration = Duration::from_secs(1);
const BETWEEN_CLOSE_LOOKS: Duration = Duration::from_millis(250);
/// So many close looks span the second for which a card must be idle.
const FIRST_LOOKS: usize = 5;

/// Fills in `slots`, and calls `changed` whenever they may have changed. It returns once there is nothing to watch.
pub async fn watch(slots: &RefCell<Slots>, resources: &Resources, most: u32, changed: impl Fn()) -> Result<(), String> {
    let (mut found, driver) = discover(resources, false).await?;
    let driver = driver.filter(|_| found.uses_gpus());
    found.limit(most);
    let found = RefCell::new(found);
    look_first(&found, driver).await;
    if driver.is_some() {
        found.borrow().check_that_enough_work()?;
    }
    slots.swap(&found);
    changed();
    while driver.is_some() {
        let pause = if is_settling(slots) { BETWEEN_CLOSE_LOOKS } else { BETWEEN_LOOKS };
        tokio::time::sleep(pause).await;
        look(slots, driver, false).await;
        changed();
    }
    Ok(())
}

/// Every card with its readings, and the slots that they would give. It claims nothing.
pub async fn survey(resources: &Resources) -> Result<(Vec<GpuStatus>, Capacity), String> {
    let (found, driver) = discover(resources, true).await?;
    let found = RefCell::new(found);
    look_first(&found, driver).await;
    let found = found.into_inner();
    Ok((found.gpus.iter().map(|gpu| gpu.status()).collect(), found.capacity()))
}

/// Unless `every_card` is wanted, a study that will use CPUs leaves the driver alone, so a broken one does no harm.
async fn discover(resources: &Resources, every_card: bool) -> Result<(Slots, Option<Driver>), String> {
    let mask = std::env::var_os(MASK).map(|mask| mask.to_string_lossy().into_owned());
    let wants_none = resources.gpus == Gpus::None;
    let is_moot = wants_none || mask.as_ref().is_some_and(|mask| selection::entries(mask).next().is_none());
    let load = || Driver::load()?.map(|driver| driver.cards().map(|cards| (driver, cards))).transpose();
    let loaded = match (is_moot, every_card) {
        (false, _) => aside(load).await?,
        (true, true) => aside(load).await.unwrap_or_default(),
        (true, false) => None,
    };
    let (driver, cards) = match (loaded, &mask) {
        (Some((driver, cards)), _) => (Some(driver), cards),
        (None, Some(mask)) if resources.gpus != Gpus::Auto && !wants_none => (None, selection::unseen(mask)),
        (None, _) => (None, Vec::new()),
    };
    let candidates = selection::select(&cards, mask.as_deref(), resources)?;
    Ok((Slots::new(resources.clone(), mask, candidates), driver))
}

async fn look_first(slots: &RefCell<Slots>, driver: Option<Driver>) {
    look(slots, driver, true).await;
    for _ in 1..FIRST_LOOKS {
        if is_settling(slots) {
            tokio::time::sleep(BETWEEN_CLOSE_LOOKS).await;
            look(slots, driver, true).await;
        }
    }
}

fn is_settling(slots: &RefCell<Slots>) -> bool {
    slots.borrow().gpus.iter().any(|gpu| gpu.state() == State::Settling)
}

async fn look(slots: &RefCell<Slots>, driver: Option<Driver>, at_everything: bool) {
    let Some(driver) = driver else { return };
    let wanted: Vec<(usize, Card, bool)> = (slots.borrow().gpus.iter().enumerate())
        .filter(|(_, gpu)| at_everything || gpu.state() != State::Excluded)
        .map(|(place, gpu)| (place, gpu.candidate.card.clone(), at_everything || gpu.needs_full_reading()))
        .collect();
    let read = move |(place, card, fully): (usize, Card, bool)| (place, driver.read(&card, fully), fully);
    let readings: Vec<(usize, Reading, bool)> = aside(move || wanted.into_iter().map(read).collect()).await;
    let now = Instant::now();
    for (place, reading, fully) in readings {
        slots.borrow_mut().gpus[place].observe(reading, fully, now);
    }
}

async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
