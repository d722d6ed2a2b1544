//! Decides what to start, answer and stop, and when.
//!
//! The engine has no clock and does no I/O. The runtime drives it in real time; tests and benchmarks drive it in
//! virtual time.

mod attempt;
mod breaker;
mod dispatch;
mod ending;
mod host_health;
mod hosts;
mod io;
mod launch_params;
mod messages;
mod outcome;
mod phase;
mod preview;
mod queue;
mod recorder;
mod run_length;
mod scheduler;
mod warnings;

use std::collections::BTreeMap;

pub use io::{Input, Output, Proposal, StudyRequest, Suggestion};
pub use preview::Preview;

use self::attempt::{LiveAttempt, StopCause};
use self::breaker::CircuitBreaker;
use self::host_health::HostHealth;
use self::hosts::ConnectedHost;
use self::phase::{ConfirmationRequest, Phase};
use self::queue::RunQueue;
use self::recorder::Recorder;
use self::run_length::RunLength;
use self::scheduler::{ConfirmScheduler, GridScheduler, Scheduler, SearchScheduler};
use crate::progress::{Completion, ProgressEvent, StudyStatus};
use crate::spec::{Hosts, Mode};
use crate::study::{Closing, Event, Millis, Purpose, RunId, Study, StudyError, TrialId, millis};
use crate::wire::{HostId, ToAgent};

/// How long a killed attempt's end is waited for, since its host may be out of reach.
const PATIENCE_AFTER_KILL: Millis = 3_000;
/// How long after the start an ssh host that has not joined is still expected to.
const PATIENCE_FOR_HOSTS: Millis = 20_000;

pub struct Engine {
    recorder: Recorder,
    phase: Phase,
    scheduler: Box<dyn Scheduler>,
    queue: RunQueue,
    hosts: BTreeMap<HostId, ConnectedHost>,
    live: BTreeMap<RunId, LiveAttempt>,
    breaker: CircuitBreaker,
    health: HostHealth,
    run_length: RunLength,
    retry_failed: bool,
    /// Trials below this number may date from another version of the study file.
    first_new_trial: TrialId,
    /// The completed trial with the best score of its own.
    best: Option<TrialId>,
    /// How the search or the grid ended, once a confirmation has taken over.
    search_completion: Option<Completion>,
    /// Until then, an ssh host that has not joined may yet do so.
    hosts_due_by: Option<Millis>,
    /// What the hosts are waiting for, such as Slurm's queue.
    waiting: Option<String>,
}

impl Engine {
    /// Begins a study or goes on with a stored one. Its first outputs come with the first input.
    pub fn open(stored: Option<Study>, request: &StudyRequest) -> Result<Self, StudyError> {
        let (mut recorder, edited) = Recorder::open(stored, request)?;
        let (breaker, retry_failed) = CircuitBreaker::open(&recorder.study, edited, request.retry_failed);
        recorder.record(Event::Opened { unix_time: request.unix_time });
        let rules = request.confirm.or(recorder.study.spec.confirm);
        let confirmation = ConfirmationRequest { rules, named: request.confirm_trials.clone() };
        let mut queue = RunQueue::default();
        let (scheduler, phase): (Box<dyn Scheduler>, _) = match recorder.study.spec.mode {
            _ if request.confirm.is_some() => {
                (Box::new(ConfirmScheduler::default()), Phase::SearchOver(confirmation, Closing::Done))
            }
            Mode::Search => (
                Box::new(SearchScheduler::open(&mut recorder, &mut queue, retry_failed)),
                Phase::Searching(confirmation),
            ),
            Mode::Grid => {
                (Box::new(GridScheduler::open(&recorder.study, retry_failed)), Phase::Searching(confirmation))
            }
        };
        let study = &recorder.study;
        let mut engine = Self {
            phase,
            scheduler,
            queue,
            hosts: BTreeMap::new(),
            live: BTreeMap::new(),
            breaker,
            health: HostHealth::default(),
            run_length: RunLength::of(study),
            retry_failed,
            first_new_trial: TrialId(study.trials.len() as u32),
            best: None,
            search_completion: None,
            hosts_due_by: matches!(study.spec.hosts, Hosts::Ssh(_)).then_some(study.now + PATIENCE_FOR_HOSTS),
            waiting: None,
            recorder,
        };
        (0..engine.first_new_trial.0).for_each(|trial| _ = engine.update_best(TrialId(trial)));
        engine.check_target();
        Ok(engine)
    }

    /// `now` is the study's running time, which goes on from `study().now`.
    pub fn handle(&mut self, now: Millis, input: Input) -> Vec<Output> {
        if self.study().closing.is_none() {
            self.recorder.now = self.recorder.now.max(now);
            match input {
                Input::Host(event) => self.on_host_event(event),
                Input::Proposed(suggestion) if self.phase.takes_new_work() => {
                    self.scheduler.on_suggestion(&mut self.recorder, &mut self.queue, suggestion);
                }
                Input::Recalled(run, reports) => self.live.get_mut(&run).map_or((), |live| live.recall(reports)),
                Input::Interrupt => self.on_interrupt(),
                Input::Halt(cause) => self.halt(Closing::Stuck(cause), "the study stopped"),
                Input::Proposed(_) | Input::Deadline => {}
            }
            self.settle();
        }
        std::mem::take(&mut self.recorder.outputs)
    }

    /// When to call `handle` if nothing else happens first. `None` once the study is closed.
    pub fn next_deadline(&self) -> Option<Millis> {
        let study = self.study();
        let timed = study.spec.run.timeout.or(study.spec.run.stall_timeout).is_some();
        let attempts = self.live.values().take_while(|_| timed).filter_map(|live| Some(live.deadline(study)?.0));
        let releases = self.hosts.values().filter_map(ConnectedHost::release_at);
        let others = [
            self.queue.next_deadline(self.recorder.now),
            self.time_limit_at(),
            self.phase.give_up_at(),
            self.hosts_due_by,
            Some(self.tick_at()),
        ];
        attempts.chain(releases).chain(others.into_iter().flatten()).min().filter(|_| study.closing.is_none())
    }

    pub fn study(&self) -> &Study {
        &self.recorder.study
    }

    fn completion(&self) -> Completion {
        self.scheduler.completion(self.study())
    }

    /// How far the search or the grid is, also once a confirmation has taken over.
    pub fn search_completion(&self) -> Completion {
        self.search_completion.unwrap_or_else(|| self.completion())
    }

    pub fn status(&self, now: Millis) -> StudyStatus {
        let without_slots = self.hosts.values().filter(|host| host.slots() == 0);
        let notes = without_slots.filter_map(|host| host.capacity.as_ref()?.note.clone());
        StudyStatus {
            now,
            activity: self.phase.activity(),
            completion: self.completion(),
            live_attempts: self.live.len(),
            best: self.best_score(),
            time_limit_at: self.time_limit_at(),
            waiting_for: notes.chain(self.waiting.clone()).collect(),
        }
    }

    /// How many runs could start now if there were slots for them.
    pub fn backlog(&self) -> u64 {
        if self.may_start() { self.unqueued_backlog().saturating_add(self.queue.ready.len() as u64) } else { 0 }
    }

    fn unqueued_backlog(&self) -> u64 {
        if self.phase.takes_new_work() { self.scheduler.backlog(self.study()) } else { 0 }
    }

    /// When `time_limit` ends the search.
    fn time_limit_at(&self) -> Option<Millis> {
        let limit = self.study().spec.time_limit.filter(|_| self.phase.is_searching())?;
        Some(millis(limit).saturating_add(self.study().confirming_time))
    }

    /// A crash forgets the running time since the last record, which matters only under a `time_limit`.
    fn tick_at(&self) -> Millis {
        let interval = self.study().spec.time_limit.map_or(Millis::MAX, |limit| millis(limit) / 100);
        self.study().now.saturating_add(interval.clamp(1_000, 60_000))
    }

    fn may_start(&self) -> bool {
        !self.phase.is_halting() && !self.breaker.holds(&self.live)
    }

    /// Whether the run is to go on, or to start, in the present phase.
    fn wants(&self, run: RunId) -> bool {
        let (study, run) = (self.study(), self.study().run(run));
        match self.phase {
            Phase::Searching(_) => run.purpose != Purpose::Confirm,
            Phase::Draining(_) => study.own_runs(study.trial(run.trial)).any(|run| !run.attempts.is_empty()),
            Phase::Confirming(_) => run.purpose == Purpose::Confirm,
            Phase::SearchOver(..) | Phase::Halting { .. } => false,
        }
    }

    /// Takes the runs that the new phase does not want out of the queue, and interrupts them for this cause.
    fn enter(&mut self, phase: Phase, cause: &str) {
        self.phase = phase;
        let mut queue = std::mem::take(&mut self.queue);
        queue.retain(|run| self.wants(run));
        self.queue = queue;
        let unwanted: Vec<RunId> = self.live.keys().copied().filter(|run| !self.wants(*run)).collect();
        self.interrupt_attempts(cause, |live| unwanted.binary_search(&live.id.run).is_ok());
    }

    fn on_interrupt(&mut self) {
        match &mut self.phase {
            Phase::Halting { closing: Closing::Interrupted, give_up_at } => {
                give_up_at.get_or_insert(self.recorder.now + PATIENCE_AFTER_KILL);
                self.live.values().for_each(|live| self.recorder.send(live.host, ToAgent::Kill(live.id)));
            }
            Phase::Halting { closing, .. } => *closing = Closing::Interrupted,
            _ => self.halt(Closing::Interrupted, "tune was interrupted"),
        }
    }

    /// The first cause stands.
    fn halt(&mut self, closing: Closing, cause: &str) {
        if !self.phase.is_halting() {
            self.enter(Phase::Halting { closing, give_up_at: None }, cause);
            if !self.live.is_empty() {
                self.recorder.tell(ProgressEvent::Stopping(self.live.len()));
            }
        }
    }

    fn interrupt_attempts(&mut self, cause: &str, chosen: impl Fn(&LiveAttempt) -> bool) {
        for live in self.live.values_mut().filter(|live| chosen(live)) {
            live.terminate(&mut self.recorder, StopCause::Interrupted(cause.to_owned()));
        }
    }
}
