//! Standardises scores for a model, so that a few ruinous runs do not flatten the differences among
//! the good ones.

/// A score counts as an outlier once it is further below the lower quartile than the best is above
/// it.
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
        let mut sorted = scores.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let best = sorted.last().copied().unwrap_or_default();
        // Where the quartile ties with the best, the next lower score stands in for it.
        let quartile = sorted
            .iter()
            .take(sorted.len() / 4 + 1)
            .rfind(|score| **score < best);
        let floor = quartile.map_or(f64::MIN, |quartile| {
            (quartile - (best - quartile)).max(f64::MIN)
        });
        let raised: Vec<f64> = scores.iter().map(|score| score.max(floor)).collect();
        let centre = mean(&raised);
        let spread = mean(
            &raised
                .iter()
                .map(|score| (score - centre).powi(2))
                .collect::<Vec<_>>(),
        )
        .sqrt();
        // Equal scores have no spread, and their size is then the only hint of a unit.
        let spread = [spread, centre.abs()]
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

    /// The result is bounded, so that scores near the limits of a float cannot overflow in a fit.
    pub fn standardise_unclipped(&self, score: f64) -> f64 {
        ((score - self.centre) / self.spread).clamp(-1e3, 1e3)
    }
}

/// It is exact for equal values, finite for finite ones, and 0 for none.
pub fn mean(values: &[f64]) -> f64 {
    values.iter().zip(1..).fold(0.0, |mean, (value, count)| {
        mean + (value / f64::from(count) - mean / f64::from(count))
    })
}
