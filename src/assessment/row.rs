//! One configuration with all that is known of it.

use indexmap::IndexMap;
use serde::Serialize;

use super::feasibility::{Breach, breach, metric_of};
use super::layout::Layout;
use super::scale::Scale;
use super::scores::{Scores, counts};
use crate::primitives::Step;
use crate::statistics::{Sample, mean};
use crate::study::{ExpectedScore, Run, State, Study, Trial, named_metrics};

#[derive(Clone, Debug)]
pub struct Row<'a> {
    /// The trial that stands for the configuration.
    pub trial: &'a Trial,
    /// That one, and those that differ from it only in a seed parameter or the environment.
    pub trials: Vec<&'a Trial>,
    pub state: State,
    /// Its rank, from 1, or why it cannot be the best.
    pub status: Result<usize, Excluded>,
    /// Over its own runs that count. Where there are none, it is over whatever has a score.
    pub score: Option<Sample>,
    /// What a fresh seed is expected to score. Only `[seeds] count = "auto"` gives one.
    pub estimate: Option<ExpectedScore>,
    /// Over its confirmations that count.
    pub confirmed: Option<Sample>,
    /// The raw scores of its own runs on each task or environment that has any.
    pub tasks: IndexMap<String, TaskScore>,
    pub confirmed_tasks: IndexMap<String, TaskScore>,
    /// Its failed runs, confirmations included.
    pub failed: usize,
    /// The furthest step of its own runs, as of their last verdict or ending.
    pub step: Option<Step>,
    /// What it is trained to. Only rows of one length are compared.
    pub length: Step,
    /// One of its results is from before an edit of the study file or of the code.
    pub is_outdated: bool,
    /// Its value of each metric that `[metric] also` or `require` names, where it has one.
    pub metrics: IndexMap<&'a str, f64>,
    /// A run that breaks `require`.
    pub breach: Option<Breach<'a>>,
    /// Whether it is on the Pareto front, which only a study with `also` has.
    pub is_on_front: bool,
    /// Its own runs gave one curve on every seed, and so are one sample.
    pub ignores_seed: bool,
    /// Why it could not be the best if there were no confirmations.
    pub(super) excluded_by_own_runs: Option<Excluded>,
    pub(super) own: Scores<'a>,
    pub(super) confirmations: Scores<'a>,
}

/// Why a configuration cannot be the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Excluded {
    Unfinished,
    Pruned,
    Killed,
    /// Too many of its runs crashed.
    Crashed,
    /// More of its seeds diverged than of another configuration's.
    Diverged,
    FailedConfirmation,
    NoScore,
    /// Its results are from before an edit.
    Outdated,
    /// The study file no longer has its values or its seeds.
    Removed,
    /// It breaks `require` or a constraint.
    Infeasible,
    /// The study waits for the user's answer to a question.
    Undecided,
}

impl Excluded {
    /// The fixed word that scripts get.
    pub fn word(self) -> &'static str {
        match self {
            Self::Unfinished => "unfinished",
            Self::Pruned => "pruned",
            Self::Killed => "killed",
            Self::Crashed | Self::Diverged | Self::FailedConfirmation => "failed",
            Self::NoScore => "no_score",
            Self::Outdated => "outdated",
            Self::Removed => "removed",
            Self::Infeasible => "infeasible",
            Self::Undecided => "undecided",
        }
    }
}

/// A configuration's raw scores on one task.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct TaskScore {
    pub mean: f64,
    pub n: usize,
}

/// What all rows of a study are summarised by.
#[derive(Clone, Debug)]
pub(super) struct Scales {
    pub own: Scale,
    pub confirmed: Scale,
    /// Some configuration scored differently on two seeds.
    pub has_noise: bool,
}

impl<'a> Row<'a> {
    /// Has its scores and its facts, but no summary and no status yet.
    pub(super) fn gather(study: &'a Study, layout: &Layout, trials: Vec<&'a Trial>) -> Self {
        let own_runs = || trials.iter().flat_map(|trial| study.own_runs(trial));
        let confirmation_runs = || {
            trials
                .iter()
                .flat_map(|trial| study.confirmation_runs(trial))
        };
        let counted = |run: &'a Run| {
            if counts(study, run) {
                layout.score_of(study, run)
            } else {
                None
            }
        };
        let own: Scores = own_runs().filter_map(counted).collect();
        let confirmations: Scores = confirmation_runs().filter_map(counted).collect();
        let first_scored = confirmations.0.first().or(own.0.first());
        let metric = |name: &'a String| Some((name.as_str(), metric_of(study, &trials, name)?));
        let all_runs = || own_runs().chain(confirmation_runs());
        Self {
            trial: first_scored.map_or(trials[0], |each| study.trial(each.run.trial)),
            state: state_of(study, &trials),
            status: Err(Excluded::Unfinished),
            score: None,
            estimate: estimate_of(study, &trials),
            confirmed: None,
            tasks: IndexMap::new(),
            confirmed_tasks: IndexMap::new(),
            failed: all_runs().filter(|run| run.state == State::Failed).count(),
            step: own_runs().filter_map(|run| Some(run.progress?.step)).max(),
            length: trials
                .iter()
                .map(|trial| study.length_of(trial))
                .max()
                .unwrap_or_default(),
            is_outdated: all_runs().any(|run| study.is_outdated(run)),
            metrics: named_metrics(&study.spec.metric)
                .filter_map(metric)
                .collect(),
            breach: trials.iter().find_map(|trial| breach(study, trial)),
            is_on_front: false,
            ignores_seed: false,
            excluded_by_own_runs: None,
            own,
            confirmations,
            trials,
        }
    }

    pub(super) fn summarise(&mut self, study: &'a Study, layout: &Layout, scales: &Scales) {
        // Single reports may tie by reaching a ceiling, in a study whose seeds do matter.
        let is_one_sample = |scores: &Scores| {
            scores.seeds_agree() == Some(true) && (scores.has_whole_curves() || !scales.has_noise)
        };
        self.ignores_seed = is_one_sample(&self.own);
        let mut so_far = None;
        if self.own.covered_tasks() < scales.own.tasks() {
            so_far = Some(
                self.own_runs(study)
                    .filter_map(|run| layout.score_of(study, run))
                    .collect(),
            );
        }
        let own = so_far.as_ref().unwrap_or(&self.own);
        (self.score, self.tasks) = summary(own, layout, &scales.own, self.ignores_seed);

        let confirmations = &self.confirmations;
        let is_one_sample = is_one_sample(confirmations);
        (self.confirmed, self.confirmed_tasks) =
            summary(confirmations, layout, &scales.confirmed, is_one_sample);
        if confirmations.covered_tasks() < scales.confirmed.tasks() {
            self.confirmed = None;
        }
    }

    pub fn rank(&self) -> Option<usize> {
        self.status.ok()
    }

    pub fn excluded(&self) -> Option<Excluded> {
        self.status.err()
    }

    pub fn own_runs(&self, study: &'a Study) -> impl Iterator<Item = &'a Run> + Clone {
        self.trials.iter().flat_map(|trial| study.own_runs(trial))
    }

    pub fn confirmation_runs(&self, study: &'a Study) -> impl Iterator<Item = &'a Run> + Clone {
        self.trials
            .iter()
            .flat_map(|trial| study.confirmation_runs(trial))
    }

    /// The number that places it in the ranking, and what that number is called.
    pub fn deciding_score(&self) -> Option<(&'static str, f64)> {
        let confirmed = self
            .confirmed
            .map(|sample| ("confirmed score", sample.mean));
        // An estimate that leaves no room for doubt is the score itself.
        let uncertain = self
            .estimate
            .filter(|estimate| estimate.interval[0] < estimate.interval[1]);
        let estimated = uncertain.map(|estimate| ("estimated score", estimate.mean));
        confirmed
            .or(estimated)
            .or(self.score.map(|sample| ("score", sample.mean)))
    }

    /// The scores on each task that lie behind the deciding score.
    pub fn deciding_tasks(&self) -> &IndexMap<String, TaskScore> {
        if self.confirmed.is_some() {
            &self.confirmed_tasks
        } else {
            &self.tasks
        }
    }

    /// The runs behind the deciding score.
    pub fn deciding_runs(&self) -> impl Iterator<Item = &'a Run> {
        let scores = if self.confirmed.is_some() {
            &self.confirmations
        } else {
            &self.own
        };
        scores.0.iter().map(|each| each.run)
    }
}

fn summary(
    scores: &Scores,
    layout: &Layout,
    scale: &Scale,
    is_one_sample: bool,
) -> (Option<Sample>, IndexMap<String, TaskScore>) {
    let mut sample = scores.sample(scale);
    if is_one_sample {
        sample = sample.map(|sample| Sample {
            std: None,
            n: 1,
            ..sample
        });
    }
    let mut tasks = IndexMap::new();
    if !layout.tasks.is_empty() {
        for (task, scores) in scores.by_task() {
            let n = if is_one_sample { 1 } else { scores.len() };
            tasks.extend(
                mean(&scores).map(|mean| (layout.tasks[task].clone(), TaskScore { mean, n })),
            );
        }
    }
    (sample, tasks)
}

fn state_of(study: &Study, trials: &[&Trial]) -> State {
    let precedence = [
        State::Running,
        State::Waiting,
        State::Failed,
        State::Completed,
        State::Pruned,
    ];
    let states = trials.iter().map(|trial| study.trial_state(trial));
    let first = states.min_by_key(|state| precedence.iter().position(|each| each == state));
    first.unwrap_or(State::Waiting)
}

/// The mean of the trials' estimates, if each has one that rests on all of its runs.
fn estimate_of(study: &Study, trials: &[&Trial]) -> Option<ExpectedScore> {
    let estimate = |trial: &&Trial| {
        // The model knows only runs of the usual length on one set of values.
        if trial.is_continued {
            return None;
        }
        let stored = study.estimates.of(trial.id)?;
        let completed = study
            .own_runs(trial)
            .filter(|run| counts(study, run))
            .count();
        (stored.runs as usize == completed).then_some(stored.score)
    };
    let estimates: Vec<ExpectedScore> = trials.iter().map(estimate).collect::<Option<_>>()?;
    let average =
        |part: fn(&ExpectedScore) -> f64| mean(&estimates.iter().map(part).collect::<Vec<_>>());
    Some(ExpectedScore {
        mean: average(|each| each.mean)?,
        interval: [
            average(|each| each.interval[0])?,
            average(|each| each.interval[1])?,
        ],
    })
}
