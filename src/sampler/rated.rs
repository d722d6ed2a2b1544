//! The trials as a proposal sees them: each with its point and what is known of its results.

use crate::model::UnitPoint;
use crate::study::TrialId;

pub struct Rated<'a> {
    pub id: TrialId,
    pub point: &'a UnitPoint,
    /// Its rank across stages, as a quantile of the standard normal distribution.
    pub normal_score: f64,
    pub failed: bool,
    /// How many seeds that rests on.
    pub seeds: usize,
    /// Under `also`, the final reward and each further objective, known or projected. Higher is
    /// better.
    pub objectives: Vec<Option<f64>>,
    /// The final margin on each condition of `require`, known or projected.
    pub margins: Vec<Option<f64>>,
    /// It orders the trials by all their objectives and conditions, and higher is better. Without
    /// any, it is the normal score.
    pub preference: f64,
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
    /// Indices into `rated`.
    pub fn best_first(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.rated.len()).collect();
        order.sort_by(|a, b| {
            self.rated[*b]
                .preference
                .total_cmp(&self.rated[*a].preference)
        });
        order
    }
}
