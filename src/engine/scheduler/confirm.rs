//! Reruns of the best trials on seeds that the search never saw.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::Scheduler;
use super::ended::EndedSet;
use crate::engine::phase::ConfirmationRequest;
use crate::engine::queue::RunQueue;
use crate::engine::recorder::Recorder;
use crate::progress::Completion;
use crate::space;
use crate::study::{
    Confirmation, Ending, Event, Millis, Purpose, Run, RunId, State, Study, Trial, TrialId,
};

/// Far from the seeds of a search, and within the 31 bits that every library accepts.
const FIRST_SEED: u64 = 1_000_000;

#[derive(Default)]
pub struct ConfirmScheduler {
    total: u64,
    ended: EndedSet,
}

impl ConfirmScheduler {
    /// Queues what is left of the requested plan, or else of the last one.
    pub fn open(
        recorder: &mut Recorder,
        queue: &mut RunQueue,
        request: &ConfirmationRequest,
        retry_failed_by: Option<Millis>,
    ) -> Self {
        let mut scheduler = Self::default();
        let Some(plan) = make_plan(recorder, request) else {
            return scheduler;
        };
        let study = &recorder.study;
        let runs = plan
            .all_trials()
            .flat_map(|trial| &study.trial(trial).runs)
            .map(|run| study.run(*run));
        let existing: HashMap<_, _> = runs
            .map(|run| ((run.trial, run.seed, run.task.clone()), run.id))
            .collect();
        let tasks: Vec<Option<String>> = study
            .task_names()
            .map(|task| task.map(str::to_owned))
            .collect();
        let mut planned = IndexSet::new();
        // Seed by seed, so that a confirmation cut short has still compared like with like.
        for (seed, trial) in plan
            .seeds
            .iter()
            .flat_map(|seed| plan.all_trials().map(move |trial| (*seed, trial)))
        {
            for task in &tasks {
                let next = RunId(recorder.study.runs.len() as u32);
                let run = existing
                    .get(&(trial, seed, task.clone()))
                    .copied()
                    .unwrap_or(next);
                match recorder.study.runs.get(run.0 as usize) {
                    None => {
                        let (replicate, purpose, task) = (seed, Purpose::Confirm, task.clone());
                        recorder.record(Event::RunCreated {
                            run,
                            trial,
                            seed,
                            replicate,
                            purpose,
                            task,
                            extra: false,
                        });
                    }
                    Some(found) if found.purpose != Purpose::Confirm || found.superseded => {
                        continue;
                    }
                    Some(_) => {}
                }
                planned.insert(run);
            }
        }
        planned.extend(retried_runs(recorder, retry_failed_by));
        for run in planned {
            let state = recorder.study.run(run).state;
            queue.ready.extend((state == State::Waiting).then_some(run));
            scheduler.ended.set(run.0, state);
            scheduler.total += 1;
        }
        scheduler
    }
}

impl Scheduler for ConfirmScheduler {
    fn backlog(&self, _: &Study) -> u64 {
        0
    }

    fn on_run_changed(&mut self, recorder: &mut Recorder, _: &mut RunQueue, run: RunId) {
        self.ended.set(run.0, recorder.study.run(run).state);
    }

    fn completion(&self, _: &Study) -> Completion {
        self.ended.completion(Some(self.total))
    }
}

/// A failed confirmation of any earlier plan keeps its trial from being the best, so all of them are retried. That
/// includes those whose retry was cut short.
fn retried_runs(recorder: &mut Recorder, retry_failed_by: Option<Millis>) -> Vec<RunId> {
    let study = &recorder.study;
    let allowed = study.trials.iter().filter(|trial| may_run(study, trial));
    let has_failed = |run: &Run| {
        run.attempts
            .iter()
            .any(|each| matches!(each.ended, Some((_, Ending::Failed(_)))))
    };
    let is_due = |run: &&Run| {
        run.had_failed_by(retry_failed_by) || (run.state == State::Waiting && has_failed(run))
    };
    let due = allowed
        .flat_map(|trial| study.confirmation_runs(trial))
        .filter(is_due);
    let runs: Vec<RunId> = due.map(|run| run.id).collect();
    for &run in &runs {
        if recorder.study.run(run).state == State::Failed {
            recorder.record(Event::Requeued { run });
        }
    }
    runs
}

/// A trial whose confirmation failed keeps its place, so that starting again does not change the plan.
fn make_plan(recorder: &mut Recorder, request: &ConfirmationRequest) -> Option<Confirmation> {
    let study = &recorder.study;
    let Some(rules) = request.rules else {
        return study.confirmation.clone();
    };
    // A small space is searched more than once, and equal values on equal seeds would only repeat each other.
    let mut seen = HashSet::new();
    let is_planned = |id: &TrialId| {
        study
            .confirmation
            .as_ref()
            .is_some_and(|plan| plan.trials.contains(id))
    };
    let is_new =
        |id: &TrialId| seen.insert(space::identity(&study.trial(*id).params)) || is_planned(id);
    let mut leaders = study.search_ranking().into_iter().filter(is_new);
    let mut trials: Vec<_> = leaders.by_ref().take(rules.top as usize).collect();
    let mut named = request.named.clone();
    named.extend(study.baselines().into_iter().filter(|_| !trials.is_empty()));
    // A former leader would otherwise be ranked by the few seeds that it had when the search was taken up again.
    let is_unfinished = |id: &TrialId| {
        study
            .confirmation_runs(study.trial(*id))
            .any(|run| !run.state.has_ended())
    };
    let earlier = study.confirmation.iter().flat_map(Confirmation::all_trials);
    named.extend(earlier.filter(|id| !trials.is_empty() && is_unfinished(id)));
    named.sort_unstable();
    named.dedup();
    // Naming the leaders one by one is the same as asking for them with `--top`.
    trials.extend(leaders.take_while(|trial| request.named.contains(trial)));
    named.retain(|trial| !trials.contains(trial) && may_run(study, study.trial(*trial)));
    if trials.is_empty() && named.is_empty() {
        return study.confirmation.clone();
    }
    supersede_incomparable_runs(recorder);
    let plan = Confirmation {
        trials,
        named,
        seeds: unseen_seeds(&recorder.study, rules.seeds),
    };
    if recorder.study.confirmation.as_ref() != Some(&plan) {
        recorder.record(Event::ConfirmationPlanned(plan.clone()));
    }
    Some(plan)
}

fn may_run(study: &Study, trial: &Trial) -> bool {
    !trial.killed && study.broken_constraint(trial).is_none()
}

/// Confirmations from before an edit would otherwise be averaged with the new ones. A failed one has no score, and
/// is left for `--retry-failed`.
fn supersede_incomparable_runs(recorder: &mut Recorder) {
    let study = &recorder.study;
    let gives_score = |run: &&Run| matches!(run.state, State::Running | State::Completed);
    let scored = study
        .runs
        .iter()
        .filter(|run| run.purpose == Purpose::Confirm)
        .filter(gives_score);
    let seeds: HashSet<u64> = scored
        .filter(|run| !run.superseded && study.is_incomparable(run))
        .map(|run| run.seed)
        .collect();
    // All runs on such a seed go, since the seed is not used again and every trial is to have the same ones.
    let runs = study
        .runs
        .iter()
        .filter(|run| run.purpose == Purpose::Confirm && !run.superseded);
    let runs: Vec<RunId> = runs
        .filter(|run| seeds.contains(&run.seed))
        .map(|run| run.id)
        .collect();
    if !runs.is_empty() {
        recorder.inform(format!(
            "{} confirmation runs are from before an edit, and no longer count",
            runs.len()
        ));
    }
    runs.into_iter()
        .for_each(|run| recorder.record(Event::Superseded { run }));
}

fn unseen_seeds(study: &Study, count: u32) -> Vec<u64> {
    let seen = study
        .runs
        .iter()
        .filter(|run| run.purpose != Purpose::Confirm || run.superseded);
    let seen: HashSet<u64> = seen.map(|run| run.seed).collect();
    (FIRST_SEED..)
        .filter(|seed| !seen.contains(seed))
        .take(count as usize)
        .collect()
}
