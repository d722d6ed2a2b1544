//! A positive hyperparameter that climbs its posterior step by step, so that a later fit goes on
//! from an earlier one.

const LEARNING_RATE: f64 = 0.3;
/// The share of a slope's mean square that is carried from one step to the next, as in RMSProp.
const SLOPE_MEMORY: f64 = 0.8;

/// Its logarithm has a normal prior.
#[derive(Clone, Debug)]
pub struct Hyperparameter {
    log: f64,
    prior_mean: f64,
    prior_deviation: f64,
    squared_slope: f64,
}

impl Hyperparameter {
    pub fn new(typical: f64, log_deviation: f64) -> Self {
        Self {
            log: typical.ln(),
            prior_mean: typical.ln(),
            prior_deviation: log_deviation,
            squared_slope: 1.0,
        }
    }

    pub fn value(&self) -> f64 {
        self.log.exp()
    }

    /// Takes one step, given the log likelihood's slope by the hyperparameter's logarithm.
    pub fn climb(&mut self, likelihood_slope: f64) {
        let slope = likelihood_slope - (self.log - self.prior_mean) / self.prior_deviation.powi(2);
        if !slope.is_finite() {
            return;
        }
        self.squared_slope =
            SLOPE_MEMORY * self.squared_slope + (1.0 - SLOPE_MEMORY) * slope * slope;
        // A narrow prior needs short steps, or the hyperparameter would swing around its best
        // value.
        let rate = LEARNING_RATE * self.prior_deviation.min(1.0);
        self.log += rate * slope / (self.squared_slope + 0.5).sqrt();
    }
}
