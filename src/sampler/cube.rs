//! The space as samplers see it: a unit cube, some of whose points have been tried.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hasher};

use rand::RngExt;

use super::rounding::{TOLERANCES, rounded_values};
use crate::model::{Dimension, UnitPoint};
use crate::space::{Parameter, Params, Space};

/// It is named because `StdRng` may change between releases, and a study's seed must keep its
/// meaning.
pub type Rng = rand_chacha::ChaCha8Rng;

/// Any position on each axis. Several candidates can stand for one `UnitPoint`.
pub type CandidatePoint = Vec<f64>;

/// After this many draws that were all tried before, the space counts as used up.
const DRAWS_FOR_UNTRIED: usize = 3000;
/// Constraints may allow as little as a thousandth of a space, so it takes this many times more
/// draws to tell.
const MORE_UNDER_CONSTRAINTS: usize = 30;
const SLOW_DRAWS: usize = 10;

pub struct Cube<'a> {
    pub axes: Vec<Dimension>,
    parameters: Vec<&'a Parameter>,
    space: &'a Space,
    fixed: &'a Params,
    tried: &'a Tried,
}

impl<'a> Cube<'a> {
    pub fn new(space: &'a Space, fixed: &'a Params, tried: &'a Tried) -> Self {
        Self {
            axes: Dimension::all_of(space),
            parameters: space.axes().collect(),
            space,
            fixed,
            tried,
        }
    }

    /// A random point that follows the `weights`, among those that the constraints allow.
    pub fn draw(&self, rng: &mut Rng) -> CandidatePoint {
        let uniform = &mut || rng.random();
        self.space
            .draw_allowed(uniform, self.fixed)
            .unwrap_or_else(|| self.space.draw(uniform))
    }

    pub fn draw_position(&self, axis: usize, rng: &mut Rng) -> f64 {
        self.parameters[axis].drawn_position(rng.random())
    }

    pub fn is_weighted(&self, axis: usize) -> bool {
        self.parameters[axis].weights.is_some()
    }

    /// The nearest candidate to a trial's point, with a draw for each parameter that the trial
    /// lacks.
    pub fn around(&self, point: &UnitPoint, rng: &mut Rng) -> CandidatePoint {
        let position = |(axis, known): (usize, &Option<f64>)| {
            known.map_or_else(
                || self.draw_position(axis, rng),
                |position| position.clamp(0.0, 1.0),
            )
        };
        point.iter().enumerate().map(position).collect()
    }

    /// Whether it meets the constraints, and draws no value whose weight is zero.
    pub fn allows(&self, candidate: &[f64]) -> bool {
        self.has_weight(candidate)
            && (!self.space.restricts()
                || self.space.allows(&self.space.decode(candidate, self.fixed)))
    }

    fn has_weight(&self, candidate: &[f64]) -> bool {
        self.parameters
            .iter()
            .zip(candidate)
            .all(|(parameter, position)| parameter.weight_at(*position) > 0.0)
    }

    /// Where the trial lies that a candidate would become.
    pub fn point(&self, candidate: &[f64]) -> UnitPoint {
        self.space.encode(&self.space.decode(candidate, self.fixed))
    }

    /// The same if that trial is allowed and new. A duplicate counts as new once nothing else is.
    pub fn new_point(&self, candidate: &[f64]) -> Option<UnitPoint> {
        if !self.has_weight(candidate) {
            return None;
        }
        self.point_if_new(&self.space.decode(candidate, self.fixed))
    }

    fn point_if_new(&self, params: &Params) -> Option<UnitPoint> {
        if !self.space.allows(params) {
            return None;
        }
        let point = self.space.encode(params);
        let is_new = self.tried.allows_duplicates || !self.tried.hashes.contains(&hash(&point));
        is_new.then_some(point)
    }

    /// The trial that a candidate becomes, with numbers as short as keep it allowed and new.
    pub fn rounded(&self, candidate: &[f64]) -> Params {
        let mut shortest_first = TOLERANCES.into_iter().map(|tolerance| {
            let values = rounded_values(self.space, candidate, self.fixed, tolerance);
            self.space.decode(candidate, &values)
        });
        let shortest = shortest_first.find(|params| self.point_if_new(params).is_some());
        shortest.unwrap_or_else(|| self.space.decode(candidate, self.fixed))
    }

    pub fn find_untried(&self, rng: &mut Rng) -> Option<CandidatePoint> {
        let draws = DRAWS_FOR_UNTRIED
            * if self.space.constraints.is_empty() {
                1
            } else {
                MORE_UNDER_CONSTRAINTS
            };
        let is_new = |candidate: &CandidatePoint| self.new_point(candidate).is_some();
        let mut plain = (0..draws).map(|_| self.space.draw(&mut || rng.random()));
        // Plain draws never hit a very thin part of the space, and the slower ones find it.
        plain
            .find(is_new)
            .or_else(|| (0..SLOW_DRAWS).map(|_| self.draw(rng)).find(is_new))
    }
}

#[derive(Default)]
pub struct Tried {
    hashes: HashSet<u64>,
    allows_duplicates: bool,
}

impl Tried {
    pub fn insert(&mut self, point: &UnitPoint) {
        self.hashes.insert(hash(point));
    }

    pub fn allow_duplicates(&mut self) {
        self.allows_duplicates = true;
    }
}

fn hash(point: &UnitPoint) -> u64 {
    let mut hasher = DefaultHasher::new();
    point
        .iter()
        .for_each(|position| hasher.write_u64(position.map_or(u64::MAX, f64::to_bits)));
    hasher.finish()
}
