//! Which seed each run of a search or a grid gets.

use std::collections::HashSet;

use super::Decisions;
use crate::spec::{Mode, Spec};
use crate::study::{Event, Purpose, RunId, Study, TrialId};

pub struct SeedAllocator {
    /// The seeds of every run but the confirmations.
    used: HashSet<u64>,
    /// A trial's runs on one task have different seeds, as their folders are named by them.
    used_by_trial: HashSet<(TrialId, Option<String>, u64)>,
}

/// A run that is yet to be recorded.
pub struct NewRun {
    pub trial: TrialId,
    /// `None` begins a new replicate, named after the seed that it gets.
    pub replicate: Option<u64>,
    pub task: Option<String>,
    pub extra: bool,
}

impl SeedAllocator {
    pub(super) fn new(study: &Study) -> Self {
        Self {
            used: study
                .runs
                .iter()
                .filter(|run| run.purpose != Purpose::Confirm)
                .map(|run| run.seed)
                .collect(),
            used_by_trial: study
                .runs
                .iter()
                .map(|run| (run.trial, run.task.clone(), run.seed))
                .collect(),
        }
    }

    /// The seed of a run in a study that was never edited.
    pub fn plain_seed(spec: &Spec, run: u32, replicate: u64) -> u64 {
        let first = spec
            .seeds
            .values
            .as_ref()
            .and_then(|values| values.first().copied())
            .unwrap_or(0);
        if gives_distinct_seeds(spec) {
            first.wrapping_add(run.into())
        } else {
            replicate
        }
    }

    pub(super) fn create_run(&mut self, decisions: &mut dyn Decisions, new: NewRun) -> RunId {
        let NewRun {
            trial,
            replicate,
            task,
            extra,
        } = new;
        let spec = &decisions.study().spec;
        let run = RunId(decisions.study().runs.len() as u32);
        let mut seed = Self::plain_seed(spec, run.0, replicate.unwrap_or(0));
        // After an edit of `[seeds]` the plain seed can be taken.
        while (gives_distinct_seeds(spec) && self.used.contains(&seed))
            || !self.used_by_trial.insert((trial, task.clone(), seed))
        {
            seed = seed.wrapping_add(1);
        }
        self.used.insert(seed);
        let purpose = if spec.mode == Mode::Grid {
            Purpose::Grid
        } else {
            Purpose::Search
        };
        // Named after its seed, the replicate is recognised if the search is given `[seeds]` later.
        let replicate = replicate.unwrap_or(seed);
        decisions.record(Event::RunCreated {
            run,
            trial,
            seed,
            replicate,
            purpose,
            task,
            extra,
        });
        run
    }
}

fn gives_distinct_seeds(spec: &Spec) -> bool {
    spec.seeds.distinct || (spec.mode != Mode::Grid && spec.seeds.values.is_none())
}
