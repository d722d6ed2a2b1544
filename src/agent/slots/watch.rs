//! Finds the host's cards and keeps reading them, on another thread, since a driver can take seconds to answer.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use super::driver::{Card, GpuReading};
use super::gpu::{Gpu, GpuState};
use super::table::Slots;
use super::vendor::Inventory;
use crate::agent::platform;
use crate::wire::{Capacity, GpuStatus, Gpus, Resources};

const BETWEEN_POLLS: Duration = Duration::from_secs(1);
const BETWEEN_QUICK_POLLS: Duration = Duration::from_millis(250);
/// This many quick polls span the second for which a card must be idle.
const FIRST_POLLS: usize = 5;

/// Fills in `slots`, and calls `changed` whenever they may have changed. It returns once there is nothing to watch.
pub async fn watch(
    slots: &RefCell<Slots>,
    resources: &Resources,
    most: u32,
    holder: String,
    changed: impl Fn(),
) -> Result<(), String> {
    let mut found = discover(resources, false).await?;
    found.limit(most);
    found.holder = holder;
    let uses_gpus = found.uses_gpus();
    if uses_gpus {
        found = poll_first(found).await;
        found.check_that_enough_work()?;
        found.accepted_memory = accepted_memory(&found);
    }
    slots.borrow_mut().adopt(found);
    slots.borrow_mut().review_sharing();
    changed();
    if !uses_gpus {
        return Ok(());
    }
    loop {
        tokio::time::sleep(if is_settling(slots) {
            BETWEEN_QUICK_POLLS
        } else {
            BETWEEN_POLLS
        })
        .await;
        poll(slots, |_, gpu| {
            (gpu.state() != GpuState::Excluded).then(|| gpu.needs_full_reading())
        })
        .await;
        slots.borrow_mut().review_sharing();
        changed();
    }
}

/// Under `auto` the study says what it accepts. Whoever asks for cards outright accepts the emptiest as it is now.
fn accepted_memory(slots: &Slots) -> f64 {
    match slots.resources.gpus {
        Gpus::Auto => slots.resources.idle.memory,
        _ => slots
            .usable()
            .filter_map(|(_, gpu)| gpu.foreign_percent())
            .reduce(f64::min)
            .unwrap_or(0.0),
    }
}

/// Why this host cannot give these resources, if it cannot. It reads no card.
pub fn check(resources: &Resources) -> Result<(), String> {
    Slots::new(resources.clone(), Inventory::take(&resources.gpus, false)?).map(drop)
}

/// Every card with its readings, and the slots that they would give. It claims nothing.
pub async fn survey(resources: &Resources) -> Result<(Vec<GpuStatus>, Capacity), String> {
    let found = poll_first(discover(resources, true).await?).await;
    Ok((
        found.gpus.iter().map(Gpu::status).collect(),
        found.capacity(),
    ))
}

async fn discover(resources: &Resources, every_card: bool) -> Result<Slots, String> {
    let wanted = resources.gpus.clone();
    let take = move || Inventory::take(&wanted, every_card);
    let is_slow = Inventory::needs_a_driver(&resources.gpus, every_card);
    Slots::new(
        resources.clone(),
        if is_slow {
            on_another_thread(take).await?
        } else {
            take()?
        },
    )
}

async fn poll_first(slots: Slots) -> Slots {
    let slots = RefCell::new(slots);
    poll(&slots, |_, _| Some(true)).await;
    for _ in 1..FIRST_POLLS {
        if is_settling(&slots) {
            tokio::time::sleep(BETWEEN_QUICK_POLLS).await;
            poll(&slots, |_, _| Some(true)).await;
        }
    }
    slots.into_inner()
}

fn is_settling(slots: &RefCell<Slots>) -> bool {
    slots
        .borrow()
        .gpus
        .iter()
        .any(|gpu| gpu.state() == GpuState::Settling)
}

/// `how_fully` is given each card and its place, and answers `None` for one that is not to be read.
pub(super) async fn poll(slots: &RefCell<Slots>, how_fully: impl Fn(usize, &Gpu) -> Option<bool>) {
    let driver = slots.borrow().inventory.driver;
    let wanted: Vec<(usize, Card, bool, bool)> = (slots.borrow().gpus.iter().enumerate())
        .filter_map(|(place, gpu)| {
            Some((
                place,
                gpu.candidate.card.clone(),
                how_fully(place, gpu)?,
                gpu.load > gpu.failed,
            ))
        })
        .collect();
    let read = move |(place, card, fully, has_our_runs): (usize, Card, bool, bool)| {
        let mut reading = driver.read(&card, fully);
        if has_our_runs {
            mark_our_processes(&mut reading);
        }
        (place, reading, fully)
    };
    let readings: Vec<_> = on_another_thread(move || wanted.into_iter().map(read).collect()).await;
    let now = Instant::now();
    let Slots { gpus, holder, .. } = &mut *slots.borrow_mut();
    for (place, reading, fully) in readings {
        let gpu = &mut gpus[place];
        gpu.observe(reading, fully, now);
        // A card that was asked for outright may have been another study's when it was booked.
        if gpu.load > 0 {
            gpu.claim(holder);
        }
    }
}

fn mark_our_processes(reading: &mut GpuReading) {
    let Some(processes) = reading
        .processes
        .as_mut()
        .filter(|processes| !processes.is_empty())
    else {
        return;
    };
    let ours = platform::descendants(|_| false);
    for process in processes {
        process.is_ours = ours
            .iter()
            .any(|own| own.pid.cast_unsigned() == process.pid);
    }
}

pub(super) async fn on_another_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
