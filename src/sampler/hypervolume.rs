//! How much a point is expected to add to the volume that the Pareto front dominates.
//!
//! The volume is the mean, over rays from a reference point, of a power of how far the front
//! reaches along each. That holds for any number of objectives: Golovin and Zhang, "Random
//! Hypervolume Scalarizations for Provable Multi-Objective Black Box Optimization" (2020). Each ray
//! also carries one draw of the models' errors.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::cube::Rng;
use crate::model::Prediction;
use crate::statistics::dominates;

/// The reference point lies at least this many standard deviations below the front, so that its
/// ends can grow.
const LEAST_CLEARANCE: f64 = 0.1;
/// The logarithm of an improvement that counts as none.
const NO_IMPROVEMENT: f64 = -30.0;

pub struct Hypervolume {
    reference: Vec<f64>,
    rays: Vec<Ray>,
}

struct Ray {
    /// For each objective, one over the ray's unit direction, and a standard normal error.
    parts: Vec<(f64, f64)>,
    /// How far the front reaches.
    reach: f64,
}

impl Hypervolume {
    /// `points` has the standardised objectives of the trials so far, and `worst` the lowest value
    /// of each. Higher is better.
    pub fn new(points: &[Vec<f64>], worst: &[f64], rays: usize, rng: &mut Rng) -> Self {
        let front: Vec<_> = points
            .iter()
            .filter(|point| !points.iter().any(|other| dominates(other, point)))
            .collect();
        // A near reference favours filling the front's gaps and a far one extending it, so each
        // proposal draws its own.
        let distance: f64 = rng.random();
        let reference = |(objective, worst): (usize, &f64)| {
            let nadir = front
                .iter()
                .map(|point| point[objective])
                .reduce(f64::min)
                .unwrap_or(*worst);
            nadir - distance * (nadir - worst).max(0.0) - LEAST_CLEARANCE
        };
        let reference: Vec<f64> = worst.iter().enumerate().map(reference).collect();
        let ray = |_| {
            let mut normal = || rng.sample::<f64, _>(StandardNormal);
            let direction: Vec<f64> = worst.iter().map(|_| normal().abs().max(1e-9)).collect();
            let length = direction.iter().map(|part| part * part).sum::<f64>().sqrt();
            Ray {
                parts: direction
                    .iter()
                    .map(|part| (length / part, normal()))
                    .collect(),
                reach: 0.0,
            }
        };
        let mut volume = Self {
            rays: (0..rays).map(ray).collect(),
            reference,
        };
        front.into_iter().for_each(|point| volume.add(point));
        volume
    }

    pub fn add(&mut self, point: &[f64]) {
        for ray in &mut self.rays {
            let each = point.iter().zip(&self.reference).zip(&ray.parts);
            let reaches =
                each.map(|((value, reference), (stretch, _))| (value - reference) * stretch);
            ray.reach = ray.reach.max(reaches.fold(f64::MAX, f64::min));
        }
    }

    /// The logarithm of the expected improvement, up to a constant. Where no ray shows any, it
    /// still tells which point comes nearer.
    pub fn log_improvement(&self, predictions: &[Prediction]) -> f64 {
        let beliefs = predictions.iter().zip(&self.reference);
        let beliefs: Vec<(f64, f64)> = beliefs
            .map(|(at, reference)| (at.mean - reference, at.variance.sqrt()))
            .collect();
        let mut gain = 0.0;
        let mut nearest = f64::MIN;
        let power = beliefs.len() as i32;
        for ray in &self.rays {
            let mut reach = f64::MAX;
            for ((mean, deviation), (stretch, error)) in beliefs.iter().zip(&ray.parts) {
                reach = reach.min((mean + deviation * error) * stretch);
            }
            nearest = nearest.max(reach - ray.reach);
            if reach > ray.reach {
                gain += reach.powi(power) - ray.reach.powi(power);
            }
        }
        if gain > 0.0 {
            gain.ln().max(NO_IMPROVEMENT)
        } else {
            NO_IMPROVEMENT + nearest
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    const RAYS: usize = 512;

    #[test]
    fn the_improvement_of_a_certain_point_is_the_area_that_it_adds() {
        let front = [vec![0.0, 2.0], vec![2.0, 0.0]];
        // The gap between the two points is a square of side 2, and the rays cover a quarter of a
        // circle.
        let area = |corner: f64, seed| {
            let volume = Hypervolume::new(&front, &[0.0, 0.0], RAYS, &mut Rng::seed_from_u64(seed));
            let gain = volume
                .log_improvement(
                    &[Prediction {
                        mean: corner,
                        variance: 0.0,
                    }; 2],
                )
                .exp();
            gain / RAYS as f64 * std::f64::consts::FRAC_PI_4
        };
        for (corner, exact) in [(2.0, 4.0), (1.0, 1.0), (-0.05, 0.0)] {
            let mean = (0..20).map(|seed| area(corner, seed)).sum::<f64>() / 20.0;
            assert!((mean - exact).abs() < 0.1, "{mean} against {exact}");
        }
    }
}
