//! The budget for further seeds under `count = "auto"`: at most a quarter of all the steps spent.

use std::collections::HashMap;

use crate::study::{Purpose, Run, RunId, State, Study};

/// Three steps on first seeds earn one on repeats.
const FIRST_STEPS_PER_REPEATED: f64 = 3.0;
/// A run that reports no step still costs something, so that a study of such runs counts them
/// instead.
const LEAST_COST: f64 = 1e-9;

#[derive(Default)]
pub struct RepeatBudget {
    /// What each run was last counted as.
    costs: HashMap<RunId, f64>,
    first_steps: f64,
    repeated_steps: f64,
    /// The most steps that a completed run has taken on each task, which a repeat is charged unless
    /// it has completed.
    full_lengths: HashMap<Option<String>, f64>,
}

impl RepeatBudget {
    pub fn of(study: &Study) -> Self {
        let mut budget = Self::default();
        study
            .runs
            .iter()
            .filter(|run| run.purpose == Purpose::Search)
            .for_each(|run| budget.count(study, run));
        budget
    }

    /// To be called when a run is created, and whenever its state changes.
    pub fn count(&mut self, study: &Study, run: &Run) {
        if !study.spec.seeds.auto {
            return;
        }
        let steps = run
            .progress
            .map_or(0.0, |progress| progress.step.as_f64().max(LEAST_COST));
        let full = self.full_lengths.entry(run.task.clone()).or_default();
        if run.state == State::Completed {
            *full = full.max(steps);
        }
        let cost = if run.extra && run.state != State::Completed {
            *full
        } else {
            steps
        };
        let change = cost - self.costs.insert(run.id, cost).unwrap_or(0.0);
        if run.extra {
            self.repeated_steps += change;
        } else {
            self.first_steps += change;
        }
    }

    pub fn allows_one_more(&self, study: &Study) -> bool {
        let length = |task: Option<&str>| {
            self.full_lengths
                .get(&task.map(str::to_owned))
                .filter(|full| **full > 0.0)
        };
        let cost: Option<f64> = study.task_names().map(length).sum();
        cost.is_some_and(|cost| {
            (self.repeated_steps + cost) * FIRST_STEPS_PER_REPEATED <= self.first_steps
        })
    }
}
