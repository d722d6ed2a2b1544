//! Builds the index from a study, and keeps it up to date event by event.

use std::collections::HashSet;

use super::index::{Index, RunKey, TrialCounts};
use super::{Origin, Purpose, Run, State, Study, Trial, Verdict};
use crate::spec::Mode;

impl Study {
    pub(super) fn index(&self) -> &Index {
        self.index.get(|| Index::of(self))
    }

    /// An index that nobody has read yet is left unbuilt.
    pub(super) fn update_index(&mut self, update: impl FnOnce(&mut Index, &Self)) {
        if let Some(mut index) = self.index.take() {
            update(&mut index, self);
            self.index.set(index);
        }
    }
}

impl Index {
    fn of(study: &Study) -> Self {
        let wanted_replicates = match (&study.spec.seeds.values, study.spec.mode) {
            (Some(values), _) => Some(values.iter().copied().collect()),
            (None, Mode::Grid) => Some(HashSet::from([0])),
            (None, _) => None,
        };
        let start_trials = vec![None; study.spec.starts.len()];
        let mut index = Self {
            wanted_replicates,
            start_trials,
            ..Self::default()
        };
        for trial in &study.trials {
            index.add_trial(study, trial);
        }
        for run in &study.runs {
            index.add_run(study, run);
            for verdict in &run.verdicts {
                index.add_verdict(study, run, verdict);
            }
        }
        index
    }

    pub fn add_trial(&mut self, study: &Study, trial: &Trial) {
        self.trials.push(TrialCounts {
            place_in_budget: self.budgeted_trials,
            ..TrialCounts::default()
        });
        if trial.superseded || trial.origin == Origin::Fork {
            return;
        }
        self.budgeted_trials += 1;
        // A trial stands for the first unused `[[start]]` table whose values it has.
        for (start, user) in study.spec.starts.iter().zip(&mut self.start_trials) {
            let has = |(name, value): (&String, _)| {
                trial.params.get(name).is_some_and(|own| own.same_as(value))
            };
            if user.is_none() && start.iter().all(has) {
                *user = Some(trial.id);
                return;
            }
        }
    }

    pub fn add_run(&mut self, study: &Study, run: &Run) {
        self.enter_state(study, run);
        if run.purpose == Purpose::Confirm || !run.is_current(&study.spec) {
            return;
        }
        let task = run
            .task
            .as_ref()
            .map(|name| self.tasks.insert_full(name.clone()).0);
        let key = RunKey {
            trial: run.trial,
            replicate: run.replicate,
            task,
        };
        let is_new = *self.runs.entry(key).or_insert(run.id) == run.id;
        let is_wanted = match &self.wanted_replicates {
            Some(wanted) => wanted.contains(&run.replicate),
            None => run.replicate == study.run(study.trial(run.trial).runs[0]).replicate,
        };
        if is_new && is_wanted {
            self.trials[run.trial.0 as usize].wanted_runs += 1;
        }
    }

    pub fn on_state_changed(&mut self, study: &Study, run: &Run, former: State) {
        if self.decides_trial_state(study, run, former) {
            self.trials[run.trial.0 as usize].runs_by_state[former as usize] -= 1;
        }
        self.enter_state(study, run);
    }

    fn enter_state(&mut self, study: &Study, run: &Run) {
        if self.decides_trial_state(study, run, run.state) {
            self.trials[run.trial.0 as usize].runs_by_state[run.state as usize] += 1;
        }
        if let (State::Completed, Some(task), Some(score)) = (run.state, &run.task, run.score())
            && self.has_todays_seed(run)
            && study.is_comparable(run)
        {
            let pools = match run.purpose {
                Purpose::Confirm => &mut self.confirmation_pools,
                Purpose::Search | Purpose::Grid => &mut self.task_pools,
            };
            pools.entry(task.clone()).or_default().insert(score);
        }
    }

    /// Whether the run, when it is in this state, has a say in its trial's state.
    fn decides_trial_state(&self, study: &Study, run: &Run, state: State) -> bool {
        if run.purpose == Purpose::Confirm || !run.is_current(&study.spec) {
            return false;
        }
        // A leader stays completed while its further seeds are under way or have crashed.
        if run.extra && (!state.has_ended() || (state == State::Failed && run.has_crashed())) {
            return false;
        }
        // A grid never goes back to a seed that was taken out, so its cell must not wait for it.
        let is_abandoned = study.spec.mode == Mode::Grid && !self.has_todays_seed(run);
        !(is_abandoned && matches!(state, State::Waiting | State::Failed))
    }

    pub fn add_verdict(&mut self, study: &Study, run: &Run, verdict: &Verdict) {
        let Some(value) = verdict.value.finite() else {
            return;
        };
        if study.is_rival(run) {
            let bracket = study.trial(run.trial).bracket.unwrap_or(0);
            let by_task = self.rung_pools.entry((bracket, verdict.rung)).or_default();
            by_task
                .entry(run.task.clone().unwrap_or_default())
                .or_default()
                .insert(value);
        }
    }
}
