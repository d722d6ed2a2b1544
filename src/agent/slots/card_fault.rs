//! Decides whether an attempt failed because of its card rather than its own values, and quarantines such a card.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use super::gpu::{Gpu, GpuState, Obstacle, Quarantine};
use super::sharing::Sharing;
use super::table::{Booking, Slots};
use super::watch::poll;
use crate::wire::{Ended, RunId};

/// After this many, a run's failure is its own, so that no run is started again for ever.
const MOST_EXCUSES: u32 = 3;
/// The driver may take a moment to free an ended run's memory, so an obstacle must still be there after this long.
const CONFIRM_AFTER: Duration = Duration::from_secs(1);
const DRIVER_TIMEOUT: Duration = Duration::from_secs(5);
/// A card counts as filled when others hold this many more percentage points of it than the study accepts.
const MARGIN: f64 = 10.0;
/// Leaving the last card halts the study, so that takes stronger evidence.
const MARGIN_FOR_THE_LAST_CARD: f64 = 40.0;
/// From this percentage on, a card is filled whatever the study accepts.
const FULL: f64 = 90.0;
/// CUDA's descriptions of `cudaErrorECCUncorrectable` and `cudaErrorNvlinkUncorrectable`, in lower case.
const HARDWARE_ERRORS: [&str; 2] = [
    "uncorrectable ecc error encountered",
    "uncorrectable nvlink error detected",
];

/// What the output of a failed attempt shows.
#[derive(Clone, Copy, PartialEq)]
enum Symptom {
    OutOfMemory,
    /// An error of a GPU library. cuDNN and cuBLAS report a full card as a failure to initialise.
    GpuError,
    /// The card's own memory or links have failed, which no script can cause.
    HardwareError,
    Other,
}

impl Symptom {
    fn of(ended: &Ended) -> Self {
        let tail = ended.tail.to_lowercase().replace('_', " ");
        let phrases = [
            "cuda error",
            "cudnn status",
            "cublas status",
            "hip error",
            "hipblas status",
        ];
        match () {
            _ if HARDWARE_ERRORS.iter().any(|phrase| tail.contains(phrase)) => Self::HardwareError,
            _ if ended.out_of_memory => Self::OutOfMemory,
            _ if phrases.iter().any(|phrase| tail.contains(phrase)) => Self::GpuError,
            _ => Self::Other,
        }
    }
}

/// Call it once a failed attempt's processes are gone, and before its booking is released. Returns what the card did.
pub async fn find_card_fault(
    slots: &RefCell<Slots>,
    booking: &Booking,
    run: RunId,
    ended: &Ended,
) -> Option<String> {
    let (places, symptom) = (&booking.places, Symptom::of(ended));
    if let Some(cause) = find_crowding(&mut slots.borrow_mut(), booking, symptom) {
        return Some(cause);
    }
    if places.is_empty() || slots.borrow().excuses.get(&run) >= Some(&MOST_EXCUSES) {
        return None;
    }
    let look = async || {
        let reading = poll(slots, |place, _| places.contains(&place).then_some(true));
        tokio::time::timeout(DRIVER_TIMEOUT, reading).await.ok()?;
        let slots = slots.borrow();
        let suspects = places
            .iter()
            .filter_map(|place| Some((*place, suspect(&slots, *place, symptom)?)));
        Some(suspects.collect::<Vec<_>>()).filter(|suspects| !suspects.is_empty())
    };
    places
        .iter()
        .for_each(|place| slots.borrow_mut().gpus[*place].failed += 1);
    let mut suspects = look().await;
    if suspects.is_some() {
        tokio::time::sleep(CONFIRM_AFTER).await;
        suspects = look().await;
    }
    let slots = &mut *slots.borrow_mut();
    let causes: Vec<_> = suspects
        .into_iter()
        .flatten()
        .map(|(place, suspicion)| blame(&mut slots.gpus[place], suspicion, run))
        .collect();
    places
        .iter()
        .for_each(|place| slots.gpus[*place].failed -= 1);
    if causes.is_empty() {
        // The run has now failed on a sound card, so its earlier failure was no evidence against another.
        let is_cleared =
            |blame: &mut Quarantine| blame.run == run && blame.obstacle != Obstacle::Damaged;
        slots
            .gpus
            .iter_mut()
            .for_each(|gpu| drop(gpu.quarantine.take_if(is_cleared)));
        return None;
    }
    *slots.excuses.entry(run).or_default() += 1;
    Some(causes.join("; "))
}

/// Under `runs_per_gpu = "auto"` it was `tune` that chose a run's neighbours, so a lack of memory
/// beside them is not the run's fault. Each time leaves it fewer, until it is alone.
fn find_crowding(slots: &mut Slots, booking: &Booking, symptom: Symptom) -> Option<String> {
    let is_full = |place: &usize| slots.gpus[*place].headroom.room(1) == 0;
    let lacked_memory = symptom == Symptom::OutOfMemory
        || (symptom == Symptom::GpuError && booking.places.iter().any(is_full));
    if !lacked_memory {
        return None;
    }
    let mut limit = None;
    slots.with_sharing(&booking.places, |sharing| {
        if sharing.on_out_of_memory(booking.ticket, Instant::now()) {
            limit = Some(sharing.limit());
        }
    });
    let Some(limit) = limit else {
        let all = slots.gpus.iter_mut().filter_map(|gpu| gpu.sharing.as_mut());
        all.for_each(Sharing::lift_ceiling);
        return None;
    };
    Some(format!(
        "GPU {}: memory ran out beside other runs, so it now takes {limit} at a time",
        booking.gpus.join(", ")
    ))
}

enum Suspicion {
    /// The driver says so, and that alone keeps runs off the card.
    Faulty,
    Obstructed(Obstacle),
}

fn suspect(slots: &Slots, place: usize, symptom: Symptom) -> Option<Suspicion> {
    let gpu = &slots.gpus[place];
    if gpu.state() == GpuState::Faulty {
        return Some(Suspicion::Faulty);
    }
    let others = slots.usable().filter(|(other, _)| *other != place).count();
    let margin = if others >= slots.resources.gpus_per_run as usize {
        MARGIN
    } else {
        MARGIN_FOR_THE_LAST_CARD
    };
    let filled = match symptom {
        Symptom::HardwareError => Some(Obstacle::Damaged),
        _ if gpu.was_blamed_in_doubt && gpu.is_in_doubt() && gpu.quarantine.is_none() => None,
        Symptom::OutOfMemory => Some(Obstacle::Filled((slots.accepted_memory + margin).min(FULL))),
        Symptom::GpuError => Some(Obstacle::Filled(FULL)),
        Symptom::Other => None,
    };
    [Obstacle::Occupied]
        .into_iter()
        .chain(filled)
        .find(|obstacle| gpu.has(*obstacle))
        .map(Suspicion::Obstructed)
}

fn blame(gpu: &mut Gpu, suspicion: Suspicion, run: RunId) -> String {
    if let Suspicion::Obstructed(obstacle) = suspicion {
        let (bytes, total) = gpu.foreign_memory().unwrap_or_default();
        let who = if gpu.is_in_doubt() {
            "other processes hold"
        } else {
            "another program holds"
        };
        let reason = match obstacle {
            Obstacle::Filled(_) => format!(
                "{who} {} of its {} MiB, so a run failed there",
                bytes >> 20,
                total >> 20
            ),
            Obstacle::Damaged => {
                "a run met an uncorrectable error on it, so it needs a reset".into()
            }
            Obstacle::Occupied => {
                "its exclusive-process compute mode allows one process, and another has it".into()
            }
        };
        gpu.was_blamed_in_doubt |= gpu.is_in_doubt();
        gpu.quarantine = Some(Quarantine {
            obstacle,
            run,
            reason,
            last_obstructed: Instant::now(),
        });
    }
    gpu.note()
}
