//! The flat table that the assessment starts from: a score for each run, with its task and its seed.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::scale::Scale;
use crate::statistics::Sample;
use crate::study::{Run, State, Study};

/// Whether the run's score is one of its trial's: it completed, under today's study file and code,
/// on one of today's seeds, at the trial's length.
pub fn counts(study: &Study, run: &Run) -> bool {
    run.state == State::Completed
        && study.has_todays_seed(run)
        && study.is_comparable(run)
        && study.has_trials_length(run)
}

#[derive(Clone, Copy, Debug)]
pub struct RunScore<'a> {
    pub run: &'a Run,
    /// The position of its task or its environment.
    pub task: usize,
    /// Numbers the values of the seed parameters, if the space has any.
    pub seed_values: usize,
    pub score: f64,
}

/// Two runs with the same one were given the same seeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SeedKey {
    seed: u64,
    seed_values: usize,
}

impl<'a> RunScore<'a> {
    /// For a run taken by itself, with no parameter as its seed or its environment.
    pub fn of(study: &Study, run: &'a Run) -> Option<Self> {
        let task = match study.spec.tasks.as_ref().zip(run.task.as_ref()) {
            Some((tasks, name)) => tasks.tasks.get_index_of(name)?,
            None => 0,
        };
        Some(Self {
            run,
            task,
            seed_values: 0,
            score: run.score()?,
        })
    }

    pub fn seed(&self) -> SeedKey {
        SeedKey {
            seed: self.run.seed,
            seed_values: self.seed_values,
        }
    }
}

/// The scores of one configuration in its own runs, or in its confirmations.
#[derive(Clone, Debug, Default)]
pub struct Scores<'a>(pub Vec<RunScore<'a>>);

impl<'a> FromIterator<RunScore<'a>> for Scores<'a> {
    fn from_iter<I: IntoIterator<Item = RunScore<'a>>>(scores: I) -> Self {
        Self(scores.into_iter().collect())
    }
}

impl Scores<'_> {
    pub fn value(&self, scale: &Scale) -> Option<f64> {
        scale.combine(self.0.iter().map(|each| (each.task, each.score)))
    }

    /// The raw scores on each task that has any, by the task's position.
    pub fn by_task(&self) -> IndexMap<usize, Vec<f64>> {
        let mut by_task: IndexMap<usize, Vec<f64>> = IndexMap::new();
        for each in &self.0 {
            by_task.entry(each.task).or_default().push(each.score);
        }
        by_task.sort_keys();
        by_task
    }

    pub fn covered_tasks(&self) -> usize {
        match self.0.len() {
            0 | 1 => self.0.len(),
            _ => self.by_task().len(),
        }
    }

    /// The score over all tasks of each seed that has completed them all.
    pub fn by_seed(&self, scale: &Scale) -> Vec<(SeedKey, f64)> {
        if scale.ranges.is_empty() {
            return self
                .0
                .iter()
                .map(|each| (each.seed(), each.score))
                .collect();
        }
        let mut by_replicate: IndexMap<(u64, usize), Scores> = IndexMap::new();
        for each in &self.0 {
            by_replicate
                .entry((each.run.replicate, each.seed_values))
                .or_default()
                .0
                .push(*each);
        }
        let whole = by_replicate
            .into_values()
            .filter(|seed| seed.covered_tasks() == scale.tasks());
        whole
            .filter_map(|seed| Some((seed.0[0].seed(), seed.value(scale)?)))
            .collect()
    }

    /// The value, with the spread between seeds. A median over all runs is not the mean of each
    /// seed's, and a seed that lacks a task still counts on the others, so the seeds give only the
    /// spread.
    pub fn sample(&self, scale: &Scale) -> Option<Sample> {
        let mean = self.value(scale)?;
        let seeds = Sample::of(self.by_seed(scale).into_iter().map(|(_, score)| score));
        Some(Sample {
            mean,
            ..seeds.unwrap_or(Sample {
                mean,
                std: None,
                n: 1,
            })
        })
    }

    /// Whether all runs on a task gave one curve. There is no answer unless some task has two runs.
    pub fn seeds_agree(&self) -> Option<bool> {
        self.0.get(1)?;
        let mut latest_curves = HashMap::new();
        let mut agree = None;
        for each in &self.0 {
            let curve = (
                each.run.progress.map(|progress| progress.fingerprint),
                each.score,
            );
            if let Some(earlier) = latest_curves.insert(each.task, curve) {
                agree = Some(agree.unwrap_or(true) && earlier == curve);
            }
        }
        agree
    }

    /// Whether each run made more than one report, so that equal curves cannot be a mere tie.
    pub fn has_whole_curves(&self) -> bool {
        self.0.iter().all(|each| {
            each.run
                .progress
                .is_some_and(|progress| progress.reports > 1)
        })
    }
}
