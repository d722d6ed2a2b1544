//! Reruns of the best configurations on seeds that the search never saw.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::ended::EndedSet;
use super::{Decisions, Policy};
use crate::assessment::{Assessment, Finalists};
use crate::progress::{Completion, ProgressEvent};
use crate::spec::Confirm;
use crate::study::{
    Confirmation, Ending, Event, Origin, Purpose, Run, RunId, State, Study, TrialId,
};

/// Far from the seeds of a search, and within the 31 bits that every library accepts.
const FIRST_SEED: u64 = 1_000_000;

/// What to confirm when the search is over.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConfirmationRequest {
    /// Without them, the last plan is completed, and a new leader is confirmed as the former were.
    pub rules: Option<Confirm>,
    pub named: Vec<TrialId>,
}

#[derive(Default)]
pub struct ConfirmationPolicy {
    runs: IndexSet<RunId>,
    ended: EndedSet,
}

impl ConfirmationPolicy {
    /// Plans the confirmation, and starts what is left of it.
    pub fn open(decisions: &mut dyn Decisions, request: &ConfirmationRequest) -> Self {
        let mut policy = Self::default();
        let study = decisions.study();
        if request.rules.is_none() && study.confirmation.is_none() {
            return policy;
        }
        let assessment = Assessment::of(study);
        let retried = runs_to_retry(&assessment, decisions);
        let plan = match choose_finalists(&assessment, request) {
            Some((finalists, seeds)) => Some(record_plan(decisions, finalists, seeds)),
            None => decisions.study().confirmation.clone(),
        };
        if let Some(plan) = plan {
            policy.runs = create_runs(decisions, &plan);
        }
        for run in retried {
            if !decisions.study().run(run).superseded {
                policy.runs.insert(run);
            }
        }
        for &run in &policy.runs {
            decisions.go_on_with(run);
            policy.ended.set(run.0, decisions.study().run(run).state);
        }
        policy
    }
}

impl Policy for ConfirmationPolicy {
    fn backlog(&self, _: &Study) -> u64 {
        0
    }

    fn completion(&self, _: &Study) -> Completion {
        self.ended.completion(Some(self.runs.len() as u64))
    }

    fn on_run_changed(&mut self, decisions: &mut dyn Decisions, run: RunId) {
        if self.runs.contains(&run) {
            self.ended.set(run.0, decisions.study().run(run).state);
        }
    }
}

/// The finalists and their number of seeds, or `None` if the stored plan stands.
fn choose_finalists(
    assessment: &Assessment,
    request: &ConfirmationRequest,
) -> Option<(Finalists, usize)> {
    let study = assessment.study;
    let (top, seeds) = match request.rules {
        Some(rules) => (rules.top as usize, rules.seeds as usize),
        None => {
            let stored = study.confirmation_of_leaders.as_ref()?;
            let leader = assessment.leaders().next()?;
            let is_planned = leader
                .confirmation_runs(study)
                .any(|run| !run.state.ended_well() || study.is_comparable(run));
            if is_planned
                && stored
                    .trials
                    .iter()
                    .all(|trial| assessment.may_confirm(*trial))
            {
                return None;
            }
            let configurations = stored
                .trials
                .iter()
                .map(|trial| assessment.row_of(*trial).trial.id);
            (
                configurations.collect::<HashSet<_>>().len(),
                stored.seeds.len(),
            )
        }
    };
    let mut named = request.named.clone();
    if top > 0 && assessment.leaders().len() > 0 {
        named.extend(study.baselines());
        // The search's recommendation has had few seeds, so it may rank lower than it deserves.
        let latest_first = study.trials.iter().rev();
        let mut recommended = latest_first.filter(|trial| trial.origin == Origin::Recommended);
        if let Some(trial) = recommended.next()
            && assessment.leaders().any(|row| row.trial.id == trial.id)
        {
            named.push(trial.id);
        }
        // A former leader would otherwise be ranked by the few seeds that it had when the search was
        // taken up again.
        let is_unfinished = |id: &TrialId| {
            study
                .confirmation_runs(study.trial(*id))
                .any(|run| !run.state.has_ended())
        };
        let earlier = study.confirmation.iter().flat_map(Confirmation::all_trials);
        named.extend(earlier.filter(is_unfinished));
    }
    let finalists = assessment.finalists(top, &named);
    if finalists.leaders.is_empty() && finalists.named.is_empty() {
        return None;
    }
    Some((finalists, seeds))
}

fn record_plan(decisions: &mut dyn Decisions, finalists: Finalists, seeds: usize) -> Confirmation {
    supersede_outdated_runs(decisions);
    let study = decisions.study();
    let plan = Confirmation {
        trials: finalists.leaders,
        named: finalists.named,
        seeds: unseen_seeds(study, seeds),
    };
    if study.confirmation.as_ref() != Some(&plan) {
        decisions.record(Event::ConfirmationPlanned(plan.clone()));
    }
    plan
}

/// The runs of the plan, seed by seed, so that a confirmation cut short has still compared like with
/// like.
fn create_runs(decisions: &mut dyn Decisions, plan: &Confirmation) -> IndexSet<RunId> {
    let study = decisions.study();
    let stored = plan
        .all_trials()
        .flat_map(|trial| &study.trial(trial).runs)
        .map(|run| study.run(*run));
    let existing: HashMap<_, _> = stored
        .map(|run| ((run.trial, run.seed, run.task.clone()), run.id))
        .collect();
    let tasks: Vec<Option<String>> = study
        .task_names()
        .map(|task| task.map(str::to_owned))
        .collect();

    let mut runs = IndexSet::new();
    for &seed in &plan.seeds {
        for trial in plan.all_trials() {
            for task in &tasks {
                if let Some(&run) = existing.get(&(trial, seed, task.clone())) {
                    let found = decisions.study().run(run);
                    if found.purpose == Purpose::Confirm && !found.superseded {
                        runs.insert(run);
                    }
                    continue;
                }
                let run = RunId(decisions.study().runs.len() as u32);
                decisions.record(Event::RunCreated {
                    run,
                    trial,
                    seed,
                    replicate: seed,
                    purpose: Purpose::Confirm,
                    task: task.clone(),
                    extra: false,
                });
                runs.insert(run);
            }
        }
    }
    runs
}

/// A failed confirmation of any earlier plan keeps its trial from being the best, so all of them are
/// retried. That includes those whose retry was cut short.
fn runs_to_retry(assessment: &Assessment, decisions: &dyn Decisions) -> Vec<RunId> {
    let study = assessment.study;
    let has_failed = |run: &Run| {
        run.attempts
            .iter()
            .any(|each| matches!(each.ended, Some((_, Ending::Failed(_)))))
    };
    let is_due = |run: &&Run| {
        run.had_failed_by(decisions.retry_failed_by())
            || (run.state == State::Waiting && has_failed(run))
    };
    let due = study
        .trials
        .iter()
        .flat_map(|trial| study.confirmation_runs(trial))
        .filter(is_due);
    due.filter(|run| assessment.may_confirm(run.trial))
        .map(|run| run.id)
        .collect()
}

/// A confirmation from before an edit counts no more, and its seed's folder is taken. So all runs on
/// that seed go, and every finalist gets a new one in its place.
fn supersede_outdated_runs(decisions: &mut dyn Decisions) {
    let study = decisions.study();
    let confirmations = || {
        study
            .runs
            .iter()
            .filter(|run| run.purpose == Purpose::Confirm && !run.superseded)
    };
    let gives_score = |run: &&Run| matches!(run.state, State::Running | State::Completed);
    let outdated = confirmations()
        .filter(gives_score)
        .filter(|run| !study.edits_since(run).is_empty());
    let seeds: HashSet<u64> = outdated.map(|run| run.seed).collect();
    let runs: Vec<RunId> = confirmations()
        .filter(|run| seeds.contains(&run.seed))
        .map(|run| run.id)
        .collect();
    if !runs.is_empty() {
        let note = format!(
            "{} confirmation runs are from before an edit, and no longer count",
            runs.len()
        );
        decisions.tell(ProgressEvent::Note(note));
    }
    for run in runs {
        decisions.record(Event::Superseded { run });
    }
}

fn unseen_seeds(study: &Study, count: usize) -> Vec<u64> {
    let seen = study.runs.iter().filter(|run| {
        run.purpose != Purpose::Confirm || run.superseded || !study.has_trials_length(run)
    });
    let seen: HashSet<u64> = seen.map(|run| run.seed).collect();
    (FIRST_SEED..)
        .filter(|seed| !seen.contains(seed))
        .take(count)
        .collect()
}
