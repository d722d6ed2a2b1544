//! A trial's scores: on each task, on each seed, and over all of them.

use indexmap::IndexMap;

use super::aggregate::{extremes_without_outliers, mean, normalised, over_tasks};
use super::{Pool, Purpose, Run, State, Study, Trial};

impl Study {
    /// The mean score of the trial's own runs that have one. With `[tasks]` it is the aggregate over the seeds that
    /// have completed every task, or over the runs so far of a trial that has not completed.
    pub fn trial_score(&self, trial: &Trial) -> Option<f64> {
        let runs = self.own_runs(trial);
        let so_far = || {
            (self.trial_state(trial) != State::Completed)
                .then(|| self.score_of(runs.clone()))
                .flatten()
        };
        self.score_of_whole_seeds(runs.clone()).or_else(so_far)
    }

    /// The same over the trial's confirmations.
    pub fn confirmed_score(&self, trial: &Trial) -> Option<f64> {
        self.score_of_whole_seeds(self.confirmation_runs(trial))
    }

    /// The score of a trial whose own runs all completed.
    pub fn completed_score(&self, trial: &Trial) -> Option<f64> {
        (self.trial_state(trial) == State::Completed)
            .then(|| self.trial_score(trial))
            .flatten()
    }

    /// Each seed with its score over all tasks. A study without `[tasks]` lists a pruned run's too.
    pub fn scores_by_seed(&self, trial: &Trial) -> Vec<(u64, f64)> {
        self.by_seed(self.own_runs(trial))
    }

    pub fn confirmed_by_seed(&self, trial: &Trial) -> Vec<(u64, f64)> {
        self.by_seed(self.confirmation_runs(trial))
    }

    /// The score of each seed that the trial has completed, over all its tasks.
    pub fn seed_scores(&self, trial: &Trial) -> Vec<f64> {
        let completed = self
            .own_runs(trial)
            .filter(|run| run.state == State::Completed);
        self.by_seed(completed)
            .into_iter()
            .map(|(_, score)| score)
            .collect()
    }

    /// For each task on which the trial has a score: its name, the raw mean, and the number of runs.
    pub fn task_scores(&self, trial: &Trial) -> Vec<(&str, f64, usize)> {
        self.raw_means(self.own_runs(trial))
    }

    pub fn confirmed_task_scores(&self, trial: &Trial) -> Vec<(&str, f64, usize)> {
        self.raw_means(self.confirmation_runs(trial))
    }

    fn raw_means<'a>(&self, runs: impl Iterator<Item = &'a Run>) -> Vec<(&str, f64, usize)> {
        let by_task = self.task_names().zip(self.by_task(runs, Run::score));
        by_task
            .filter_map(|(name, scores)| Some((name?, mean(&scores)?, scores.len())))
            .collect()
    }

    /// The aggregate over the first task of the trial's first seed, over its first two, and so on while they completed.
    pub fn partial_scores(&self, trial: &Trial) -> Vec<f64> {
        let runs: Vec<&Run> = self
            .first_runs(trial)
            .take_while(|run| run.state == State::Completed)
            .collect();
        (1..=runs.len())
            .filter_map(|count| self.score_of(runs[..count].iter().copied()))
            .collect()
    }

    /// The runs of the trial's first seed, in the order of the tasks, up to the first task that it has no run for.
    pub fn first_runs<'a>(&'a self, trial: &'a Trial) -> impl Iterator<Item = &'a Run> {
        self.task_names()
            .map_while(|task| self.find_run(trial.id, self.first_replicate(trial)?, task))
    }

    /// The scores that count as 0 and 1 on a task: its `range`, or else the extremes of its completed runs.
    pub fn task_range(&self, name: &str) -> Option<[f64; 2]> {
        let declared = self
            .spec
            .tasks
            .as_ref()
            .and_then(|tasks| tasks.tasks.get(name)?.range);
        declared.or_else(|| {
            extremes_without_outliers(self.task_pool(name).ascending(), self.spec.direction)
        })
    }

    /// Confirmations may lie far outside the search's scores, which may even all tie, so they widen their own scale.
    pub fn range_for(&self, name: &str, is_confirmation: bool) -> Option<[f64; 2]> {
        let widens = is_confirmation && self.spec.task(Some(name))?.range.is_none();
        let own = self.confirmation_pools.get(name).filter(|_| widens);
        let own =
            own.and_then(|pool| extremes_without_outliers(pool.ascending(), self.spec.direction));
        self.task_range(name)
            .into_iter()
            .chain(own)
            .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    }

    /// The scores of the runs that completed a task, confirmations aside.
    pub fn task_pool(&self, name: &str) -> &Pool {
        self.task_pools.get(name).unwrap_or(Pool::EMPTY)
    }

    fn score_of_whole_seeds<'a>(&self, runs: impl Iterator<Item = &'a Run>) -> Option<f64> {
        match self.spec.tasks {
            None => self.score_of(runs),
            Some(_) => self.score_of(self.whole_seeds(runs).flatten()),
        }
    }

    fn by_seed<'a>(&self, runs: impl Iterator<Item = &'a Run>) -> Vec<(u64, f64)> {
        let score = |runs: Vec<&Run>| Some((runs.first()?.seed, self.score_of(runs.into_iter())?));
        match self.spec.tasks {
            None => runs
                .filter_map(|run| Some((run.seed, run.score()?)))
                .collect(),
            Some(_) => self.whole_seeds(runs).filter_map(score).collect(),
        }
    }

    /// The runs of each entry of `[seeds]` that has completed every task with a score.
    fn whole_seeds<'a>(
        &self,
        runs: impl Iterator<Item = &'a Run>,
    ) -> impl Iterator<Item = Vec<&'a Run>> {
        let mut by_replicate: IndexMap<u64, Vec<&Run>> = IndexMap::new();
        for run in runs.filter(|run| run.state == State::Completed && run.score().is_some()) {
            by_replicate.entry(run.replicate).or_default().push(run);
        }
        let tasks = self.task_names().count();
        by_replicate
            .into_values()
            .filter(move |runs| runs.len() == tasks)
    }

    fn score_of<'a>(&self, runs: impl Iterator<Item = &'a Run>) -> Option<f64> {
        let Some(tasks) = &self.spec.tasks else {
            return mean(&runs.filter_map(Run::score).collect::<Vec<_>>());
        };
        let range = |run: &Run| self.range_for(run.task.as_ref()?, run.purpose == Purpose::Confirm);
        let score = |run: &Run| Some(normalised(run.score()?, range(run)?));
        over_tasks(
            tasks.aggregate,
            self.spec.direction,
            &self.by_task(runs, score),
        )
    }

    fn by_task<'a>(
        &self,
        runs: impl Iterator<Item = &'a Run>,
        score: impl Fn(&Run) -> Option<f64>,
    ) -> Vec<Vec<f64>> {
        let Some(tasks) = &self.spec.tasks else {
            return Vec::new();
        };
        let mut by_task = vec![Vec::new(); tasks.tasks.len()];
        for run in runs {
            if let Some(position) = run
                .task
                .as_ref()
                .and_then(|name| tasks.tasks.get_index_of(name))
            {
                by_task[position].extend(score(run));
            }
        }
        by_task
    }
}
