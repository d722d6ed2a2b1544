//! A search: when to ask for a new trial or for a repeat, which runs each trial is owed, and which
//! of them to stop.

pub mod estimates;
mod proposal;
mod repeats;

use std::collections::{BTreeSet, HashMap};

use self::estimates::Evidence;
pub use self::proposal::{Choice, Proposal, Suggestion};
use self::proposal::{NextTrial, Review};
use self::repeats::RepeatBudget;
use super::ended::EndedSet;
use super::seeds::NewRun;
use super::{Decisions, Policy, SeedAllocator, TimeLeft};
use crate::assessment::stages::Stage;
use crate::assessment::{self, scale};
use crate::primitives::{Decision, Step};
use crate::progress::{Completion, ProgressEvent};
use crate::pruner;
use crate::sampler::{Cutoffs, EarlierStudy, Observation, TimeBudget};
use crate::study::{
    Closing, Estimates, Event, Millis, Origin, Purpose, Run, RunId, Scorer, Spared, State, Study,
    Trial, TrialId, Verdict, millis,
};

/// Until a study has completed this many runs, its results are reviewed after each.
const RUNS_REVIEWED_ONE_BY_ONE: usize = 50;
/// Whether any run is live is told from so many of the latest.
const LATEST_RUNS: usize = 256;

pub struct SearchPolicy {
    seeds: SeedAllocator,
    repeats: RepeatBudget,
    sampler: SamplerState,
    ended: EndedSet,
    /// The earlier studies that give hints, until the sampler has been told of them.
    earlier: Vec<EarlierStudy>,
    /// What the trials' scores rested on when the sampler last observed them.
    observed: Option<ScoreBasis>,
    /// The runs that had completed by the last review, and those that have since.
    reviewed_runs: usize,
    unreviewed_runs: usize,
    /// As the model's thread last published them, so that no verdict waits for it.
    cutoffs: Cutoffs,
    /// What the model expects of each run of the trials that it proposed under a `time_limit`.
    run_lengths: HashMap<TrialId, Millis>,
    has_run_recommendation: bool,
    is_out_of_time: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum SamplerState {
    Idle,
    /// It has one proposal to make at a time, so that each allows for the one before.
    Asked {
        /// A result has come in since it was asked.
        is_behind: bool,
    },
    /// It wants no repeat, and is not asked for one until there is a new result.
    Satisfied,
}

/// When any of this changes, so may every trial's score.
#[derive(PartialEq)]
struct ScoreBasis {
    revision: u64,
    ranges: Vec<Option<scale::Range>>,
}

impl SearchPolicy {
    pub fn new(study: &Study, mut earlier: Vec<EarlierStudy>) -> Self {
        earlier.splice(..0, EarlierStudy::of_outdated_trials(study));
        let runs = study.runs.iter();
        let completed = runs.filter(|run| assessment::counts(study, run)).count();
        let reviewed_runs = if study.estimates.is_final {
            completed
        } else {
            0
        };
        Self {
            seeds: SeedAllocator::new(study),
            repeats: RepeatBudget::of(study),
            sampler: SamplerState::Idle,
            ended: EndedSet::default(),
            earlier,
            observed: None,
            reviewed_runs,
            unreviewed_runs: completed - reviewed_runs,
            cutoffs: Cutoffs::new(),
            run_lengths: HashMap::new(),
            has_run_recommendation: false,
            is_out_of_time: false,
        }
    }

    fn go_on_with(&mut self, decisions: &mut dyn Decisions, id: TrialId) {
        let study = decisions.study();
        let trial = study.trial(id);
        let has_result = || study.own_runs(trial).any(|run| run.state.ended_well());
        // A trial with no result gets new values in place of those that an edit has taken out.
        if !study.is_within_budget(trial) || (study.is_removed(trial) && has_result()) {
            return;
        }
        for run in Vec::from_iter(study.own_runs(trial).map(|run| run.id)) {
            decisions.go_on_with(run);
        }
        self.start_owed_runs(decisions, id);
        if has_just_crashed_once(decisions.study(), id) {
            self.repeat(decisions, id);
        }
    }

    fn cutoff(&self, trial: TrialId, stage: Stage) -> Option<f64> {
        self.cutoffs.get(&trial)?.get(&stage).copied()
    }

    fn may_repeat(&self, study: &Study) -> bool {
        self.sampler != SamplerState::Satisfied
            && !study.estimates.is_noiseless
            && self.repeats.allows_one_more(study)
    }

    fn count(&mut self, study: &Study, trial: TrialId) {
        self.ended
            .set(trial.0, study.trial_state(study.trial(trial)));
    }

    fn start_owed_runs(&mut self, decisions: &mut dyn Decisions, trial: TrialId) {
        let study = decisions.study();
        let is_named_by_seed =
            study.spec.seeds.values.is_none() && study.trial(trial).runs.is_empty();
        let mut first_replicate = None;
        for (replicate, task) in owed_runs(study, study.trial(trial)) {
            let replicate = if is_named_by_seed {
                first_replicate
            } else {
                Some(replicate)
            };
            let run = self.seeds.create_run(
                decisions,
                NewRun {
                    trial,
                    replicate,
                    task,
                    extra: false,
                },
            );
            first_replicate = Some(decisions.study().run(run).replicate);
            decisions.start(run);
        }
    }

    /// Runs the trial on one further seed.
    fn repeat(&mut self, decisions: &mut dyn Decisions, trial: TrialId) {
        let tasks: Vec<_> = decisions
            .study()
            .task_names()
            .map(|task| task.map(str::to_owned))
            .collect();
        let mut replicate = None;
        for task in tasks {
            let id = self.seeds.create_run(
                decisions,
                NewRun {
                    trial,
                    replicate,
                    task,
                    extra: true,
                },
            );
            let run = decisions.study().run(id);
            replicate = Some(run.replicate);
            self.repeats.count(decisions.study(), run);
            decisions.start(id);
        }
    }

    /// Starts what a trial is owed beyond the budget for repeats.
    fn start_owed_repeat(&mut self, decisions: &mut dyn Decisions, trial: TrialId) {
        let study = decisions.study();
        if meets_target_on_one_seed(study, trial) || has_just_crashed_once(study, trial) {
            self.repeat(decisions, trial);
        }
    }

    fn trials_to_come(&self, study: &Study) -> u64 {
        if self.is_out_of_time {
            return 0;
        }
        if has_converged(study) {
            return study.unused_starts().count() as u64;
        }
        let ids_left = u64::from(u32::MAX).saturating_sub(study.trials.len() as u64);
        let planned = study.spec.trials.unwrap_or(u64::MAX);
        planned
            .saturating_sub(study.budgeted_trials())
            .min(ids_left)
    }

    fn take_observations(&mut self, decisions: &mut dyn Decisions) -> Vec<Observation> {
        let mut changed = decisions.take_changed_trials();
        let study = decisions.study();
        let basis = ScoreBasis {
            revision: study.revision,
            ranges: scale::Scale::of_tasks(study).ranges,
        };
        if self.observed.as_ref() != Some(&basis) {
            changed = BTreeSet::from_iter(study.trials.iter().map(|trial| trial.id));
            self.observed = Some(basis);
        }
        let observe = |trial| Observation::of(study, trial);
        changed.into_iter().map(observe).collect()
    }

    /// Each review is journalled whole, so a long study has them ever more seldom.
    fn is_review_due(&self) -> bool {
        let interval = (self.reviewed_runs / RUNS_REVIEWED_ONE_BY_ONE).pow(2);
        self.unreviewed_runs >= interval.clamp(1, self.reviewed_runs / 2 + 1)
    }

    /// When no new trial is left to propose, the last ones still need cutoffs from each new result.
    fn wants_new_cutoffs(&self, study: &Study) -> bool {
        let mut latest = study.runs.iter().rev().take(LATEST_RUNS);
        self.sampler == SamplerState::Idle
            && self.is_review_due()
            && pruner::follows_model(study)
            && latest.any(|run| run.state == State::Running && !run.extra)
    }
}

/// Journals what the model's thread has concluded, if that is new.
fn record_beliefs(decisions: &mut dyn Decisions, review: Option<Review>, top: Option<TrialId>) {
    if review.is_none() && top.is_none() {
        return;
    }
    let study = decisions.study();
    let stored = &decisions.study().estimates;
    let review = review.unwrap_or(Review {
        more_trials_help: stored.more_trials_help,
        ..Review::default()
    });
    let recommended = match top {
        Some(trial) => estimates::top_scorer(study, trial),
        None => review.untried.or(estimates::best_of(study, &review.trials)),
    };
    let estimates = Estimates {
        trials: review.trials,
        is_noiseless: top.is_some(),
        recommended,
        more_trials_help: review.more_trials_help,
        is_final: false,
    };
    if estimates != *stored && !stored.is_final {
        decisions.recommend(estimates);
    }
}

impl Policy for SearchPolicy {
    fn resume(&mut self, decisions: &mut dyn Decisions) {
        let mut trials: Vec<&Trial> = decisions
            .study()
            .trials
            .iter()
            .filter(|trial| !trial.superseded)
            .collect();
        trials.sort_by_key(|trial| trial.origin != Origin::Added);
        for trial in Vec::from_iter(trials.into_iter().map(|trial| trial.id)) {
            self.go_on_with(decisions, trial);
            self.count(decisions.study(), trial);
        }
    }

    fn backlog(&self, study: &Study) -> u64 {
        match self.trials_to_come(study) {
            0 => {
                let is_asked = matches!(self.sampler, SamplerState::Asked { .. });
                u64::from(is_asked || self.may_repeat(study) || self.wants_new_cutoffs(study))
            }
            trials => trials,
        }
    }

    fn closing(&self, study: &Study) -> Closing {
        if self.is_out_of_time {
            Closing::TimeLimit
        } else if has_converged(study) {
            Closing::Converged
        } else {
            Closing::Done
        }
    }

    fn run_length(&self, trial: TrialId) -> Option<Millis> {
        self.run_lengths.get(&trial).copied()
    }

    fn completion(&self, study: &Study) -> Completion {
        self.ended.completion(study.planned_trials())
    }

    fn on_free_slot(&mut self, decisions: &mut dyn Decisions) {
        if matches!(self.sampler, SamplerState::Asked { .. }) {
            return;
        }
        let observations = self.take_observations(decisions);
        let study = decisions.study();
        let to_come = self.trials_to_come(study);
        let next = (to_come > 0).then(|| NextTrial {
            id: TrialId(study.trials.len() as u32),
            fixed: study.unused_starts().next().cloned().unwrap_or_default(),
            is_last: to_come == 1,
            may_be_recommended: !self.has_run_recommendation,
        });
        let is_review_due = self.is_review_due();
        if is_review_due {
            self.reviewed_runs += std::mem::take(&mut self.unreviewed_runs);
        }
        let has_estimates = study.spec.seeds.auto && !study.estimates.is_noiseless;
        decisions.ask(Proposal {
            earlier: std::mem::take(&mut self.earlier),
            observations,
            next,
            may_repeat: self.may_repeat(study),
            time: decisions
                .time_left()
                .and_then(|left| time_budget(study, left)),
            wants_cutoffs: pruner::follows_model(study),
            reward_unit: reward_unit(study),
            is_review_due,
            evidence: (is_review_due && has_estimates).then(|| Evidence::of(study)),
            revision: study.revision,
        });
        self.sampler = SamplerState::Asked { is_behind: false };
    }

    fn on_suggestion(&mut self, decisions: &mut dyn Decisions, suggestion: Suggestion) {
        let SamplerState::Asked { is_behind } =
            std::mem::replace(&mut self.sampler, SamplerState::Idle)
        else {
            return;
        };
        if suggestion.revision == decisions.study().revision {
            record_beliefs(decisions, suggestion.review, suggestion.top_scorer);
            self.cutoffs = suggestion.cutoffs;
        }
        let study = decisions.study();
        match suggestion.choice {
            Choice::Trial(params, origin) => {
                let trial = decisions.create_trial(params, origin);
                self.has_run_recommendation |= origin == Origin::Recommended;
                if let Some(length) = suggestion.run_length {
                    self.run_lengths.insert(trial, length);
                }
                self.start_owed_runs(decisions, trial);
            }
            Choice::OutOfTime => self.is_out_of_time = true,
            Choice::Repeat(trial) if study.trial_state(study.trial(trial)) == State::Completed => {
                self.repeat(decisions, trial);
            }
            Choice::Repeat(_) | Choice::Nothing if is_behind => {}
            Choice::Repeat(_) | Choice::Nothing => self.sampler = SamplerState::Satisfied,
        }
    }

    fn next_check(&self, study: &Study, run: &Run, scorer: &Scorer) -> Option<Step> {
        if !is_judged(study, run) {
            return None;
        }
        pruner::next_check(study, run, scorer)
    }

    fn on_report(&mut self, study: &Study, run: &Run, scorer: &Scorer) -> Option<Verdict> {
        if !is_judged(study, run) {
            return None;
        }
        let verdict = pruner::judge(study, run, scorer, |stage| self.cutoff(run.trial, stage))?;
        let is_recommended = study.trial(run.trial).origin == Origin::Recommended;
        let has_fixed_rules = !pruner::follows_model(study);
        // A rung compares runs, and knows nothing of what their trials are for.
        let spared = match verdict.decision {
            Decision::Prune if study.baselines().contains(&run.trial) => Spared::Baseline,
            Decision::Prune if is_recommended && verdict.value.0.is_finite() => Spared::Recommended,
            Decision::Prune if has_fixed_rules && pruner::tasks::spares(study, run, &verdict) => {
                Spared::OtherTasks
            }
            _ => return Some(verdict),
        };
        Some(Verdict {
            decision: Decision::Continue,
            spared: Some(spared),
            ..verdict
        })
    }

    fn on_run_changed(&mut self, decisions: &mut dyn Decisions, run: RunId) {
        let study = decisions.study();
        let run = study.run(run);
        let trial = run.trial;
        if run.purpose == Purpose::Confirm || study.trial(trial).superseded {
            return;
        }
        self.repeats.count(study, run);
        self.unreviewed_runs += usize::from(run.state == State::Completed);
        self.sampler = match self.sampler {
            SamplerState::Asked { .. } => SamplerState::Asked { is_behind: true },
            SamplerState::Idle | SamplerState::Satisfied => SamplerState::Idle,
        };
        if let Some(reason) = pruner::reason_to_drop(study, run, |stage| self.cutoff(trial, stage))
        {
            decisions.record(Event::TrialDropped { trial, reason });
            decisions.tell(ProgressEvent::TrialDropped(trial));
        }
        self.start_owed_runs(decisions, trial);
        self.start_owed_repeat(decisions, trial);
        self.count(decisions.study(), trial);
    }

    fn conclude(&mut self, decisions: &mut dyn Decisions) {
        if let Some(estimates) = estimates::final_unless_stored(decisions.study()) {
            decisions.recommend(estimates);
        }
    }
}

/// A run from before an edit must not be pruned against the runs from after it.
fn is_judged(study: &Study, run: &Run) -> bool {
    pruner::tasks::is_judged(study, run)
        && study.is_comparable(run)
        && !study.trial(run.trial).is_continued
}

/// One seed may be lucky, so `target` waits for a second, whatever the budget for repeats says.
fn meets_target_on_one_seed(study: &Study, trial: TrialId) -> bool {
    let Some(target) = study.spec.target else {
        return false;
    };
    let trial = study.trial(trial);
    let is_unrepeated = study.own_runs(trial).all(|run| !run.extra);
    let score = assessment::feasible_score(study, trial);
    let meets_target = score.is_some_and(|score| !study.spec.direction.is_better(target, score));
    study.spec.seeds.auto && !study.estimates.is_noiseless && is_unrepeated && meets_target
}

/// One crash of a further seed may be the host's fault, and a second rules the trial out. So the
/// question is settled at once, on a new seed.
fn has_just_crashed_once(study: &Study, trial: TrialId) -> bool {
    let trial = study.trial(trial);
    let runs = || study.own_runs(trial);
    let crashed = runs().filter(|run| run.is_crashed_repeat());
    let crashed = BTreeSet::from_iter(crashed.map(|run| run.replicate));
    let latest = runs().last().map(|run| run.replicate);
    study.spec.seeds.auto
        && crashed.len() == 1
        && crashed.first().copied() == latest
        && assessment::feasible_score(study, trial).is_some()
}

/// What one point of a trial's score is worth in the rewards of its first task.
fn reward_unit(study: &Study) -> f64 {
    let first_task = study.task_names().next().flatten();
    let range = first_task.and_then(|task| scale::task_range(study, task));
    range.map_or(1.0, |[low, high]| (high - low).abs())
}

fn has_converged(study: &Study) -> bool {
    study.spec.ends_when_converged && study.estimates.more_trials_help == Some(false)
}

/// The time for each run of a new trial, some of whose runs have to wait for others.
fn time_budget(study: &Study, left: TimeLeft) -> Option<TimeBudget> {
    let tasks = study.task_names().count() as u64;
    let slots = left.slots.max(1);
    let seeds = study.spec.seeds.values.as_ref().map_or(1, Vec::len) as u64;
    let first_seed = match study.ladder {
        Some(_) => tasks,
        None => tasks.div_ceil(slots),
    };
    let other_seeds = (seeds.saturating_sub(1) * tasks).div_ceil(slots);
    Some(TimeBudget {
        left: left.time / (first_seed + other_seeds),
        share_left: left.time as f64 / millis(study.spec.time_limit?).max(1) as f64,
    })
}

/// A trial is owed the runs of its first seed at once, and its other seeds when those have
/// completed. With a pruner it takes its tasks one after another, since each may show that the rest
/// are not worth their cost.
fn owed_runs(study: &Study, trial: &Trial) -> Vec<(u64, Option<String>)> {
    if trial.dropped.is_some() || trial.killed || !study.lacks_runs(trial) {
        return Vec::new();
    }
    let first_missing = study
        .missing_runs(trial)
        .next()
        .map(|(replicate, _)| replicate);
    let first = study
        .first_replicate(trial)
        .or(first_missing)
        .unwrap_or_default();
    let mut owed = Vec::new();
    for task in study.task_names() {
        match study.find_run(trial.id, first, task) {
            Some(run) if run.state != State::Completed => return Vec::new(),
            Some(_) => {}
            None => owed.push((first, task)),
        }
    }
    if study.ladder.is_some() {
        owed.truncate(1);
    }
    if owed.is_empty() {
        owed.extend(study.missing_runs(trial));
    }
    owed.into_iter()
        .map(|(replicate, task)| (replicate, task.map(str::to_owned)))
        .collect()
}
