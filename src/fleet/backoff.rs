//! How long to wait before trying a host or Slurm again.

use std::time::Duration;

const FIRST_DELAY: Duration = Duration::from_millis(500);
/// An agent that lived this long was healthy, so its end starts a new count.
pub const HEALTHY_LIFE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Backoff {
    /// Failures in a row.
    pub failures: u32,
}

impl Backoff {
    /// Counts the end of a try whose agent served for `life`.
    pub fn fail(&mut self, life: Duration) {
        self.failures = if life >= HEALTHY_LIFE {
            1
        } else {
            self.failures.saturating_add(1)
        };
    }

    pub fn delay(&self, longest: Duration) -> Duration {
        FIRST_DELAY
            .saturating_mul(2u32.saturating_pow(self.failures.saturating_sub(1)))
            .min(longest)
    }
}
