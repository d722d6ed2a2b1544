//! Keeps the thinned curves of every run, and reads a run's file again only when it can have
//! changed.

use std::collections::HashMap;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::thin::ThinnedCurve;
use crate::journal::curves::Curve;
use crate::journal::{self, JournalError};
use crate::primitives::{Report, Reward, Step};
use crate::study::{Progress, Run, RunId, Study};
use crate::view::text;

/// The runs of a study share this many points, which bounds the size of the page.
const ALL_POINTS: usize = 300_000;
pub const MOST_POINTS: usize = 1024;
const FEWEST_POINTS: usize = 32;
/// The page offers this many of the extra `metrics`, in the order first reported.
const MOST_METRICS: usize = 50;

#[derive(Default)]
pub struct CurveCache {
    /// There is an entry for each run, at the run's number.
    cached: Vec<CachedRun>,
}

#[derive(Default)]
pub struct CachedRun {
    key: CacheKey,
    pub reward: ThinnedCurve,
    pub latest: Option<(Step, Reward)>,
    /// The last value of each extra metric.
    pub last_metrics: IndexMap<String, Reward>,
    /// Only those that a page has asked for, since a log may have many columns.
    metrics: HashMap<String, ThinnedCurve>,
}

#[derive(Default, PartialEq)]
struct CacheKey {
    points: usize,
    attempts: usize,
    progress: Option<Progress>,
    /// The size of a live run's curve file. No other file can grow, so no other is looked at.
    live_bytes: Option<u64>,
}

impl CachedRun {
    fn new(key: CacheKey, curve: &Curve) -> Result<Self, JournalError> {
        let rewards = curve.series(None)?;
        let mut last_metrics = curve.last_metrics()?;
        last_metrics.truncate(MOST_METRICS);
        Ok(Self {
            reward: ThinnedCurve::of(&rewards, key.points),
            latest: rewards
                .last()
                .map(|Report(step, reward, _)| (*step, *reward)),
            last_metrics,
            metrics: HashMap::new(),
            key,
        })
    }
}

impl CurveCache {
    pub fn refresh(&mut self, study: &Study, dir: &Path) -> Result<(), JournalError> {
        // A change in the points per curve has every curve read again, so their number moves only
        // in powers of four.
        let fair = (ALL_POINTS / study.runs.len().max(1)).max(1);
        let points = 4usize.pow(fair.ilog(4)).clamp(FEWEST_POINTS, MOST_POINTS);
        self.cached.resize_with(study.runs.len(), Default::default);
        for (run, cached) in study.runs.iter().zip(&mut self.cached) {
            let live_bytes = run.live_attempt().map(|_| bytes(dir, run.id));
            let key = CacheKey {
                points,
                attempts: run.attempts.len(),
                progress: run.progress,
                live_bytes,
            };
            if cached.key != key {
                *cached = CachedRun::new(key, &Curve::open(dir, run.id)?)?;
            }
        }
        Ok(())
    }

    pub fn of(&self, run: RunId) -> &CachedRun {
        &self.cached[run.0 as usize]
    }

    pub fn metric_names(&self) -> Vec<&str> {
        let names: IndexSet<&String> = self
            .cached
            .iter()
            .flat_map(|run| run.last_metrics.keys())
            .collect();
        names
            .into_iter()
            .take(MOST_METRICS)
            .map(String::as_str)
            .collect()
    }

    /// The curve of an extra metric, by the name that the page shows. It is `None` if the run never
    /// reported that.
    pub fn metric(
        &mut self,
        dir: &Path,
        run: RunId,
        shown: &str,
    ) -> Result<Option<&ThinnedCurve>, JournalError> {
        let cached = &mut self.cached[run.0 as usize];
        let Some(name) = cached
            .last_metrics
            .keys()
            .find(|name| text::printable(name) == shown)
        else {
            return Ok(None);
        };
        if !cached.metrics.contains_key(name) {
            let series = Curve::open(dir, run)?.series(Some(name))?;
            let curve = ThinnedCurve::of(&series, cached.key.points);
            cached.metrics.insert(name.clone(), curve);
        }
        Ok(cached.metrics.get(name))
    }
}

/// What a chart needs of a run. A trial's detail holds the same, so that a file need not have it
/// twice.
pub fn drawn_run(study: &Study, run: &Run, curve: Option<&ThinnedCurve>) -> Value {
    json!({
        "seed": run.seed.to_string(),
        "task": run.task.as_deref().map(text::printable),
        "purpose": run.purpose,
        "state": run.state,
        "current": run.is_current(&study.spec),
        "outdated": run.state.has_ended() && !study.is_comparable(run),
        "curve": curve,
    })
}

pub fn bytes(dir: &Path, run: RunId) -> u64 {
    journal::curves::path(dir, run)
        .metadata()
        .map_or(0, |file| file.len())
}
