//! Decides what to start, answer and stop, and when.
//!
//! The engine has no clock and does no I/O. The runtime drives it in real time; tests and benchmarks drive it in
//! virtual time.

mod agenda;
mod attempt;
mod blame;
mod breaker;
mod dispatch;
mod ending;
mod hosts;
mod io;
mod ledger;
mod messages;
mod outcome;
mod pace;
mod preview;
mod warnings;

use std::collections::BTreeMap;

pub use crate::wire::{Dismissal, HostEvent, HostId};
pub use agenda::GridOrder;
pub use hosts::Host;
pub use io::{Input, Notice, Output, Proposal, Request, Tally};
pub use preview::Preview;

use self::agenda::Agenda;
use self::attempt::{LiveAttempt, Stop};
use self::blame::Blame;
use self::breaker::Breaker;
use self::ledger::Ledger;
use self::pace::Pace;
use self::warnings::Warnings;
use crate::spec::{Confirm, Hosts};
use crate::study::{Closing, Event, Millis, RunId, Study, StudyError, TrialId, millis};
use crate::wire::ToAgent;

/// How long a killed attempt's end is waited for, since its host may be out of reach.
const PATIENCE_AFTER_KILL: Millis = 3_000;
const PATIENCE_FOR_HOSTS: Millis = 20_000;

pub struct Engine {
    ledger: Ledger,
    agenda: Agenda,
    hosts: BTreeMap<HostId, Host>,
    live: BTreeMap<RunId, LiveAttempt>,
    breaker: Breaker,
    blame: Blame,
    pace: Pace,
    warnings: Warnings,
    /// Trials below this number may date from another version of the study file.
    first_new_trial: TrialId,
    best: Option<(TrialId, f64)>,
    /// What to confirm when the search is over; taken then.
    confirmation: Option<Option<Confirm>>,
    /// Why the search ended, or will.
    search_end: Closing,
    /// Why the study closes as soon as its attempts have ended.
    halt: Option<Closing>,
    give_up_at: Option<Millis>,
    /// Until then, an ssh host that has not joined may yet do so.
    hosts_due_by: Option<Millis>,
    /// What the hosts are waiting for.
    waiting: Option<String>,
}

impl Engine {
    /// Begins a study or goes on with a stored one. Its first outputs come with the first input.
    pub fn open(stored: Option<Study>, request: &Request) -> Result<Self, StudyError> {
        let (mut ledger, edited) = Ledger::open(stored, request)?;
        let (breaker, retry_failed) = Breaker::open(&ledger.study, edited, request.retry_failed);
        ledger.record(Event::Opened { unix_time: request.unix_time });
        let agenda = Agenda::open(&mut ledger, retry_failed, request.confirm.is_some());
        let study = &ledger.study;
        let best = study.search_ranking().first().and_then(|id| Some((*id, study.trial_score(study.trial(*id))?)));
        let mut engine = Self {
            agenda,
            hosts: BTreeMap::new(),
            live: BTreeMap::new(),
            breaker,
            blame: Blame::default(),
            pace: Pace::of(study),
            warnings: Warnings::default(),
            first_new_trial: TrialId(study.trials.len() as u32),
            best,
            confirmation: Some(request.confirm.or(study.spec.confirm)),
            search_end: Closing::Done,
            halt: None,
            give_up_at: None,
            hosts_due_by: matches!(study.spec.hosts, Hosts::Ssh(_)).then_some(study.now + PATIENCE_FOR_HOSTS),
            waiting: None,
            ledger,
        };
        engine.check_target();
        Ok(engine)
    }

    /// `now` is the study's running time, which goes on from `study().now`.
    pub fn handle(&mut self, now: Millis, input: Input) -> Vec<Output> {
        if self.study().closing.is_none() {
            self.ledger.now = self.ledger.now.max(now);
            match input {
                Input::Host(event) => self.on_host_event(event),
                Input::Proposed(params) if self.halt.is_none() => self.agenda.on_proposed(&mut self.ledger, params),
                Input::Recalled(run, reports) => self.live.get_mut(&run).map_or((), |live| live.recall(reports)),
                Input::Interrupt => self.on_interrupt(),
                Input::Halt(cause) => self.halt(Closing::Stuck(cause), "the study stopped"),
                Input::Proposed(_) | Input::Deadline => {}
            }
            self.settle();
        }
        std::mem::take(&mut self.ledger.outputs)
    }

    /// When to call `handle` if nothing else happens first. `None` once the study is closed.
    pub fn next_deadline(&self) -> Option<Millis> {
        let study = self.study();
        let timed = study.spec.run.timeout.or(study.spec.run.stall_timeout).is_some();
        let attempts = self.live.values().take_while(|_| timed).filter_map(|live| Some(live.deadline(study)?.0));
        let releases = self.hosts.values().filter_map(Host::release_at);
        let others = [
            self.agenda.next_deadline(),
            self.time_limit_at(),
            self.give_up_at,
            self.hosts_due_by,
            Some(self.tick_at()),
        ];
        attempts.chain(releases).chain(others.into_iter().flatten()).min().filter(|_| study.closing.is_none())
    }

    pub fn study(&self) -> &Study {
        &self.ledger.study
    }

    pub fn hosts(&self) -> &BTreeMap<HostId, Host> {
        &self.hosts
    }

    pub fn live_attempts(&self) -> usize {
        self.live.len()
    }

    /// The best completed trial by its own score.
    pub fn best(&self) -> Option<(TrialId, f64)> {
        self.best
    }

    pub fn tally(&self) -> Tally {
        self.agenda.tally(self.study())
    }

    /// The tally of the search or the grid, also once a confirmation has taken over.
    pub fn search_tally(&self) -> Tally {
        if self.is_confirming() { self.agenda.last_tally } else { self.tally() }
    }

    pub fn is_confirming(&self) -> bool {
        self.agenda.is_confirming()
    }

    pub fn is_halting(&self) -> bool {
        self.halt.is_some()
    }

    /// What the hosts are waiting for, such as Slurm's queue.
    pub fn waiting_for(&self) -> Option<&str> {
        self.waiting.as_deref()
    }

    /// How many runs could start now if there were slots for them.
    pub fn backlog(&self) -> u64 {
        if self.may_start() { self.agenda.backlog(self.study()) } else { 0 }
    }

    /// When `time_limit` ends the search.
    pub fn time_limit_at(&self) -> Option<Millis> {
        let limit = self.study().spec.time_limit.filter(|_| self.agenda.is_searching())?;
        Some(millis(limit).saturating_add(self.study().confirming_time))
    }

    /// A crash forgets the running time since the last record, which matters only under a `time_limit`.
    fn tick_at(&self) -> Millis {
        let interval = self.study().spec.time_limit.map_or(Millis::MAX, |limit| millis(limit) / 100);
        self.study().now.saturating_add(interval.clamp(1_000, 60_000))
    }

    fn may_start(&self) -> bool {
        self.halt.is_none() && !self.breaker.holds(&self.live)
    }

    fn on_interrupt(&mut self) {
        if self.halt == Some(Closing::Interrupted) {
            self.give_up_at.get_or_insert(self.ledger.now + PATIENCE_AFTER_KILL);
            self.live.values().for_each(|live| self.ledger.send(live.host, ToAgent::Kill(live.id)));
        }
        self.halt = None;
        self.halt(Closing::Interrupted, "tune was interrupted");
    }

    /// The first cause stands.
    fn halt(&mut self, closing: Closing, cause: &str) {
        self.halt.get_or_insert(closing);
        self.interrupt_attempts(cause, |_| true);
    }

    fn interrupt_attempts(&mut self, cause: &str, chosen: impl Fn(&LiveAttempt) -> bool) {
        for live in self.live.values_mut().filter(|live| chosen(live)) {
            live.terminate(&mut self.ledger, Stop::Interrupted(cause.to_owned()));
        }
    }
}
