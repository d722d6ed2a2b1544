//! Which trials meet `[metric] require`, and what they give on the further objectives of `also`.

use indexmap::IndexMap;

use super::aggregate::mean;
use super::metrics::RunMetrics;
use super::{Run, State, Study, Trial};
use crate::space::{Expression, Params};

/// A completed run that does not meet a condition. One that lacks the condition's metric does not either.
#[derive(Clone, Copy, Debug)]
pub struct Breach<'a> {
    pub run: &'a Run,
    pub condition: &'a Expression,
}

impl RunMetrics<'_> {
    /// How far inside the condition they are, in its own unit. It is negative exactly when they break it.
    pub fn margin(self, condition: &Expression) -> Option<f64> {
        let slack = condition
            .slack(&|name| self.get(name))
            .filter(|slack| !slack.margin.is_nan())?;
        let (least, most) = if slack.holds {
            (0.0, f64::MAX)
        } else {
            (f64::MIN, -f64::MIN_POSITIVE)
        };
        Some(slack.margin.clamp(least, most))
    }
}

impl Study {
    /// Whether the study has `require` or `also`.
    pub fn has_objectives(&self) -> bool {
        !self.spec.metric.require.is_empty() || !self.spec.metric.also.is_empty()
    }

    /// One run is enough, on any seed or task, and a confirmation counts too.
    pub fn breach<'a>(&'a self, trial: &'a Trial) -> Option<Breach<'a>> {
        self.first_breach(self.own_runs(trial).chain(self.confirmation_runs(trial)))
    }

    pub fn first_breach<'a>(&'a self, runs: impl Iterator<Item = &'a Run>) -> Option<Breach<'a>> {
        let conditions = &self.spec.metric.require;
        conditions.first()?;
        runs.filter(|run| run.state == State::Completed)
            .find_map(|run| {
                let breaks = |condition: &&_| {
                    self.last_metrics(run)
                        .margin(condition)
                        .is_none_or(|margin| margin < 0.0)
                };
                Some(Breach {
                    run,
                    condition: conditions.iter().find(breaks)?,
                })
            })
    }

    /// A constraint that the trial's values break after an edit: those that it ran with, or those that it would get today.
    pub fn broken_constraint(&self, trial: &Trial) -> Option<&Expression> {
        let space = Some(&self.spec.space)
            .filter(|space| self.versions.was_edited() && !space.constraints.is_empty())?;
        let first_broken = |params: &Params| space.broken_constraints(params).next();
        let today = || {
            self.versions
                .has_incomparable()
                .then(|| self.with_todays_constants(trial))
        };
        let broken = first_broken(&trial.params).or_else(|| first_broken(&today()?))?;
        Some(&space.constraints[broken])
    }

    /// Whether it meets `require` and the constraints.
    pub fn is_feasible(&self, trial: &Trial) -> bool {
        self.breach(trial).is_none() && self.broken_constraint(trial).is_none()
    }

    /// The score of a completed trial that meets `require` and the constraints.
    pub fn feasible_score(&self, trial: &Trial) -> Option<f64> {
        self.completed_score(trial)
            .filter(|_| self.is_feasible(trial))
    }

    /// The mean over the trial's completed runs, in which each task counts alike. A pruned trial that has none has
    /// that of its confirmations, or else the value that it stopped with.
    pub fn trial_metric(&self, trial: &Trial, name: &str) -> Option<f64> {
        let in_state = |state| move |run: &&Run| run.state == state;
        self.mean_metric(
            self.own_runs(trial).filter(in_state(State::Completed)),
            name,
        )
        .or_else(|| {
            self.mean_metric(
                self.confirmation_runs(trial)
                    .filter(in_state(State::Completed)),
                name,
            )
        })
        .or_else(|| self.mean_metric(self.own_runs(trial).filter(in_state(State::Pruned)), name))
    }

    fn mean_metric<'a>(&self, runs: impl Iterator<Item = &'a Run>, name: &str) -> Option<f64> {
        let mut by_task: IndexMap<&Option<String>, Vec<f64>> = IndexMap::new();
        for run in runs {
            by_task
                .entry(&run.task)
                .or_default()
                .extend(self.last_metrics(run).get(name));
        }
        mean(
            &by_task
                .values()
                .filter_map(|values| mean(values))
                .collect::<Vec<_>>(),
        )
    }

    /// The trial's value on each objective of `also`, turned so that higher is better.
    pub fn further_objectives(&self, trial: &Trial) -> Option<Vec<f64>> {
        let also = self.spec.metric.also.iter();
        also.map(|(name, direction)| Some(direction.upward(self.trial_metric(trial, name)?)))
            .collect()
    }

    /// Whether `one` is known to be no worse than `other` on every objective of `also`.
    pub fn is_no_costlier(&self, one: RunMetrics, other: RunMetrics) -> bool {
        self.spec.metric.also.iter().all(|(name, direction)| {
            let values = one.get(name).zip(other.get(name));
            values.is_some_and(|(one, other)| direction.upward(one) >= direction.upward(other))
        })
    }
}
