//! Finds and counts a trial's own runs without walking them, since a trial may have many thousands.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::{Purpose, Run, RunId, State, TrialId};
use crate::spec::{Mode, Spec};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunIndex {
    /// By trial, entry of `[seeds]`, and position in `tasks`.
    runs: HashMap<(TrialId, u64, Option<usize>), RunId>,
    tasks: IndexSet<String>,
    /// `None` where any one seed will do.
    wanted_replicates: Option<HashSet<u64>>,
    by_trial: Vec<RunCounts>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RunCounts {
    by_state: [u32; 5],
    /// The runs that today's `[seeds]` and `[tasks]` ask for.
    pub wanted: usize,
    first_replicate: Option<u64>,
}

impl RunCounts {
    pub fn has(self, state: State) -> bool {
        self.by_state[state as usize] > 0
    }
}

impl RunIndex {
    pub fn new(spec: &Spec, runs: &[Run]) -> Self {
        let wanted_replicates = spec
            .seeds
            .values
            .as_ref()
            .map(|values| values.iter().copied().collect());
        let mut index = Self {
            wanted_replicates,
            ..Self::default()
        };
        runs.iter().for_each(|run| index.insert(spec, run));
        index
    }

    pub fn insert(&mut self, spec: &Spec, run: &Run) {
        let trial = run.trial.0 as usize;
        self.by_trial
            .resize(self.by_trial.len().max(trial + 1), RunCounts::default());
        let first = *self.by_trial[trial]
            .first_replicate
            .get_or_insert(run.replicate);
        if run.purpose == Purpose::Confirm || !run.is_current(spec) {
            return;
        }
        let task = run
            .task
            .as_ref()
            .map(|name| self.tasks.insert_full(name.clone()).0);
        let is_new = *self
            .runs
            .entry((run.trial, run.replicate, task))
            .or_insert(run.id)
            == run.id;
        let is_wanted = self
            .wanted_replicates
            .as_ref()
            .map_or(run.replicate == first, |wanted| {
                wanted.contains(&run.replicate)
            });
        self.by_trial[trial].wanted += usize::from(is_new && is_wanted);
        self.recount(spec, run, None);
    }

    /// Moves a run from the count of its former state to that of its present one.
    pub fn recount(&mut self, spec: &Spec, run: &Run, former: Option<State>) {
        // A leader stays completed, and so in the ranking, while its extra seeds are under way or have crashed.
        let is_extra = |state: &State| {
            run.extra
                && (!state.has_ended() || (*state == State::Failed && run.is_crashed_repeat()))
        };
        // A grid never goes back to a seed that was taken out, so its cell must not wait for it.
        let is_removed = spec.mode == Mode::Grid
            && self
                .wanted_replicates
                .as_ref()
                .is_some_and(|wanted| !wanted.contains(&run.replicate));
        let is_abandoned =
            |state: &State| is_removed && matches!(state, State::Waiting | State::Failed);
        let counts = |state: &State| {
            run.purpose != Purpose::Confirm
                && run.is_current(spec)
                && !is_extra(state)
                && !is_abandoned(state)
        };
        let by_state = &mut self.by_trial[run.trial.0 as usize].by_state;
        former
            .filter(counts)
            .into_iter()
            .for_each(|state| by_state[state as usize] -= 1);
        by_state[run.state as usize] += u32::from(counts(&run.state));
    }

    pub fn find(&self, trial: TrialId, replicate: u64, task: Option<&str>) -> Option<RunId> {
        let task = task.map_or(Some(None), |name| self.tasks.get_index_of(name).map(Some))?;
        self.runs.get(&(trial, replicate, task)).copied()
    }

    pub fn counts(&self, trial: TrialId) -> RunCounts {
        self.by_trial
            .get(trial.0 as usize)
            .copied()
            .unwrap_or_default()
    }
}
