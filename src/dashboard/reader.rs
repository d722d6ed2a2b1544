//! Reads a study directory for the page, and keeps what need not be read twice.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Context;
use serde_json::{Map, Value};

use super::curves::{self, CurveCache, MOST_POINTS};
use super::detail::{self, RunCurves};
use super::secrets::{Secrets, SpecHistory};
use super::table::{ExtraMetric, TableCache, TableChoice};
use super::thin::ThinnedCurve;
use super::{axes, snapshot};
use crate::assessment::{Assessment, Environment, Layout};
use crate::journal::curves::Curve;
use crate::journal::{self, Follower, Owner};
use crate::spec::Mode;
use crate::study::{RunId, Study, Trial, millis};
use crate::view::{self, StoredStudy, text};

/// The points of each extra metric in a trial's detail, which are few because a log may have many
/// columns.
const METRIC_POINTS: usize = 64;
/// The times on the page of a running study move on this often, even if nothing reports.
const CLOCK_SECONDS: u64 = 3;

pub struct PageReader {
    dir: PathBuf,
    argument: String,
    follower: Follower,
    pub(super) study: Study,
    specs: SpecHistory,
    secrets: Secrets,
    pub(super) curves: CurveCache,
    tables: TableCache,
    /// `None` until a refresh has succeeded.
    seen: Option<ChangeMarkers>,
    /// Counts the refreshes that found a change.
    revision: u64,
}

/// How much a trial's detail holds.
#[derive(Clone, Copy)]
pub(super) struct Depth {
    /// It has the long excerpt of each log, and finer curves.
    pub is_full: bool,
    pub has_metrics: bool,
}

/// Facts that are cheap to look up, and that change whenever the page would.
#[derive(PartialEq)]
struct ChangeMarkers {
    owner: Option<Owner>,
    journal: Option<(u64, Option<SystemTime>)>,
    live_curves: Vec<u64>,
    /// The time since the last event of a running study, in units of `CLOCK_SECONDS`.
    quiet_periods: u64,
}

impl PageReader {
    /// `dir` is the study directory, and `argument` what the user calls it.
    pub fn open(dir: &Path, argument: &str) -> anyhow::Result<Self> {
        let mut follower = Follower::new(dir);
        let study = follower.study()?;
        Ok(Self {
            dir: dir.to_owned(),
            argument: argument.to_owned(),
            follower,
            study,
            specs: specs(dir)?,
            secrets: Secrets::default(),
            curves: CurveCache::default(),
            tables: TableCache::default(),
            seen: None,
            revision: 0,
        })
    }

    /// Returns a number that changes when the snapshot does.
    pub(super) fn refresh(&mut self) -> anyhow::Result<u64> {
        let live = view::live_attempts(&self.study);
        let owner = journal::owner(&self.dir);
        let journal = journal::path(&self.dir)
            .metadata()
            .ok()
            .map(|file| (file.len(), file.modified().ok()));
        // The study's clock goes on between events.
        let quiet = owner
            .as_ref()
            .and_then(|_| journal?.1?.elapsed().ok())
            .unwrap_or_default();
        let markers = ChangeMarkers {
            owner,
            journal,
            live_curves: live
                .iter()
                .map(|(run, _)| curves::bytes(&self.dir, run.id))
                .collect(),
            quiet_periods: quiet.as_secs() / CLOCK_SECONDS,
        };
        if self.seen.as_ref() != Some(&markers) {
            let mut study = self.follower.study()?;
            study.now = study.now.saturating_add(millis(quiet));
            // An edit that was undone again leaves the same text, but it takes a restart and so a
            // new owner.
            if self
                .seen
                .as_ref()
                .is_some_and(|seen| seen.owner != markers.owner)
                || study.source != self.study.source
            {
                (self.specs, self.tables) = (specs(&self.dir)?, TableCache::default());
            }
            self.secrets = match study.runs.first() {
                Some(run) => self.specs.secrets(&study, run),
                None => study.spec.secrets(),
            };
            (self.study, self.seen) = (study, None);
            self.curves.refresh(&self.study, &self.dir)?;
            (self.seen, self.revision) = (Some(markers), self.revision + 1);
        }
        Ok(self.revision)
    }

    /// Until a refresh has succeeded, the cache lacks some of the study's runs.
    fn read_once(&mut self) -> anyhow::Result<()> {
        if self.seen.is_none() {
            self.refresh()?;
        }
        Ok(())
    }

    fn stored(&self) -> StoredStudy<'_> {
        StoredStudy {
            study: &self.study,
            dir: &self.dir,
            argument: &self.argument,
        }
    }

    /// The parameters that the reader may take for the environment, as with `tune best --columns`.
    /// There are none where the study has tasks or an environment of its own.
    pub(super) fn possible_environments(&self) -> Vec<&str> {
        let study = &self.study;
        if study.spec.mode != Mode::Grid || study.spec.tasks.is_some() {
            return Vec::new();
        }
        let layout = Layout::of(study, Environment::Guessed);
        let varied = study.spec.space.axes().map(|axis| axis.name.as_str());
        let varied: Vec<&str> = varied
            .filter(|name| !layout.averaged.contains(*name))
            .collect();
        if layout.environment.is_some() || varied.len() < 2 {
            return Vec::new();
        }
        varied
            .into_iter()
            .filter(|name| axes::is_facet(study, name))
            .collect()
    }

    /// The study as of the last refresh, which must have succeeded. `environment` is the name that
    /// the page shows, and counts only if it is a possible one.
    pub(super) fn snapshot(&self, environment: Option<&str>) -> Value {
        let owner = self.seen.as_ref().and_then(|seen| seen.owner.as_ref());
        let assessment = Assessment::across(&self.study, self.environment_named(environment));
        snapshot::of(
            self.stored(),
            &assessment,
            owner,
            &self.curves,
            &self.secrets,
        )
    }

    fn environment_named(&self, shown: Option<&str>) -> Environment<'_> {
        let mut names = self.possible_environments().into_iter();
        let chosen = names.find(|name| shown == Some(&text::printable(name)));
        chosen.map_or(Environment::Guessed, Environment::Named)
    }

    /// `None` if there is no such trial.
    pub(super) fn detail(&mut self, trial: usize) -> anyhow::Result<Option<Value>> {
        self.read_once()?;
        let depth = Depth {
            is_full: true,
            has_metrics: true,
        };
        let trial = self.study.trials.get(trial);
        trial.map(|trial| self.detail_of(trial, depth)).transpose()
    }

    pub(super) fn detail_of(&self, trial: &Trial, depth: Depth) -> anyhow::Result<Value> {
        let curves = trial.runs.iter().map(|run| self.run_curves(*run, depth));
        let curves = curves.collect::<anyhow::Result<Vec<_>>>()?;
        Ok(detail::of(
            self.stored(),
            &self.secrets,
            trial,
            &curves,
            depth.is_full,
        ))
    }

    fn run_curves(&self, run: RunId, depth: Depth) -> anyhow::Result<RunCurves> {
        let cached = self.curves.of(run);
        let mut curves = RunCurves {
            reward: cached.reward.clone(),
            metrics: [].into(),
        };
        let has_metrics = depth.has_metrics && !cached.last_metrics.is_empty();
        if !depth.is_full && !has_metrics {
            return Ok(curves);
        }
        let stored = Curve::open(&self.dir, run)?;
        if depth.is_full {
            curves.reward = ThinnedCurve::of(&stored.series(None)?, MOST_POINTS);
        }
        if has_metrics {
            for name in cached.last_metrics.keys() {
                let curve = ThinnedCurve::of(&stored.series(Some(name))?, METRIC_POINTS);
                curves.metrics.insert(text::printable(name), curve);
            }
        }
        Ok(curves)
    }

    /// The runs of each of these trials that exists, by its number, with their curves of the reward
    /// or of `metric`.
    pub(super) fn curves(
        &mut self,
        trials: &BTreeSet<usize>,
        metric: Option<&str>,
    ) -> anyhow::Result<Value> {
        self.read_once()?;
        let mut by_trial = Map::new();
        for trial in trials.iter().filter_map(|id| self.study.trials.get(*id)) {
            let drawn = |id: &RunId| {
                let curve = match metric {
                    Some(name) => self.curves.metric(&self.dir, *id, name)?,
                    None => Some(&self.curves.of(*id).reward),
                };
                Ok(curves::drawn_run(&self.study, self.study.run(*id), curve))
            };
            by_trial.insert(
                trial.id.to_string(),
                trial
                    .runs
                    .iter()
                    .map(drawn)
                    .collect::<anyhow::Result<_>>()?,
            );
        }
        Ok(by_trial.into())
    }

    /// `None` if the study has no such table.
    pub(super) fn table(&mut self, choice: &TableChoice) -> Option<Value> {
        let layout = Layout::of(&self.study, self.environment_named(Some(&choice.columns)));
        let mut metrics = self.curves.metric_names().into_iter();
        let metric = metrics.find(|name| text::printable(name) == choice.metric);
        let stored = StoredStudy {
            study: &self.study,
            dir: &self.dir,
            argument: &self.argument,
        };
        let table = self.tables.of(
            stored,
            &layout,
            metric.map(|name| ExtraMetric {
                name,
                curves: &self.curves,
            }),
            choice,
        )?;
        Some(snapshot::without_secrets(table, &self.secrets))
    }
}

fn specs(dir: &Path) -> anyhow::Result<SpecHistory> {
    SpecHistory::read(dir).with_context(|| format!("cannot read {}", journal::path(dir).display()))
}
