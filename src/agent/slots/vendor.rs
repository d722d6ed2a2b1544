//! The table of GPU vendors, and the choice of the one whose cards this host's runs use.

use super::driver::{Card, Detection, GpuDriver, NoReadings, TO_USE_CPUS};
use super::mask::Mask;
use super::{amd, nvidia};
use crate::wire::Gpus;

pub struct Vendor {
    /// The variable that gives a run its cards.
    pub mask: &'static str,
    /// Masks that a layer above reads, whose indices count among the cards of `mask`. The first that is set wins.
    /// Runs always get the first, since Ray refuses to start under ROCm's mask alone.
    pub inner_masks: &'static [&'static str],
    /// The variable and value that make a run number the cards as the driver does.
    pub order: Option<(&'static str, &'static str)>,
    detect: fn() -> Detection,
}

/// A host with cards of several vendors uses those of the first.
pub static VENDORS: [Vendor; 2] = [
    Vendor {
        mask: "CUDA_VISIBLE_DEVICES",
        inner_masks: &[],
        order: Some(("CUDA_DEVICE_ORDER", "PCI_BUS_ID")),
        detect: nvidia::detect,
    },
    Vendor {
        mask: "ROCR_VISIBLE_DEVICES",
        inner_masks: &["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"],
        order: None,
        detect: amd::detect,
    },
];

impl Vendor {
    /// Whether the study's wishes or the inherited mask rule out all of this vendor's cards.
    fn is_ruled_out(&self, wanted: &Gpus) -> bool {
        *wanted == Gpus::None
            || self
                .inherited_mask()
                .is_some_and(|mask| !mask.grants_cards())
    }

    fn inherited_mask(&self) -> Option<Mask> {
        let inner = self.inner_masks.iter().copied().find_map(Mask::inherited);
        match (Mask::inherited(self.mask), inner) {
            (Some(outer), Some(inner)) => Some(outer.narrowed(&inner)),
            (outer, inner) => outer.or(inner),
        }
    }
}

/// One vendor's cards on this host.
pub struct Inventory {
    pub vendor: &'static Vendor,
    pub driver: &'static dyn GpuDriver,
    pub mask: Option<Mask>,
    pub cards: Vec<Card>,
}

impl Default for Inventory {
    fn default() -> Self {
        Self {
            vendor: &VENDORS[0],
            driver: &NoReadings,
            mask: None,
            cards: Vec::new(),
        }
    }
}

impl Inventory {
    /// Whether `take` will call a driver, which can be slow.
    pub fn needs_a_driver(wanted: &Gpus, every_card: bool) -> bool {
        every_card || !VENDORS.iter().all(|vendor| vendor.is_ruled_out(wanted))
    }

    /// Unless `every_card` is wanted, a driver whose cards are ruled out is not called, in case it is broken.
    pub fn take(wanted: &Gpus, every_card: bool) -> Result<Self, String> {
        let mut unseen = Vec::new();
        for vendor in &VENDORS {
            let mask = vendor.inherited_mask();
            let is_ruled_out = vendor.is_ruled_out(wanted);
            if is_ruled_out && !every_card {
                continue;
            }
            match (vendor.detect)() {
                Detection::Found(_, cards) if cards.is_empty() => {}
                Detection::Found(driver, cards) => {
                    return Ok(Self {
                        vendor,
                        driver,
                        mask,
                        cards,
                    });
                }
                _ if is_ruled_out => {}
                Detection::NoLibrary(_) if mask.is_some() => return Ok(Self::from_mask(vendor)),
                Detection::NoLibrary(cause) | Detection::Broken(cause) => {
                    return Err(format!("{cause}; {TO_USE_CPUS}"));
                }
                Detection::Absent => unseen.push(vendor),
            }
        }
        // Slurm sets every vendor's mask by default, so one that has been emptied outweighs the others.
        let is_hidden = VENDORS
            .iter()
            .filter_map(|vendor| Mask::inherited(vendor.mask))
            .any(|mask| !mask.grants_cards());
        // With no sign of a driver, a mask may be left over in a profile, so it counts only if GPUs were asked for.
        let counts = *wanted != Gpus::Auto && !is_hidden;
        let granted = unseen
            .into_iter()
            .find(|vendor| counts && Mask::inherited(vendor.mask).is_some());
        let none = || Self {
            mask: VENDORS.iter().find_map(Vendor::inherited_mask),
            ..Self::default()
        };
        Ok(granted.map_or_else(none, Self::from_mask))
    }

    fn from_mask(vendor: &'static Vendor) -> Self {
        let mask = vendor.inherited_mask();
        Self {
            vendor,
            driver: &NoReadings,
            cards: mask.iter().flat_map(Mask::cards).collect(),
            mask,
        }
    }
}
