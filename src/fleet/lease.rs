//! One session's heartbeat, as a state machine: when to ping the agent, and when it has been silent for too long.

use std::time::Duration;

const PINGS_PER_LEASE: u32 = 6;
/// Before its first message an agent may be waiting for a slow GPU driver, and has no runs to lose.
const LEASES_BEFORE_JOINING: u32 = 8;

#[derive(Default)]
pub struct Lease {
    /// `None` for a local agent, which notices the coordinator's end by its pipe.
    length: Option<Duration>,
    last_ping: Duration,
    /// Pings since the last message. Counting pings, not seconds, leaves out the time that we spent suspended.
    unanswered: u32,
    /// The agent has sent something other than a pong, so the coordinator knows of it.
    pub has_joined: bool,
    /// While the coordinator has no room for a message nothing is read, which is no silence of the agent's.
    pub is_delivering: bool,
    /// The last ping was so late that the agent may have seen its lease run out.
    pub has_lapsed: bool,
}

impl Lease {
    pub fn new(now: Duration, length: Option<Duration>) -> Self {
        Self {
            length,
            last_ping: now,
            ..Self::default()
        }
    }

    pub fn next_ping(&self) -> Option<Duration> {
        self.length
            .map(|length| self.last_ping + length / PINGS_PER_LEASE)
    }

    pub fn on_message(&mut self) {
        self.unanswered = 0;
    }

    pub fn on_ping(&mut self, now: Duration) {
        self.has_lapsed = self
            .length
            .is_some_and(|length| now >= self.last_ping + length);
        self.last_ping = now;
        self.unanswered += u32::from(!self.is_delivering);
    }

    /// Whether the agent has been silent for a whole lease.
    pub fn has_expired(&self) -> bool {
        self.unanswered
            > PINGS_PER_LEASE
                * if self.has_joined {
                    1
                } else {
                    LEASES_BEFORE_JOINING
                }
    }
}
