//! The space as samplers see it: a unit cube, some of whose points have been tried.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hasher};

use rand::RngExt;

use crate::model::{Dimension, UnitPoint};
use crate::space::{Params, Space};

/// It is named because `StdRng` may change between releases, and a study's seed must keep its meaning.
pub type Rng = rand_chacha::ChaCha8Rng;

/// Any position on each axis. Several candidates can stand for one `UnitPoint`.
pub type CandidatePoint = Vec<f64>;

/// After this many uniform draws that were all tried before, the space counts as used up.
const DRAWS_FOR_UNTRIED: usize = 3000;

pub struct Cube<'a> {
    pub axes: Vec<Dimension>,
    space: &'a Space,
    fixed: &'a Params,
    tried: &'a Tried,
}

impl<'a> Cube<'a> {
    pub fn new(space: &'a Space, fixed: &'a Params, tried: &'a Tried) -> Self {
        Self { axes: Dimension::all_of(space), space, fixed, tried }
    }

    pub fn uniform(&self, rng: &mut Rng) -> CandidatePoint {
        self.axes.iter().map(|_| rng.random()).collect()
    }

    /// The trial that a candidate would become.
    pub fn settle(&self, candidate: &[f64]) -> UnitPoint {
        self.space.encode(&self.space.decode(candidate, self.fixed))
    }

    /// A repeat is welcome only once there is nothing new to try.
    pub fn is_welcome(&self, point: &UnitPoint) -> bool {
        self.tried.repeats_allowed || !self.tried.hashes.contains(&hash(point))
    }

    pub fn find_untried(&self, rng: &mut Rng) -> Option<CandidatePoint> {
        (0..DRAWS_FOR_UNTRIED).map(|_| self.uniform(rng)).find(|candidate| self.is_welcome(&self.settle(candidate)))
    }
}

#[derive(Default)]
pub struct Tried {
    hashes: HashSet<u64>,
    repeats_allowed: bool,
}

impl Tried {
    pub fn insert(&mut self, point: &UnitPoint) {
        self.hashes.insert(hash(point));
    }

    pub fn allow_repeats(&mut self) {
        self.repeats_allowed = true;
    }
}

fn hash(point: &UnitPoint) -> u64 {
    let mut hasher = DefaultHasher::new();
    point.iter().for_each(|position| hasher.write_u64(position.map_or(u64::MAX, f64::to_bits)));
    hasher.finish()
}
