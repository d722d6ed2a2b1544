//! Keeps the thinned curve of every run, reads one again only when it can have changed, and chooses those to draw.

use std::collections::BTreeSet;
use std::path::Path;

use super::thin::ThinnedCurve;
use crate::journal::{self, JournalError};
use crate::study::{Progress, Run, RunId, State, Study};

/// The runs of a study share this many points, which bounds the size of the page.
const ALL_POINTS: usize = 300_000;
pub const MOST_POINTS: usize = 1024;
const FEWEST_POINTS: usize = 32;
/// More curves than this only darken a chart.
const MOST_DRAWN: usize = 1000;
const LEADERS: usize = 100;

#[derive(Default)]
pub struct CurveCache {
    /// There is an entry for each run, at the run's number.
    cached: Vec<(CacheKey, ThinnedCurve)>,
}

#[derive(Default, PartialEq)]
struct CacheKey {
    points: usize,
    attempts: usize,
    progress: Option<Progress>,
    /// The size of a live run's curve file. No other file can grow, so no other is looked at.
    live_bytes: Option<u64>,
}

impl CurveCache {
    pub fn refresh(&mut self, study: &Study, dir: &Path) -> Result<(), JournalError> {
        // A change in the points per curve has every curve read again, so their number moves only in powers of four.
        let fair = (ALL_POINTS / study.runs.len().max(1)).max(1);
        let points = 4usize.pow(fair.ilog(4)).clamp(FEWEST_POINTS, MOST_POINTS);
        self.cached.resize_with(study.runs.len(), Default::default);
        for (run, cached) in study.runs.iter().zip(&mut self.cached) {
            let live_bytes = run.live_attempt().map(|_| bytes(dir, run.id));
            let key = CacheKey { points, attempts: run.attempts.len(), progress: run.progress, live_bytes };
            if cached.0 != key {
                *cached = (key, ThinnedCurve::of(&journal::curves::read(dir, run.id)?, points));
            }
        }
        Ok(())
    }

    pub fn of(&self, run: RunId) -> &ThinnedCurve {
        &self.cached[run.0 as usize].1
    }

    /// The runs that have a point to draw.
    pub fn reported<'a>(&self, study: &'a Study) -> impl Iterator<Item = &'a Run> {
        study.runs.iter().filter(|run| !self.of(run.id).raw.x.is_empty())
    }

    /// The leaders, the live runs, those with the lowest and the highest report, and an even sample of the rest.
    pub fn drawn(&self, study: &Study) -> BTreeSet<RunId> {
        let reported: Vec<&Run> = self.reported(study).collect();
        // The stride changes only when the study doubles, so the sample stays put while it grows. It is odd, so that it
        // does not keep meeting the same seed or bracket.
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
