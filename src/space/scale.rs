//! Linear and logarithmic scales: the number at a position in `0.0..=1.0`, and the position of a number.

/// The number at a position between two bounds. It is a weighted mean of them, since their difference can overflow.
pub(super) fn between(low: f64, high: f64, log: bool, position: f64) -> f64 {
    let mix = |low: f64, high: f64| low * (1.0 - position) + high * position;
    match position {
        0.0 => low,
        1.0 => high,
        _ if log => mix(low.ln(), high.ln()).exp().clamp(low, high),
        _ => mix(low, high).clamp(low, high),
    }
}

pub(super) fn position_of(low: f64, high: f64, log: bool, number: f64) -> f64 {
    let [low, high, number] =
        [low, high, number].map(|each| if log { each.ln() } else { each / 2.0 });
    if high > low {
        ((number - low) / (high - low)).clamp(0.0, 1.0)
    } else {
        0.5
    }
}

/// The values `low`, `low + step` and so on, each with the share of a log scale that rounds to it.
pub(super) struct LogSteps {
    pub low: f64,
    pub step: f64,
    pub count: u64,
}

impl LogSteps {
    /// Where the share of the value with this index begins. Half a step below `low` may be zero or less, so the first
    /// share begins no lower than at half of `low`.
    fn edge(&self, index: f64) -> f64 {
        (self.low + (index - 0.5) * self.step)
            .clamp((self.low / 2.0).max(f64::MIN_POSITIVE), f64::MAX)
    }

    pub fn index_at(&self, position: f64) -> u64 {
        let number = between(self.edge(0.0), self.edge(self.count as f64), true, position);
        (((number - self.low) / self.step).round() as u64).min(self.count - 1)
    }

    /// The middle of the value's share.
    pub fn position_of(&self, index: u64) -> f64 {
        let at = |index: f64| {
            position_of(
                self.edge(0.0),
                self.edge(self.count as f64),
                true,
                self.edge(index),
            )
        };
        at(index as f64).midpoint(at(index as f64 + 1.0))
    }
}
