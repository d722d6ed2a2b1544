//! Which of the host's cards a study may use at all, by its `[resources]` and the mask that it inherited.

use super::TO_USE_CPUS;
use super::driver::Card;
use crate::wire::{Gpus, Resources};

pub const MASK: &str = "CUDA_VISIBLE_DEVICES";

#[derive(Clone, Debug)]
pub struct Candidate {
    pub card: Card,
    /// What names it in a run's mask: the inherited mask's own entry, if there is one.
    pub entry: String,
    /// CUDA's number for it in a run that gets no mask of its own.
    pub ordinal: usize,
    /// Why it is never used.
    pub excluded: Option<String>,
}

/// The entries of a mask. CUDA reads up to the first that names no device, as the `-1` in `0,2,-1,1`.
pub fn entries(mask: &str) -> impl Iterator<Item = &str> {
    let names_a_device =
        |entry: &&str| index(entry).is_some() || entry.starts_with("GPU-") || entry.starts_with("MIG-");
    mask.split(',').map(str::trim).take_while(names_a_device)
}

fn index(entry: &str) -> Option<u32> {
    entry.parse().ok()
}

/// The places in `cards` of those that an index, or enough of a UUID, names. A split GPU stands for its MIG devices.
fn named(entry: &str, cards: &[Card]) -> Vec<usize> {
    let begins = |uuid: Option<&str>| uuid.is_some_and(|uuid| uuid.to_lowercase().starts_with(&entry.to_lowercase()));
    let places = |wanted: &dyn Fn(&Card) -> bool| (0..cards.len()).filter(|at| wanted(&cards[*at])).collect::<Vec<_>>();
    if let Some(index) = index(entry) {
        return places(&|card| card.index == index);
    }
    let of_gpu = places(&|card| begins(card.gpu_uuid.as_deref()));
    if of_gpu.first().is_some_and(|first| of_gpu.iter().all(|at| cards[*at].index == cards[*first].index)) {
        return of_gpu;
    }
    Some(places(&|card| begins(card.uuid()))).filter(|found| found.len() == 1).unwrap_or_default()
}

/// Cards known only by their entries in a mask, as where a scheduler hands them out and NVML cannot be asked.
pub fn unseen(mask: &str) -> Vec<Card> {
    let card = |(place, entry): (usize, &str)| match index(entry) {
        Some(index) => Card { index, ..Card::default() },
        None => Card { index: place as u32, gpu_uuid: Some(entry.to_owned()), ..Card::default() },
    };
    entries(mask).enumerate().map(card).collect()
}

/// Every card, and whether it is used. Under `auto`, all may be hidden; a request that cannot be met is an error.
pub fn select(cards: &[Card], mask: Option<&str>, resources: &Resources) -> Result<Vec<Candidate>, String> {
    let candidate = |card: &Card| Candidate {
        card: card.clone(),
        entry: card.id(),
        ordinal: card.index as usize,
        excluded: mask.map(|mask| format!("hidden by {MASK}={mask}")),
    };
    let mut candidates: Vec<_> = cards.iter().map(candidate).collect();
    if resources.gpus == Gpus::None {
        candidates.iter_mut().for_each(|candidate| candidate.excluded = Some(r#"`resources.gpus` is "none""#.into()));
        return Ok(candidates);
    }
    reveal(&mut candidates, cards, mask.unwrap_or_default());
    let is_open = |candidate: &Candidate| candidate.excluded.is_none();
    if !candidates.iter().any(is_open) {
        let cause = match mask {
            Some(mask) if !cards.is_empty() || entries(mask).next().is_none() => {
                format!("{MASK}={mask} hides every card")
            }
            _ => "this host has none, or no NVIDIA driver".to_owned(),
        };
        return match resources.gpus {
            Gpus::Auto => Ok(candidates),
            _ => Err(format!("`resources.gpus` asks for GPUs, but {cause}; {TO_USE_CPUS}")),
        };
    }
    if let Gpus::Listed(listed) = &resources.gpus {
        keep_listed(&mut candidates, cards, listed)?;
    }
    for candidate in candidates.iter_mut().filter(|candidate| is_open(candidate) && candidate.card.mig.is_some()) {
        if !resources.mask {
            candidate.excluded = Some("a MIG device can only be given to a run by its mask, and `mask = false`".into());
        } else if resources.gpus_per_run > 1 {
            candidate.excluded = Some("a process can use only one MIG device, and `gpus_per_run` is above 1".into());
        }
    }
    let (open, wanted) = (candidates.iter().filter(|candidate| is_open(candidate)).count(), resources.gpus_per_run);
    if open < wanted as usize {
        let reason =
            |candidate: &Candidate| Some(format!("; GPU {}: {}", candidate.entry, candidate.excluded.as_ref()?));
        let reasons: String = candidates.iter().filter_map(reason).collect();
        return Err(format!("`gpus_per_run` is {wanted}, but only {open} of this host's GPUs can be used{reasons}"));
    }
    Ok(candidates)
}

fn reveal(candidates: &mut Vec<Candidate>, cards: &[Card], mask: &str) {
    for (ordinal, entry) in entries(mask).enumerate() {
        let places = named(entry, cards);
        if places.is_empty() {
            // NVML cannot vouch for MIG's older form, `MIG-GPU-…/1/0`, nor for the UUID of a card that is lost.
            let is_old_mig = entry.starts_with("MIG-GPU-");
            let may_be_lost = index(entry).is_none() && cards.iter().any(|card| card.gpu_uuid.is_none());
            if !is_old_mig && !may_be_lost {
                return;
            }
            let card = Card { index: Card::UNKNOWN, mig: Some((0, entry.to_owned())), ..Card::default() };
            let excluded = (!is_old_mig).then(|| "no card that answers has this UUID".to_owned());
            candidates.push(Candidate { card, entry: entry.to_owned(), ordinal, excluded });
        }
        for place in places {
            let candidate = &mut candidates[place];
            if candidate.excluded.take().is_some() {
                candidate.ordinal = ordinal;
                if candidate.card.mig.is_none() || entry.starts_with("MIG-") {
                    candidate.entry = entry.to_owned();
                }
            }
        }
    }
}

fn keep_listed(candidates: &mut [Candidate], cards: &[Card], listed: &[String]) -> Result<(), String> {
    let mut kept = Vec::new();
    for entry in listed {
        let places = named(entry, cards);
        let Some(first) = places.first() else {
            let there = cards.iter().map(Card::id).collect::<Vec<_>>().join(", ");
            return Err(format!("`resources.gpus` lists {entry}, which names no one GPU of this host; it has {there}"));
        };
        if let Some(reason) = &candidates[*first].excluded
            && places.iter().all(|place| candidates[*place].excluded.is_some())
        {
            return Err(format!("`resources.gpus` lists {entry}, which is {reason}; list the host's own indices"));
        }
        kept.extend(places);
    }
    for (_, candidate) in candidates.iter_mut().enumerate().filter(|(place, _)| !kept.contains(place)) {
        candidate.excluded.get_or_insert_with(|| "not listed in `resources.gpus`".into());
    }
    Ok(())
}
