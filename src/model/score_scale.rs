//! Standardises scores for a model, so that a few ruinous runs do not flatten the differences among
//! the good ones.

use crate::statistics::mean;

/// Standardised scores are bounded, so that those near the limits of a float cannot overflow.
const LARGEST_STANDARDISED: f64 = 1e3;

/// A score counts as an outlier once it is further below the lower quartile than the best is above.
#[derive(Clone, Copy, Debug)]
pub struct ScoreScale {
    /// Lower scores are raised to this.
    pub floor: f64,
    centre: f64,
    /// The standard deviation of the scores after that. It is above zero.
    pub spread: f64,
}

impl ScoreScale {
    /// The scores are finite, and higher is better.
    pub fn new(scores: &[f64]) -> Self {
        let mut ascending = scores.to_vec();
        ascending.sort_unstable_by(f64::total_cmp);
        let best = ascending.last().copied().unwrap_or_default();
        // Where the quartile ties with the best, the next lower score stands in for it.
        let mut lowest_quarter = ascending.iter().take(ascending.len() / 4 + 1);
        let floor = match lowest_quarter.rfind(|score| **score < best) {
            Some(quartile) => (quartile - (best - quartile)).max(f64::MIN),
            None => f64::MIN,
        };
        let raised: Vec<f64> = scores.iter().map(|score| score.max(floor)).collect();
        let centre = mean(&raised).unwrap_or_default();
        let squares = Vec::from_iter(raised.iter().map(|score| (score - centre).powi(2)));
        let deviation = mean(&squares).unwrap_or_default().sqrt();
        // Equal scores have no spread, and their size is then the only hint of a unit.
        let spread = [deviation, centre.abs()]
            .into_iter()
            .find(|spread| spread.is_normal())
            .unwrap_or(1.0);
        Self {
            floor,
            centre,
            spread,
        }
    }

    pub fn standardise(&self, score: f64) -> f64 {
        self.standardise_unclipped(score.max(self.floor))
    }

    pub fn standardise_unclipped(&self, score: f64) -> f64 {
        ((score - self.centre) / self.spread).clamp(-LARGEST_STANDARDISED, LARGEST_STANDARDISED)
    }
}
