//! A space's cells by index, in memory that does not grow with their number.
//!
//! An axis is *steering* if its value can decide whether another one matters: a `when` names it, or it is a choice of
//! sets that override other entries. Each distinct outcome of the steering axes is a block, and within a block the
//! axes that still matter form a plain product.

use std::collections::HashSet;
use std::sync::Arc;

use super::parameters::{Parameter, Space};
use super::value::{Params, identity};

/// Finding the blocks takes a trial's worth of values for each outcome of the steering axes. If that would be more
/// values than this, the grid is one product that may repeat cells.
const MOST_VALUES: u64 = 1 << 20;

/// Every cell of a space, computed on demand. Steering axes vary slowest; otherwise the last axis varies fastest.
#[derive(Clone, Debug)]
pub struct Grid {
    space: Space,
    /// The number of values of each parameter that steers, and 1 for the others.
    steering: Vec<u64>,
    /// The number of values of each parameter that does not steer, and 1 for the others.
    plain: Vec<u64>,
    blocks: Vec<Block>,
    cells: u64,
    /// The indices that the constraints leave, if there are any.
    allowed: Option<Arc<[u64]>>,
}

#[derive(Clone, Debug)]
struct Block {
    first_cell: u64,
    /// The index into the product of the steering axes.
    outcome: u64,
    /// The parameters whose own value reaches the cell.
    matters: Vec<bool>,
}

impl Space {
    /// The grid's distinct cells that break no constraint; `None` if an axis is continuous.
    pub fn grid(&self) -> Option<Grid> {
        let all = self.grid_without_constraints()?;
        let find = || {
            (0..all.cells)
                .filter(|index| self.allows(&all.cell(*index)))
                .collect()
        };
        let allowed = (!self.constraints.is_empty())
            .then(|| Arc::clone(self.allowed_cells.0.get_or_init(find)));
        Some(Grid { allowed, ..all })
    }

    pub fn grid_without_constraints(&self) -> Option<Grid> {
        Grid::new(self)
    }
}

impl Grid {
    fn new(space: &Space) -> Option<Self> {
        let counts: Vec<u64> = space
            .parameters
            .iter()
            .map(|each| each.domain.count())
            .collect::<Option<_>>()?;
        let steers = steering_parameters(space);
        let only = |wanted: bool| -> Vec<u64> {
            counts
                .iter()
                .zip(&steers)
                .map(|(count, steers)| if *steers == wanted { *count } else { 1 })
                .collect()
        };
        let (steering, plain) = (only(true), only(false));
        let mut grid = Self {
            space: space.clone(),
            steering,
            plain,
            blocks: vec![],
            cells: 0,
            allowed: None,
        };
        let outcomes = product(&grid.steering);
        let names: HashSet<&str> = space.parameters.iter().flat_map(Parameter::names).collect();
        if outcomes.saturating_mul(names.len() as u64) > MOST_VALUES {
            grid.blocks.push(Block {
                first_cell: 0,
                outcome: 0,
                matters: vec![true; counts.len()],
            });
            return Some(Self {
                cells: product(&counts),
                steering: vec![1; counts.len()],
                plain: counts,
                ..grid
            });
        }
        let mut seen = HashSet::new();
        for outcome in 0..outcomes {
            let indices = digits(outcome, &grid.steering);
            let first = grid.params(&indices);
            let block = Block {
                first_cell: grid.cells,
                outcome,
                matters: space.in_effect(&first),
            };
            let counts = grid.counts_in(&block);
            let size = product(&counts);
            if seen.insert((identity(&first), counts)) {
                grid.cells = grid.cells.saturating_add(size);
                grid.blocks.push(block);
            }
        }
        Some(grid)
    }

    /// The number of cells, or `u64::MAX` if there are more.
    pub fn cells(&self) -> u64 {
        self.allowed
            .as_ref()
            .map_or(self.cells, |allowed| allowed.len() as u64)
    }

    /// The values of the cell with this index, which must be below `cells`.
    pub fn cell(&self, index: u64) -> Params {
        let index = self
            .allowed
            .as_ref()
            .map_or(index, |allowed| allowed[index as usize]);
        let block = &self.blocks[self
            .blocks
            .partition_point(|block| block.first_cell <= index)
            - 1];
        let mut indices = digits(index - block.first_cell, &self.counts_in(block));
        for (own, steered) in indices
            .iter_mut()
            .zip(digits(block.outcome, &self.steering))
        {
            *own += steered;
        }
        self.params(&indices)
    }

    fn counts_in(&self, block: &Block) -> Vec<u64> {
        self.plain
            .iter()
            .zip(&block.matters)
            .map(|(count, matters)| if *matters { *count } else { 1 })
            .collect()
    }

    fn params(&self, indices: &[u64]) -> Params {
        let values = self
            .space
            .parameters
            .iter()
            .zip(indices)
            .map(|(each, index)| each.domain.nth(*index));
        self.space.assemble(&values.collect::<Vec<_>>())
    }
}

fn steering_parameters(space: &Space) -> Vec<bool> {
    let parameters = &space.parameters;
    let conditions: HashSet<&str> = parameters
        .iter()
        .flat_map(|each| &each.when)
        .map(|(name, _)| &**name)
        .collect();
    let mut earlier_axes = HashSet::new();
    let mut steers = Vec::new();
    for parameter in parameters {
        steers.push(
            parameter
                .names()
                .any(|name| conditions.contains(name) || earlier_axes.contains(name)),
        );
        if parameter.is_axis() {
            earlier_axes.insert(parameter.name.as_str());
        }
    }
    steers
}

fn product(counts: &[u64]) -> u64 {
    counts
        .iter()
        .fold(1, |product, count| product.saturating_mul(*count))
}

/// The index as a number whose digits have these bases.
fn digits(mut index: u64, bases: &[u64]) -> Vec<u64> {
    let mut digits = vec![0; bases.len()];
    for (digit, base) in digits.iter_mut().zip(bases).rev() {
        *digit = index % base;
        index /= base;
    }
    digits
}
