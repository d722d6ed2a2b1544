//! Decides when a run that does nothing at all has hung, in a study with no `stall_timeout`.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::study::{Attempt, Ending, RunId, Study};

const LEAST_TIME: Duration = Duration::from_secs(30 * 60);
/// A run has hung once it has been idle this many times as long as any completed run was.
const FACTOR: u32 = 5;

pub struct Idleness {
    /// The longest that each live attempt has been idle.
    live: BTreeMap<RunId, Duration>,
    /// The same for the runs that have completed since `tune` started, if any has.
    completed: Option<Duration>,
    /// Nothing says how long the runs of earlier starts were idle, but it was not longer than this.
    longest_earlier_run: Option<Duration>,
}

impl Idleness {
    pub fn of(study: &Study) -> Self {
        let length = |attempt: &Attempt| match attempt.ended {
            Some((at, Ending::Completed)) => Some(at.saturating_sub(attempt.started)),
            _ => None,
        };
        let lengths = study
            .runs
            .iter()
            .filter_map(|run| length(run.attempts.last()?));
        Self {
            live: BTreeMap::new(),
            completed: None,
            longest_earlier_run: lengths.max().map(Duration::from_millis),
        }
    }

    /// Returns whether the run has hung. Until one has completed nothing shows what is usual, as for
    /// a script that waits while another machine does its work.
    pub fn on_idle(&mut self, run: RunId, idle_for: Duration) -> bool {
        let longest = self.live.entry(run).or_default();
        *longest = idle_for.max(*longest);
        let usual = self.completed.or(self.longest_earlier_run);
        usual.is_some_and(|usual| idle_for >= LEAST_TIME.max(usual.saturating_mul(FACTOR)))
    }

    pub fn on_ended(&mut self, run: RunId, has_completed: bool) {
        let longest = self.live.remove(&run).unwrap_or_default();
        if has_completed {
            self.completed = self.completed.max(Some(longest));
        }
    }
}
