//! A search: when to ask for a new trial or for a repeat, which runs each trial is owed, and which
//! of them to stop.

pub mod estimates;
mod proposal;
mod repeats;

use std::collections::BTreeSet;

use self::estimates::Evidence;
pub use self::proposal::{Choice, Proposal, Suggestion};
use self::repeats::RepeatBudget;
use super::ended::EndedSet;
use super::seeds::NewRun;
use super::{Decisions, Policy, SeedAllocator};
use crate::assessment::{self, scale};
use crate::primitives::{Decision, Step};
use crate::progress::{Completion, ProgressEvent};
use crate::pruner;
use crate::sampler::{EarlierStudy, News, Observation};
use crate::study::{
    Event, Origin, Purpose, Run, RunId, Scorer, Spared, State, Study, Trial, TrialId, Verdict,
};

pub struct SearchPolicy {
    seeds: SeedAllocator,
    repeats: RepeatBudget,
    sampler: SamplerState,
    ended: EndedSet,
    /// The studies of `warm_start`, until the sampler has been told of them.
    earlier: Vec<EarlierStudy>,
    /// What the trials' scores rested on when the sampler last heard of them.
    observed: Option<Footing>,
    /// The runs that have completed since estimates were last asked for.
    unestimated_runs: usize,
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
struct Footing {
    revision: u64,
    ranges: Vec<Option<scale::Range>>,
}

impl SearchPolicy {
    pub fn new(study: &Study, earlier: Vec<EarlierStudy>) -> Self {
        Self {
            seeds: SeedAllocator::new(study),
            repeats: RepeatBudget::of(study),
            sampler: SamplerState::Idle,
            ended: EndedSet::default(),
            earlier,
            observed: None,
            unestimated_runs: if study.estimates.is_final {
                0
            } else {
                study.runs.len()
            },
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

    fn take_news(&mut self, decisions: &mut dyn Decisions) -> News {
        let mut changed = decisions.take_changed_trials();
        let study = decisions.study();
        let footing = Footing {
            revision: study.revision,
            ranges: scale::Scale::of_tasks(study).ranges,
        };
        if self.observed.as_ref() != Some(&footing) {
            changed = BTreeSet::from_iter(study.trials.iter().map(|trial| trial.id));
            self.observed = Some(footing);
        }
        let observations = changed
            .into_iter()
            .map(|trial| Observation::of(study, trial))
            .collect();
        News {
            earlier: std::mem::take(&mut self.earlier),
            observations,
        }
    }

    /// Each set of estimates is journalled whole, so a long study makes them ever more seldom.
    fn take_evidence(&mut self, study: &Study) -> Option<Evidence> {
        const TRIALS_ESTIMATED_AT_EVERY_RESULT: usize = 50;
        let trials = study.trials.len();
        let interval = (trials / TRIALS_ESTIMATED_AT_EVERY_RESULT)
            .pow(2)
            .clamp(1, trials / 2 + 1);
        if !study.spec.seeds.auto
            || study.estimates.is_noiseless
            || self.unestimated_runs < interval
        {
            return None;
        }
        self.unestimated_runs = 0;
        Some(Evidence::of(study))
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
        let is_asked = matches!(self.sampler, SamplerState::Asked { .. });
        trials_to_come(study).max((is_asked || self.may_repeat(study)).into())
    }

    fn completion(&self, study: &Study) -> Completion {
        self.ended.completion(study.planned_trials())
    }

    fn on_free_slot(&mut self, decisions: &mut dyn Decisions) {
        if matches!(self.sampler, SamplerState::Asked { .. }) {
            return;
        }
        let news = self.take_news(decisions);
        let study = decisions.study();
        let fixed = || study.unused_starts().next().cloned().unwrap_or_default();
        let trial =
            (trials_to_come(study) > 0).then(|| (TrialId(study.trials.len() as u32), fixed()));
        let may_repeat = self.may_repeat(study);
        let evidence = self.take_evidence(study);
        decisions.ask(Proposal {
            trial,
            may_repeat,
            news,
            evidence,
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
        if let Some(estimates) = suggestion.estimates
            && suggestion.revision == decisions.study().revision
        {
            decisions.recommend(estimates);
        }
        let study = decisions.study();
        match suggestion.choice {
            Choice::Trial(params, origin) => {
                let trial = decisions.create_trial(params, origin);
                self.start_owed_runs(decisions, trial);
            }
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
        let verdict = pruner::judge(study, run, scorer)?;
        // A rung compares runs, and knows nothing of what their trials are for.
        let spared = match verdict.decision {
            Decision::Prune if study.baselines().contains(&run.trial) => Spared::Baseline,
            Decision::Prune if pruner::tasks::spares(study, run, &verdict) => Spared::OtherTasks,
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
        self.unestimated_runs += usize::from(run.state == State::Completed);
        self.sampler = match self.sampler {
            SamplerState::Asked { .. } => SamplerState::Asked { is_behind: true },
            SamplerState::Idle | SamplerState::Satisfied => SamplerState::Idle,
        };
        if let Some(reason) = pruner::tasks::reason_to_drop(study, run) {
            decisions.record(Event::TrialDropped { trial, reason });
            decisions.tell(ProgressEvent::TrialDropped(trial));
        }
        self.start_owed_runs(decisions, trial);
        if meets_target_on_one_seed(decisions.study(), trial) {
            self.repeat(decisions, trial);
        }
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
    pruner::tasks::is_judged(study, run) && study.is_comparable(run)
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

fn trials_to_come(study: &Study) -> u64 {
    let ids_left = u64::from(u32::MAX).saturating_sub(study.trials.len() as u64);
    study
        .spec
        .trials
        .unwrap_or(u64::MAX)
        .saturating_sub(study.budgeted_trials())
        .min(ids_left)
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
