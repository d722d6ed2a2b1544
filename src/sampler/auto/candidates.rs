//! Makes candidates, and chooses among them.

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

use crate::model::{Dimension, UnitPoint};
use crate::sampler::cube::{CandidatePoint, Cube, Rng};
use crate::sampler::rated::RatedTrials;

const SPREAD_CANDIDATES: usize = 10;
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

/// The candidate whose values lie furthest from those tried, axis by axis. Spreading out would undo `weights`, so all
/// candidates share one draw of the choices that have them.
pub fn spread_out(cube: &Cube, evidence: &RatedTrials, rng: &mut Rng) -> CandidatePoint {
    let room = |point: &UnitPoint| {
        let gaps = evidence
            .tried()
            .flat_map(|other| other.iter().zip(point))
            .filter_map(|(a, b)| Some((*a)? - (*b)?));
        -gaps.map(|gap| 1.0 / (gap.abs() + 0.05)).sum::<f64>()
    };
    let mut candidates: Vec<_> = (0..SPREAD_CANDIDATES).map(|_| cube.draw(rng)).collect();
    for axis in (0..cube.axes.len()).filter(|axis| cube.is_weighted(*axis)) {
        let shared = candidates[0][axis];
        candidates
            .iter_mut()
            .for_each(|candidate| candidate[axis] = shared);
    }
    draw_by(cube, room, 0.0, candidates, rng)
}

/// Draws in proportion to `exp(worth / temperature)`. Unlike the maximum, that leaves the axes that seem not to matter
/// as varied as they were, and keeps workers apart.
pub fn draw_by(
    cube: &Cube,
    worth: impl Fn(&UnitPoint) -> f64,
    temperature: f64,
    candidates: Vec<CandidatePoint>,
    rng: &mut Rng,
) -> CandidatePoint {
    let shaken = candidates.into_iter().map(|candidate| {
        let worth = cube
            .welcome(&candidate)
            .map_or(f64::MIN, |point| worth(&point));
        (
            worth - temperature * rng.sample::<f64, _>(Exp1).ln(),
            candidate,
        )
    });
    shaken
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
        .unwrap_or_default()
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
