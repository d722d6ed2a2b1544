//! The host's slots, and which of them are booked.

use std::collections::BTreeSet;

use crate::wire::{Capacity, Resources};

pub struct Slots {
    most: u32,
    booked: BTreeSet<u32>,
}

pub struct Booking {
    pub slot: u32,
    pub gpus: Vec<String>,
    pub device: String,
    pub env: Vec<(String, String)>,
}

impl Slots {
    pub fn new(resources: &Resources, limit: u32) -> Self {
        let cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8) as u32);
        Self { most: resources.parallel.unwrap_or_else(cores).min(limit), booked: BTreeSet::new() }
    }

    pub fn capacity(&self) -> Capacity {
        Capacity { slots: self.most, gpus: 0, note: None }
    }

    pub fn book(&mut self) -> Option<Booking> {
        let slot = (0..self.most).find(|slot| self.booked.insert(*slot))?;
        Some(Booking { slot, gpus: Vec::new(), device: "cpu".into(), env: Vec::new() })
    }

    pub fn release(&mut self, booking: &Booking) {
        self.booked.remove(&booking.slot);
    }
}
