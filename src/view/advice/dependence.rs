//! Main effects from a search's own model: its partial dependence on each parameter, as in Friedman,
//! "Greedy Function Approximation" (2001).

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::effect::{self, Effect};
use super::ranks;
use super::training_set::TrainingSet;
use crate::model::features;
use crate::sampler::Landscape;
use crate::space::{Params, Space};

/// A range is looked at in this many places.
const MOST_PLACES: usize = 8;
/// The other parameters are averaged over this many random points.
const BACKGROUNDS: usize = 24;

/// One per axis, or none at all when the results show no clear effect.
pub fn main_effects(space: &Space, landscape: &Landscape, data: &TrainingSet) -> Vec<Effect> {
    let (guessed, actual): (Vec<f64>, Vec<f64>) = landscape.foretold.iter().copied().unzip();
    if !effect::is_skilful(&guessed, &actual) && !effect::has_significant_cut(data) {
        return Vec::new();
    }
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut draw = |_| Vec::<f64>::from_iter(data.axes.iter().map(|_| random.random::<f64>()));
    let backgrounds = Vec::from_iter((0..BACKGROUNDS).map(&mut draw));
    // A choice's value and a condition's outcome have their own positions, which only the space knows.
    let input = |point: &[f64]| features(&space.encode(&space.decode(point, &Params::new())));
    let mut marginals = Vec::new();
    for (index, axis) in data.axes.iter().enumerate() {
        let places = if axis.is_ordered {
            axis.levels.min(MOST_PLACES)
        } else {
            axis.levels
        };
        let mut inputs = Vec::new();
        for place in 0..places {
            for mut point in backgrounds.iter().cloned() {
                point[index] = (place as f64 + 0.5) / places as f64;
                inputs.push(input(&point));
            }
        }
        let levels = landscape.levels(&inputs);
        let means = levels
            .chunks(BACKGROUNDS)
            .map(|levels| levels.iter().sum::<f64>() / BACKGROUNDS as f64);
        marginals.push(means.collect());
    }
    let inputs = Vec::from_iter(backgrounds.iter().map(|point| input(point)));
    effect::shares(marginals, ranks::variance(&landscape.levels(&inputs)))
}
