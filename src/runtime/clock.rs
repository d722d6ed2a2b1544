//! The study's running time.

use std::time::{Duration, Instant};

use crate::study::{Millis, millis};

/// Stands still while this process does, as after Ctrl-Z: a run must not be called stalled because nobody listened.
pub struct Clock {
    elapsed: Duration,
    last_read: Instant,
    /// The clock is read more often than this, unless the process is suspended.
    longest_gap: Duration,
}

impl Clock {
    pub fn starting_at(now: Millis, longest_gap: Duration) -> Self {
        Self {
            elapsed: Duration::from_millis(now),
            last_read: Instant::now(),
            longest_gap,
        }
    }

    pub fn now(&mut self) -> Millis {
        let previous = std::mem::replace(&mut self.last_read, Instant::now());
        self.elapsed += (self.last_read - previous).min(self.longest_gap);
        millis(self.elapsed)
    }
}
