//! Finds and counts a study's runs and values without walking them, since there may be millions.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexSet;

use super::{Pool, Purpose, Run, RunId, State, TrialId};
use crate::primitives::Step;

/// It is kept up to date event by event, and built anew after an edit.
#[derive(Clone, Debug, Default)]
pub struct Index {
    pub runs: HashMap<RunKey, RunId>,
    pub tasks: IndexSet<String>,
    /// The entries of `[seeds]`. It is `None` where any seed will do.
    pub wanted_replicates: Option<HashSet<u64>>,
    pub trials: Vec<TrialCounts>,
    /// The trials that count toward `trials`.
    pub budgeted_trials: u64,
    /// The trial that each `[[start]]` table gave rise to.
    pub start_trials: Vec<Option<TrialId>>,
    /// By bracket and rung, then by task. The key for a study without tasks is the empty name.
    pub rung_pools: BTreeMap<(u32, Step), BTreeMap<String, Pool>>,
    /// The scores of the completed runs on each task, confirmations aside.
    pub task_pools: BTreeMap<String, Pool>,
    pub confirmation_pools: BTreeMap<String, Pool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RunKey {
    pub trial: TrialId,
    pub replicate: u64,
    /// Its position in `Index::tasks`.
    pub task: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TrialCounts {
    pub runs_by_state: [u32; 5],
    /// The runs that today's `[seeds]` and `[tasks]` ask for.
    pub wanted_runs: usize,
    /// How many earlier trials count toward `trials`.
    pub place_in_budget: u64,
}

impl TrialCounts {
    pub fn has(self, state: State) -> bool {
        self.runs_by_state[state as usize] > 0
    }
}

impl Index {
    pub fn has_todays_seed(&self, run: &Run) -> bool {
        let wanted = self.wanted_replicates.as_ref();
        run.purpose == Purpose::Confirm
            || wanted.is_none_or(|wanted| wanted.contains(&run.replicate))
    }

    pub fn find(&self, trial: TrialId, replicate: u64, task: Option<&str>) -> Option<RunId> {
        let task = match task {
            Some(name) => Some(self.tasks.get_index_of(name)?),
            None => None,
        };
        self.runs
            .get(&RunKey {
                trial,
                replicate,
                task,
            })
            .copied()
    }

    pub fn counts(&self, trial: TrialId) -> TrialCounts {
        self.trials[trial.0 as usize]
    }
}
