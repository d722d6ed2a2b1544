//! One attempt's reports on their way to the coordinator: batched, in order, and held up only for a verdict. The
//! doubts about what could not be passed on go the same way.

use std::cell::{Cell, OnceCell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;
use std::time::{Duration, Instant};

use tokio::sync::{Mutex, MutexGuard, Notify};

use super::outbox::Outbox;
use super::protocol::ReportReply;
use super::report_log::{EarlierReports, ReportLog};
use crate::wire::{Addendum, AttemptId, Decision, Doubt, FromAgent, Metrics, Report, Reward, Step};

/// The longest that a report waits for others to share its message.
const BATCH_TIME: Duration = Duration::from_millis(40);
/// Upper bounds on the JSON for a message's frame, a report, and a metric apart from its name.
const FRAME_BYTES: usize = 110;
const REPORT_BYTES: usize = 52;
const METRIC_BYTES: usize = 28;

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
    batch_by_socket: Cell<bool>,
    /// The first doubt on each topic, with the reports that were dropped since it was last sent.
    doubts: RefCell<Vec<Doubt>>,
    verdict: Cell<ReportReply>,
    asking: Cell<Option<Hears>>,
    answered: Notify,
    /// The coordinator is gone, so no more answers will come.
    abandoned: Cell<bool>,
    /// A run that is being killed hears no verdict, on which it could still save.
    is_killed: Cell<bool>,
    has_command_ended: Cell<bool>,
    any: Cell<bool>,
    latest: Cell<Option<(Instant, Step)>>,
    /// Only a run that keeps checkpoints has one.
    log: RefCell<Option<ReportLog>>,
    /// Sends what else the coordinator must know before it judges a report.
    before_verdict: OnceCell<Box<dyn Fn()>>,
}

/// The sole right to add to an attempt's reports, which its sources get in the order that they asked.
pub struct ReportTurn<'a> {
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
            batch_by_socket: Cell::new(true),
            doubts: RefCell::default(),
            verdict: Cell::new(ReportReply {
                decision: Decision::Continue,
                step: Step::ZERO,
                next_check,
            }),
            asking: Cell::new(None),
            answered: Notify::new(),
            abandoned: Cell::new(false),
            is_killed: Cell::new(false),
            has_command_ended: Cell::new(false),
            any: Cell::new(false),
            latest: Cell::new(None),
            log: RefCell::default(),
            before_verdict: OnceCell::new(),
        }
    }

    pub fn before_each_verdict(&self, tell: impl Fn() + 'static) {
        let _ = self.before_verdict.set(Box::new(tell));
    }

    pub fn keep_in(&self, log: ReportLog) {
        self.log.replace(Some(log));
    }

    fn keep(&self, add: impl FnOnce(&mut ReportLog)) {
        if let Some(log) = self.log.borrow_mut().as_mut() {
            add(log);
        }
    }

    /// A failure costs nothing as long as the coordinator hears the reports, so the run goes on.
    fn write_kept(&self) {
        self.keep(|log| _ = log.write());
    }

    /// Ends the attempt's reports, of which a pruned attempt's last ones have not been read.
    pub fn close(&self) {
        self.flush();
        if !self.is_pruned() {
            self.keep(ReportLog::mark_all_read);
        }
        self.write_kept();
    }

    pub fn tell(&self, addendum: Addendum) {
        self.outbox
            .send(&FromAgent::Addendum(self.attempt, addendum));
    }

    pub async fn turn(&self) -> ReportTurn<'_> {
        let turn = self.turn_at_once().await;
        self.outbox.room().await;
        turn
    }

    /// A turn that does not wait for a slow link.
    pub async fn turn_at_once(&self) -> ReportTurn<'_> {
        ReportTurn {
            reports: self,
            _held: self.turn.lock().await,
        }
    }

    pub fn any(&self) -> bool {
        self.any.get()
    }

    /// When the latest report was taken, and its step.
    pub fn latest(&self) -> Option<(Instant, Step)> {
        self.latest.get()
    }

    pub fn next_check(&self) -> Option<Step> {
        self.verdict.get().next_check
    }

    /// Sends the first doubt on a topic at once. Later ones are only counted, since a run may make one on every line.
    pub fn doubt(&self, doubt: Doubt) {
        let mut doubts = self.doubts.borrow_mut();
        match doubts.iter_mut().find(|known| known.topic == doubt.topic) {
            _ if self.is_pruned() => {}
            Some(known) => known.dropped += doubt.dropped,
            None => {
                doubts.push(Doubt {
                    dropped: 0,
                    ..doubt.clone()
                });
                self.outbox.send(&FromAgent::Doubt(self.attempt, doubt));
            }
        }
    }

    /// Sends the counts that `doubt` has kept back.
    pub fn flush_doubts(&self) {
        for known in self
            .doubts
            .borrow_mut()
            .iter_mut()
            .filter(|known| known.dropped > 0)
        {
            self.outbox
                .send(&FromAgent::Doubt(self.attempt, known.clone()));
            known.dropped = 0;
        }
    }

    /// Has the coordinator fail the attempt, whose reports cannot be read without guessing.
    pub fn fail(&self, cause: String) {
        self.flush();
        self.outbox
            .send(&FromAgent::Unreadable(self.attempt, cause));
    }

    fn is_pruned(&self) -> bool {
        self.verdict.get().decision == Decision::Prune
    }

    /// Takes the coordinator's answer. For a new prune, returns whether the run hears it.
    pub fn answer(&self, decision: Decision, next_check: Option<Step>) -> Option<Hears> {
        if self.is_pruned() || self.is_killed.get() {
            return None;
        }
        self.verdict.set(ReportReply {
            decision,
            next_check,
            ..self.verdict.get()
        });
        let hears = self.asking.take().unwrap_or(Hears::No);
        self.answered.notify_waiters();
        self.is_pruned().then_some(hears)
    }

    pub fn on_kill(&self) {
        self.is_killed.set(true);
        if self.has_command_ended.get() {
            self.abandon();
        }
    }

    pub fn on_command_ended(&self) {
        self.has_command_ended.set(true);
        if self.is_killed.get() {
            self.abandon();
        }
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
            self.outbox.send(&FromAgent::Reports {
                attempt: self.attempt,
                reports,
                asks,
                by_socket: self.batch_by_socket.get(),
            });
        }
    }

    fn hold(&self, report: Report, by_socket: bool) {
        self.latest.set(Some((Instant::now(), report.0)));
        self.keep(|log| log.add(&report));
        let bytes = most_bytes(&report);
        if self.batch_bytes.get() + bytes > self.outbox.message_bytes()
            || by_socket != self.batch_by_socket.get()
        {
            self.flush();
            self.batch_by_socket.set(by_socket);
        }
        self.batch_bytes.set(self.batch_bytes.get() + bytes);
        self.batch.borrow_mut().push(report);
        self.any.set(true);
    }
}

fn most_bytes(report: &Report) -> usize {
    let names = report.2.iter().flat_map(|metrics| metrics.keys());
    REPORT_BYTES + names.map(|name| name.len() + METRIC_BYTES).sum::<usize>()
}

impl Drop for ReportTurn<'_> {
    fn drop(&mut self) {
        self.reports.write_kept();
    }
}

impl ReportTurn<'_> {
    /// Sends what the attempts before this one reported.
    pub async fn hand_over(&mut self, earlier: EarlierReports) {
        if earlier == EarlierReports::default() {
            return;
        }
        let reports = self.reports;
        let (mut piece, mut bytes) = (Vec::new(), FRAME_BYTES);
        for report in earlier.curve {
            if bytes + most_bytes(&report) > reports.outbox.message_bytes() {
                reports.tell(Addendum::EarlierReports(std::mem::take(&mut piece)));
                bytes = FRAME_BYTES;
                reports.outbox.room().await;
            }
            bytes += most_bytes(&report);
            piece.push(report);
        }
        reports.tell(Addendum::EarlierReports(piece));
        reports.tell(Addendum::EarlierEnd {
            finish: earlier.finish,
        });
    }

    /// Takes the metrics that a log has on other rows than its reward.
    pub fn measure(&mut self, metrics: &Metrics) {
        if !metrics.is_empty() {
            self.reports.flush();
            self.reports.tell(Addendum::Metrics(metrics.clone()));
        }
    }

    /// Takes a report that came by the socket.
    pub async fn report(&mut self, report: Report, hears: Hears) -> ReportReply {
        self.add(report, hears, true).await
    }

    /// Takes a report that was read from output or a file.
    pub async fn pass_on(&mut self, report: Report) -> Decision {
        self.add(report, Hears::No, false).await.decision
    }

    /// Waits for the coordinator only at or past `next_check`. A pruned attempt's reports are dropped.
    async fn add(&mut self, report: Report, hears: Hears, by_socket: bool) -> ReportReply {
        let (reports, step) = (self.reports, report.0);
        let verdict = ReportReply {
            step,
            ..reports.verdict.get()
        };
        reports.verdict.set(verdict);
        if reports.is_pruned() {
            return verdict;
        }
        reports.hold(report, by_socket);
        if reports.abandoned.get()
            || verdict
                .next_check
                .is_none_or(|next_check| step < next_check)
        {
            if reports.batch.borrow().len() == 1 {
                reports.batch_begun.notify_one();
            }
            return verdict;
        }
        reports.write_kept();
        if let Some(tell) = reports.before_verdict.get() {
            tell();
        }
        reports.send(true);
        reports.asking.set(Some(hears));
        reports.answered.notified().await;
        reports.verdict.get()
    }

    pub fn finish(&mut self, reward: Reward) -> ReportReply {
        let reports = self.reports;
        if !reports.is_pruned() {
            reports.flush();
            reports.any.set(true);
            reports.keep(|log| log.add_finish(reward));
            reports
                .outbox
                .send(&FromAgent::Finish(reports.attempt, reward));
        }
        reports.verdict.get()
    }
}
