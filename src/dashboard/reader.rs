//! Reads a study directory for the page, and keeps what need not be read twice.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Context;
use serde_json::{Map, Value, json};

use super::curves::{self, CurveCache, MOST_POINTS};
use super::detail::{self, RunCurves};
use super::secrets::SpecHistory;
use super::table::{self, TableCache};
use super::thin::ThinnedCurve;
use super::{page, series, snapshot};
use crate::assessment::{Assessment, Row};
use crate::journal::{self, Follower, Owner};
use crate::study::{RunId, Study, Trial, TrialId, millis};
use crate::view::{self, StoredStudy, text};

/// A file has the long excerpt and the fine curves for this many leaders, and as many trials that failed.
const TRIALS_IN_FULL: usize = 200;
/// The points of each extra metric in a trial's detail, which are few because a log may have many columns.
const METRIC_POINTS: usize = 64;
/// The times on the page of a running study move on this often, even if nothing reports.
const CLOCK_SECONDS: u64 = 3;

pub struct PageReader {
    dir: PathBuf,
    argument: String,
    follower: Follower,
    study: Study,
    specs: SpecHistory,
    curves: CurveCache,
    tables: TableCache,
    /// `None` until a refresh has succeeded.
    seen: Option<ChangeMarkers>,
    /// Counts the refreshes that found a change.
    revision: u64,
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
            // An edit that was undone again leaves the same text, but it takes a restart and so a new owner.
            if self
                .seen
                .as_ref()
                .is_some_and(|seen| seen.owner != markers.owner)
                || study.source != self.study.source
            {
                (self.specs, self.tables) = (specs(&self.dir)?, TableCache::default());
            }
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

    /// The study as of the last refresh, which must have succeeded.
    pub(super) fn snapshot(&self) -> Value {
        let owner = self.seen.as_ref().and_then(|seen| seen.owner.as_ref());
        snapshot::of(self.stored(), owner, &self.curves, &self.specs)
    }

    /// `None` if there is no such trial.
    pub(super) fn detail(&mut self, trial: usize) -> anyhow::Result<Option<Value>> {
        self.read_once()?;
        self.study
            .trials
            .get(trial)
            .map(|trial| self.full_detail(trial, true))
            .transpose()
    }

    fn full_detail(&self, trial: &Trial, has_metrics: bool) -> anyhow::Result<Value> {
        let read = |run: RunId| {
            let reports = journal::curves::read(&self.dir, run)?;
            let names = self
                .curves
                .of(run)
                .last_metrics
                .keys()
                .filter(|_| has_metrics);
            let metric = |name: &String| {
                (
                    text::printable(name),
                    ThinnedCurve::of_metric(&reports, name, METRIC_POINTS),
                )
            };
            Ok(RunCurves {
                reward: ThinnedCurve::of_reward(&reports, MOST_POINTS),
                metrics: names.map(metric).collect(),
            })
        };
        let curves = trial
            .runs
            .iter()
            .copied()
            .map(read)
            .collect::<anyhow::Result<Vec<_>>>()?;
        Ok(detail::of(self.stored(), &self.specs, trial, &curves, true))
    }

    /// The runs of each of these trials that exists, by its number, with their curves of the reward or of `metric`.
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

    /// `None` if this parameter gives no table.
    pub(super) fn table(&mut self, columns: &str) -> Option<Value> {
        self.tables.of(
            StoredStudy {
                study: &self.study,
                dir: &self.dir,
                argument: &self.argument,
            },
            columns,
        )
    }

    /// The page with all its data in it.
    pub fn into_file(mut self) -> anyhow::Result<String> {
        self.refresh()?;
        let entries = snapshot::entries(&Assessment::of(&self.study));
        let failed = entries
            .iter()
            .filter(|entry| entry.failed > 0)
            .take(TRIALS_IN_FULL);
        let in_full: BTreeSet<_> = entries
            .iter()
            .take(TRIALS_IN_FULL)
            .chain(failed)
            .map(|entry| entry.trial.id)
            .collect();
        let with_metrics =
            series::of(&self.study, &entries).map_or_else(|| in_full.clone(), whole_series);
        let mut details = String::new();
        for trial in &self.study.trials {
            let detail = if in_full.contains(&trial.id) || with_metrics.contains(&trial.id) {
                self.full_detail(trial, with_metrics.contains(&trial.id))?
            } else {
                let cached = |run: &RunId| RunCurves {
                    reward: self.curves.of(*run).reward.clone(),
                    metrics: [].into(),
                };
                detail::of(
                    self.stored(),
                    &self.specs,
                    trial,
                    &trial.runs.iter().map(cached).collect::<Vec<_>>(),
                    false,
                )
            };
            details += &serde_json::to_string(&detail)?;
            details.push('\n');
        }
        let mut snapshot = self.snapshot();
        let names: Vec<String> = table::column_names(&self.study)
            .into_iter()
            .map(text::printable)
            .collect();
        snapshot["tables"] = names
            .into_iter()
            .map(|name| json!([name, self.table(&name)]))
            .collect();
        snapshot["saved"] = json!(humantime::format_rfc3339_seconds(SystemTime::now()).to_string());
        let snapshot = serde_json::to_string(&snapshot)?;
        Ok(page::file(&page::random_word()?, &snapshot, &details))
    }
}

/// The trials of the first series. A mean over only the leading seeds of a series would flatter it.
fn whole_series(series: Vec<Vec<&Row>>) -> BTreeSet<TrialId> {
    let mut trials = BTreeSet::new();
    for cells in series {
        if trials.len() < TRIALS_IN_FULL {
            trials.extend(cells.iter().map(|cell| cell.trial.id));
        }
    }
    trials
}

fn specs(dir: &Path) -> anyhow::Result<SpecHistory> {
    SpecHistory::read(dir).with_context(|| format!("cannot read {}", journal::path(dir).display()))
}
