//! A search's trials: when to ask for a new one or for a repeat, and which runs each is owed.

use super::ended::EndedSet;
use super::repeats::RepeatBudget;
use super::seeds::NewRun;
use super::{Scheduler, SeedAllocator};
use crate::engine::queue::RunQueue;
use crate::engine::recorder::Recorder;
use crate::engine::{Output, Proposal, Suggestion};
use crate::progress::{Completion, ProgressEvent};
use crate::pruner;
use crate::study::{Event, Millis, RunId, State, Study, Trial, TrialId};

pub struct SearchScheduler {
    seeds: SeedAllocator,
    repeats: RepeatBudget,
    sampler: SamplerState,
    ended: EndedSet,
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

impl SearchScheduler {
    pub fn open(
        recorder: &mut Recorder,
        queue: &mut RunQueue,
        retry_failed_by: Option<Millis>,
    ) -> Self {
        let (seeds, repeats) = (
            SeedAllocator::new(&recorder.study),
            RepeatBudget::of(&recorder.study),
        );
        let mut search = Self {
            seeds,
            repeats,
            sampler: SamplerState::Idle,
            ended: EndedSet::default(),
        };
        for trial in (0..recorder.study.trials.len() as u32).map(TrialId) {
            if recorder.study.is_within_budget(recorder.study.trial(trial)) {
                let runs: Vec<_> = recorder
                    .study
                    .own_runs(recorder.study.trial(trial))
                    .map(|run| run.id)
                    .collect();
                for run in runs {
                    if recorder.study.run(run).had_failed_by(retry_failed_by) {
                        recorder.record(Event::Requeued { run });
                    }
                    queue
                        .ready
                        .extend((recorder.study.run(run).state == State::Waiting).then_some(run));
                }
                search.create_owed_runs(recorder, queue, trial);
            }
            search.count(&recorder.study, trial);
        }
        let study = &recorder.study;
        queue
            .ready
            .make_contiguous()
            .sort_by_key(|run| !study.trial(study.run(*run).trial).added);
        search
    }

    fn may_repeat(&self, study: &Study) -> bool {
        self.sampler != SamplerState::Satisfied && self.repeats.allows_one_more(study)
    }

    fn count(&mut self, study: &Study, trial: TrialId) {
        self.ended
            .set(trial.0, study.trial_state(study.trial(trial)));
    }

    fn create_owed_runs(&mut self, recorder: &mut Recorder, queue: &mut RunQueue, trial: TrialId) {
        let study = &recorder.study;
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
                recorder,
                NewRun {
                    trial,
                    replicate,
                    task,
                    extra: false,
                },
            );
            first_replicate = Some(recorder.study.run(run).replicate);
            queue.ready.push_back(run);
        }
    }

    fn repeat(&mut self, recorder: &mut Recorder, queue: &mut RunQueue, trial: TrialId) {
        let tasks: Vec<_> = recorder
            .study
            .task_names()
            .map(|task| task.map(str::to_owned))
            .collect();
        let mut replicate = None;
        for task in tasks {
            let run = self.seeds.create_run(
                recorder,
                NewRun {
                    trial,
                    replicate,
                    task,
                    extra: true,
                },
            );
            replicate = Some(recorder.study.run(run).replicate);
            self.repeats.count(&recorder.study, recorder.study.run(run));
            queue.ready.push_back(run);
        }
    }
}

impl Scheduler for SearchScheduler {
    fn backlog(&self, study: &Study) -> u64 {
        let is_asked = matches!(self.sampler, SamplerState::Asked { .. });
        trials_to_come(study).max((is_asked || self.may_repeat(study)).into())
    }

    fn on_free_slot(&mut self, recorder: &mut Recorder, _: &mut RunQueue) {
        if matches!(self.sampler, SamplerState::Asked { .. }) {
            return;
        }
        let study = &recorder.study;
        let fixed = || study.unused_starts().next().cloned().unwrap_or_default();
        let trial =
            (trials_to_come(study) > 0).then(|| (TrialId(study.trials.len() as u32), fixed()));
        let proposal = Proposal {
            trial,
            may_repeat: self.may_repeat(study),
            news: recorder.take_news(),
        };
        recorder.outputs.push(Output::Propose(proposal));
        self.sampler = SamplerState::Asked { is_behind: false };
    }

    fn on_suggestion(
        &mut self,
        recorder: &mut Recorder,
        queue: &mut RunQueue,
        suggestion: Suggestion,
    ) {
        let SamplerState::Asked { is_behind } =
            std::mem::replace(&mut self.sampler, SamplerState::Idle)
        else {
            return;
        };
        let study = &recorder.study;
        match suggestion {
            Suggestion::Trial(params) => {
                let trial = TrialId(study.trials.len() as u32);
                let bracket = study
                    .ladder
                    .as_ref()
                    .map(|ladder| pruner::bracket(ladder, trial));
                recorder.record(Event::TrialCreated {
                    trial,
                    params,
                    bracket,
                });
                self.create_owed_runs(recorder, queue, trial);
            }
            Suggestion::Repeat(trial)
                if study.trial_state(study.trial(trial)) == State::Completed =>
            {
                self.repeat(recorder, queue, trial);
            }
            Suggestion::Repeat(_) | Suggestion::Nothing if is_behind => {}
            Suggestion::Repeat(_) | Suggestion::Nothing => self.sampler = SamplerState::Satisfied,
        }
    }

    fn on_run_changed(&mut self, recorder: &mut Recorder, queue: &mut RunQueue, run: RunId) {
        let (study, run) = (&recorder.study, recorder.study.run(run));
        self.repeats.count(study, run);
        self.sampler = match self.sampler {
            SamplerState::Asked { .. } => SamplerState::Asked { is_behind: true },
            SamplerState::Idle | SamplerState::Satisfied => SamplerState::Idle,
        };
        let trial = run.trial;
        if let Some(reason) = pruner::tasks::reason_to_drop(study, run) {
            recorder.record(Event::TrialDropped { trial, reason });
            recorder.tell(ProgressEvent::TrialDropped(trial));
        }
        self.create_owed_runs(recorder, queue, trial);
        self.count(&recorder.study, trial);
    }

    fn completion(&self, study: &Study) -> Completion {
        self.ended.completion(study.planned_trials())
    }
}

fn trials_to_come(study: &Study) -> u64 {
    study
        .spec
        .trials
        .unwrap_or(u64::MAX)
        .min(u32::MAX.into())
        .saturating_sub(study.trials.len() as u64)
}

/// A trial is owed the runs of its first seed at once, and its other seeds when those have completed. With a pruner
/// it takes its tasks one after another, since each may show that the rest are not worth their cost.
fn owed_runs(study: &Study, trial: &Trial) -> Vec<(u64, Option<String>)> {
    if trial.dropped.is_some() || trial.killed || !study.lacks_runs(trial) {
        return Vec::new();
    }
    let first = study.first_replicate(trial).or(study
        .missing_runs(trial)
        .next()
        .map(|(replicate, _)| replicate));
    let first = first.unwrap_or_default();
    let first_runs = study
        .task_names()
        .map(|task| (task, study.find_run(trial.id, first, task)));
    if first_runs
        .clone()
        .any(|(_, run)| run.is_some_and(|run| run.state != State::Completed))
    {
        return Vec::new();
    }
    let mut owed: Vec<_> = first_runs
        .filter(|(_, run)| run.is_none())
        .map(|(task, _)| (first, task))
        .collect();
    owed.truncate(if study.ladder.is_some() {
        1
    } else {
        usize::MAX
    });
    if owed.is_empty() {
        owed.extend(study.missing_runs(trial));
    }
    owed.into_iter()
        .map(|(replicate, task)| (replicate, task.map(str::to_owned)))
        .collect()
}
