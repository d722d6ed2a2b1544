//! Decides what to start, answer and stop, and when.
//!
//! The engine has no clock and does no I/O. The runtime drives it in real time; tests and benchmarks drive it in
//! virtual time.

mod attempt;
mod blame;
mod breaker;
mod card_health;
mod configuration;
mod continuation;
mod control;
mod curves;
mod dispatch;
mod edits;
mod ending;
mod explanation;
mod host_health;
mod hosts;
mod idleness;
mod inheritance;
mod io;
mod job_end;
mod launch_params;
mod leader;
mod messages;
mod outcome;
mod phase;
mod preview;
mod questions;
mod queue;
mod recorder;
mod requests;
mod rescoring;
mod run_length;
mod streak;
mod time_limit;

use std::collections::BTreeMap;

pub use edits::review as review_edits;
pub use io::{
    Continuation, ControlAnswer, ControlRequest, EarlierResults, Input, Output, Settlement,
    StudyRequest, Transfer,
};
pub use preview::Preview;
pub use requests::amend;
pub use rescoring::{Reread, Rescorer, Rescoring};

use self::attempt::{LiveAttempt, StopCause};
use self::breaker::CircuitBreaker;
use self::card_health::CardHealth;
use self::curves::CurveTally;
use self::host_health::HostHealth;
use self::hosts::{ConnectedHost, OwnJob, Term};
use self::idleness::Idleness;

use self::leader::Leader;
use self::phase::{Force, Goal, Phase};
use self::queue::RunQueue;
use self::recorder::Recorder;
use self::run_length::RunLength;
use crate::assessment::forecast;
use crate::policy::{self, ConfirmationPolicy, ConfirmationRequest, Policy};
use crate::progress::{Completion, ProgressEvent, StudyStatus};
use crate::spec::{Hosts, RunRules};
use crate::study::{
    Closing, Event, Millis, Origin, Purpose, RunId, State, Study, StudyError, TrialId, millis,
};
use crate::wire::{HostId, ToAgent};

/// How long a killed attempt's end is waited for, since its host may be out of reach.
const PATIENCE_AFTER_KILL: Millis = 3_000;
/// How long after the start an ssh host that has not joined is still expected to.
const PATIENCE_FOR_HOSTS: Millis = 20_000;

pub struct Engine {
    recorder: Recorder,
    goal: Goal,
    phase: Phase,
    /// It runs the search or the grid.
    policy: Box<dyn Policy>,
    /// It takes over once that is over.
    confirmation: Option<ConfirmationPolicy>,
    queue: RunQueue,
    hosts: BTreeMap<HostId, ConnectedHost>,
    live: BTreeMap<RunId, LiveAttempt>,
    breaker: CircuitBreaker,
    health: HostHealth,
    cards: CardHealth,
    idleness: Idleness,
    run_length: RunLength,
    curves: CurveTally,
    leader: Leader,
    /// Trials below this number may date from another version of the study file.
    first_new_trial: TrialId,

    /// Until then, an ssh host that has not joined may yet do so.
    hosts_due_by: Option<Millis>,
    /// What the hosts are waiting for, such as Slurm's queue.
    waiting: Option<String>,
    own_job: Option<OwnJob>,
    /// The trials that this start was asked to extend or to fork.
    continued: Vec<TrialId>,
    /// A run did not start because it would not have ended within the `time_limit`.
    is_short_of_time: bool,
}

impl Engine {
    /// Begins a study or goes on with a stored one. Its first outputs come with the first input.
    pub fn open(stored: Option<Study>, request: &StudyRequest) -> Result<Self, StudyError> {
        let (mut recorder, edits) = edits::open(stored, request)?;
        let edited = (edits.change_runs() && !edits.only_read_again(&recorder.study))
            || request.snapshot.is_some();
        let (breaker, retry_failed) =
            CircuitBreaker::open(&recorder.study, edited, request.retry_failed);
        let former_closing = recorder.study.closing.clone();
        recorder.record(Event::Opened {
            unix_time: request.unix_time,
            nonce: request.nonce,
        });
        recorder.retry_failed_by = retry_failed.then_some(recorder.study.now);
        let confirmation = ConfirmationRequest {
            rules: request.confirm,
            named: request.confirm_trials.clone(),
        };
        let study = &recorder.study;
        let mut engine = Self {
            continued: Vec::new(),
            goal: if request.confirm.is_some() || request.continuation.is_some() {
                Goal::Sequel
            } else {
                Goal::WholeStudy
            },
            phase: Phase::SearchOver(confirmation, Closing::Done),
            policy: policy::for_study(study, recorder.earlier.clone(), recorder.retry_failed_by),
            confirmation: None,
            queue: RunQueue::default(),
            hosts: BTreeMap::new(),
            live: BTreeMap::new(),
            breaker,
            health: HostHealth::default(),
            cards: CardHealth::default(),
            idleness: Idleness::of(study),
            run_length: RunLength::of(study),
            curves: CurveTally::of(study),
            leader: Leader::default(),
            first_new_trial: TrialId(study.trials.len() as u32),

            hosts_due_by: matches!(study.spec.hosts, Hosts::Ssh(_))
                .then_some(study.now + PATIENCE_FOR_HOSTS),
            waiting: None,
            is_short_of_time: false,
            own_job: request
                .time_left
                .map(|left| OwnJob::Running(Term::starting(study.now, left))),
            recorder,
        };
        if let Some(continuation) = &request.continuation {
            let closing = former_closing
                .filter(Closing::is_finished)
                .unwrap_or(Closing::Done);
            engine.phase = Phase::Confirming(ConfirmationRequest::default(), closing);
            let done = engine
                .take_continuation(continuation)
                .map_err(StudyError::Refused)?;
            engine.recorder.inform(done);
        } else if engine.goal == Goal::WholeStudy {
            engine.resume_search();
        }
        Ok(engine)
    }

    /// Its runs go before all others.
    fn take_continuation(&mut self, continuation: &Continuation) -> ControlAnswer {
        let continued = continuation::record(&mut self.recorder, continuation)?;
        let study = &self.recorder.study;
        let runs = continued
            .trials
            .iter()
            .flat_map(|trial| study.own_runs(study.trial(*trial)));
        let waiting: Vec<RunId> = runs
            .filter(|run| run.state == State::Waiting)
            .map(|run| run.id)
            .collect();
        for run in waiting.into_iter().rev() {
            if self.wants(run) {
                self.queue.ready.push_front(run);
            }
        }
        self.continued = continued.trials;
        Ok(continued.text)
    }

    pub fn continued_trials(&self) -> &[TrialId] {
        &self.continued
    }

    /// Works out what the search or the grid still owes.
    fn resume_search(&mut self) {
        let rules = self.study().spec.confirm;
        self.phase = Phase::Searching(ConfirmationRequest {
            rules,
            named: Vec::new(),
        });
        self.confirmation = None;
        self.is_short_of_time = false;
        self.policy.resume(&mut self.recorder);
        self.queue_started_runs();
        self.dequeue_unwanted_runs();
        self.leader.look_at(&self.recorder.study);
        self.check_target(None);
    }

    /// Queues the runs that a policy has started, as far as the present phase wants them.
    fn queue_started_runs(&mut self) {
        for run in std::mem::take(&mut self.recorder.started) {
            if self.wants(run) {
                self.queue.ready.push_back(run);
            }
        }
    }

    /// `changed` is the trial that has a new result, if only one has.
    fn check_target(&mut self, changed: Option<TrialId>) {
        if let Phase::Searching(request) = &self.phase
            && leader::reaches_target(self.study(), changed)
        {
            self.enter(Phase::Draining(request.clone()), "`target` was reached");
        }
    }

    /// `now` is the study's running time, which goes on from `study().now`.
    pub fn handle(&mut self, now: Millis, input: Input) -> Vec<Output> {
        if self.study().closing.is_none() {
            self.recorder.now = self.recorder.now.max(now);
            match input {
                Input::Host(event) => self.on_host_event(event),
                Input::Proposed(suggestion) if self.phase.takes_new_work() => {
                    self.policy.on_suggestion(&mut self.recorder, *suggestion);
                    self.queue_started_runs();
                }
                Input::Recalled(run, reports) => {
                    if let Some(live) = self.live.get_mut(&run) {
                        live.recall(reports);
                    }
                }
                Input::TransferFailed(attempt, cause) => self.on_no_checkpoint(attempt, &cause),
                Input::Control(request) => self.on_control(request),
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
        if study.closing.is_some() {
            return None;
        }
        let RunRules {
            timeout,
            stall_timeout,
            ..
        } = study.spec.run;
        let mut attempts = None;
        // This runs after every input, and a study may have hundreds of live attempts.
        if timeout.or(stall_timeout).is_some() {
            let deadlines = self.live.values().filter_map(|live| live.deadline(study));
            attempts = deadlines.map(|(at, _)| at).min();
        }
        let releases = self.hosts.values().filter_map(ConnectedHost::release_at);
        let others = [
            attempts,
            self.queue.next_deadline(self.recorder.now),
            self.time_limit_at(),
            self.phase.give_up_at(),
            self.hosts_due_by,
            self.next_warning_at(),
            Some(self.tick_at()),
        ];
        releases.chain(others.into_iter().flatten()).min()
    }

    pub fn study(&self) -> &Study {
        &self.recorder.study
    }

    fn completion(&self) -> Completion {
        match &self.confirmation {
            Some(confirmation) => confirmation.completion(self.study()),
            None => self.search_completion(),
        }
    }

    /// How far the search or the grid is, also once a confirmation has taken over.
    pub fn search_completion(&self) -> Completion {
        self.policy.completion(self.study())
    }

    pub fn status(&self, now: Millis) -> StudyStatus {
        let without_slots = self.hosts.values().filter(|host| host.slots() == 0);
        let notes = without_slots.filter_map(|host| host.capacity.as_ref()?.note.clone());
        StudyStatus {
            now,
            activity: self.phase.activity(),
            completion: self.completion(),
            live_attempts: self.live.len(),
            best: self.leader.score(),
            time_limit_at: self.time_limit(),
            remaining: forecast::remaining(self.study(), now),
            more_trials_help: self.study().estimates.more_trials_help,
            waiting_for: notes.chain(self.waiting.clone()).collect(),
        }
    }

    /// How many runs could start now if there were slots for them.
    pub fn backlog(&self) -> u64 {
        if self.may_start() {
            self.unqueued_backlog()
                .saturating_add(self.queue.ready.len() as u64)
        } else {
            0
        }
    }

    fn unqueued_backlog(&self) -> u64 {
        if self.phase.takes_new_work() && !self.is_short_of_time {
            self.policy.backlog(self.study())
        } else {
            0
        }
    }

    /// A crash forgets the running time since the last record, which matters only under a `time_limit`.
    fn tick_at(&self) -> Millis {
        let interval = self
            .study()
            .spec
            .time_limit
            .map_or(Millis::MAX, |limit| millis(limit) / 100);
        self.study()
            .now
            .saturating_add(interval.clamp(1_000, 60_000))
    }

    fn may_start(&self) -> bool {
        !self.phase.is_halting() && !self.breaker.is_tripped()
    }

    /// Whether the run is to start in the present phase.
    fn wants(&self, run: RunId) -> bool {
        let study = self.study();
        let run = self.study().run(run);
        let trial = study.trial(run.trial);
        let has_begun = || {
            trial.origin == Origin::Added
                || study.own_runs(trial).any(|run| !run.attempts.is_empty())
        };
        match self.phase {
            _ if trial.killed || trial.superseded || !run.is_current(&study.spec) => false,
            _ if trial.is_continued && run.purpose != Purpose::Confirm => !self.phase.is_halting(),
            Phase::Searching(_) => run.purpose != Purpose::Confirm,
            Phase::Draining(_) => run.purpose != Purpose::Confirm && has_begun(),
            Phase::Confirming(..) => run.purpose == Purpose::Confirm,
            Phase::SearchOver(..) | Phase::Halting { .. } => false,
        }
    }

    fn dequeue_unwanted_runs(&mut self) {
        let mut queue = std::mem::take(&mut self.queue);
        queue.retain(|run| self.wants(run));
        self.queue = queue;
    }

    /// Takes the runs that the new phase does not want out of the queue, and interrupts them for this cause.
    fn enter(&mut self, phase: Phase, cause: &str) {
        self.phase = phase;
        self.dequeue_unwanted_runs();
        // A reload takes a confirming study through the earlier phases again, which must not cost a confirmation.
        let is_spared = |run: RunId| {
            self.study().run(run).purpose == Purpose::Confirm && !self.phase.is_halting()
        };
        let unwanted: Vec<RunId> = self
            .live
            .keys()
            .copied()
            .filter(|run| !self.wants(*run) && !is_spared(*run))
            .collect();
        self.interrupt_attempts(cause, |live| unwanted.binary_search(&live.id.run).is_ok());
    }

    fn on_interrupt(&mut self) {
        match &mut self.phase {
            Phase::Halting {
                closing: Closing::Interrupted,
                force,
            } if *force != Force::Nothing => {
                if *force == Force::StopSignal {
                    *force = Force::Kill {
                        give_up_at: self.recorder.now + PATIENCE_AFTER_KILL,
                    };
                }
                self.live
                    .values()
                    .for_each(|live| self.recorder.send(live.host, ToAgent::Kill(live.id)));
            }
            Phase::Halting {
                closing,
                force: Force::StopSignal,
            } => *closing = Closing::Interrupted,
            _ => self.halt(Closing::Interrupted, "tune was interrupted"),
        }
    }

    /// The first cause stands.
    fn halt(&mut self, closing: Closing, cause: &str) {
        if !matches!(self.phase, Phase::Halting { force, .. } if force != Force::Nothing) {
            self.enter(
                Phase::Halting {
                    closing,
                    force: Force::StopSignal,
                },
                cause,
            );
            match self.live.len() {
                0 => {}
                _ if self.own_job == Some(OwnJob::Ending) => self
                    .recorder
                    .inform("the job is about to end, so runs are told to save".into()),
                runs => self.recorder.tell(ProgressEvent::Stopping(runs)),
            }
        }
    }

    fn interrupt_attempts(&mut self, cause: &str, chosen: impl Fn(&LiveAttempt) -> bool) {
        for live in self.live.values_mut().filter(|live| chosen(live)) {
            live.terminate(&mut self.recorder, StopCause::Interrupted(cause.to_owned()));
        }
    }
}
