//! Which seed each run gets.

use std::collections::HashSet;

use crate::engine::ledger::Ledger;
use crate::spec::{Mode, Spec};
use crate::study::{Event, Purpose, RunId, Study, TrialId};

/// Far from the seeds of a search, and within the 31 bits that every library accepts.
const FIRST_CONFIRMATION_SEED: u64 = 1_000_000;

pub struct Seeder {
    /// The seeds of every run but the confirmations.
    used: HashSet<u64>,
}

impl Seeder {
    pub(super) fn new(study: &Study) -> Self {
        Self { used: study.runs.iter().filter(|run| run.purpose != Purpose::Confirm).map(|run| run.seed).collect() }
    }

    /// The seed of a run in a study that was never edited.
    pub fn plain_seed(spec: &Spec, run: u32, replicate: u64) -> u64 {
        let first = spec.seeds.values.as_ref().and_then(|values| values.first().copied()).unwrap_or(0);
        if gives_distinct_seeds(spec) { first.wrapping_add(run.into()) } else { replicate }
    }

    pub(super) fn create_run(
        &mut self,
        ledger: &mut Ledger,
        trial: TrialId,
        replicate: u64,
        purpose: Purpose,
    ) -> RunId {
        let (study, spec) = (&ledger.study, &ledger.study.spec);
        let run = RunId(study.runs.len() as u32);
        // After an edit of `[seeds]` the plain seed can be taken.
        let is_taken = |seed: u64| {
            let by_this_trial = study.trial(trial).runs.iter().any(|run| study.run(*run).seed == seed);
            by_this_trial || (gives_distinct_seeds(spec) && self.used.contains(&seed))
        };
        let mut seed = Self::plain_seed(spec, run.0, replicate);
        while is_taken(seed) {
            seed = seed.wrapping_add(1);
        }
        // A search that is given `[seeds]` later then sees which of them it has already run.
        let replicate = if spec.mode == Mode::Search && spec.seeds.values.is_none() { seed } else { replicate };
        self.used.insert(seed);
        ledger.record(Event::RunCreated { run, trial, seed, replicate, purpose, task: None, extra: false });
        run
    }

    pub(super) fn unseen(&self, count: u32) -> Vec<u64> {
        (FIRST_CONFIRMATION_SEED..).filter(|seed| !self.used.contains(seed)).take(count as usize).collect()
    }
}

fn gives_distinct_seeds(spec: &Spec) -> bool {
    spec.seeds.distinct || (spec.mode == Mode::Search && spec.seeds.values.is_none())
}
