//! The thinned curve of every run, read again only when it can have changed, and the ones worth drawing.

use std::collections::BTreeSet;
use std::path::Path;

use super::thin::Curve;
use crate::journal::{self, JournalError};
use crate::study::{Progress, Run, RunId, State, Study};

/// Shared among a study's runs.
const ALL_POINTS: usize = 300_000;
pub const MOST_POINTS: usize = 1024;
const FEWEST_POINTS: usize = 32;
/// More curves than this only darken a chart.
const MOST_DRAWN: usize = 1000;
const LEADERS: usize = 100;

#[derive(Default)]
pub struct Curves {
    /// By run.
    held: Vec<(Stamp, Curve)>,
}

#[derive(Default, PartialEq)]
struct Stamp {
    points: usize,
    attempts: usize,
    progress: Option<Progress>,
    /// Only a live run's file can grow, so no other is even looked at.
    live_bytes: Option<u64>,
}

impl Curves {
    pub fn refresh(&mut self, study: &Study, dir: &Path) -> Result<(), JournalError> {
        // In steps of four, so that a growing study is seldom read anew.
        let fair = (ALL_POINTS / study.runs.len().max(1)).max(1);
        let points = 4usize.pow(fair.ilog(4)).clamp(FEWEST_POINTS, MOST_POINTS);
        self.held.resize_with(study.runs.len(), Default::default);
        for (run, held) in study.runs.iter().zip(&mut self.held) {
            let live_bytes = run.live_attempt().map(|_| bytes(dir, run.id));
            let stamp = Stamp { points, attempts: run.attempts.len(), progress: run.progress, live_bytes };
            if held.0 != stamp {
                *held = (stamp, Curve::of(&journal::curves::read(dir, run.id)?, points));
            }
        }
        Ok(())
    }

    pub fn of(&self, run: RunId) -> &Curve {
        &self.held[run.0 as usize].1
    }

    /// The runs that have a point to draw.
    pub fn reported<'a>(&self, study: &'a Study) -> impl Iterator<Item = &'a Run> {
        study.runs.iter().filter(|run| !self.of(run.id).raw.x.is_empty())
    }

    /// The leaders, the live runs, those with the lowest and the highest report, and an even sample of the rest.
    pub fn drawn(&self, study: &Study) -> BTreeSet<RunId> {
        let reported: Vec<&Run> = self.reported(study).collect();
        // A power of two, so that the sample stays put while the study grows. Odd, to cut across seeds and brackets.
        let stride = match reported.len().div_ceil(MOST_DRAWN) {
            ..=1 => 1,
            needed => needed.next_power_of_two() + 1,
        };
        let ranking = study.ranking();
        let leaders: BTreeSet<_> = ranking.iter().take(LEADERS).collect();
        let is_wanted = |run: &&&Run| {
            (run.id.0 as usize).is_multiple_of(stride) || run.state == State::Running || leaders.contains(&run.trial)
        };
        let peak = |sign: f64| {
            let reach = |run: &Run| self.of(run.id).raw.y.iter().map(|y| sign * y).fold(f64::MIN, f64::max);
            reported.iter().map(|run| (reach(run), run)).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, run)| run)
        };
        reported.iter().filter(is_wanted).chain(peak(1.0)).chain(peak(-1.0)).map(|run| run.id).collect()
    }
}

pub fn bytes(dir: &Path, run: RunId) -> u64 {
    journal::curves::path(dir, run).metadata().map_or(0, |file| file.len())
}
