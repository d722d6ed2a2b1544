//! The agent's main loop: the handshake, the coordinator's messages, and a shutdown that leaves no process behind.

use std::collections::HashMap;
use std::future::pending;
use std::io;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc;
use tokio::task::{JoinSet, spawn_local};
use tokio::time::{sleep_until, timeout};

use super::attempt::{AttemptHandle, AttemptTask};
use super::context::AgentContext;
use super::deadline::after;
use super::outbox::Outbox;
use super::plan::StartRequest;
use super::signals::{self, WARNING_SIGNALS, signal_name};
use super::slots;
use super::stdio::Stdio;
use super::supervisor::StopRequest;
use crate::wire::{self, AttemptId, FromAgent, Setup, Step, ToAgent};

/// How long the last messages may take to leave.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);
/// The link may be cut before the setup brings a lease, and the agent must not wait for ever then.
const SETUP_TIMEOUT: Duration = Duration::from_secs(600);

enum SessionInput {
    Message(ToAgent),
    Unreadable(String),
    Signal(&'static str),
    /// The coordinator is gone.
    End,
}

struct SessionInputs {
    lines: Lines<BufReader<Stdio>>,
    signals: [Signal; 3],
    output_failed: mpsc::Receiver<()>,
    lease: Option<Duration>,
    expiry: Option<std::time::Instant>,
    ended: bool,
}

impl SessionInputs {
    fn renew_lease(&mut self) {
        self.expiry = self.lease.map(after);
    }

    async fn next(&mut self) -> SessionInput {
        let [terminate, interrupt, hang_up] = &mut self.signals;
        let expired = async {
            match self.expiry {
                Some(expiry) => sleep_until(expiry.into()).await,
                None => pending().await,
            }
        };
        let line = tokio::select! {
            biased;
            _ = terminate.recv() => return SessionInput::Signal("SIGTERM"),
            _ = interrupt.recv() => return SessionInput::Signal("SIGINT"),
            _ = hang_up.recv() => return SessionInput::Signal("SIGHUP"),
            line = self.lines.next_line(), if !self.ended => line.ok().flatten(),
            _ = self.output_failed.recv(), if !self.ended => None,
            () = expired, if !self.ended => None,
        };
        self.renew_lease();
        match line.map(|line| serde_json::from_str(&line)) {
            Some(Ok(message)) => SessionInput::Message(message),
            Some(Err(error)) if !error.is_eof() => SessionInput::Unreadable(error.to_string()),
            _ => {
                self.ended = true;
                SessionInput::End
            }
        }
    }
}

pub async fn run() -> io::Result<ExitCode> {
    signals::reset_signals();
    signals::wake_when_orphaned();
    // SIGXFSZ gets a handler so that a write past `ulimit -f` fails and does not kill the agent.
    let _too_large = signal(SignalKind::from_raw(libc::SIGXFSZ))?;
    let outbox = Rc::new(Outbox::new());
    for number in WARNING_SIGNALS {
        let (mut warnings, outbox) = (signal(SignalKind::from_raw(number))?, outbox.clone());
        spawn_local(async move {
            while warnings.recv().await.is_some() {
                outbox.trace(format!("the agent got {} and goes on", signal_name(number)));
            }
        });
    }
    let (writing, output_failed) = mpsc::channel(1);
    let (writer, output) = (outbox.clone(), Stdio::output()?);
    spawn_local(async move {
        writer.write_to(output).await;
        drop(writing);
    });
    let mut inputs = SessionInputs {
        lines: BufReader::new(Stdio::input()?).lines(),
        signals: [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?, signal(SignalKind::hangup())?],
        output_failed,
        lease: None,
        expiry: Some(after(SETUP_TIMEOUT)),
        ended: false,
    };
    let hostname = rustix::system::uname().nodename().to_string_lossy().into_owned();
    outbox.send(&FromAgent::Hello { wire: wire::VERSION, hostname });

    let outcome = match await_setup(&mut inputs, &outbox).await {
        Ok(Some(setup)) => AgentSession::serve(setup, &mut inputs, outbox.clone()).await,
        other => other.map(drop),
    };
    if let Err(cause) = &outcome {
        outbox.send(&FromAgent::Fatal(cause.clone()));
    }
    let _ = timeout(FLUSH_TIMEOUT, outbox.emptied()).await;
    Ok(if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn await_setup(inputs: &mut SessionInputs, outbox: &Outbox) -> Result<Option<Setup>, String> {
    loop {
        match inputs.next().await {
            SessionInput::Message(ToAgent::Setup(setup)) => return Ok(Some(*setup)),
            SessionInput::Message(ToAgent::Survey(resources)) => {
                let (gpus, capacity) = slots::survey(&resources).await?;
                outbox.send(&FromAgent::Gpus { gpus, capacity });
            }
            SessionInput::Message(ToAgent::Ping) => outbox.send(&FromAgent::Pong),
            SessionInput::Message(_) => return Err("the agent was told of an attempt before its setup".into()),
            SessionInput::Unreadable(error) => return Err(unreadable(&error)),
            SessionInput::Signal(name) => {
                outbox.send(&leaving(name));
                return Ok(None);
            }
            SessionInput::End => return Ok(None),
        }
    }
}

fn unreadable(error: &str) -> String {
    format!("the agent cannot read a message, so the two ends may be different versions of tune: {error}")
}

fn leaving(signal: &str) -> FromAgent {
    FromAgent::Leaving(format!("its agent got {signal}"))
}

struct AgentSession {
    host: Rc<AgentContext>,
    controls: HashMap<AttemptId, AttemptHandle>,
    attempts: JoinSet<AttemptId>,
}

impl AgentSession {
    async fn serve(setup: Setup, inputs: &mut SessionInputs, outbox: Rc<Outbox>) -> Result<(), String> {
        inputs.lease = setup.lease;
        let host = Rc::new(AgentContext::new(setup, outbox)?);
        inputs.renew_lease();

        let mut session = Self { host: host.clone(), controls: HashMap::new(), attempts: JoinSet::new() };
        let mut outcome = Ok(());
        let mut watching = std::pin::pin!(host.watch_slots());
        while !(host.leaving.get() && session.attempts.is_empty()) {
            tokio::select! {
                biased;
                Some(ended) = session.attempts.join_next() => match ended {
                    Ok(attempt) => drop(session.controls.remove(&attempt)),
                    Err(error) => outcome = session.give_up(format!("an attempt's task failed: {error}")),
                },
                cause = &mut watching, if !host.leaving.get() => outcome = session.give_up(cause),
                input = inputs.next() => outcome = session.take(input).and(outcome),
            }
        }
        host.pool.close().await;
        host.scratch.remove_abandoned();
        outcome
    }

    fn take(&mut self, input: SessionInput) -> Result<(), String> {
        match input {
            SessionInput::Message(message) => self.obey(message),
            SessionInput::Unreadable(error) => return self.give_up(unreadable(&error)),
            SessionInput::Signal(_) if self.host.leaving.get() => {}
            SessionInput::Signal(name) => {
                self.host.outbox.send(&leaving(name));
                self.leave(StopRequest { by_host: true, ..StopRequest::now(self.host.setup.grace) });
            }
            SessionInput::End => {
                self.host.outbox.close();
                self.leave(StopRequest::now(self.host.setup.orphan_grace));
            }
        }
        Ok(())
    }

    fn obey(&mut self, message: ToAgent) {
        let grace = self.host.setup.grace;
        match message {
            ToAgent::Start { attempt, launch, study, resume, next_check } => {
                self.start(StartRequest { attempt, launch: *launch, study, resume }, next_check);
            }
            ToAgent::Answer { attempt, decision, next_check } => {
                self.control(attempt, |control| control.answer(decision, next_check, grace));
            }
            ToAgent::Terminate(attempt) => self.control(attempt, |control| control.stop(StopRequest::now(grace))),
            ToAgent::Kill(attempt) => self.control(attempt, |control| control.stop(StopRequest::now(Duration::ZERO))),
            ToAgent::Ping => self.host.outbox.send(&FromAgent::Pong),
            ToAgent::Setup(_) | ToAgent::Survey(_) => {
                self.host.outbox.send(&FromAgent::Warning("the agent is already set up".into()));
            }
        }
    }

    /// The attempt may have ended while the message was on its way, and then nothing is done.
    fn control(&self, attempt: AttemptId, act: impl FnOnce(&AttemptHandle)) {
        self.controls.get(&attempt).map(act);
    }

    fn start(&mut self, request: StartRequest, next_check: Option<Step>) {
        let id = request.attempt;
        let booking = if self.host.leaving.get() { None } else { self.host.book() };
        let Some(booking) = booking else {
            return self.host.outbox.send(&FromAgent::Declined(id));
        };
        let (attempt, control) = AttemptTask::new(self.host.clone(), id, booking, next_check);
        self.controls.insert(id, control);
        self.attempts.spawn_local(attempt.run(request));
    }

    fn leave(&self, stop: StopRequest) {
        self.host.leaving.set(true);
        for control in self.controls.values() {
            control.abandon(stop);
        }
    }

    fn give_up(&self, cause: String) -> Result<(), String> {
        self.leave(StopRequest::now(self.host.setup.orphan_grace));
        Err(cause)
    }
}
