//! The order of a grid's runs, computed on demand so that a grid of any size takes no memory.

use crate::space::{Grid, Params};
use crate::study::Study;

pub struct GridOrder {
    grid: Option<Grid>,
    replicates: Vec<u64>,
    tasks: Vec<Option<String>>,
    shuffle: Option<u64>,
}

pub struct PlannedRun {
    /// The trial's number in a study that was never edited.
    pub trial: u64,
    pub params: Params,
    pub replicate: u64,
    pub task: Option<String>,
}

impl GridOrder {
    pub fn new(study: &Study) -> Self {
        let spec = &study.spec;
        let tasks = study
            .task_names()
            .map(|task| task.map(str::to_owned))
            .collect();
        let replicates = spec.seeds.values.clone().unwrap_or_else(|| vec![0]);
        Self {
            grid: spec.space.grid(),
            replicates,
            tasks,
            shuffle: spec.shuffle.then_some(study.seed),
        }
    }

    pub fn runs(&self) -> u64 {
        self.grid
            .as_ref()
            .map_or(0, Grid::cells)
            .saturating_mul((self.replicates.len() * self.tasks.len()) as u64)
    }

    /// A shuffled grid goes round its cells once per seed, each time in another order, so a grid cut short has
    /// covered them evenly. The tasks of a cell and a seed follow one another.
    pub fn run_at(&self, position: u64) -> Option<PlannedRun> {
        if position >= self.runs() {
            return None;
        }
        let grid = self.grid.as_ref()?;
        let cells = grid.cells();
        let seeds = self.replicates.len() as u64;
        let (position, task) = (
            position / self.tasks.len() as u64,
            position % self.tasks.len() as u64,
        );
        let (trial, cell, seed) = match self.shuffle {
            None => (position / seeds, position / seeds, position % seeds),
            Some(key) => {
                let round = position / cells;
                let turn = position % cells;
                let trial = if round == 0 {
                    turn
                } else {
                    permute(turn, cells, mix(key ^ round))
                };
                (
                    trial,
                    permute(trial, cells, key),
                    permute(round, seeds, mix(!key ^ trial)),
                )
            }
        };
        let replicate = self.replicates[seed as usize];
        let task = self.tasks[task as usize].clone();
        Some(PlannedRun {
            trial,
            params: grid.cell(cell),
            replicate,
            task,
        })
    }
}

/// A keyed permutation of `0..size`: a Feistel network on the next even number of bits, applied until it lands inside.
fn permute(mut index: u64, size: u64, key: u64) -> u64 {
    let half = (u64::BITS - size.leading_zeros()).div_ceil(2);
    let mask = (1 << half) - 1;
    loop {
        let mut left = index >> half;
        let mut right = index & mask;
        for round in 0..6 {
            (left, right) = (
                right,
                left ^ (mix(mix(key).wrapping_add(round << 32) ^ right) & mask),
            );
        }
        index = left << half | right;
        if index < size {
            return index;
        }
    }
}

/// The SplitMix64 finaliser.
fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

#[cfg(test)]
mod tests {
    use super::permute;

    #[test]
    fn a_permutation_holds_every_index_once() {
        for (size, key) in (1..200).zip(7..) {
            let mut shuffled: Vec<u64> = (0..size).map(|index| permute(index, size, key)).collect();
            assert!(size < 10 || !shuffled.is_sorted());
            shuffled.sort_unstable();
            assert!(shuffled.into_iter().eq(0..size));
        }
    }
}
