//! One attempt's reports on their way to the coordinator: batched, in order, and held up only for a verdict.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::{Mutex, MutexGuard, Notify};

use super::outbox::Outbox;
use crate::wire::Step;
use crate::wire::{AttemptId, Decision, FromAgent, Report, Reward};

/// The longest that a report waits for others to share its message.
const BATCH_TIME: Duration = Duration::from_millis(40);
/// Upper bounds on the JSON for a message's frame, a report, and a metric apart from its name.
const FRAME_BYTES: usize = 90;
const REPORT_BYTES: usize = 48;
const METRIC_BYTES: usize = 28;

/// Where an attempt stands after a line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    pub decision: Decision,
    pub step: Step,
    pub next_check: Option<Step>,
}

/// Whether the run will learn the verdict on a report.
#[derive(Clone, Copy, PartialEq)]
pub enum Hears {
    Yes,
    No,
}

pub struct Reports {
    attempt: AttemptId,
    outbox: Rc<Outbox>,
    turn: Mutex<()>,
    batch: RefCell<Vec<Report>>,
    batch_bytes: Cell<usize>,
    batch_begun: Notify,
    verdict: Cell<Verdict>,
    asking: Cell<Option<Hears>>,
    answered: Notify,
    /// No more answers will come.
    abandoned: Cell<bool>,
    any: Cell<bool>,
}

/// The sole right to add to an attempt's reports, which its sources get in the order that they asked.
pub struct Turn<'a> {
    reports: &'a Reports,
    _held: MutexGuard<'a, ()>,
}

impl Reports {
    pub fn new(attempt: AttemptId, outbox: Rc<Outbox>, next_check: Option<Step>) -> Self {
        Self {
            attempt,
            outbox,
            turn: Mutex::default(),
            batch: RefCell::default(),
            batch_bytes: Cell::new(FRAME_BYTES),
            batch_begun: Notify::new(),
            verdict: Cell::new(Verdict { decision: Decision::Continue, step: Step::ZERO, next_check }),
            asking: Cell::new(None),
            answered: Notify::new(),
            abandoned: Cell::new(false),
            any: Cell::new(false),
        }
    }

    pub async fn turn(&self) -> Turn<'_> {
        let held = self.turn.lock().await;
        self.outbox.room().await;
        Turn { reports: self, _held: held }
    }

    pub fn any(&self) -> bool {
        self.any.get()
    }

    fn is_pruned(&self) -> bool {
        self.verdict.get().decision == Decision::Prune
    }

    /// Takes the coordinator's answer. For a new prune, returns whether the run hears it.
    pub fn answer(&self, decision: Decision, next_check: Option<Step>) -> Option<Hears> {
        if self.is_pruned() {
            return None;
        }
        self.verdict.set(Verdict { decision, next_check, ..self.verdict.get() });
        let hears = self.asking.take().unwrap_or(Hears::No);
        self.answered.notify_waiters();
        self.is_pruned().then_some(hears)
    }

    pub fn abandon(&self) {
        self.abandoned.set(true);
        self.asking.set(None);
        self.answered.notify_waiters();
    }

    pub fn flush(&self) {
        self.send(false);
    }

    pub async fn flush_in_time(&self) -> Infallible {
        loop {
            self.batch_begun.notified().await;
            tokio::time::sleep(BATCH_TIME).await;
            self.flush();
        }
    }

    fn send(&self, asks: bool) {
        let reports = self.batch.take();
        self.batch_bytes.set(FRAME_BYTES);
        if !reports.is_empty() {
            self.outbox.send(&FromAgent::Reports { attempt: self.attempt, reports, asks, by_socket: true });
        }
    }

    fn hold(&self, report: Report) {
        let metrics = report.2.iter().flat_map(|metrics| metrics.keys());
        let bytes = REPORT_BYTES + metrics.map(|name| name.len() + METRIC_BYTES).sum::<usize>();
        if self.batch_bytes.get() + bytes > self.outbox.message_bytes() {
            self.flush();
        }
        self.batch_bytes.set(self.batch_bytes.get() + bytes);
        self.batch.borrow_mut().push(report);
        self.any.set(true);
    }
}

impl Turn<'_> {
    /// Waits for the coordinator only at or past `next_check`. A pruned attempt's reports are dropped.
    pub async fn report(&mut self, report: Report, hears: Hears) -> Verdict {
        let (reports, step) = (self.reports, report.0);
        let verdict = Verdict { step, ..reports.verdict.get() };
        reports.verdict.set(verdict);
        if reports.is_pruned() {
            return verdict;
        }
        reports.hold(report);
        if reports.abandoned.get() || verdict.next_check.is_none_or(|next_check| step < next_check) {
            if reports.batch.borrow().len() == 1 {
                reports.batch_begun.notify_one();
            }
            return verdict;
        }
        reports.send(true);
        reports.asking.set(Some(hears));
        reports.answered.notified().await;
        reports.verdict.get()
    }

    pub fn finish(&mut self, reward: Reward) -> Verdict {
        let reports = self.reports;
        if !reports.is_pruned() {
            reports.flush();
            reports.any.set(true);
            reports.outbox.send(&FromAgent::Finish(reports.attempt, reward));
        }
        reports.verdict.get()
    }
}
