//! Every seed that a study has run or still owes, and how each ended.

use std::collections::HashSet;

use serde::Serialize;

use crate::assessment::{self, Assessment};
use crate::space::Params;
use crate::spec::Mode;
use crate::study::{Purpose, Run, State, Study, TrialId};

/// The cells of a grid that have not started are listed only up to this many runs, since a grid may hold billions.
const LARGEST_LISTED_GRID: u64 = 200_000;

/// One seed of one configuration.
#[derive(Clone, Debug)]
pub struct SeedResult<'a> {
    /// The place of its study among those that were named.
    pub study: usize,
    pub params: Params,
    /// `None` for a cell of a grid that has not started.
    pub trial: Option<TrialId>,
    /// `None` for a seed that the study still owes.
    pub run: Option<&'a Run>,
    pub seed: u64,
    /// Only of a completed run, since an early score cannot be compared with final ones.
    pub score: Option<f64>,
    pub purpose: Purpose,
    pub is_outdated: bool,
    /// Its trial breaks `[metric] require` or one of today's `constraints`.
    pub is_infeasible: bool,
    pub set_aside: Option<SetAside>,
    /// Every seed of its configuration gave this very curve.
    pub ignores_seed: bool,
}

/// Why a stored run is no part of today's results.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SetAside {
    Outdated,
    RemovedValue,
    RemovedSeed,
}

impl SetAside {
    fn of(study: &Study, run: &Run) -> Option<Self> {
        let trial = study.trial(run.trial);
        if trial.superseded || (run.state.ended_well() && !study.is_comparable(run)) {
            Some(Self::Outdated)
        } else if study.is_removed(trial) {
            Some(Self::RemovedValue)
        } else if !study.has_todays_seed(run) {
            Some(Self::RemovedSeed)
        } else {
            None
        }
    }
}

impl SeedResult<'_> {
    pub fn state(&self) -> State {
        self.run.map_or(State::Waiting, |run| run.state)
    }
}

/// The seeds of a study, and whether they include every one that it owes.
pub fn of<'a>(assessment: &Assessment<'a>, place: usize) -> (Vec<SeedResult<'a>>, bool) {
    let study = assessment.study;
    let purpose = if study.spec.mode == Mode::Grid {
        Purpose::Grid
    } else {
        Purpose::Search
    };
    let owed = |params: &Params, trial, (seed, task): (u64, Option<&str>)| {
        let mut params = params.clone();
        params.extend(
            study
                .spec
                .task(task)
                .map(|task| task.params.clone())
                .unwrap_or_default(),
        );
        SeedResult {
            study: place,
            params,
            trial,
            run: None,
            score: None,
            seed,
            purpose,
            is_outdated: false,
            is_infeasible: false,
            set_aside: None,
            ignores_seed: false,
        }
    };
    let mut seeds = Vec::new();
    for trial in &study.trials {
        let row = assessment.row_of(trial.id);
        let is_infeasible = !assessment::is_feasible(study, trial);
        let runs = trial
            .runs
            .iter()
            .map(|id| study.run(*id))
            .filter(|run| run.is_current(&study.spec));
        seeds.extend(runs.map(|run| SeedResult {
            study: place,
            params: study.run_params(run),
            trial: Some(trial.id),
            run: Some(run),
            seed: run.seed,
            score: match run.state {
                State::Completed => run.score(),
                _ => None,
            },
            purpose: run.purpose,
            is_outdated: study.is_outdated(run),
            is_infeasible,
            set_aside: SetAside::of(study, run),
            ignores_seed: match run.purpose {
                Purpose::Confirm => row.confirmed.is_some_and(|confirmed| confirmed.n == 1),
                Purpose::Search | Purpose::Grid => row.ignores_seed,
            },
        }));
        if !trial.superseded && !study.is_removed(trial) {
            seeds.extend(
                study
                    .missing_runs(trial)
                    .map(|missing| owed(&trial.params, Some(trial.id), missing)),
            );
        }
    }
    let replicates = study.spec.seeds.values.as_deref().unwrap_or(&[0]);
    let cells = unstarted_cells(
        study,
        (replicates.len() * study.task_names().count()) as u64,
    );
    for (cell, seed) in cells
        .iter()
        .flatten()
        .flat_map(|cell| replicates.iter().map(move |seed| (cell, *seed)))
    {
        seeds.extend(
            study
                .task_names()
                .map(|task| owed(cell, None, (seed, task))),
        );
    }
    (seeds, cells.is_some())
}

/// `None` for a grid too large to list.
fn unstarted_cells(study: &Study, runs_per_cell: u64) -> Option<Vec<Params>> {
    if study.spec.mode != Mode::Grid {
        return Some(Vec::new());
    }
    let Some(grid) = study.spec.space.grid() else {
        return Some(Vec::new());
    };
    if grid.cells().saturating_mul(runs_per_cell) > LARGEST_LISTED_GRID {
        return None;
    }
    let mut known: HashSet<String> = study
        .trials
        .iter()
        .filter(|trial| !trial.superseded)
        .map(|trial| study.cell_key(&trial.params))
        .collect();
    Some(
        (0..grid.cells())
            .map(|index| grid.cell(index))
            .filter(|cell| known.insert(study.cell_key(cell)))
            .collect(),
    )
}

/// How the seeds of a group ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct SeedCounts {
    /// Those that completed with a score.
    pub n: usize,
    pub failed: usize,
    pub pruned: usize,
    /// Those that have not run, have not ended, or completed without a score.
    pub missing: usize,
    /// Those of all the above that ran before an edit of the study file or of the code.
    pub outdated: usize,
    /// Those of all the above whose trial breaks `[metric] require` or one of today's `constraints`.
    pub infeasible: usize,
}

impl SeedCounts {
    pub(super) fn of<'a>(seeds: impl IntoIterator<Item = &'a SeedResult<'a>>) -> Self {
        let mut counts = Self::default();
        for seed in seeds {
            *match seed.state() {
                _ if seed.score.is_some() => &mut counts.n,
                State::Failed => &mut counts.failed,
                State::Pruned => &mut counts.pruned,
                _ => &mut counts.missing,
            } += 1;
            counts.outdated += usize::from(seed.is_outdated);
            counts.infeasible += usize::from(seed.is_infeasible);
        }
        counts
    }

    /// Such as `1 failed` and `2 missing`: whatever a reader must know beside `n`.
    pub fn exceptions(&self) -> Vec<String> {
        let kinds = [
            (self.failed, "failed"),
            (self.pruned, "pruned"),
            (self.missing, "missing"),
            (self.outdated, "outdated"),
            (self.infeasible, "infeasible"),
        ];
        kinds
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, kind)| format!("{count} {kind}"))
            .collect()
    }
}
