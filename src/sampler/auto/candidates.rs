//! Makes candidates, and chooses among them.

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

use crate::model::{Dimension, Features, features};
use crate::sampler::cube::{CandidatePoint, Cube, Rng};
use crate::sampler::history::TrialHistory;

const SPREAD_CANDIDATES: usize = 10;
/// With many parameters, nearly every random point has one near the end of its range, where
/// training tends to break. So the first trials keep up to this share of each range away from its
/// ends.
const WIDEST_MARGIN: f64 = 0.175;
/// A change that the constraints do not allow is drawn again, up to this many times.
const TRIES: usize = 8;

/// A normal step of this width along an axis.
#[derive(Clone, Copy)]
pub enum Nudge {
    /// It is reflected at the ends of the range.
    Reflected(f64),
    /// It stops at the ends, since the cheapest and the costliest settings often lie there.
    Clamped(f64),
}

/// The candidate whose values lie furthest from those tried, axis by axis. Spreading out would undo
/// `weights`, so all candidates share one draw of the choices that have them.
pub fn spread_out(
    cube: &Cube,
    history: &TrialHistory,
    favours_centre: bool,
    rng: &mut Rng,
) -> CandidatePoint {
    let room = |input: &Features| {
        let mut crowding = 0.0;
        for trial in history.trials() {
            let positions = trial.point.iter().zip(input);
            let gaps = positions.filter_map(|(theirs, own)| Some((*theirs)? - own));
            crowding += gaps.map(|gap| 1.0 / (gap.abs() + 0.05)).sum::<f64>();
        }
        -crowding
    };
    let mut candidates = Vec::from_iter((0..SPREAD_CANDIDATES).map(|_| cube.draw(rng)));
    if favours_centre {
        for candidate in &mut candidates {
            let inner = away_from_ends(cube, candidate);
            if cube.new_point(&inner).is_some() {
                *candidate = inner;
            }
        }
    }
    for axis in (0..cube.axes.len()).filter(|axis| cube.is_weighted(*axis)) {
        let shared = candidates[0][axis];
        for candidate in &mut candidates {
            candidate[axis] = shared;
        }
    }
    let acquisition = |inputs: &[Features]| inputs.iter().map(room).collect();
    draw_by(cube, acquisition, 0.0, candidates, rng)
}

fn away_from_ends(cube: &Cube, candidate: &[f64]) -> CandidatePoint {
    let margin = WIDEST_MARGIN * (1.0 - 1.0 / cube.axes.len() as f64);
    let moved = |(index, axis): (usize, &Dimension)| {
        if axis.ordered && axis.null.is_none() && !cube.is_weighted(index) {
            margin + (1.0 - 2.0 * margin) * candidate[index]
        } else {
            candidate[index]
        }
    };
    cube.axes.iter().enumerate().map(moved).collect()
}

/// Draws one of `starts`, and then for each nudge one among it and its variations.
pub fn climb(
    cube: &Cube,
    acquisition: impl Fn(&[Features]) -> Vec<f64>,
    temperature: f64,
    starts: Vec<CandidatePoint>,
    nudges: &[Nudge],
    variations: usize,
    rng: &mut Rng,
) -> CandidatePoint {
    let mut chosen = draw_by(cube, &acquisition, temperature, starts, rng);
    for nudge in nudges {
        let mut near = Vec::from_iter((0..variations).map(|_| vary(cube, &chosen, *nudge, rng)));
        near.push(chosen);
        chosen = draw_by(cube, &acquisition, temperature, near, rng);
    }
    chosen
}

/// Draws in proportion to `exp(acquisition / temperature)`, among the candidates that are allowed
/// and new if there are any. Unlike the maximum, that leaves the axes that seem not to matter as
/// varied as they were, and keeps workers apart.
fn draw_by(
    cube: &Cube,
    acquisition: impl Fn(&[Features]) -> Vec<f64>,
    temperature: f64,
    mut candidates: Vec<CandidatePoint>,
    rng: &mut Rng,
) -> CandidatePoint {
    let mut indices = Vec::new();
    let mut inputs = Vec::new();
    for (index, candidate) in candidates.iter().enumerate() {
        if let Some(point) = cube.new_point(candidate) {
            indices.push(index);
            inputs.push(features(&point));
        }
    }
    let mut values = acquisition(&inputs);
    for value in &mut values {
        *value -= temperature * rng.sample::<f64, _>(Exp1).ln();
    }
    let best = (0..values.len()).max_by(|a, b| values[*a].total_cmp(&values[*b]));
    candidates.swap_remove(best.map_or(0, |best| indices[best]))
}

/// Changes one axis and perhaps a few more. Each is drawn anew, or nudged.
pub fn vary(
    cube: &Cube,
    candidate: &CandidatePoint,
    nudge: Nudge,
    rng: &mut Rng,
) -> CandidatePoint {
    let changed = |_| {
        let certain = rng.random_range(0..cube.axes.len());
        let position = |(index, axis): (usize, &Dimension)| {
            if index != certain && !rng.random_bool(0.15) {
                candidate[index]
            } else if axis.ordered && rng.random_bool(0.5) {
                nudge.apply(candidate[index], rng.sample(StandardNormal))
            } else {
                cube.draw_position(index, rng)
            }
        };
        cube.axes.iter().enumerate().map(position).collect()
    };
    (0..TRIES)
        .map(changed)
        .find(|changed: &CandidatePoint| cube.allows(changed))
        .unwrap_or_else(|| candidate.clone())
}

impl Nudge {
    fn apply(self, position: f64, normal: f64) -> f64 {
        match self {
            Self::Reflected(width) => {
                let nudged = (position + width * normal).abs();
                nudged.min(2.0 - nudged).max(0.0)
            }
            Self::Clamped(width) => (position + width * normal).clamp(0.0, 1.0),
        }
    }
}
