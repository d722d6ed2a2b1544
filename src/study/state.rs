//! The fold from events to state. A live study, a restart and every reader go through `Study::apply`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{
    Attempt, Closing, Ending, Event, Ladder, Millis, Pool, Purpose, Record, Run, RunId, State, Trial, TrialId,
};
use crate::primitives::{Decision, Step};
use crate::space::Domain;
use crate::spec::{Source, Spec, SpecError};

#[derive(Clone, Debug, PartialEq)]
pub struct Study {
    pub spec: Arc<Spec>,
    pub source: Source,
    /// The study file's folder, relative to the study directory.
    pub root: String,
    pub seed: u64,
    pub ladder: Option<Ladder>,
    pub trials: Vec<Trial>,
    pub runs: Vec<Run>,
    pub confirmation: Option<Confirmation>,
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
    live_confirmations: u32,
    pools: BTreeMap<(u32, Step), Pool>,
}

/// The latest plan for confirming the best trials.
#[derive(Clone, Debug, PartialEq)]
pub struct Confirmation {
    pub trials: Vec<TrialId>,
    pub seeds: Vec<u64>,
}

#[derive(Debug, thiserror::Error)]
pub enum StudyError {
    #[error("the stored study file cannot be read: {0}")]
    Spec(#[from] SpecError),
    #[error("{0}")]
    Impossible(&'static str),
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), StudyError> {
    if holds { Ok(()) } else { Err(StudyError::Impossible(otherwise)) }
}

impl Study {
    /// The state after a study's first record.
    pub fn begin(first: Record) -> Result<Self, StudyError> {
        let Record(now, Event::Configured { source, root, seed, ladder, .. }) = first else {
            return Err(StudyError::Impossible("the first event does not configure the study"));
        };
        let spec = Spec::parse(&source)?;
        Ok(Self {
            varied: varied_names(&spec).collect(),
            spec: Arc::new(spec),
            source: *source,
            root,
            seed,
            ladder,
            trials: Vec::new(),
            runs: Vec::new(),
            confirmation: None,
            now,
            confirming_time: 0,
            created: None,
            closing: None,
            live_confirmations: 0,
            pools: BTreeMap::new(),
        })
    }

    /// Refuses an event that cannot follow the ones before it, so every id in the state is valid.
    pub fn apply(&mut self, Record(at, event): Record) -> Result<(), StudyError> {
        let was_confirming = self.live_confirmations > 0;
        self.change(at, event)?;
        if was_confirming {
            self.confirming_time += at.saturating_sub(self.now);
        }
        self.now = self.now.max(at);
        Ok(())
    }

    fn change(&mut self, at: Millis, event: Event) -> Result<(), StudyError> {
        match event {
            Event::Configured { source, root, seed, ladder, .. } => {
                self.spec = Arc::new(Spec::parse(&source)?);
                self.varied.extend(varied_names(&self.spec));
                (self.source, self.root, self.seed, self.ladder) = (*source, root, seed, ladder);
            }
            Event::Opened { unix_time } => {
                self.created.get_or_insert(unix_time);
                self.closing = None;
            }
            Event::TrialCreated { trial, params, bracket } => {
                require(trial.0 as usize == self.trials.len(), "a trial is out of order")?;
                self.trials.push(Trial { id: trial, params, bracket, runs: Vec::new() });
            }
            Event::TrialRevised { trial, params } => {
                let trial = self.trials.get_mut(trial.0 as usize);
                trial.ok_or(StudyError::Impossible("an unknown trial is revised"))?.params = params;
            }
            Event::RunCreated { run, trial, seed, replicate, purpose, task, .. } => {
                require(run.0 as usize == self.runs.len(), "a run is out of order")?;
                let owner = self.trials.get_mut(trial.0 as usize);
                owner.ok_or(StudyError::Impossible("a run names an unknown trial"))?.runs.push(run);
                self.runs.push(Run {
                    id: run,
                    trial,
                    seed,
                    replicate,
                    purpose,
                    task,
                    state: State::Waiting,
                    attempts: Vec::new(),
                    verdicts: Vec::new(),
                    progress: None,
                    failures: 0,
                });
            }
            Event::AttemptStarted { run, host, place } => {
                let run = known(&mut self.runs, run)?;
                require(run.state == State::Waiting, "a run starts that is not waiting")?;
                run.state = State::Running;
                run.attempts.reserve_exact(1);
                run.attempts.push(Attempt { host, place, started: at, ended: None });
                self.live_confirmations += u32::from(run.purpose == Purpose::Confirm);
            }
            Event::Judged { run, verdict, progress } => {
                let run = known(&mut self.runs, run)?;
                require(run.state == State::Running, "a run is judged that is not running")?;
                require(run.verdicts.last().is_none_or(|last| last.rung < verdict.rung), "a rung is judged twice")?;
                if let Some(value) = verdict.value.finite() {
                    let bracket = self.trials[run.trial.0 as usize].bracket.unwrap_or(0);
                    self.pools.entry((bracket, verdict.rung)).or_default().insert(value);
                }
                if verdict.decision == Decision::Prune {
                    run.state = State::Pruned;
                }
                run.verdicts.push(verdict);
                run.progress = Some(progress);
            }
            Event::AttemptEnded { run, ending, progress, retry } => {
                let run = known(&mut self.runs, run)?;
                require(run.live_attempt().is_some(), "an attempt ends that is not running")?;
                require((run.state == State::Pruned) == (ending == Ending::Pruned), "an ending denies a verdict")?;
                run.state = match ending {
                    Ending::Completed => State::Completed,
                    Ending::Pruned => State::Pruned,
                    Ending::Failed(_) if !retry => State::Failed,
                    Ending::Failed(_) | Ending::Interrupted(_) => State::Waiting,
                };
                run.failures += u32::from(matches!(ending, Ending::Failed(_)));
                run.progress = progress.or(run.progress);
                if let Some(attempt) = run.attempts.last_mut() {
                    attempt.ended = Some((at, ending));
                }
                self.live_confirmations -= u32::from(run.purpose == Purpose::Confirm);
            }
            Event::Requeued { run } => {
                let run = known(&mut self.runs, run)?;
                require(run.state == State::Failed, "a run is requeued that has not failed")?;
                (run.state, run.failures) = (State::Waiting, 0);
            }
            Event::ConfirmationPlanned { trials, seeds } => {
                let all_known = trials.iter().all(|trial| (trial.0 as usize) < self.trials.len());
                require(all_known, "a confirmation names an unknown trial")?;
                self.confirmation = Some(Confirmation { trials, seeds });
            }
            Event::Tick => {}
            Event::Closed { closing } => self.closing = Some(closing),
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
            Record(self.now, Event::AttemptEnded { run: run.id, ending, progress: None, retry: false })
        };
        let mut records: Vec<_> = self.runs.iter().filter(|run| run.live_attempt().is_some()).map(end).collect();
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
    pub fn ladder_of(&self, _run: &Run) -> Option<&Ladder> {
        self.ladder.as_ref()
    }

    /// The values that a run is compared with at a rung: those of its bracket and its task.
    pub fn pool_of(&self, run: &Run, rung: Step) -> &Pool {
        self.pool(run.task.as_deref(), self.trial(run.trial).bracket.unwrap_or(0), rung)
    }

    pub fn pool(&self, _task: Option<&str>, bracket: u32, rung: Step) -> &Pool {
        self.pools.get(&(bracket, rung)).unwrap_or(Pool::EMPTY)
    }
}

fn varied_names(spec: &Spec) -> impl Iterator<Item = String> {
    spec.space.axes().flat_map(|axis| {
        let members = match &axis.domain {
            Domain::Sets(sets) => sets.values().flat_map(|set| set.keys().cloned()).collect(),
            _ => Vec::new(),
        };
        members.into_iter().chain([axis.name.clone()])
    })
}

fn known(runs: &mut [Run], id: RunId) -> Result<&mut Run, StudyError> {
    runs.get_mut(id.0 as usize).ok_or(StudyError::Impossible("an event names an unknown run"))
}
