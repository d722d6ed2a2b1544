//! How alike the results at two points of the space are expected to be.
//!
//! One rational quadratic kernel over all parameters together is added to one for each parameter
//! alone, as in Duvenaud et al., "Additive Gaussian Processes" (2011). The second kind lets a few
//! trials show what a learning rate does, whatever the other values were.

use nalgebra::DMatrix;

use super::hyperparameter::Hyperparameter;
use super::unit_cube::{Dimension, Features};

/// The relevances of all parameters add up to about this before there are results.
const TOTAL_RELEVANCE: f64 = 9.0;

/// What is learnt about the kernel. Every stage of training shares it.
#[derive(Clone, Debug)]
pub struct KernelSettings {
    joint: Hyperparameter,
    main_effects: Hyperparameter,
    relevances: Vec<Hyperparameter>,
    sharpness: f64,
}

impl KernelSettings {
    /// Before there are results, a point's variance is 1, half of it from each kind of kernel.
    /// `sharpness` says how quickly the effect of one parameter alone varies along its range.
    pub fn new(axes: usize, sharpness: f64) -> Self {
        // This prior is wide, since a few parameters usually matter far more than the rest.
        let relevance = Hyperparameter::new(TOTAL_RELEVANCE / axes as f64, 1.2);
        Self {
            joint: Hyperparameter::new(0.5, 0.4),
            main_effects: Hyperparameter::new(0.5 / TOTAL_RELEVANCE, 0.4),
            relevances: vec![relevance; axes],
            sharpness,
        }
    }

    pub fn kernel(&self, axes: &[Dimension]) -> Kernel {
        Kernel {
            axes: axes.to_vec(),
            joint: self.joint.value(),
            sharpness: self.sharpness,
            main_effects: self.main_effects.value(),
            relevances: self.relevances.iter().map(Hyperparameter::value).collect(),
        }
    }

    /// Takes one step. `by_entry` is the log likelihood's slope by each covariance among `inputs`.
    pub fn climb(&mut self, kernel: &Kernel, inputs: &[Features], by_entry: &DMatrix<f64>) {
        let (mut by_joint, mut by_main_effects) = (0.0, 0.0);
        let by_entry = by_entry.as_slice();
        let mut by_relevance = vec![0.0; kernel.axes.len()];
        for (row, one) in inputs.iter().enumerate() {
            for (column, other) in inputs[..=row].iter().enumerate() {
                let mirrored = if row == column { 1.0 } else { 2.0 };
                let weight = mirrored * by_entry[row * inputs.len() + column];
                let distance = kernel.distance(one, other);
                let joint = weight * kernel.joint * rational_quadratic(distance);
                let by_distance = -2.0 * joint / (1.0 + distance);
                by_joint += joint;
                for (axis, slope) in by_relevance.iter_mut().enumerate() {
                    let gap = kernel.axes[axis].squared_gap(one[axis], other[axis]);
                    let alone =
                        weight * kernel.main_effects * rational_quadratic(kernel.sharpness * gap);
                    by_main_effects += kernel.relevances[axis] * alone;
                    *slope += kernel.relevances[axis] * (by_distance * gap + alone);
                }
            }
        }
        self.joint.climb(by_joint);
        self.main_effects.climb(by_main_effects);
        for (relevance, slope) in self.relevances.iter_mut().zip(by_relevance) {
            relevance.climb(slope);
        }
    }
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub axes: Vec<Dimension>,
    joint: f64,
    main_effects: f64,
    relevances: Vec<f64>,
    sharpness: f64,
}

impl Kernel {
    /// The covariance of any point with itself.
    pub fn variance(&self) -> f64 {
        self.joint + self.main_effects * self.relevances.iter().sum::<f64>()
    }

    pub fn matrix(&self, rows: &[Features], columns: &[Features]) -> DMatrix<f64> {
        let mut entries = Vec::with_capacity(rows.len() * columns.len());
        for column in columns {
            entries.extend(rows.iter().map(|row| self.covariance(row, column)));
        }
        DMatrix::from_vec(rows.len(), columns.len(), entries)
    }

    /// The squared distance, with each axis weighed by its relevance.
    pub fn distance(&self, one: &[f64], other: &[f64]) -> f64 {
        let mut distance = 0.0;
        for axis in 0..self.axes.len() {
            distance += self.relevances[axis] * self.axes[axis].squared_gap(one[axis], other[axis]);
        }
        distance
    }

    fn covariance(&self, one: &[f64], other: &[f64]) -> f64 {
        let (mut distance, mut main_effects) = (0.0, 0.0);
        for axis in 0..self.axes.len() {
            let gap = self.axes[axis].squared_gap(one[axis], other[axis]);
            distance += self.relevances[axis] * gap;
            main_effects += self.relevances[axis] * rational_quadratic(self.sharpness * gap);
        }
        self.joint * rational_quadratic(distance) + self.main_effects * main_effects
    }
}

fn rational_quadratic(squared_distance: f64) -> f64 {
    1.0 / ((1.0 + squared_distance) * (1.0 + squared_distance))
}
