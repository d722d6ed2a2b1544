//! Which runs a trial has and which it lacks, and the trial's state that follows from them.

use super::{Pool, Purpose, Run, State, Study, Trial, TrialId};
use crate::primitives::Step;
use crate::space::{self, Params};
use crate::spec::Mode;

impl Study {
    /// A trial's runs on today's tasks, without its confirmations.
    pub fn own_runs<'a>(&'a self, trial: &'a Trial) -> impl Iterator<Item = &'a Run> + Clone {
        self.current_runs(trial)
            .filter(|run| run.purpose != Purpose::Confirm)
    }

    pub fn confirmation_runs<'a>(
        &'a self,
        trial: &'a Trial,
    ) -> impl Iterator<Item = &'a Run> + Clone {
        self.current_runs(trial)
            .filter(|run| run.purpose == Purpose::Confirm && self.has_trials_length(run))
    }

    fn current_runs<'a>(&'a self, trial: &'a Trial) -> impl Iterator<Item = &'a Run> + Clone {
        trial
            .runs
            .iter()
            .map(|id| self.run(*id))
            .filter(|run| run.is_current(&self.spec))
    }

    /// The trial's own run for this entry of `[seeds]` and this task.
    pub fn find_run(&self, trial: TrialId, replicate: u64, task: Option<&str>) -> Option<&Run> {
        self.index()
            .find(trial, replicate, task)
            .map(|id| self.run(id))
    }

    /// The entry of `[seeds]` that a trial began with. In a search, only its runs are judged at rungs.
    pub fn first_replicate(&self, trial: &Trial) -> Option<u64> {
        trial.runs.first().map(|id| self.run(*id).replicate)
    }

    /// Each entry of `[seeds]` and task that a trial has no run for yet, seed by seed.
    pub fn missing_runs<'a>(
        &'a self,
        trial: &'a Trial,
    ) -> impl Iterator<Item = (u64, Option<&'a str>)> {
        let any_seed = self
            .spec
            .seeds
            .values
            .is_none()
            .then(|| self.first_replicate(trial).unwrap_or(0));
        let replicates = self
            .spec
            .seeds
            .values
            .iter()
            .flatten()
            .copied()
            .chain(any_seed);
        let wanted =
            replicates.flat_map(|replicate| self.task_names().map(move |task| (replicate, task)));
        wanted.filter(|(replicate, task)| self.find_run(trial.id, *replicate, *task).is_none())
    }

    pub fn lacks_runs(&self, trial: &Trial) -> bool {
        let seeds = self.spec.seeds.values.as_ref().map_or(1, Vec::len);
        let tasks = self
            .spec
            .tasks
            .as_ref()
            .map_or(1, |tasks| tasks.tasks.len());
        self.index().counts(trial.id).wanted_runs < seeds * tasks
    }

    /// Today's tasks in their order; a single `None` for a study without `[tasks]`.
    pub fn task_names(&self) -> impl Iterator<Item = Option<&str>> + Clone {
        let named = self
            .spec
            .tasks
            .iter()
            .flat_map(|tasks| tasks.tasks.keys())
            .map(|name| Some(name.as_str()));
        named.chain(self.spec.tasks.is_none().then_some(None))
    }

    pub fn trial_state(&self, trial: &Trial) -> State {
        if trial.dropped.is_some() || trial.killed {
            return State::Pruned;
        }
        let counts = self.index().counts(trial.id);
        for state in [State::Pruned, State::Running, State::Waiting, State::Failed] {
            if counts.has(state) {
                return state;
            }
        }
        // A grid's cell has a score with some of its seeds, but not with some of its tasks.
        let needs_every_run = self.spec.mode != Mode::Grid || self.spec.tasks.is_some();
        if !counts.has(State::Completed) || (needs_every_run && self.lacks_runs(trial)) {
            return State::Waiting;
        }
        State::Completed
    }

    /// Whether the run is on a seed that `[seeds]` still has. A confirmation always is.
    pub fn has_todays_seed(&self, run: &Run) -> bool {
        self.index().has_todays_seed(run)
    }

    /// The runs of the trial's first seed, in the order of the tasks, up to the first task that it
    /// has no run for.
    pub fn first_runs<'a>(&'a self, trial: &'a Trial) -> impl Iterator<Item = &'a Run> {
        self.task_names()
            .map_while(|task| self.find_run(trial.id, self.first_replicate(trial)?, task))
    }

    /// The values that a run is compared with at a rung: those of its bracket and its task.
    pub fn pool_of(&self, run: &Run, rung: Step) -> &Pool {
        let bracket = self.trial(run.trial).bracket.unwrap_or(0);
        let by_task = self.index().rung_pools.get(&(bracket, rung));
        let task = run.task.as_deref().unwrap_or_default();
        by_task
            .and_then(|by_task| by_task.get(task))
            .unwrap_or(Pool::EMPTY)
    }

    /// The scores of the comparable runs that completed a task, confirmations aside.
    pub fn task_pool(&self, task: &str) -> &Pool {
        self.index().task_pools.get(task).unwrap_or(Pool::EMPTY)
    }

    pub fn confirmation_pool(&self, task: &str) -> &Pool {
        self.index()
            .confirmation_pools
            .get(task)
            .unwrap_or(Pool::EMPTY)
    }

    /// The `[[start]]` trials under `[confirm] baseline`.
    pub fn baselines(&self) -> Vec<TrialId> {
        if !self.spec.confirm.is_some_and(|confirm| confirm.baseline) {
            return Vec::new();
        }
        self.index()
            .start_trials
            .iter()
            .flatten()
            .copied()
            .collect()
    }

    /// The `[[start]]` tables that no trial has used.
    pub fn unused_starts(&self) -> impl Iterator<Item = &Params> {
        self.spec
            .starts
            .iter()
            .zip(&self.index().start_trials)
            .filter(|(_, trial)| trial.is_none())
            .map(|(start, _)| start)
    }

    /// Equal for two trials exactly when they are one cell of a grid. Constants are left out, so that an accepted
    /// change of one does not run the whole grid again.
    pub fn cell_key(&self, params: &Params) -> String {
        let varied = params
            .iter()
            .filter(|(name, _)| self.varied.contains(*name));
        space::identity(
            &varied
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
        )
    }

    /// Whether a trial is a cell that an edit took out of the grid.
    pub fn is_left_over(&self, trial: &Trial) -> bool {
        if self.spec.mode != Mode::Grid || self.version() == 0 {
            return false;
        }
        // A cell of today's grid comes back from its own position.
        let space = &self.spec.space;
        let point: Vec<f64> = space
            .encode(&trial.params)
            .into_iter()
            .map(Option::unwrap_or_default)
            .collect();
        let cell = space.decode(&point, &Params::new());
        self.cell_key(&cell) != self.cell_key(&trial.params) || !space.allows(&cell)
    }
}
