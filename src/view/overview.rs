//! What `tune status` shows, in text and in JSON: the busy slots and the top of the leaderboard.

use super::objectives::Front;
use super::tally::live_attempts;
use crate::assessment::{Assessment, Row};
use crate::primitives::Report;
use crate::study::{Attempt, Millis, Run, RunId};

pub struct Overview<'a> {
    /// The study's running time, which goes on after its last event while a `tune` runs it.
    pub now: Millis,
    pub slots: Vec<BusySlot<'a>>,
    /// The rows that were asked for.
    pub leaders: Vec<Row<'a>>,
    /// How many trials have a score, and so could be among the `leaders`.
    pub scored: usize,
    pub front: Front<'a>,
}

pub struct BusySlot<'a> {
    pub run: &'a Run,
    pub attempt: &'a Attempt,
    pub latest: Option<Report>,
}

impl<'a> Overview<'a> {
    /// `latest` gives a run's last report. It is asked only about live runs, so that no other curve is read.
    pub fn of(
        assessment: &Assessment<'a>,
        now: Millis,
        top: usize,
        latest: impl Fn(RunId) -> Option<Report>,
    ) -> Self {
        let slot = |(run, attempt): (&'a Run, _)| BusySlot {
            run,
            attempt,
            latest: latest(run.id),
        };
        let scored = assessment
            .rows
            .iter()
            .filter(|row| row.score.is_some() || row.rank().is_some());
        let leaders = scored.clone().take(top).cloned().collect();
        let study = assessment.study;
        let scored = scored.count();
        let front = Front::among(assessment.ranked(), top);
        Self {
            now,
            slots: live_attempts(study).into_iter().map(slot).collect(),
            leaders,
            scored,
            front,
        }
    }
}
