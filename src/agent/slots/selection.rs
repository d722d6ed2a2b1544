//! Which of the host's cards a study may use at all, by its `[resources]` and the mask that it inherited.

use super::driver::{Card, CardAccess, TO_USE_CPUS};
use super::mask::{Mask, as_index};
use crate::wire::{Gpus, Resources};

#[derive(Clone, Debug)]
pub struct Candidate {
    pub card: Card,
    /// The user's name for it: the inherited mask's own entry, if there is one.
    pub entry: String,
    /// The index that it has in a run which gets no mask of its own.
    pub ordinal: usize,
    /// CUDA leaves out the cards that it cannot open, so its index for this one may not be the driver's.
    is_renumbered: bool,
    /// Why it is never used.
    pub excluded: Option<String>,
}

impl Candidate {
    /// What names the card in a run's mask.
    pub fn mask_entry(&self) -> &str {
        self.card
            .uuid()
            .filter(|_| self.is_renumbered && as_index(&self.entry).is_some())
            .unwrap_or(&self.entry)
    }

    fn is_open(&self) -> bool {
        self.excluded.is_none()
    }
}

/// The places in `cards` of those that an index, or enough of a UUID, names. A split GPU stands for its MIG devices.
fn named(entry: &str, cards: &[Card]) -> Vec<usize> {
    let begins = |uuid: Option<&str>| {
        uuid.is_some_and(|uuid| uuid.to_lowercase().starts_with(&entry.to_lowercase()))
    };
    let places = |wanted: &dyn Fn(&Card) -> bool| {
        (0..cards.len())
            .filter(|at| wanted(&cards[*at]))
            .collect::<Vec<_>>()
    };
    if let Some(index) = as_index(entry) {
        return places(&|card| card.index == index);
    }
    let of_gpu = places(&|card| begins(card.gpu_uuid.as_deref()));
    if of_gpu.first().is_some_and(|first| {
        of_gpu
            .iter()
            .all(|at| cards[*at].index == cards[*first].index)
    }) {
        return of_gpu;
    }
    Some(places(&|card| begins(card.uuid())))
        .filter(|found| found.len() == 1)
        .unwrap_or_default()
}

/// Every card, and whether it is used. Under `auto`, all may be hidden; a request that cannot be met is an error.
pub fn select(
    cards: &[Card],
    mask: Option<&Mask>,
    resources: &Resources,
) -> Result<Vec<Candidate>, String> {
    let candidate = |card: &Card| {
        let before = || cards.iter().filter(|other| other.index < card.index);
        Candidate {
            card: card.clone(),
            entry: card.id(),
            ordinal: (card.index as usize)
                .saturating_sub(before().filter(|other| is_forbidden(other)).count()),
            is_renumbered: cards.iter().any(is_forbidden)
                || before().any(|other| other.access == CardAccess::Broken),
            excluded: mask.map(|mask| format!("hidden by {}", mask.written)),
        }
    };
    let mut candidates: Vec<_> = cards.iter().map(candidate).collect();
    if resources.gpus == Gpus::None {
        candidates.iter_mut().for_each(|candidate| {
            candidate.excluded = Some(r#"`resources.gpus` is "none""#.into())
        });
        return Ok(candidates);
    }
    if let Some(mask) = mask {
        reveal(
            &mut candidates,
            cards,
            &in_driver_numbers(&mask.entries, cards),
        );
    }
    let has_others = cards.iter().any(|card| !card.is_integrated);
    let means_others = resources.gpus == Gpus::All && mask.is_none() && has_others;
    if resources.gpus == Gpus::Auto || means_others {
        for candidate in candidates
            .iter_mut()
            .filter(|candidate| candidate.card.is_integrated)
        {
            candidate.excluded = Some(
                "it seems to be part of the CPU, and is not listed in `resources.gpus`".into(),
            );
        }
    }
    if !candidates.iter().any(Candidate::is_open) {
        let cause = match mask {
            Some(mask) if !cards.is_empty() || !mask.grants_cards() => {
                format!("{} hides every card", mask.written)
            }
            _ => "this host has none, or no NVIDIA driver or AMD driver".to_owned(),
        };
        return match resources.gpus {
            Gpus::Auto => Ok(candidates),
            _ => Err(format!("GPUs were asked for, but {cause}; {TO_USE_CPUS}")),
        };
    }
    if let Gpus::Listed(listed) = &resources.gpus {
        keep_listed(&mut candidates, cards, listed)?;
    }
    for candidate in candidates
        .iter_mut()
        .filter(|candidate| candidate.is_open() && candidate.card.mig.is_some())
    {
        if !resources.mask {
            candidate.excluded = Some(
                "a MIG device can only be given to a run by its mask, and `mask = false`".into(),
            );
        } else if resources.gpus_per_run > 1 {
            candidate.excluded =
                Some("a process can use only one MIG device, and `gpus_per_run` is above 1".into());
        }
    }
    let (open, wanted) = (
        candidates
            .iter()
            .filter(|candidate| candidate.is_open())
            .count(),
        resources.gpus_per_run,
    );
    if open < wanted as usize {
        let reason = |candidate: &Candidate| {
            Some(format!(
                "; GPU {}: {}",
                candidate.entry,
                candidate.excluded.as_ref()?
            ))
        };
        let reasons: String = candidates.iter().filter_map(reason).collect();
        return Err(format!(
            "`gpus_per_run` is {wanted}, but only {open} of this host's GPUs can be used{reasons}"
        ));
    }
    Ok(candidates)
}

fn is_forbidden(card: &Card) -> bool {
    card.access == CardAccess::Forbidden
}

/// A scheduler that forbids the cards of other jobs writes its mask as CUDA counts, from 0 among the permitted ones.
/// A mask that starts with a forbidden card and fits among the permitted ones is taken to be of that kind.
fn in_driver_numbers(entries: &[String], cards: &[Card]) -> Vec<String> {
    let mut permitted: Vec<u32> = cards
        .iter()
        .filter(|card| !is_forbidden(card))
        .map(|card| card.index)
        .collect();
    permitted.dedup();
    let translated = entries
        .iter()
        .map(|entry| Some(permitted.get(as_index(entry)? as usize)?.to_string()));
    let names_forbidden = |entry: &String| {
        named(entry, cards)
            .iter()
            .any(|place| is_forbidden(&cards[*place]))
    };
    let translated: Option<Vec<_>> = translated.collect();
    translated
        .filter(|_| entries.first().is_some_and(names_forbidden))
        .unwrap_or_else(|| entries.to_vec())
}

fn reveal(candidates: &mut Vec<Candidate>, cards: &[Card], entries: &[String]) {
    for (ordinal, entry) in entries.iter().enumerate() {
        let places = named(entry, cards);
        if places.is_empty() {
            // NVML cannot vouch for MIG's older form, `MIG-GPU-…/1/0`, nor for the UUID of a card that is lost.
            let is_old_mig = entry.starts_with("MIG-GPU-");
            let may_be_lost =
                as_index(entry).is_none() && cards.iter().any(|card| card.gpu_uuid.is_none());
            if !is_old_mig && !may_be_lost {
                return;
            }
            let card = Card {
                index: Card::UNKNOWN,
                mig: Some((0, entry.to_owned())),
                ..Card::default()
            };
            let excluded = (!is_old_mig).then(|| "no card that answers has this UUID".to_owned());
            candidates.push(Candidate {
                card,
                entry: entry.to_owned(),
                ordinal,
                is_renumbered: false,
                excluded,
            });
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

fn keep_listed(
    candidates: &mut [Candidate],
    cards: &[Card],
    listed: &[String],
) -> Result<(), String> {
    let mut kept = Vec::new();
    for entry in listed {
        let places = named(entry, cards);
        let Some(first) = places.first() else {
            let there = cards.iter().map(Card::id).collect::<Vec<_>>().join(", ");
            return Err(format!(
                "`resources.gpus` lists {entry}, which names no one GPU of this host; it has {there}"
            ));
        };
        if let Some(reason) = &candidates[*first].excluded
            && places
                .iter()
                .all(|place| candidates[*place].excluded.is_some())
        {
            return Err(format!(
                "`resources.gpus` lists {entry}, which is {reason}; list the host's own indices"
            ));
        }
        kept.extend(places);
    }
    for (_, candidate) in candidates
        .iter_mut()
        .enumerate()
        .filter(|(place, _)| !kept.contains(place))
    {
        candidate
            .excluded
            .get_or_insert_with(|| "not listed in `resources.gpus`".into());
    }
    Ok(())
}
