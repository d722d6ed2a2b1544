//! What every reader of output or files gives: reports, and doubts about what only looked like one.

use crate::wire::{Doubt, Metrics, Report, Reward, Step};

/// One run gets through this much of a file before the others have a turn.
pub const TURN_BYTES: usize = 64 * 1024;

pub trait ReportReader {
    /// Reads a little further, and returns whether there was anything to read. `is_last` says that no more will come.
    fn read(&mut self, is_last: bool, found: &mut Findings) -> bool;

    /// Called when all has been read for now, so that a report that was held back can follow.
    fn idle(&mut self, _next_check: Option<Step>, _found: &mut Findings) {}

    /// Why nothing was found.
    fn hint(&self) -> String;
}

#[derive(Debug, Default, PartialEq)]
pub struct Findings {
    pub reports: Vec<Report>,
    /// There is at most one on each topic.
    pub doubts: Vec<Doubt>,
    /// The first entry that had no reward before any had one. It matters only if none follows.
    pub start_up: Option<String>,
    /// Why the run must fail, when its reports cannot be read without guessing.
    pub unreadable: Option<String>,
    /// The latest values of the columns that a log has on other rows than its reward.
    pub metrics: Metrics,
    /// How many lines or scalars were looked at.
    pub searched: usize,
}

/// One match of a pattern, or one row of a log file.
#[derive(Clone, Debug, PartialEq)]
pub struct LogEntry {
    /// An entry with a value and no step is numbered by its place.
    pub step: Option<Step>,
    /// `None` for an entry that is dropped.
    pub value: Option<(Reward, Option<Metrics>)>,
    pub doubt: Option<Doubt>,
}

/// The topic of an entry that has no number to lose, such as `N/A` before the first episode has ended.
pub const NO_REWARD: &str = "no-reward";

/// The topic of a reward that is not one number.
pub fn topic_of_unread(reward: &str) -> &'static str {
    if reward.contains(|each: char| each.is_ascii_digit()) {
        "reward-not-a-number"
    } else {
        NO_REWARD
    }
}

impl LogEntry {
    pub fn new(
        step: Option<Step>,
        reward: f64,
        metrics: impl Iterator<Item = (String, f64)>,
    ) -> Self {
        let metrics: Metrics =
            Box::new(metrics.map(|(name, value)| (name, Reward(value))).collect());
        Self {
            step,
            value: Some((Reward(reward), (!metrics.is_empty()).then_some(metrics))),
            doubt: None,
        }
    }

    pub fn dropped(topic: &str, text: String) -> Self {
        Self {
            step: None,
            value: None,
            doubt: Some(Doubt {
                topic: topic.into(),
                text,
                dropped: 1,
            }),
        }
    }
}

impl Findings {
    /// `count` is the number of entries with a value that the source has had.
    pub fn add(&mut self, entry: LogEntry, count: &mut u64) {
        if let Some((reward, metrics)) = entry.value {
            *count += 1;
            self.reports.push(Report(
                entry.step.unwrap_or(Step::whole(*count)),
                reward,
                metrics,
            ));
        }
        match entry.doubt {
            Some(doubt) if *count == 0 && doubt.topic == NO_REWARD => {
                self.start_up.get_or_insert(doubt.text);
            }
            Some(doubt) => self.doubt(doubt),
            None => {}
        }
    }

    pub fn doubt(&mut self, doubt: Doubt) {
        match self
            .doubts
            .iter_mut()
            .find(|known| known.topic == doubt.topic)
        {
            Some(known) => known.dropped += doubt.dropped,
            None => self.doubts.push(doubt),
        }
    }
}
