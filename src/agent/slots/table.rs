//! The table of a host's slots: their count, the notes that explain it, and the cards that each booking gets.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;
use std::time::Instant;

use super::driver::TO_USE_CPUS;
use super::gpu::{Gpu, GpuState};
use super::headroom::Headroom;
use super::selection::{self, Candidate};
use super::sharing::{Sharing, Ticket};
use super::vendor::{Inventory, VENDORS};
use crate::wire::{Capacity, Gpus, Resources, RunId, device_name};

const TO_USE_BUSY_GPUS: &str =
    r#"to use busy cards, raise `idle` or set `gpus = "all"` under [resources]"#;
const MOST_CPU_SLOTS: u32 = 8;

#[derive(Default)]
pub struct Slots {
    pub(super) resources: Resources,
    pub(super) inventory: Inventory,
    pub(super) gpus: Vec<Gpu>,
    /// Who holds this agent's claims, in words for other studies to show.
    pub(super) holder: String,
    /// The percentage of a card's memory that the study has accepted to find in use by others.
    pub(super) accepted_memory: f64,
    /// How often a card has been blamed for each run's failure.
    pub(super) excuses: HashMap<RunId, u32>,
    /// Nothing is booked, since the host is leaving the study or new `[resources]` are being looked into.
    pub is_closed: bool,
    /// The most attempts at once, whatever the cards allow. It is 0 until the host has been looked at.
    pub(super) most: u32,
    /// Notes that hold for as long as the agent runs.
    notes: Vec<String>,
    pub(super) booked: BTreeSet<u32>,
    last_ticket: Ticket,
    /// The cards that the coordinator suspects of failing runs.
    pub avoided: Vec<String>,
    pub(super) host_headroom: Headroom,
    /// What the coordinator last heard.
    told: Option<Told>,
}

#[derive(PartialEq)]
struct Told {
    slots: u32,
    states: Vec<Option<GpuState>>,
    crowded_cards: Vec<String>,
}

pub struct Booking {
    pub slot: u32,
    /// The cards, as the host names them.
    pub gpus: Vec<String>,
    pub device: String,
    pub env: Vec<(String, String)>,
    /// The cards' places in the table.
    pub(super) places: Vec<usize>,
    pub(super) ticket: Ticket,
}

impl Slots {
    pub(super) fn new(resources: Resources, inventory: Inventory) -> Result<Self, String> {
        let candidates = selection::select(&inventory.cards, inventory.mask.as_ref(), &resources)?;
        let limits = (resources.gpus == Gpus::Auto).then_some(&resources.idle);
        let is_measured = resources.runs_per_gpu.is_none();
        let sharing = || is_measured.then(|| Sharing::new(Instant::now()));
        let gpus = candidates
            .into_iter()
            .map(|candidate| Gpu::new(candidate, limits.cloned(), sharing()))
            .collect();
        let mut slots = Self {
            resources,
            inventory,
            gpus,
            ..Self::default()
        };
        let cpu_slots = || cores().min(MOST_CPU_SLOTS);
        slots.most = slots.resources.parallel.unwrap_or_else(|| {
            if slots.uses_gpus() {
                u32::MAX
            } else {
                cpu_slots()
            }
        });
        slots.notes.extend(slots.mask_note());
        Ok(slots)
    }

    /// Takes on the rules of a table that was made for new `[resources]`. Each card keeps its place, its attempts and
    /// its claim, and one that is no longer wanted gets no more.
    pub(super) fn adopt(&mut self, mut found: Self) {
        let mut gpus = std::mem::take(&mut self.gpus);
        for gpu in &mut gpus {
            let same = found
                .gpus
                .iter()
                .position(|new| new.candidate.card.id() == gpu.candidate.card.id());
            gpu.adopt(same.map(|place| found.gpus.remove(place)));
        }
        // The cards may be full of our own runs by now, so what they hold says nothing of what the study accepts.
        if gpus.iter().any(|gpu| gpu.load > 0) && found.resources.gpus != Gpus::Auto {
            found.accepted_memory = self.accepted_memory;
        }
        gpus.append(&mut found.gpus);
        let Self {
            excuses,
            booked,
            last_ticket,
            avoided,
            told,
            ..
        } = std::mem::take(self);
        *self = Self {
            gpus,
            excuses,
            booked,
            last_ticket,
            avoided,
            told,
            ..found
        };
    }

    fn mask_note(&self) -> Option<String> {
        let mask = self
            .inventory
            .mask
            .as_ref()
            .filter(|_| self.resources.gpus == Gpus::Auto)?;
        let mut cards = self
            .inventory
            .cards
            .iter()
            .filter(|card| !card.is_integrated);
        let first = cards.next()?;
        if !self.uses_gpus() {
            return Some(format!(
                "{} hides every GPU, so runs use CPUs",
                mask.written
            ));
        }
        let (order, value) = self.inventory.vendor.order?;
        let is_mixed = cards.any(|card| {
            card.name
                .as_ref()
                .zip(first.name.as_ref())
                .is_some_and(|(a, b)| a != b)
        });
        let may_differ =
            is_mixed && !mask.written.contains('-') && std::env::var(order).as_deref() != Ok(value);
        may_differ
            .then(|| format!("these GPUs differ, so CUDA may number them unlike nvidia-smi: export {order}={value}"))
    }

    /// Keeps the attempts to as many as there are file descriptors for.
    pub(super) fn limit(&mut self, most: u32) {
        let Some(runs_per_gpu) = self.resources.runs_per_gpu else {
            self.most = self.most.min(most);
            return;
        };
        let on_gpus = (self.gpus.len() as u32).saturating_mul(runs_per_gpu);
        if most
            < self
                .most
                .min(if self.uses_gpus() { on_gpus } else { u32::MAX })
        {
            self.most = most;
            self.notes.push(format!(
                "the limit on open files allows {most} runs at once; raise `ulimit -n`"
            ));
        }
    }

    /// A busy card may come free, but waiting will not mend a broken one.
    pub(super) fn check_that_enough_work(&self) -> Result<(), String> {
        let working = self
            .gpus
            .iter()
            .filter(|gpu| !matches!(gpu.state(), GpuState::Faulty | GpuState::Excluded));
        if working.count() >= self.resources.gpus_per_run as usize {
            return Ok(());
        }
        let faults: Vec<_> = self
            .gpus
            .iter()
            .filter(|gpu| gpu.state() == GpuState::Faulty)
            .map(Gpu::note)
            .collect();
        Err(format!(
            "too few GPUs work ({}); {TO_USE_CPUS}",
            faults.join("; ")
        ))
    }

    pub(super) fn wanted_gpus(&self) -> impl Iterator<Item = &Gpu> {
        (self.gpus.iter()).filter(|gpu| gpu.state() != GpuState::Excluded)
    }

    /// Whether a run may be given other cards than the host's first, which is where a launcher that
    /// ignores the mask puts it.
    pub fn depends_on_masks(&self) -> bool {
        (self.wanted_gpus()).any(|gpu| gpu.candidate.card.index >= self.resources.gpus_per_run)
    }

    pub(super) fn uses_gpus(&self) -> bool {
        self.wanted_gpus().next().is_some()
    }

    /// A suspect card is used only while a run could not do without it.
    pub(super) fn usable(&self) -> impl Iterator<Item = (usize, &Gpu)> {
        let is_trusted = |gpu: &Gpu| !self.avoided.contains(&gpu.candidate.card.id());
        let sound =
            (self.gpus.iter().enumerate()).filter(|(_, gpu)| gpu.state() == GpuState::Usable);
        let trusted = sound.clone().filter(|(_, gpu)| is_trusted(gpu)).count();
        let needs_suspects = trusted < self.resources.gpus_per_run as usize;
        sound.filter(move |(_, gpu)| needs_suspects || is_trusted(gpu))
    }

    pub(super) fn count(&self) -> u32 {
        if self.is_closed {
            return 0;
        }
        if !self.uses_gpus() {
            return self.most;
        }
        let room: Vec<_> = self
            .usable()
            .map(|(_, gpu)| gpu.room(self.resources.runs_per_gpu))
            .collect();
        runs_that_fit(&room, self.resources.gpus_per_run)
            .saturating_add(self.booked.len() as u32)
            .min(self.most)
    }

    pub(super) fn capacity(&self) -> Capacity {
        let is_left_out =
            |gpu: &&Gpu| !matches!(gpu.state(), GpuState::Usable | GpuState::Excluded);
        let mut notes: Vec<_> = self
            .gpus
            .iter()
            .filter(is_left_out)
            .map(Gpu::note)
            .collect();
        let (usable, wanted) = (self.usable().count() as u32, self.resources.gpus_per_run);
        if (1..wanted).contains(&usable) {
            notes.push(format!(
                "a run needs {wanted} GPUs, and only {usable} can be had"
            ));
        }
        let exclusive = self
            .usable()
            .filter(|(_, gpu)| gpu.reading.is_exclusive && self.resources.runs_per_gpu != Some(1));
        let exclusive: Vec<_> = exclusive
            .map(|(_, gpu)| gpu.candidate.entry.as_str())
            .collect();
        if !exclusive.is_empty() {
            let cards = exclusive.join(", ");
            notes.push(format!(
                "exclusive-process compute mode allows one run at a time on GPU {cards}, unless MPS runs"
            ));
        }
        if self
            .gpus
            .iter()
            .any(|gpu| matches!(gpu.state(), GpuState::Busy | GpuState::Claimed))
        {
            notes.push(TO_USE_BUSY_GPUS.into());
        }
        notes.extend(self.crowded_cards());
        notes.extend(self.notes.iter().cloned());
        if self.is_closed {
            notes = vec!["its part of the study file has changed".into()];
        }
        Capacity {
            slots: self.count(),
            gpus: usable,
            note: (!notes.is_empty()).then(|| notes.join("; ")),
        }
    }

    /// The capacity, if it has changed in more than its readings since this last returned it.
    pub fn changed_capacity(&mut self) -> Option<Capacity> {
        // A card that dips and is busy again has not changed.
        let lasting = |gpu: &Gpu| {
            Some(gpu.state()).filter(|state| !matches!(state, GpuState::Busy | GpuState::Settling))
        };
        let now = Some(Told {
            slots: self.count(),
            states: self.gpus.iter().map(lasting).collect(),
            crowded_cards: self.crowded_cards(),
        });
        (self.most > 0 && self.told != now).then(|| {
            self.told = now;
            self.capacity()
        })
    }

    /// `None` when every slot is booked, or another study has just claimed the cards.
    pub fn book(&mut self) -> Option<Booking> {
        let has_room = !self.is_closed && self.booked.len() < self.most as usize;
        let slot = (0..self.most)
            .find(|slot| !self.booked.contains(slot))
            .filter(|_| has_room)?;
        let places = if self.uses_gpus() {
            self.claim_cards()?
        } else {
            Vec::new()
        };
        self.booked.insert(slot);
        self.last_ticket += 1;
        let ticket = self.last_ticket;
        self.with_sharing(&places, |sharing| sharing.on_start(ticket, Instant::now()));
        let chosen: Vec<_> = places
            .iter()
            .map(|place| &self.gpus[*place].candidate)
            .collect();
        let seen_as =
            |(place, card): (usize, &&Candidate)| if self.resources.mask { place } else { card.ordinal } as u32;
        let device = device_name(&chosen.iter().enumerate().map(seen_as).collect::<Vec<_>>());
        let gpus = chosen.iter().map(|chosen| chosen.card.id()).collect();
        Some(Booking {
            slot,
            gpus,
            device,
            env: self.variables(&chosen),
            places,
            ticket,
        })
    }

    /// The variables that keep a run to these cards.
    fn variables(&self, chosen: &[&Candidate]) -> Vec<(String, String)> {
        let vendor = self.inventory.vendor;
        let mut env = Vec::new();
        if self.resources.mask && self.resources.gpus == Gpus::None {
            for vendor in &VENDORS {
                let masks = vendor.inner_masks.first().into_iter().chain([&vendor.mask]);
                env.extend(masks.map(|mask| (*mask, String::new())));
            }
        } else if self.resources.mask && self.uses_gpus() {
            env.push((
                vendor.mask,
                chosen
                    .iter()
                    .map(|card| card.mask_entry())
                    .collect::<Vec<_>>()
                    .join(","),
            ));
            // An inherited inner mask would now count among fewer cards, and could hide them all.
            let all_chosen = (0..chosen.len())
                .map(|index| index.to_string())
                .collect::<Vec<_>>()
                .join(",");
            let inherited = vendor
                .inner_masks
                .iter()
                .skip(1)
                .filter(|variable| std::env::var_os(variable).is_some());
            let inner = vendor.inner_masks.first().into_iter().chain(inherited);
            env.extend(inner.map(|variable| (*variable, all_chosen.clone())));
        }
        // An inherited mask was written for the inherited order.
        if self.uses_gpus() && self.inventory.mask.is_none() {
            env.extend(
                vendor
                    .order
                    .map(|(variable, value)| (variable, value.to_owned())),
            );
        }
        env.into_iter()
            .map(|(variable, value)| (variable.to_owned(), value))
            .collect()
    }

    /// Takes the least loaded cards, and among equals those that are ours already.
    fn claim_cards(&mut self) -> Option<Vec<usize>> {
        let with_room = self
            .usable()
            .filter(|(_, gpu)| gpu.room(self.resources.runs_per_gpu) > 0);
        let mut ranked: Vec<_> = with_room
            .map(|(place, gpu)| (gpu.load, !gpu.is_ours(), place))
            .collect();
        ranked.sort_unstable();
        let wanted = self.resources.gpus_per_run as usize;
        let claimed = ranked
            .into_iter()
            .filter(|(.., place)| self.gpus[*place].claim(&self.holder));
        let won: Vec<_> = claimed.take(wanted).collect();
        if won.len() < wanted {
            // Two studies that each kept half of what they need would wait for each other.
            won.iter()
                .filter(|(_, is_new, _)| *is_new)
                .for_each(|(.., place)| self.gpus[*place].unclaim());
            return None;
        }
        let mut places: Vec<_> = won.into_iter().map(|(.., place)| place).collect();
        places.sort_unstable();
        places.iter().for_each(|place| self.gpus[*place].load += 1);
        Some(places)
    }

    pub fn release(&mut self, booking: &Booking) {
        self.booked.remove(&booking.slot);
        self.with_sharing(&booking.places, |sharing| {
            sharing.on_end(booking.ticket, Instant::now())
        });
        booking
            .places
            .iter()
            .for_each(|place| self.gpus[*place].unload());
    }
}

pub(super) fn cores() -> u32 {
    static CORES: LazyLock<u32> = LazyLock::new(|| {
        std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32)
    });
    *CORES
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
