//! The leaderboard: each trial's scores over its seeds, best first.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::parameters::metric_names;
use super::stats::{Sample, TaskScore};
use crate::primitives::Step;
use crate::study::{Breach, ExpectedScore, State, Study, Trial};

#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub trial: &'a Trial,
    pub state: State,
    /// From 1; `None` for a trial that cannot be the best.
    pub rank: Option<usize>,
    /// Over the trial's own seeds that have a score.
    pub score: Option<Sample>,
    /// What a fresh seed is expected to score. Only `[seeds] count = "auto"` gives one.
    pub estimate: Option<ExpectedScore>,
    /// Over its confirmations that completed.
    pub confirmed: Option<Sample>,
    /// The scores of its own runs on each task that has any, in the order of `[tasks]`.
    pub tasks: IndexMap<&'a str, TaskScore>,
    pub confirmed_tasks: IndexMap<&'a str, TaskScore>,
    /// Its failed runs, confirmations included.
    pub failed: usize,
    /// The furthest step of its own runs, as of their last verdict or ending.
    pub step: Option<Step>,
    /// One of its results is from before an edit of the study file or of the code.
    pub is_outdated: bool,
    /// Its value of each metric that `[metric] also` or `require` names, where it has one.
    pub metrics: IndexMap<&'a str, f64>,
    /// A run that breaks `require`, so that the trial cannot be the best.
    pub breach: Option<Breach<'a>>,
    /// Whether it is on the Pareto front, which only a study with `also` has.
    pub is_on_front: bool,
}

impl<'a> Entry<'a> {
    /// Leaves out the rank and the front, which take the whole study to find.
    pub fn of(study: &'a Study, trial: &'a Trial) -> Self {
        let sample = |by_seed: Vec<(u64, f64)>, aggregate: fn(&Study, &Trial) -> Option<f64>| {
            let seeds = Sample::of(by_seed.into_iter().map(|(_, score)| score));
            if study.spec.tasks.is_none() {
                return seeds;
            }
            // An IQM or a median over all runs is not the mean of each seed's, and a trial that was pruned has a score
            // although no seed completed every task.
            let mean = aggregate(study, trial)?;
            Some(seeds.map_or(
                Sample {
                    mean,
                    std: None,
                    n: 1,
                },
                |seeds| Sample { mean, ..seeds },
            ))
        };
        let by_name = |tasks: Vec<(&'a str, _, _)>| {
            tasks
                .into_iter()
                .map(|(name, mean, n)| (name, TaskScore { mean, n }))
                .collect()
        };
        let metric = |name| Some((name, study.trial_metric(trial, name)?));
        let runs = study.own_runs(trial).chain(study.confirmation_runs(trial));
        Self {
            trial,
            state: study.trial_state(trial),
            rank: None,
            score: sample(study.scores_by_seed(trial), Study::trial_score),
            estimate: study.estimates().get(&trial.id).copied(),
            confirmed: sample(study.confirmed_by_seed(trial), Study::confirmed_score),
            tasks: by_name(study.task_scores(trial)),
            confirmed_tasks: by_name(study.confirmed_task_scores(trial)),
            failed: runs.filter(|run| run.state == State::Failed).count(),
            step: study
                .own_runs(trial)
                .filter_map(|run| Some(run.progress?.step))
                .max(),
            is_outdated: study.trial_is_outdated(trial),
            metrics: metric_names(study).into_iter().filter_map(metric).collect(),
            breach: study.breach(trial),
            is_on_front: false,
        }
    }

    /// The number that places the trial in the ranking, and what that number is called.
    pub fn deciding_score(&self) -> Option<(&'static str, f64)> {
        let confirmed = self
            .confirmed
            .map(|sample| ("confirmed score", sample.mean));
        let estimated = self
            .estimate
            .map(|estimate| ("estimated score", estimate.mean));
        confirmed
            .or(estimated)
            .or(self.score.map(|sample| ("score", sample.mean)))
    }

    /// The scores on each task that lie behind the deciding score.
    pub fn deciding_tasks(&self) -> &IndexMap<&'a str, TaskScore> {
        if self.confirmed.is_some() {
            &self.confirmed_tasks
        } else {
            &self.tasks
        }
    }
}

/// Every trial with a score or a failure. Those that can be the best come first, in the study's ranking. The rest
/// follow by score, pruned ones last and by how far they came, since an early score says less.
pub fn leaderboard(study: &Study) -> Vec<Entry<'_>> {
    let mut entries: Vec<Entry> = study
        .trials
        .iter()
        .map(|trial| Entry::of(study, trial))
        .collect();
    for (position, id) in study.ranking().into_iter().enumerate() {
        entries[id.0 as usize].rank = Some(position + 1);
    }
    study
        .pareto_front()
        .into_iter()
        .flatten()
        .for_each(|id| entries[id.0 as usize].is_on_front = true);
    entries.retain(|entry| entry.score.is_some() || entry.failed > 0);
    let place = |entry: &Entry| {
        let pruned_at =
            (entry.state == State::Pruned).then(|| Reverse(distance(study, entry.trial)));
        (
            entry.rank.unwrap_or(usize::MAX),
            entry.score.is_none(),
            pruned_at,
        )
    };
    let upward = |entry: &Entry| {
        entry
            .score
            .map_or(0.0, |score| study.spec.direction.upward(score.mean))
    };
    // An entry is large, so the small keys are sorted, and each entry is moved only once.
    let mut order: Vec<_> = entries
        .iter()
        .enumerate()
        .map(|(index, entry)| (place(entry), upward(entry), index))
        .collect();
    order.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
    let mut entries: Vec<_> = entries.into_iter().map(Some).collect();
    order
        .into_iter()
        .filter_map(|(.., index)| entries[index].take())
        .collect()
}

/// How far a pruned trial came: the tasks that it completed, then the rung that stopped it. The step of the report
/// that was judged does not count, since two runs may cross one rung at different steps.
fn distance(study: &Study, trial: &Trial) -> (usize, Option<Step>) {
    let in_state = |state| study.own_runs(trial).filter(move |run| run.state == state);
    let rungs = in_state(State::Pruned).filter_map(|run| Some(run.verdicts.last()?.rung));
    (in_state(State::Completed).count(), rungs.max())
}
