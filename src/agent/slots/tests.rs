use proptest::prelude::*;

use super::driver::Card;
use super::mask::Mask;
use super::vendor::Inventory;
use super::{Slots, selection};
use crate::wire::{Gpus, Resources};

fn cards(count: u32) -> Vec<Card> {
    (0..count)
        .map(|index| Card {
            index,
            gpu_uuid: Some(format!("GPU-ab{index}c-00")),
            ..Card::default()
        })
        .collect()
}

fn visible(mask: &str) -> Vec<(u32, String)> {
    let candidates = selection::select(
        &cards(4),
        Some(&Mask::new("MASK", mask)),
        &Resources::default(),
    )
    .unwrap();
    let mut open: Vec<_> = candidates
        .into_iter()
        .filter(|candidate| candidate.excluded.is_none())
        .collect();
    open.sort_by_key(|candidate| candidate.ordinal);
    open.into_iter()
        .map(|candidate| (candidate.card.index, candidate.entry))
        .collect()
}

#[test]
fn a_mask_is_read_up_to_its_first_invalid_entry() {
    let cases: [(&str, &[u32]); 12] = [
        ("2,1", &[2, 1]),
        ("0,2,-1,1", &[0, 2]),
        ("1, 3", &[1, 3]),
        ("1,7,2", &[1]),
        ("1,,2", &[1]),
        ("1,1", &[1]),
        ("GPU-ab3c-00,GPU-AB0", &[3, 0]),
        ("GPU-ab", &[]),
        ("GPU-ff,1", &[]),
        ("", &[]),
        ("-1", &[]),
        ("NoDevFiles", &[]),
    ];
    for (mask, indices) in cases {
        assert_eq!(
            visible(mask)
                .iter()
                .map(|(index, _)| *index)
                .collect::<Vec<_>>(),
            indices,
            "{mask}"
        );
    }
    assert_eq!(visible("GPU-ab2")[0].1, "GPU-ab2");
    assert_eq!(visible("MIG-GPU-ab2c-00/1/0")[0].1, "MIG-GPU-ab2c-00/1/0");
}

proptest! {
    #![proptest_config(crate::agent::testing::property_config())]

    #[test]
    fn any_mask_gives_only_its_own_entries(mask in "([0-4, -]|GPU-ab[0-4]?|MIG-|\\PC){0,8}") {
        for (_, entry) in visible(&mask) {
            prop_assert!(mask.contains(&entry));
        }
    }

    /// The engine starts runs by the count alone, so every slot that is counted must be there to book.
    #[test]
    fn the_count_is_what_can_be_booked(
        (count, gpus_per_run) in (1..6u32).prop_flat_map(|count| (Just(count), 1..=count)),
        runs_per_gpu in 1..4u32,
        releases in prop::collection::vec(prop::collection::vec(any::<prop::sample::Index>(), 0..4), 1..8),
    ) {
        let resources = Resources { gpus: Gpus::All, runs_per_gpu: Some(runs_per_gpu), gpus_per_run, ..Resources::default() };
        let mut slots = Slots::new(resources, Inventory { cards: cards(count), ..Inventory::default() }).unwrap();
        let mut live = Vec::new();
        for round in releases {
            let counted = slots.count() as usize;
            live.extend(std::iter::from_fn(|| slots.book()));
            prop_assert_eq!(live.len(), counted);
            prop_assert!(slots.gpus.iter().all(|gpu| gpu.load <= runs_per_gpu));
            for which in round.into_iter().take(live.len()) {
                slots.release(&live.swap_remove(which.index(live.len())));
            }
        }
    }
}
