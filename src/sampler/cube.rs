//! The space as samplers see it: a unit cube, some of whose points have been tried.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hasher};

use rand::RngExt;

use super::Rng;
use crate::space::{Domain, Parameter, Params, Space};

/// A trial's position on each axis; `None` where a condition leaves the parameter out.
pub type Point = Vec<Option<f64>>;

/// Any position on each axis. Several drafts can stand for one `Point`.
pub type Draft = Vec<f64>;

/// After this many uniform draws that were all tried before, the space counts as used up.
const DRAWS_FOR_UNTRIED: usize = 3000;

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    /// Whether nearby positions mean similar values.
    pub ordered: bool,
    /// The distance between neighbouring values; 0 for a continuous range.
    pub spacing: f64,
}

pub struct Cube<'a> {
    pub axes: Vec<Axis>,
    space: &'a Space,
    fixed: &'a Params,
    tried: &'a Tried,
}

impl<'a> Cube<'a> {
    pub fn new(space: &'a Space, fixed: &'a Params, tried: &'a Tried) -> Self {
        let axes = space.axes().map(|parameter| Axis {
            ordered: parameter.domain.is_ordered(),
            spacing: parameter.domain.count().map_or(0.0, |count| 1.0 / count as f64),
        });
        Self { axes: axes.collect(), space, fixed, tried }
    }

    pub fn uniform(&self, rng: &mut Rng) -> Draft {
        self.axes.iter().map(|_| rng.random()).collect()
    }

    /// The trial that a draft would become.
    pub fn settle(&self, draft: &[f64]) -> Point {
        self.space.encode(&self.space.decode(draft, self.fixed))
    }

    /// A repeat is welcome only once there is nothing new to try.
    pub fn is_welcome(&self, point: &Point) -> bool {
        self.tried.repeats_allowed || !self.tried.hashes.contains(&hash(point))
    }

    pub fn find_untried(&self, rng: &mut Rng) -> Option<Draft> {
        (0..DRAWS_FOR_UNTRIED).map(|_| self.uniform(rng)).find(|draft| self.is_welcome(&self.settle(draft)))
    }
}

/// `None` for a trial that today's ranges and choices no longer hold.
pub fn locate(space: &Space, params: &Params) -> Option<Point> {
    let outside = |(parameter, in_effect): (&Parameter, bool)| {
        let is_axis = !matches!(parameter.domain, Domain::Constant(_));
        in_effect
            && is_axis
            && params.get(&parameter.name).is_some_and(|value| parameter.domain.encode(value).is_none())
    };
    (!space.parameters.iter().zip(space.in_effect(params)).any(outside)).then(|| space.encode(params))
}

#[derive(Default)]
pub struct Tried {
    hashes: HashSet<u64>,
    repeats_allowed: bool,
}

impl Tried {
    pub fn insert(&mut self, point: &Point) {
        self.hashes.insert(hash(point));
    }

    pub fn allow_repeats(&mut self) {
        self.repeats_allowed = true;
    }
}

fn hash(point: &Point) -> u64 {
    let mut hasher = DefaultHasher::new();
    point.iter().for_each(|position| hasher.write_u64(position.map_or(u64::MAX, f64::to_bits)));
    hasher.finish()
}
