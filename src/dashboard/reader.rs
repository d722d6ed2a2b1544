//! Reads a study directory for the page, and keeps what need not be read twice.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::Value;

use super::curves::{self, CurveCache, MOST_POINTS};
use super::detail::{self, LogExcerpt};
use super::secrets::SpecHistory;
use super::thin::ThinnedCurve;
use super::{page, snapshot};
use crate::journal::{self, Follower, Owner};
use crate::study::{Study, Trial};
use crate::view::{self, StoredStudy};

/// A file has the long excerpt and the fine curve for this many leaders, and as many trials that failed.
const TRIALS_IN_FULL: usize = 200;

pub struct PageReader {
    dir: PathBuf,
    argument: String,
    follower: Follower,
    study: Study,
    specs: SpecHistory,
    curves: CurveCache,
    /// `None` until a refresh has succeeded.
    seen: Option<ChangeMarkers>,
    /// Counts the refreshes that found a change.
    revision: u64,
}

/// Facts that are cheap to look up, and that change whenever the page would.
#[derive(PartialEq)]
struct ChangeMarkers {
    owner: Option<Owner>,
    journal: Option<(u64, Option<std::time::SystemTime>)>,
    live_curves: Vec<u64>,
}

impl PageReader {
    /// `dir` is the study directory, and `argument` what the user calls it.
    pub fn open(dir: &Path, argument: &str) -> anyhow::Result<Self> {
        let mut follower = Follower::new(dir);
        let study = follower.study()?;
        let (dir, argument, specs) = (dir.to_owned(), argument.to_owned(), specs(dir)?);
        Ok(Self { dir, argument, follower, study, specs, curves: CurveCache::default(), seen: None, revision: 0 })
    }

    /// Returns a number that changes when the snapshot does.
    pub(super) fn refresh(&mut self) -> anyhow::Result<u64> {
        let live = view::live_attempts(&self.study);
        let markers = ChangeMarkers {
            owner: journal::owner(&self.dir),
            journal: journal::path(&self.dir).metadata().ok().map(|file| (file.len(), file.modified().ok())),
            live_curves: live.iter().map(|(run, _)| curves::bytes(&self.dir, run.id)).collect(),
        };
        if self.seen.as_ref() != Some(&markers) {
            let study = self.follower.study()?;
            // An edit that was undone again leaves the same text, but it takes a restart and so a new owner.
            if self.seen.as_ref().is_some_and(|seen| seen.owner != markers.owner) || study.source != self.study.source {
                self.specs = specs(&self.dir)?;
            }
            (self.study, self.seen) = (study, None);
            self.curves.refresh(&self.study, &self.dir)?;
            (self.seen, self.revision) = (Some(markers), self.revision + 1);
        }
        Ok(self.revision)
    }

    fn stored(&self) -> StoredStudy<'_> {
        StoredStudy { study: &self.study, dir: &self.dir, argument: &self.argument }
    }

    /// The study as of the last refresh, which must have succeeded.
    pub(super) fn snapshot(&self) -> Value {
        let owner = self.seen.as_ref().and_then(|seen| seen.owner.as_ref());
        snapshot::of(self.stored(), owner, &self.curves, &self.specs)
    }

    /// `None` if there is no such trial.
    pub(super) fn detail(&self, trial: usize) -> anyhow::Result<Option<Value>> {
        self.study.trials.get(trial).map(|trial| self.full_detail(trial)).transpose()
    }

    fn full_detail(&self, trial: &Trial) -> anyhow::Result<Value> {
        let read = |run| Ok(ThinnedCurve::of(&journal::curves::read(&self.dir, run)?, MOST_POINTS));
        let curves = trial.runs.iter().copied().map(read).collect::<anyhow::Result<Vec<_>>>()?;
        Ok(detail::of(self.stored(), &self.specs, trial, &curves, LogExcerpt::LONG))
    }

    /// The page with all its data in it.
    pub fn into_file(mut self) -> anyhow::Result<String> {
        self.refresh()?;
        let entries = view::leaderboard(&self.study);
        let failed = entries.iter().filter(|entry| entry.failed > 0).take(TRIALS_IN_FULL);
        let in_full: BTreeSet<_> =
            entries.iter().take(TRIALS_IN_FULL).chain(failed).map(|entry| entry.trial.id).collect();
        let mut details = String::new();
        for trial in &self.study.trials {
            let detail = if in_full.contains(&trial.id) || self.study.trials.len() <= TRIALS_IN_FULL {
                self.full_detail(trial)?
            } else {
                let curves: Vec<ThinnedCurve> = trial.runs.iter().map(|run| self.curves.of(*run).clone()).collect();
                detail::of(self.stored(), &self.specs, trial, &curves, LogExcerpt::SHORT)
            };
            details += &serde_json::to_string(&detail)?;
            details.push('\n');
        }
        Ok(page::file(&serde_json::to_string(&self.snapshot())?, &details))
    }
}

fn specs(dir: &Path) -> anyhow::Result<SpecHistory> {
    SpecHistory::read(dir).with_context(|| format!("cannot read {}", journal::path(dir).display()))
}
