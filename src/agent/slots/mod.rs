//! The host's slots: how many there are now, and which cards a new attempt gets.

mod driver;
mod gpu;
mod selection;
#[cfg(test)]
mod tests;
mod watch;

use std::collections::BTreeSet;

pub use watch::{survey, watch};

use crate::wire::{Capacity, Gpus, Resources};
use gpu::{Gpu, State};
use selection::MASK;

const TO_USE_CPUS: &str = r#"to run on CPUs, set `gpus = "none"` under [resources]"#;
const TO_USE_BUSY_GPUS: &str = r#"to use busy cards, raise `idle` or set `gpus = "all"` under [resources]"#;
const ORDER: &str = "CUDA_DEVICE_ORDER";
const MOST_CPU_SLOTS: usize = 8;

#[derive(Default)]
pub struct Slots {
    resources: Resources,
    inherited_mask: Option<String>,
    gpus: Vec<Gpu>,
    /// The most attempts at once, whatever the cards allow. It is 0 until the host has been looked at.
    most: u32,
    /// Notes that hold for as long as the agent runs.
    notes: Vec<String>,
    booked: BTreeSet<u32>,
    /// What the coordinator last heard: the slots, and which cards were left out.
    told: Option<(u32, Vec<Option<State>>)>,
}

pub struct Booking {
    pub slot: u32,
    /// As the host names them.
    pub gpus: Vec<String>,
    pub device: String,
    pub env: Vec<(String, String)>,
    places: Vec<usize>,
}

impl Slots {
    fn new(resources: Resources, inherited_mask: Option<String>, candidates: Vec<selection::Candidate>) -> Self {
        let limits = (resources.gpus == Gpus::Auto).then_some(&resources.idle);
        let gpus = candidates.into_iter().map(|candidate| Gpu::new(candidate, limits.cloned())).collect();
        let mut slots = Self { resources, inherited_mask, gpus, ..Self::default() };
        let cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_CPU_SLOTS) as u32);
        slots.most = slots.resources.parallel.unwrap_or_else(|| if slots.uses_gpus() { u32::MAX } else { cores() });
        slots.notes.extend(slots.mask_note());
        slots
    }

    fn mask_note(&self) -> Option<String> {
        let mask = self.inherited_mask.as_ref().filter(|_| self.resources.gpus == Gpus::Auto)?;
        let first = &self.gpus.first()?.candidate.card;
        if !self.uses_gpus() {
            return Some(format!("{MASK}={mask} hides every GPU, so runs use CPUs"));
        }
        let is_mixed = self
            .gpus
            .iter()
            .any(|gpu| gpu.candidate.card.name.as_ref().zip(first.name.as_ref()).is_some_and(|(a, b)| a != b));
        let may_differ = is_mixed && !mask.contains('-') && std::env::var(ORDER).as_deref() != Ok("PCI_BUS_ID");
        may_differ
            .then(|| format!("these GPUs differ, so CUDA may number them unlike nvidia-smi: export {ORDER}=PCI_BUS_ID"))
    }

    /// Keeps the attempts to as many as there are file descriptors for.
    fn limit(&mut self, most: u32) {
        let on_gpus = (self.gpus.len() as u32).saturating_mul(self.resources.runs_per_gpu);
        if most < self.most.min(if self.uses_gpus() { on_gpus } else { u32::MAX }) {
            self.most = most;
            self.notes.push(format!("the limit on open files allows {most} runs at once; raise `ulimit -n`"));
        }
    }

    /// A busy card may come free, but waiting will not mend a broken one.
    fn check_that_enough_work(&self) -> Result<(), String> {
        let working = self.gpus.iter().filter(|gpu| !matches!(gpu.state(), State::Faulty | State::Excluded)).count();
        if working >= self.resources.gpus_per_run as usize {
            return Ok(());
        }
        let faults: Vec<_> = self.gpus.iter().filter(|gpu| gpu.state() == State::Faulty).map(Gpu::note).collect();
        Err(format!("too few GPUs work ({}); {TO_USE_CPUS}", faults.join("; ")))
    }

    fn uses_gpus(&self) -> bool {
        self.gpus.iter().any(|gpu| gpu.state() != State::Excluded)
    }

    fn usable(&self) -> impl Iterator<Item = (usize, &Gpu)> {
        self.gpus.iter().enumerate().filter(|(_, gpu)| gpu.state() == State::Usable)
    }

    fn count(&self) -> u32 {
        if !self.uses_gpus() {
            return self.most;
        }
        let room: Vec<_> = self.usable().map(|(_, gpu)| self.resources.runs_per_gpu - gpu.load).collect();
        runs_that_fit(&room, self.resources.gpus_per_run).saturating_add(self.booked.len() as u32).min(self.most)
    }

    fn capacity(&self) -> Capacity {
        let is_left_out = |gpu: &&Gpu| !matches!(gpu.state(), State::Usable | State::Excluded);
        let left_out = self.gpus.iter().filter(is_left_out);
        let mut notes: Vec<_> = left_out.map(Gpu::note).collect();
        let (usable, wanted) = (self.usable().count() as u32, self.resources.gpus_per_run);
        if (1..wanted).contains(&usable) {
            notes.push(format!("a run needs {wanted} GPUs, and only {usable} can be had"));
        }
        if self.gpus.iter().any(|gpu| matches!(gpu.state(), State::Busy | State::Claimed)) {
            notes.push(TO_USE_BUSY_GPUS.into());
        }
        notes.extend(self.notes.iter().cloned());
        Capacity { slots: self.count(), gpus: usable, note: (!notes.is_empty()).then(|| notes.join("; ")) }
    }

    /// The capacity, if it has changed in more than its readings since this last returned it.
    pub fn news(&mut self) -> Option<Capacity> {
        // A card that dips and is busy again is no news.
        let lasting = |gpu: &Gpu| Some(gpu.state()).filter(|state| !matches!(state, State::Busy | State::Settling));
        let now = Some((self.count(), self.gpus.iter().map(lasting).collect()));
        (self.most > 0 && self.told != now).then(|| {
            self.told = now;
            self.capacity()
        })
    }

    /// `None` when every slot is booked, or another study has just claimed the cards.
    pub fn book(&mut self) -> Option<Booking> {
        let slot = (0..self.most).find(|slot| !self.booked.contains(slot))?;
        let places = if self.uses_gpus() { self.claim_cards()? } else { Vec::new() };
        self.booked.insert(slot);
        let chosen = || places.iter().map(|place| &self.gpus[*place].candidate);
        let device = match chosen().collect::<Vec<_>>()[..] {
            [] => "cpu".to_owned(),
            [only] => format!("cuda:{}", if self.resources.mask { 0 } else { only.ordinal }),
            _ => "cuda".to_owned(),
        };
        let mut env = Vec::new();
        if self.resources.mask && (self.uses_gpus() || self.resources.gpus == Gpus::None) {
            env.push((MASK.to_owned(), chosen().map(|card| card.entry.as_str()).collect::<Vec<_>>().join(",")));
        }
        // An inherited mask was written for the inherited order.
        if self.uses_gpus() && self.inherited_mask.is_none() {
            env.push((ORDER.to_owned(), "PCI_BUS_ID".to_owned()));
        }
        Some(Booking { slot, gpus: chosen().map(|chosen| chosen.card.id()).collect(), device, env, places })
    }

    /// Takes the least loaded cards, and among equals those that are ours already.
    fn claim_cards(&mut self) -> Option<Vec<usize>> {
        let with_room = self.usable().filter(|(_, gpu)| gpu.load < self.resources.runs_per_gpu);
        let mut ranked: Vec<_> = with_room.map(|(place, gpu)| (gpu.load, !gpu.is_ours(), place)).collect();
        ranked.sort_unstable();
        let wanted = self.resources.gpus_per_run as usize;
        let won: Vec<_> = ranked.into_iter().filter(|(.., place)| self.gpus[*place].claim()).take(wanted).collect();
        if won.len() < wanted {
            // Two studies that each kept half of what they need would wait for each other.
            won.iter().filter(|(_, is_new, _)| *is_new).for_each(|(.., place)| self.gpus[*place].unclaim());
            return None;
        }
        let mut places: Vec<_> = won.into_iter().map(|(.., place)| place).collect();
        places.sort_unstable();
        places.iter().for_each(|place| self.gpus[*place].load += 1);
        Some(places)
    }

    pub fn release(&mut self, booking: &Booking) {
        self.booked.remove(&booking.slot);
        booking.places.iter().for_each(|place| self.gpus[*place].unload());
    }
}

/// How many more runs fit on cards with this much room each. No run has a card twice, so `n` runs use at most `n` of
/// any card's room.
fn runs_that_fit(room: &[u32], gpus_per_run: u32) -> u32 {
    let mut runs = u32::MAX;
    loop {
        let within_reach: u64 = room.iter().map(|room| u64::from(runs.min(*room))).sum();
        match u32::try_from(within_reach / u64::from(gpus_per_run.max(1))) {
            Ok(fewer) if fewer < runs => runs = fewer,
            _ => return runs,
        }
    }
}
