//! The loop that joins the engine to the clock, the study directory and the agents.

mod clock;
pub mod diagnostics;
mod janitor;
mod proposer;
mod signals;
mod store;

use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior};

pub use signals::survive_harmless_signals;
pub use store::Store;

use self::clock::Clock;
use self::janitor::Janitor;
use self::proposer::Proposer;
use self::signals::Signals;
use crate::engine::{ControlAnswer, ControlRequest, Engine, Input, Output, Transfer};
use crate::fleet::{Fleet, FleetConfig};
use crate::folders::transfer::CheckpointCopy;
use crate::journal::JournalError;
use crate::journal::requests::{RequestInbox, TakenRequest};
use crate::progress::{ProgressEvent, Reporter};
use crate::study::{Event, Record, Study};
use crate::wire::{FromAgent, HostEvent};

/// How often curves are written, the journal is synced and the display is redrawn.
const HEARTBEAT: Duration = Duration::from_millis(250);
/// Agents wait when this many of their messages are unread.
const UNREAD_MESSAGES: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum RuntimeError {
    #[error(
        "{0}\n  = hint: what was recorded is safe; once this is put right, the same command goes on from there"
    )]
    Storage(JournalError),
    #[error("cannot set up the event loop")]
    Setup(#[from] std::io::Error),
}

/// As a source, the cause would be printed a second time, after the hint.
impl From<JournalError> for RuntimeError {
    fn from(error: JournalError) -> Self {
        Self::Storage(error)
    }
}

/// Where other `tune` commands' requests come from.
pub struct Control<'a> {
    pub inbox: RequestInbox,
    /// Refuses what the engine cannot judge, such as a GPU that this machine lacks, and adds what it cannot read.
    pub check: &'a dyn Fn(&Study, &mut ControlRequest) -> Result<(), String>,
}

/// Runs the study until it closes, and returns the first signal that asked it to, if any.
pub fn run(
    engine: &mut Engine,
    store: Store,
    config: FleetConfig,
    control: Control,
    reporter: &mut dyn Reporter,
) -> Result<Option<i32>, RuntimeError> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(async {
            let mut signals = Signals::listen()?;
            let proposer = Proposer::start(engine.study())?;
            let (sender, events) = mpsc::channel(UNREAD_MESSAGES);
            let clock = Clock::starting_at(engine.study().now, 2 * HEARTBEAT);
            let mut runtime = Runtime {
                janitor: Janitor::new(store.dir()),
                transfers: JoinSet::new(),
                fleet: Fleet::start(
                    config,
                    engine.study().identity(),
                    engine.study().spec.clone(),
                    sender,
                ),
                engine,
                store,
                control,
                asking: None,
                proposer,
                clock,
                reporter,
                logged_reason: "",
            };
            let outcome = runtime.drive(events, &mut signals).await;
            runtime.transfers.shutdown().await;
            runtime.await_janitor();
            if outcome.is_ok() {
                runtime.janitor.begin_round(runtime.engine.study());
                runtime.await_janitor();
            }
            runtime.fleet.close().await;
            outcome.map(|()| signals.first)
        })
}

struct Runtime<'a> {
    engine: &'a mut Engine,
    store: Store,
    fleet: Fleet,
    janitor: Janitor,
    /// Each ends with an input if it has failed.
    transfers: JoinSet<Option<Input>>,
    control: Control<'a>,
    /// The request that the engine has been given and has yet to answer.
    asking: Option<TakenRequest>,
    proposer: Proposer,
    clock: Clock,
    reporter: &'a mut dyn Reporter,
    /// What the diagnostic log last said of why nothing starts.
    logged_reason: &'static str,
}

impl Runtime<'_> {
    async fn drive(
        &mut self,
        mut events: mpsc::Receiver<HostEvent>,
        signals: &mut Signals,
    ) -> Result<(), RuntimeError> {
        let mut heartbeat = tokio::time::interval_at(Instant::now() + HEARTBEAT, HEARTBEAT);
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        self.handle(Input::Deadline)?;
        while let Some(deadline) = self.engine.next_deadline() {
            // A later deadline is looked at again by the next heartbeat, which spares most inputs a timer.
            let wait = Duration::from_millis(deadline.saturating_sub(self.clock.now()));
            tokio::select! {
                biased;
                () = signals.next() => self.handle(Input::Interrupt)?,
                _ = heartbeat.tick() => self.on_heartbeat()?,
                                input = self.proposer.next() => self.handle(input)?,
                Some(Ok(failure)) = self.transfers.join_next() => failure.map_or(Ok(()), |input| self.handle(input))?,
                Some(event) = events.recv() => match event {
                    HostEvent::Message(_, FromAgent::Log(attempt, chunk)) => {
                        self.store.append_log(self.engine.study(), attempt, &chunk)?;
                    }
                    event => self.handle(Input::Host(event))?,
                },
                () = async { tokio::time::sleep(wait).await }, if wait <= HEARTBEAT => self.handle(Input::Deadline)?,
            }
        }
        Ok(self.store.close()?)
    }

    fn on_heartbeat(&mut self) -> Result<(), RuntimeError> {
        self.store.write_back()?;
        self.take_requests()?;
        if self.janitor.is_due() {
            self.await_janitor();
            self.janitor.begin_round(self.engine.study());
        }
        let status = self.engine.status(self.clock.now());
        let reason = self.engine.why_nothing_starts();
        if std::mem::replace(&mut self.logged_reason, reason) != reason {
            tracing::info!(
                live = status.live_attempts,
                backlog = self.engine.backlog(),
                "no run starts: {reason}"
            );
        }
        self.reporter
            .report(self.engine.study(), ProgressEvent::Heartbeat(status));
        Ok(())
    }

    fn await_janitor(&mut self) {
        if let Some(warning) = self.janitor.finish() {
            self.reporter
                .report(self.engine.study(), ProgressEvent::Warning(warning));
        }
    }

    fn transfer(&mut self, transfer: &Transfer) {
        let copy = CheckpointCopy::new(self.engine.study(), self.store.dir(), transfer);
        let attempt = transfer.attempt;
        self.transfers.spawn(async move {
            let error = copy.run().await.err()?;
            Some(Input::TransferFailed(attempt, format!("{error:#}")))
        });
    }

    fn take_requests(&mut self) -> Result<(), RuntimeError> {
        while self.engine.study().closing.is_none()
            && let Some((taken, request)) = self.control.inbox.take()
        {
            let request = request
                .map_err(|error| format!("the study may run another version of tune: {error}"));
            let checked = |mut request| {
                (self.control.check)(self.engine.study(), &mut request).map(|()| request)
            };
            match request.and_then(checked) {
                Ok(request) => {
                    // A run must not go on in a folder whose files are being deleted.
                    if matches!(request, ControlRequest::Continue(_)) {
                        self.await_janitor();
                    }
                    self.janitor.note_result();
                    self.asking = Some(taken);
                    self.handle(Input::Control(request))?;
                }
                Err(refusal) => taken.answer(&ControlAnswer::Err(refusal)),
            }
        }
        Ok(())
    }

    fn handle(&mut self, input: Input) -> Result<(), RuntimeError> {
        diagnostics::log_input(&input);
        let outputs = self.engine.handle(self.clock.now(), input);
        // Nobody hears of a decision that a crash could still take back.
        self.store.write(&outputs)?;
        let mut recalls = Vec::new();
        for output in outputs {
            diagnostics::log_output(&output);
            match output {
                Output::Send(host, message) => self.fleet.send(host, message),
                Output::Dismiss(host, why) => self.fleet.dismiss(host, why),
                Output::Propose(proposal) => self.proposer.submit(proposal),
                Output::Recall(run) => recalls.push(Input::Recalled(run, self.store.curve(run)?)),
                Output::Progress(event) => self.reporter.report(self.engine.study(), event),
                Output::Answer(answer) => self
                    .asking
                    .take()
                    .into_iter()
                    .for_each(|taken| taken.answer(&answer)),
                Output::Reconfigure => self.fleet.reconfigure(self.engine.study().spec.clone()),
                Output::RestartSampler => self.proposer = Proposer::start(self.engine.study())?,
                Output::Transfer(transfer) => self.transfer(&transfer),
                Output::Record(Record(_, Event::AttemptEnded { .. } | Event::Estimated(_))) => {
                    self.janitor.note_result()
                }
                Output::Record(_) | Output::BeginCurve(..) | Output::Store(..) => {}
            }
        }
        self.fleet.set_backlog(self.engine.backlog());
        recalls
            .into_iter()
            .try_for_each(|recall| self.handle(recall))
    }
}
