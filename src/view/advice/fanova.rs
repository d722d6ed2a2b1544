//! Main effects for a study with no model of its own, by fANOVA
//! (Hutter, Hoos and Leyton-Brown, "An Efficient Approach for Assessing Hyperparameter
//! Importance", 2014): fit a random forest, then average it exactly over all axes but one.
//!
//! The average is over the space and not over the trials, so a sampler's habits do not pass for effects.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::effect::{self, Effect};
use super::ranks;
use super::training_set::{BinnedAxis, TrainingSet};
use super::tree::{self, Levels, RegressionTree};

const FEWEST_ROWS: usize = 12;
const TREES: usize = 48;
/// Each tree learns from at most this many rows, so that advice on a large study stays quick.
const MOST_ROWS_PER_TREE: usize = 1500;
/// One per axis, or none at all when the rows show no clear effect.
pub fn main_effects(data: &TrainingSet) -> Vec<Effect> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    if data.rows.len() < FEWEST_ROWS {
        return Vec::new();
    }
    let (forest, is_skilful) = grow_forest(data, &mut random);
    if !is_skilful && !effect::has_significant_cut(data) {
        return Vec::new();
    }
    let variance = total_variance(&forest, &data.axes, &mut random);
    effect::shares(marginals(&forest, &data.axes), variance)
}

/// Also says whether the trees predict the rows that they were not given.
fn grow_forest(
    TrainingSet { axes, rows }: &TrainingSet,
    random: &mut ChaCha8Rng,
) -> (Vec<RegressionTree>, bool) {
    let drawn = rows.len().min(MOST_ROWS_PER_TREE);
    let checked = || (0..rows.len()).step_by(rows.len() / drawn);
    let mut forest = Vec::new();
    let mut guesses = vec![(0.0, 0u32); rows.len()];
    for _ in 0..TREES {
        let mut is_given = vec![false; rows.len()];
        let draw = |_| {
            let index = random.random_range(0..rows.len());
            is_given[index] = true;
            &rows[index]
        };
        let tree = RegressionTree::fit(
            axes,
            (0..drawn).map(draw).collect(),
            (drawn.isqrt() / 5).max(2),
        );
        for index in checked().filter(|index| !is_given[*index]) {
            guesses[index].0 += tree.predict(&rows[index].levels);
            guesses[index].1 += 1;
        }
        forest.push(tree);
    }
    let pair = |index: usize| {
        (
            guesses[index].0 / f64::from(guesses[index].1),
            rows[index].quantile,
        )
    };
    let (guessed, actual): (Vec<f64>, Vec<f64>) = checked()
        .filter(|index| guesses[*index].1 > 0)
        .map(pair)
        .unzip();
    (forest, effect::is_skilful(&guessed, &actual))
}

fn marginals(forest: &[RegressionTree], axes: &[BinnedAxis]) -> Vec<Vec<f64>> {
    let mut marginals: Vec<Vec<f64>> = axes.iter().map(|axis| vec![0.0; axis.levels]).collect();
    let mut space: Vec<Levels> = axes.iter().map(|axis| tree::lowest(axis.levels)).collect();
    let width =
        |levels: &Levels, axis: &BinnedAxis| f64::from(levels.count_ones()) / axis.levels as f64;
    let mut add_leaf = |value: f64, region: &[Levels]| {
        let volume: f64 = region
            .iter()
            .zip(axes)
            .map(|(levels, axis)| width(levels, axis))
            .product();
        for ((marginal, levels), axis) in marginals.iter_mut().zip(region).zip(axes) {
            let part = value * volume / width(levels, axis) / forest.len() as f64;
            let mut left = *levels;
            while left != 0 {
                marginal[left.trailing_zeros() as usize] += part;
                left &= left - 1;
            }
        }
    };
    for tree in forest {
        tree.leaves(&mut space, &mut add_leaf);
    }
    marginals
}

/// It is estimated at random points, which is exact enough to decide whether to show any shares.
fn total_variance(forest: &[RegressionTree], axes: &[BinnedAxis], random: &mut ChaCha8Rng) -> f64 {
    let predict = |_| {
        let point: Vec<u8> = axes
            .iter()
            .map(|axis| axis.level(random.random()) as u8)
            .collect();
        forest.iter().map(|tree| tree.predict(&point)).sum::<f64>() / forest.len() as f64
    };
    ranks::variance(&(0..128).map(predict).collect::<Vec<_>>())
}
