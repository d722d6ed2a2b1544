//! How near a point lies to the trials so far, whatever the model thinks of each axis.
//!
//! The model is smooth, and real results are not: a narrow peak can hide between two ordinary trials, or along an axis
//! that has not mattered yet.

use super::kernel::{Site, decay, site, squared_gap};
use crate::sampler::cube::Axis;
use crate::sampler::history::Evidence;

/// The mean squared gap per axis at which a trial counts a sixteenth as much as one on the very spot.
const REACH: f64 = 0.05;
/// With fewer axes than this, trials lie closer together anyway, so the reach shrinks in proportion.
const FULL_REACH_AXES: f64 = 9.0;

pub struct Crowd<'a> {
    axes: &'a [Axis],
    sites: Vec<Site>,
}

impl<'a> Crowd<'a> {
    pub fn new(axes: &'a [Axis], evidence: &Evidence) -> Self {
        Self { axes, sites: evidence.tried().map(site).collect() }
    }

    /// Zero far from every trial, and the logarithm of one more than their number where they coincide.
    pub fn around(&self, site: &Site) -> f64 {
        let count = self.axes.len() as f64;
        let squared_reach = count * REACH * (count / FULL_REACH_AXES).min(1.0);
        let nearness = |other: &Site| {
            let distance: f64 = (0..site.len()).map(|at| squared_gap(&self.axes[at], site[at], other[at])).sum();
            decay(distance / squared_reach).powi(2)
        };
        self.sites.iter().map(nearness).sum::<f64>().ln_1p()
    }
}
