//! Reads a study directory for the page, and keeps what need not be read twice.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::Value;

use super::curves::{self, Curves, MOST_POINTS};
use super::detail::{self, Excerpt};
use super::secrets::Versions;
use super::thin::Curve;
use super::{page, snapshot};
use crate::journal::{self, Follower, Owner};
use crate::study::{Study, Trial};
use crate::terminal::Subject;
use crate::view;

/// A file has the long excerpt and the fine curve for this many leaders, and as many trials that failed.
const TRIALS_IN_FULL: usize = 200;

pub struct Source {
    dir: PathBuf,
    argument: String,
    follower: Follower,
    study: Study,
    versions: Versions,
    curves: Curves,
    /// `None` until a refresh has succeeded.
    seen: Option<Signs>,
    /// Counts the refreshes that found a change.
    revision: u64,
}

/// What differs whenever the page would, and is cheap to look at.
#[derive(PartialEq)]
struct Signs {
    owner: Option<Owner>,
    journal: Option<(u64, Option<std::time::SystemTime>)>,
    live_curves: Vec<u64>,
}

impl Source {
    /// `dir` is the study directory, and `argument` what the user calls it.
    pub fn open(dir: &Path, argument: &str) -> anyhow::Result<Self> {
        let mut follower = Follower::new(dir);
        let study = follower.study()?;
        let (dir, argument, versions) = (dir.to_owned(), argument.to_owned(), versions(dir)?);
        Ok(Self { dir, argument, follower, study, versions, curves: Curves::default(), seen: None, revision: 0 })
    }

    /// Returns a number that changes when the snapshot does.
    pub(super) fn refresh(&mut self) -> anyhow::Result<u64> {
        let live = view::live_attempts(&self.study);
        let signs = Signs {
            owner: journal::owner(&self.dir),
            journal: journal::path(&self.dir).metadata().ok().map(|file| (file.len(), file.modified().ok())),
            live_curves: live.iter().map(|(run, _)| curves::bytes(&self.dir, run.id)).collect(),
        };
        if self.seen.as_ref() != Some(&signs) {
            let study = self.follower.study()?;
            // The file can be edited only between two owners.
            if self.seen.as_ref().is_some_and(|seen| seen.owner != signs.owner) || study.source != self.study.source {
                self.versions = versions(&self.dir)?;
            }
            (self.study, self.seen) = (study, None);
            self.curves.refresh(&self.study, &self.dir)?;
            (self.seen, self.revision) = (Some(signs), self.revision + 1);
        }
        Ok(self.revision)
    }

    fn subject(&self) -> Subject<'_> {
        Subject { study: &self.study, dir: &self.dir, argument: &self.argument }
    }

    /// As of the last refresh, which has succeeded.
    pub(super) fn snapshot(&self) -> Value {
        let owner = self.seen.as_ref().and_then(|seen| seen.owner.as_ref());
        snapshot::of(self.subject(), owner, &self.curves, &self.versions)
    }

    /// `None` if there is no such trial.
    pub(super) fn detail(&self, trial: usize) -> anyhow::Result<Option<Value>> {
        self.study.trials.get(trial).map(|trial| self.full_detail(trial)).transpose()
    }

    fn full_detail(&self, trial: &Trial) -> anyhow::Result<Value> {
        let read = |run| Ok(Curve::of(&journal::curves::read(&self.dir, run)?, MOST_POINTS));
        let curves = trial.runs.iter().copied().map(read).collect::<anyhow::Result<Vec<_>>>()?;
        Ok(detail::of(self.subject(), &self.versions, trial, &curves, Excerpt::LONG))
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
                let curves: Vec<Curve> = trial.runs.iter().map(|run| self.curves.of(*run).clone()).collect();
                detail::of(self.subject(), &self.versions, trial, &curves, Excerpt::SHORT)
            };
            details += &serde_json::to_string(&detail)?;
            details.push('\n');
        }
        Ok(page::file(&serde_json::to_string(&self.snapshot())?, &details))
    }
}

fn versions(dir: &Path) -> anyhow::Result<Versions> {
    Versions::read(dir).with_context(|| format!("cannot read {}", journal::path(dir).display()))
}
