//! The fold from events to state. A live study, a restart and every reader go through `Study::apply`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use super::index::RunIndex;
use super::measurements::Measurements;
use super::versions::Versions;
use super::{
    Attempt, Closing, Confirmation, Ending, Event, ExpectedScore, Ladder, Millis, Placement, Pool,
    Progress, Purpose, Record, Request, Run, RunId, State, Trial, TrialId, Verdict,
};
use crate::primitives::{CodeSnapshot, Decision, Step};
use crate::spec::{Source, Spec, SpecError};

#[derive(Clone, Debug, PartialEq)]
pub struct Study {
    pub spec: Arc<Spec>,
    pub source: Source,
    /// The study file's folder, relative to the study directory.
    pub root: String,
    pub seed: u64,
    pub ladder: Option<Ladder>,
    /// The rungs of the tasks that have their own `max_step`.
    pub task_ladders: BTreeMap<String, Ladder>,
    pub trials: Vec<Trial>,
    pub runs: Vec<Run>,
    pub confirmation: Option<Confirmation>,
    pub requests: Vec<(Millis, Request)>,
    /// The time of the last event.
    pub now: Millis,
    /// The part of the running time that went into confirmations, which `time_limit` does not count.
    pub confirming_time: Millis,
    /// When the study was first opened, in seconds since 1970.
    pub created: Option<u64>,
    /// `None` while the study is open, and after a crash.
    pub closing: Option<Closing>,
    /// The names that any version of the study file has varied. The others are constants.
    pub varied: BTreeSet<String>,
    /// The trial that each `[[start]]` table gave rise to.
    pub(super) start_trials: Vec<Option<TrialId>>,
    /// The trials that were ever chosen for confirmation because they led.
    pub(super) finalists: BTreeSet<TrialId>,
    /// Those, and the trials that were confirmed because they were named.
    pub(super) confirmed_trials: BTreeSet<TrialId>,
    pub(super) versions: Versions,
    /// Oldest first.
    pub(super) snapshots: Vec<CodeSnapshot>,
    pub(super) index: RunIndex,
    pub(super) task_pools: BTreeMap<String, Pool>,
    pub(super) confirmation_pools: BTreeMap<String, Pool>,
    pub(super) estimates: EstimateCache,
    pub(super) measurements: Measurements,
    live_confirmations: u32,
    /// By bracket and rung, then by task. The key for a study without tasks is the empty name.
    pools: BTreeMap<(u32, Step), BTreeMap<String, Pool>>,
}

/// Filled when it is first read after an event. It is derived from the rest, so it has no say in equality.
#[derive(Clone, Debug, Default)]
pub(super) struct EstimateCache(pub OnceLock<BTreeMap<TrialId, ExpectedScore>>);

impl PartialEq for EstimateCache {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StudyError {
    #[error("the stored study file cannot be read: {0}")]
    Spec(#[from] SpecError),
    #[error("{0}")]
    Impossible(&'static str),
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), StudyError> {
    if holds {
        Ok(())
    } else {
        Err(StudyError::Impossible(otherwise))
    }
}

impl Study {
    /// The state after a study's first record.
    pub fn begin(first: Record) -> Result<Self, StudyError> {
        let Record(
            now,
            Event::Configured {
                source,
                root,
                seed,
                ladder,
                task_ladders,
            },
        ) = first
        else {
            return Err(StudyError::Impossible(
                "the first event does not configure the study",
            ));
        };
        let mut study = Self {
            spec: Arc::new(Spec::parse(&source)?),
            source: *source,
            root,
            seed,
            ladder,
            task_ladders,
            trials: Vec::new(),
            runs: Vec::new(),
            confirmation: None,
            requests: Vec::new(),
            snapshots: Vec::new(),
            now,
            confirming_time: 0,
            created: None,
            closing: None,
            varied: BTreeSet::new(),
            start_trials: Vec::new(),
            finalists: BTreeSet::new(),
            confirmed_trials: BTreeSet::new(),
            versions: Versions::default(),
            index: RunIndex::default(),
            task_pools: BTreeMap::new(),
            confirmation_pools: BTreeMap::new(),
            estimates: EstimateCache::default(),
            measurements: Measurements::default(),
            live_confirmations: 0,
            pools: BTreeMap::new(),
        };
        study.derive_from_spec();
        Ok(study)
    }

    /// Refuses an event that cannot follow the ones before it, so every id in the state is valid.
    pub fn apply(&mut self, Record(at, event): Record) -> Result<(), StudyError> {
        let was_confirming = self.live_confirmations > 0;
        let known = |run: RunId| self.runs.get(run.0 as usize).map(|run| (run.id, run.state));
        let subject = event
            .run()
            .map(|run| known(run).ok_or(StudyError::Impossible("an event names an unknown run")));
        let subject = subject.transpose()?;
        self.change(at, event)?;
        if let Some((run, former)) = subject {
            self.index
                .recount(&self.spec, &self.runs[run.0 as usize], Some(former));
        }
        if was_confirming {
            self.confirming_time += at.saturating_sub(self.now);
        }
        self.now = self.now.max(at);
        self.estimates.0.take();
        Ok(())
    }

    fn change(&mut self, at: Millis, event: Event) -> Result<(), StudyError> {
        match event {
            Event::Configured {
                source,
                root,
                seed,
                ladder,
                task_ladders,
            } => {
                let former = std::mem::replace(&mut self.spec, Arc::new(Spec::parse(&source)?));
                // A trial may have been dropped for the very task that is now gone.
                if former
                    .tasks
                    .iter()
                    .flat_map(|tasks| tasks.tasks.keys())
                    .any(|name| self.spec.task(Some(name)).is_none())
                {
                    self.trials
                        .iter_mut()
                        .for_each(|trial| trial.dropped = None);
                }
                (self.source, self.root, self.seed) = (*source, root, seed);
                (self.ladder, self.task_ladders) = (ladder, task_ladders);
                self.derive_from_spec();
            }
            Event::Opened { unix_time } => {
                self.created.get_or_insert(unix_time);
                self.closing = None;
            }
            Event::TrialCreated {
                trial,
                params,
                bracket,
            } => {
                require(
                    trial.0 as usize == self.trials.len(),
                    "a trial is out of order",
                )?;
                self.trials.push(Trial {
                    id: trial,
                    params,
                    bracket,
                    runs: Vec::new(),
                    dropped: None,
                    added: false,
                    killed: false,
                });
                self.match_start(trial.0 as usize);
            }
            Event::TrialRevised { trial, params } => {
                let trial = known_trial(&mut self.trials, trial)?;
                let former = std::mem::replace(&mut trial.params, params);
                for run in &trial.runs {
                    for attempt in &mut self.runs[run.0 as usize].attempts {
                        attempt.place.params.get_or_insert_with(|| former.clone());
                    }
                }
            }
            Event::TrialDropped { trial, reason } => {
                known_trial(&mut self.trials, trial)?.dropped = Some(reason)
            }
            Event::RunCreated {
                run,
                trial,
                seed,
                replicate,
                purpose,
                task,
                extra,
            } => {
                require(run.0 as usize == self.runs.len(), "a run is out of order")?;
                known_trial(&mut self.trials, trial)?.runs.push(run);
                self.confirmed_trials
                    .extend((purpose == Purpose::Confirm).then_some(trial));
                let state = self.state_when_queued(trial);
                self.runs.push(Run {
                    task,
                    extra,
                    state,
                    ..Run::new(run, trial, seed, replicate, purpose)
                });
                self.index.insert(&self.spec, &self.runs[run.0 as usize]);
            }
            Event::AttemptStarted { run, host, place } => {
                self.start_attempt(at, run, host, place)?
            }
            Event::Judged {
                run,
                verdict,
                progress,
            } => self.judge(run, verdict, progress)?,
            Event::Measured { run, metrics } => self
                .measurements
                .insert(&self.runs[run.0 as usize], metrics),
            Event::Finished { run, score } => self.runs[run.0 as usize].finished = Some(score),
            Event::Warned { run, warning } => {
                let attempt = self.runs[run.0 as usize].attempts.last_mut();
                attempt
                    .ok_or(StudyError::Impossible(
                        "a warning is about a run that never started",
                    ))?
                    .warnings
                    .push(warning);
            }
            Event::AttemptEnded {
                run,
                ending,
                progress,
                retry,
            } => self.end_attempt(at, run, ending, progress, retry)?,
            Event::Requeued { run } => {
                let state = self.state_when_queued(self.run(run).trial);
                let run = &mut self.runs[run.0 as usize];
                require(
                    run.state == State::Failed,
                    "a run is requeued that has not failed",
                )?;
                (run.state, run.failures) = (state, 0);
            }
            Event::Superseded { run } => {
                let run = &mut self.runs[run.0 as usize];
                require(
                    run.purpose == Purpose::Confirm,
                    "a run is superseded that is no confirmation",
                )?;
                run.superseded = true;
                if let Some((task, score)) = run
                    .task
                    .as_ref()
                    .zip(run.score())
                    .filter(|_| run.state == State::Completed)
                {
                    self.confirmation_pools
                        .entry(task.clone())
                        .or_default()
                        .remove(score);
                }
            }
            Event::ConfirmationPlanned(plan) => {
                let all_known = plan
                    .all_trials()
                    .all(|trial| (trial.0 as usize) < self.trials.len());
                require(all_known, "a confirmation names an unknown trial")?;
                self.finalists.extend(&plan.trials);
                self.confirmation = Some(plan);
            }
            Event::Requested(request) => {
                if let Some(trial) = request.trial() {
                    known_trial(&mut self.trials, trial)?;
                }
                self.apply_request(at, request);
            }
            Event::SnapshotTaken(snapshot) => self.snapshots.push(snapshot),
            Event::Tick => {}
            Event::Closed { closing } => self.closing = Some(closing),
        }
        Ok(())
    }

    fn derive_from_spec(&mut self) {
        self.varied.extend(
            self.spec
                .space
                .axes()
                .flat_map(|axis| axis.names())
                .map(str::to_owned),
        );
        self.versions.push(&self.spec);
        self.index = RunIndex::new(&self.spec, &self.runs);
        self.start_trials = vec![None; self.spec.starts.len()];
        (0..self.trials.len()).for_each(|trial| self.match_start(trial));
    }

    /// A trial stands for the first unused `[[start]]` table whose values it has.
    fn match_start(&mut self, trial: usize) {
        let Trial { id, params, .. } = &self.trials[trial];
        let unused = self
            .spec
            .starts
            .iter()
            .zip(&mut self.start_trials)
            .filter(|(_, user)| user.is_none());
        let has =
            |(name, value): (&String, _)| params.get(name).is_some_and(|own| own.same_as(value));
        if let Some((_, user)) = unused.into_iter().find(|(start, _)| start.iter().all(has)) {
            *user = Some(*id);
        }
    }

    fn start_attempt(
        &mut self,
        at: Millis,
        run: RunId,
        host: String,
        mut place: Placement,
    ) -> Result<(), StudyError> {
        let (version, snapshot) = (
            place.version.unwrap_or(self.version()),
            self.snapshot_number(),
        );
        require(
            version <= self.version(),
            "an attempt names an unknown version of the study file",
        )?;
        // An agent may have started an attempt before it heard that the trial was killed.
        let queued = self.state_when_queued(self.run(run).trial);
        let run = &mut self.runs[run.0 as usize];
        require(
            run.state == queued && run.live_attempt().is_none(),
            "a run starts that is not waiting",
        )?;
        if run.state == State::Waiting {
            run.state = State::Running;
        }
        if place.fresh {
            (run.progress, run.finished) = (None, None);
        }
        place
            .code
            .iter_mut()
            .for_each(|code| self.versions.note_code(code));
        let warnings = Vec::new();
        run.attempts.reserve_exact(1);
        run.attempts.push(Attempt {
            host,
            place,
            started: at,
            ended: None,
            warnings,
            version,
            snapshot,
            failed_silently: false,
        });
        self.live_confirmations += u32::from(run.purpose == Purpose::Confirm);
        Ok(())
    }

    fn judge(
        &mut self,
        run: RunId,
        verdict: Verdict,
        progress: Progress,
    ) -> Result<(), StudyError> {
        let run = &mut self.runs[run.0 as usize];
        require(
            run.state == State::Running,
            "a run is judged that is not running",
        )?;
        require(
            run.verdicts
                .last()
                .is_none_or(|last| last.rung < verdict.rung),
            "a rung is judged twice",
        )?;
        if let Some(value) = verdict.value.finite() {
            let bracket = self.trials[run.trial.0 as usize].bracket.unwrap_or(0);
            let by_task = self.pools.entry((bracket, verdict.rung)).or_default();
            by_task
                .entry(run.task.clone().unwrap_or_default())
                .or_default()
                .insert(value);
        }
        if verdict.decision == Decision::Prune {
            run.state = State::Pruned;
        }
        run.verdicts.push(verdict);
        run.progress = Some(progress);
        Ok(())
    }

    fn end_attempt(
        &mut self,
        at: Millis,
        run: RunId,
        ending: Ending,
        progress: Option<Progress>,
        retry: bool,
    ) -> Result<(), StudyError> {
        let run = &mut self.runs[run.0 as usize];
        require(
            run.live_attempt().is_some(),
            "an attempt ends that is not running",
        )?;
        require(
            (run.state == State::Pruned) == (ending == Ending::Pruned),
            "an ending denies a verdict",
        )?;
        run.state = match ending {
            Ending::Completed => State::Completed,
            Ending::Pruned => State::Pruned,
            Ending::Failed(_) if !retry => State::Failed,
            Ending::Failed(_) | Ending::Interrupted(_) => State::Waiting,
        };
        let has_failed = matches!(ending, Ending::Failed(_));
        run.failures += u32::from(has_failed);
        run.progress = progress.or(run.progress);
        if let Some(attempt) = run.attempts.last_mut() {
            (attempt.ended, attempt.failed_silently) =
                (Some((at, ending)), has_failed && progress.is_none());
        }
        let is_confirmation = run.purpose == Purpose::Confirm;
        self.live_confirmations -= u32::from(is_confirmation);
        if let (State::Completed, Some(task), Some(score)) = (run.state, &run.task, run.score())
            && !run.superseded
        {
            let pools = if is_confirmation {
                &mut self.confirmation_pools
            } else {
                &mut self.task_pools
            };
            pools.entry(task.clone()).or_default().insert(score);
        }
        Ok(())
    }

    /// Ends the attempts that a killed `tune` left open, and returns the records that did it.
    pub fn end_abandoned_attempts(&mut self) -> Vec<Record> {
        let end = |run: &Run| {
            let ending = match run.state {
                State::Pruned => Ending::Pruned,
                _ => Ending::Interrupted("cut off when tune last stopped".to_owned()),
            };
            Record(
                self.now,
                Event::AttemptEnded {
                    run: run.id,
                    ending,
                    progress: None,
                    retry: false,
                },
            )
        };
        let mut records: Vec<_> = self
            .runs
            .iter()
            .filter(|run| run.live_attempt().is_some())
            .map(end)
            .collect();
        records.retain(|record| self.apply(record.clone()).is_ok());
        records
    }

    pub fn trial(&self, id: TrialId) -> &Trial {
        &self.trials[id.0 as usize]
    }

    pub fn run(&self, id: RunId) -> &Run {
        &self.runs[id.0 as usize]
    }

    /// The rungs that a run meets, which differ for a task with its own `max_step`.
    pub fn ladder_of(&self, run: &Run) -> Option<&Ladder> {
        run.task
            .as_ref()
            .and_then(|task| self.task_ladders.get(task))
            .or(self.ladder.as_ref())
    }

    /// The values that a run is compared with at a rung: those of its bracket and its task.
    pub fn pool_of(&self, run: &Run, rung: Step) -> &Pool {
        self.pool(
            run.task.as_deref(),
            self.trial(run.trial).bracket.unwrap_or(0),
            rung,
        )
    }

    pub fn pool(&self, task: Option<&str>, bracket: u32, rung: Step) -> &Pool {
        self.pools
            .get(&(bracket, rung))
            .and_then(|by_task| by_task.get(task.unwrap_or_default()))
            .unwrap_or(Pool::EMPTY)
    }
}

fn known_trial(trials: &mut [Trial], id: TrialId) -> Result<&mut Trial, StudyError> {
    trials
        .get_mut(id.0 as usize)
        .ok_or(StudyError::Impossible("an event names an unknown trial"))
}
