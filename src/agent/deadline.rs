//! Deadlines from durations that a user wrote, which may be too long for the clock.

use std::time::{Duration, Instant};

/// The moment `wait` from now, or one that is never reached if that is too far off.
pub fn after(wait: Duration) -> Instant {
    Instant::now() + wait.min(Duration::from_secs(10 * 365 * 24 * 3600))
}
