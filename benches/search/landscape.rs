//! Synthetic tasks. A few axes matter most, seeds differ, and the first axis decides how slowly training starts.

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use tune::space::{Params, Value};

use crate::{Task, Training};

const STEPS: usize = 20;
const BRANCHES: [&str; 3] = ["a", "b", "c"];

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Three hills of different heights, away from the edges.
    Hills,
    /// One peak on a ridge that follows no axis.
    Ridge,
    /// On each axis a gentle rise and a steep fall, which may lie at the very edge.
    Cliff,
    /// The best value of every axis is one of its ends.
    Corner,
    /// A choice picks one of three hills and an axis of its own, and part of the space runs out of memory.
    Branches,
    /// The better a setting is, the later it starts to learn.
    LateBloom,
}

pub struct Landscape {
    shape: Shape,
    noise: f64,
    hills: Vec<Hill>,
    median: f64,
}

struct Hill {
    height: f64,
    centre: Vec<f64>,
    sharpness: Vec<f64>,
}

impl Landscape {
    pub fn draw_all(rng: &mut ChaCha8Rng) -> Vec<Self> {
        let shapes = [
            Shape::Hills,
            Shape::Ridge,
            Shape::Cliff,
            Shape::Corner,
            Shape::Branches,
            Shape::LateBloom,
        ];
        let sizes = [(4, 0.15), (6, 0.02), (10, 0.05)];
        let all = shapes
            .into_iter()
            .flat_map(|shape| sizes.map(|(axes, noise)| (shape, axes, noise)));
        all.map(|(shape, axes, noise)| Self::draw(shape, axes, noise, rng))
            .collect()
    }

    pub fn draw(shape: Shape, axes: i32, noise: f64, rng: &mut ChaCha8Rng) -> Self {
        let mut weights: Vec<f64> = (0..axes).map(|axis| 12.0 * 0.65f64.powi(axis)).collect();
        weights.shuffle(rng);
        let position = |rng: &mut ChaCha8Rng| match shape {
            Shape::Corner => f64::from(rng.random_bool(0.5)),
            Shape::Cliff => rng.random_range(-0.05..1.05f64).clamp(0.0, 1.0),
            _ => rng.random_range(0.1..0.9),
        };
        let hill = |height| Hill {
            height,
            centre: (0..axes).map(|_| position(rng)).collect(),
            sharpness: weights
                .iter()
                .map(|weight| weight * rng.random_range(0.6..1.4))
                .collect(),
        };
        let mut landscape = Self {
            shape,
            noise,
            hills: [1.0, 0.8, 0.6].map(hill).into(),
            median: 0.0,
        };
        let random_height = |_| {
            let point: Vec<f64> = (0..axes).map(|_| rng.random()).collect();
            landscape.height(&point, rng.random_range(0..BRANCHES.len()))
        };
        let mut heights: Vec<f64> = (0..501).map(random_height).collect();
        heights.sort_by(f64::total_cmp);
        landscape.median = heights[250];
        landscape
    }

    pub fn group(&self) -> &'static str {
        match self.shape {
            Shape::Hills => "hills",
            Shape::Ridge => "ridge",
            Shape::Cliff => "cliff",
            Shape::Corner => "corner",
            Shape::Branches => "branches",
            Shape::LateBloom => "late-bloom",
        }
    }

    fn height(&self, point: &[f64], branch: usize) -> f64 {
        let depth = |hill: &Hill, of_offset: &dyn Fn(f64) -> f64| -> f64 {
            let offsets: Vec<f64> = point
                .iter()
                .zip(&hill.centre)
                .map(|(at, centre)| at - centre)
                .collect();
            // A reflection in the main diagonal mixes every axis with every other.
            let mixing = 2.0 * offsets.iter().sum::<f64>() / offsets.len() as f64;
            let shift = if self.shape == Shape::Ridge {
                mixing
            } else {
                0.0
            };
            offsets
                .iter()
                .zip(&hill.sharpness)
                .map(|(offset, sharpness)| sharpness * of_offset(offset - shift))
                .sum()
        };
        let bell = |hill: &Hill| hill.height * (-depth(hill, &|offset| offset * offset)).exp();
        let first = &self.hills[0];
        match self.shape {
            Shape::Hills | Shape::LateBloom => self.hills.iter().map(bell).fold(0.0, f64::max),
            Shape::Branches => bell(&self.hills[branch]),
            Shape::Ridge => 1.0 / (1.0 + depth(first, &|offset| offset * offset)),
            Shape::Cliff => (-depth(first, &|offset| (0.5 * offset).max(-0.15 * offset))).exp(),
            Shape::Corner => (-depth(first, &|offset| 0.1 * offset.abs())).exp(),
        }
    }

    fn read(params: &Params) -> (Vec<f64>, usize) {
        let is_chosen = |branch: &&str| matches!(params.get("branch"), Some(Value::Text(name)) if name == branch);
        (
            params.values().filter_map(Value::as_f64).collect(),
            BRANCHES.iter().position(is_chosen).unwrap_or(0),
        )
    }
}

impl Task for Landscape {
    fn space(&self) -> String {
        let has_branches = self.shape == Shape::Branches;
        let shared = self.hills[0].centre.len() - usize::from(has_branches);
        let mut lines: Vec<String> = (0..shared)
            .map(|axis| format!("x{axis} = {{ uniform = [0, 1] }}"))
            .collect();
        if has_branches {
            lines.push(format!("branch = {BRANCHES:?}"));
            lines.extend(BRANCHES.map(|name| {
                format!("{name} = {{ uniform = [0, 1], when = {{ branch = '{name}' }} }}")
            }));
        }
        lines.join("\n")
    }

    fn steps(&self) -> usize {
        STEPS
    }

    fn train(&self, params: &Params, rng: &mut ChaCha8Rng) -> Training {
        let (point, branch) = Self::read(params);
        let best = &self.hills[0].centre;
        if self.shape == Shape::Branches && point[0] + point[1] > best[0] + best[1] + 0.15 {
            return Training {
                rewards: Vec::new(),
                cost: 1.0,
            };
        }
        let mut noise = || self.noise * rng.sample::<f64, _>(StandardNormal);
        let height = self.height(&point, branch);
        let level = height * (1.0 + noise());
        let rise = |step: usize| match self.shape {
            Shape::LateBloom => 1.0 / (1.0 + (6.0 * height - step as f64 / 1.5).exp()),
            _ => 1.0 - (-(step as f64) / (2.0 * 6f64.powf(point[0]))).exp(),
        };
        let rewards = (1..=STEPS)
            .map(|step| level * rise(step) / rise(STEPS) + noise() / 2.0)
            .collect();
        Training { rewards, cost: 1.0 }
    }

    fn regret(&self, params: &Params) -> f64 {
        let (point, branch) = Self::read(params);
        (1.0 - self.height(&point, branch)) / (1.0 - self.median)
    }
}
