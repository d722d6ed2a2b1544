//! Main effects by fANOVA (Hutter, Hoos and Leyton-Brown, "An Efficient Approach for Assessing Hyperparameter
//! Importance", 2014): fit a random forest, then average it exactly over all axes but one.
//!
//! The average is over the space and not over the trials, so a sampler's habits do not pass for effects.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::ranks;
use super::training_set::{BinnedAxis, TrainingRow, TrainingSet};
use super::tree::{self, Levels, RegressionTree};

const FEWEST_ROWS: usize = 12;
const TREES: usize = 48;
/// Each tree learns from at most this many rows, so that advice on a large study stays quick.
const MOST_ROWS_PER_TREE: usize = 1500;
/// How many standard errors above zero the forest's skill on unseen rows must be.
const LEAST_STANDARD_ERRORS: f64 = 2.6;
/// A single cut counts as an effect when its two sides differ by the square root of this many standard errors.
const LEAST_CUT_GAIN: f64 = 11.0;
/// Below this part of the forest's variance, the parameters act only together and shares would mislead.
const LEAST_EXPLAINED: f64 = 0.3;

pub struct Effect {
    pub share: f64,
    /// The mean quantile at each level of the axis.
    pub marginal: Vec<f64>,
}

/// One per axis, or none at all when the rows show no clear effect.
pub fn main_effects(data: &TrainingSet) -> Vec<Effect> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    if data.rows.len() < FEWEST_ROWS {
        return Vec::new();
    }
    let (forest, is_skilful) = grow_forest(data, &mut random);
    if !is_skilful && !has_significant_cut(data) {
        return Vec::new();
    }
    let marginals = marginals(&forest, &data.axes);
    let explained: f64 = marginals
        .iter()
        .map(|marginal| ranks::variance(marginal))
        .sum();
    if explained <= LEAST_EXPLAINED * total_variance(&forest, &data.axes, &mut random) {
        return Vec::new();
    }
    marginals
        .into_iter()
        .map(|marginal| Effect {
            share: ranks::variance(&marginal) / explained,
            marginal,
        })
        .collect()
}

/// Whether one cut separates good rows from bad beyond chance. A sampler visits a bad region so seldom that the forest's
/// skill over all rows can hide it.
fn has_significant_cut(TrainingSet { axes, rows }: &TrainingSet) -> bool {
    let variance = ranks::variance(&rows.iter().map(|row| row.quantile).collect::<Vec<_>>());
    let rows: Vec<&TrainingRow> = rows.iter().collect();
    axes.iter().enumerate().any(|(index, axis)| {
        // The bar rises with the number of axes and of a choice's values, since each gives chance another try.
        let tries = 2.0 * (axes.len() as f64).ln()
            + if axis.is_ordered {
                0.0
            } else {
                axis.levels as f64
            };
        tree::best_gain(axes, index, &rows) > (LEAST_CUT_GAIN + tries) * variance
    })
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
    let skill = ranks::correlation(&guessed, &actual);
    (
        forest,
        skill
            .is_some_and(|skill| ranks::shifted(skill, actual.len(), -LEAST_STANDARD_ERRORS) > 0.0),
    )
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
    ranks::variance(&(0..128).map(predict).collect::<Vec<_>>()).max(1e-12)
}
