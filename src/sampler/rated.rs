//! The trials as a proposal sees them: each with its point and what is known of its results.

use crate::model::UnitPoint;
use crate::study::TrialId;

pub struct Rated<'a> {
    pub id: TrialId,
    pub point: &'a UnitPoint,
    /// Merits are roughly standard normal over all trials, and higher is better.
    pub merit: f64,
    pub failed: bool,
    /// How many seeds the merit rests on.
    pub seeds: usize,
    /// Under `also`, the final reward and each further objective, known or projected. Higher is better.
    pub objectives: Vec<Option<f64>>,
    /// The final margin on each condition of `require`, known or projected.
    pub margins: Vec<Option<f64>>,
    /// It orders the trials by all their objectives and conditions. Without any, it is the merit.
    pub standing: f64,
}

impl Rated<'_> {
    /// Whether it meets `require`, as far as is known.
    pub fn is_feasible(&self) -> bool {
        self.margins.iter().flatten().all(|margin| *margin >= 0.0)
    }
}

/// Both lists are in the order of creation.
#[derive(Default)]
pub struct RatedTrials<'a> {
    pub rated: Vec<Rated<'a>>,
    /// Trials with no result yet.
    pub pending: Vec<&'a UnitPoint>,
}

impl RatedTrials<'_> {
    /// Every trial's point, with a result or not.
    pub fn tried(&self) -> impl Iterator<Item = &UnitPoint> {
        self.rated
            .iter()
            .map(|trial| trial.point)
            .chain(self.pending.iter().copied())
    }

    /// Indices into `rated`.
    pub fn best_first(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.rated.len()).collect();
        order.sort_by(|a, b| self.rated[*b].standing.total_cmp(&self.rated[*a].standing));
        order
    }
}
