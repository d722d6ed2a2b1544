//! The agent's life: hello, setup, the coordinator's messages, and a way out that leaves nothing behind.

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

use super::attempt::{Attempt, Control};
use super::host::Host;
use super::outbox::Outbox;
use super::stdio::Stdio;
use super::supervisor::Stop;
use super::{after, platform, slots};
use crate::wire::Step;
use crate::wire::{self, AttemptId, FromAgent, Launch, Setup, ToAgent};

/// How long the last messages may take to leave.
const FAREWELL: Duration = Duration::from_secs(2);
/// A link may be cut before there is a lease.
const SETUP_PATIENCE: Duration = Duration::from_secs(600);

enum Input {
    Message(ToAgent),
    Unreadable(String),
    Signal(&'static str),
    /// The coordinator is gone.
    End,
}

struct Inputs {
    lines: Lines<BufReader<Stdio>>,
    signals: [Signal; 3],
    output_failed: mpsc::Receiver<()>,
    lease: Option<Duration>,
    expiry: Option<std::time::Instant>,
    ended: bool,
}

impl Inputs {
    fn renew_lease(&mut self) {
        self.expiry = self.lease.map(after);
    }

    async fn next(&mut self) -> Input {
        let [terminate, interrupt, hang_up] = &mut self.signals;
        let expired = async {
            match self.expiry {
                Some(expiry) => sleep_until(expiry.into()).await,
                None => pending().await,
            }
        };
        let line = tokio::select! {
            biased;
            _ = terminate.recv() => return Input::Signal("SIGTERM"),
            _ = interrupt.recv() => return Input::Signal("SIGINT"),
            _ = hang_up.recv() => return Input::Signal("SIGHUP"),
            line = self.lines.next_line(), if !self.ended => line.ok().flatten(),
            _ = self.output_failed.recv(), if !self.ended => None,
            () = expired, if !self.ended => None,
        };
        self.renew_lease();
        match line.map(|line| serde_json::from_str(&line)) {
            Some(Ok(message)) => Input::Message(message),
            Some(Err(error)) if !error.is_eof() => Input::Unreadable(error.to_string()),
            _ => {
                self.ended = true;
                Input::End
            }
        }
    }
}

pub async fn run() -> io::Result<ExitCode> {
    platform::reset_signals();
    // With a handler, a write past `ulimit -f` only fails.
    let _too_large = signal(SignalKind::from_raw(libc::SIGXFSZ))?;
    let outbox = Rc::new(Outbox::new());
    let (writing, output_failed) = mpsc::channel(1);
    let (writer, output) = (outbox.clone(), Stdio::output()?);
    spawn_local(async move {
        writer.write_to(output).await;
        drop(writing);
    });
    let mut inputs = Inputs {
        lines: BufReader::new(Stdio::input()?).lines(),
        signals: [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?, signal(SignalKind::hangup())?],
        output_failed,
        lease: None,
        expiry: Some(after(SETUP_PATIENCE)),
        ended: false,
    };
    let hostname = rustix::system::uname().nodename().to_string_lossy().into_owned();
    outbox.send(&FromAgent::Hello { wire: wire::VERSION, hostname });

    let outcome = match await_setup(&mut inputs, &outbox).await {
        Ok(Some(setup)) => Session::serve(setup, &mut inputs, outbox.clone()).await,
        other => other.map(drop),
    };
    if let Err(cause) = &outcome {
        outbox.send(&FromAgent::Fatal(cause.clone()));
    }
    let _ = timeout(FAREWELL, outbox.emptied()).await;
    Ok(if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn await_setup(inputs: &mut Inputs, outbox: &Outbox) -> Result<Option<Setup>, String> {
    loop {
        match inputs.next().await {
            Input::Message(ToAgent::Setup(setup)) => return Ok(Some(*setup)),
            Input::Message(ToAgent::Survey(resources)) => {
                let (gpus, capacity) = slots::survey(&resources).await?;
                outbox.send(&FromAgent::Gpus { gpus, capacity });
            }
            Input::Message(ToAgent::Ping) => outbox.send(&FromAgent::Pong),
            Input::Message(_) => return Err("the agent was told of an attempt before its setup".into()),
            Input::Unreadable(error) => return Err(unreadable(&error)),
            Input::Signal(name) => {
                outbox.send(&leaving(name));
                return Ok(None);
            }
            Input::End => return Ok(None),
        }
    }
}

fn unreadable(error: &str) -> String {
    format!("the agent cannot read a message, so the two ends may be different versions of tune: {error}")
}

fn leaving(signal: &str) -> FromAgent {
    FromAgent::Leaving(format!("its agent got {signal}"))
}

struct Session {
    host: Rc<Host>,
    controls: HashMap<AttemptId, Control>,
    attempts: JoinSet<AttemptId>,
}

impl Session {
    async fn serve(setup: Setup, inputs: &mut Inputs, outbox: Rc<Outbox>) -> Result<(), String> {
        inputs.lease = setup.lease;
        let host = Rc::new(Host::new(setup, outbox)?);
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

    fn take(&mut self, input: Input) -> Result<(), String> {
        match input {
            Input::Message(message) => self.obey(message),
            Input::Unreadable(error) => return self.give_up(unreadable(&error)),
            Input::Signal(_) if self.host.leaving.get() => {}
            Input::Signal(name) => {
                self.host.outbox.send(&leaving(name));
                self.leave(self.host.setup.grace);
            }
            Input::End => {
                self.host.outbox.close();
                self.leave(self.host.setup.orphan_grace);
            }
        }
        Ok(())
    }

    fn obey(&mut self, message: ToAgent) {
        let grace = self.host.setup.grace;
        match message {
            ToAgent::Start { attempt, launch, next_check, .. } => self.start(attempt, *launch, next_check),
            ToAgent::Answer { attempt, decision, next_check } => {
                self.control(attempt, |control| control.answer(decision, next_check, grace));
            }
            ToAgent::Terminate(attempt) => self.control(attempt, |control| control.stop(Stop::now(grace))),
            ToAgent::Kill(attempt) => self.control(attempt, |control| control.stop(Stop::now(Duration::ZERO))),
            ToAgent::Ping => self.host.outbox.send(&FromAgent::Pong),
            ToAgent::Setup(_) | ToAgent::Survey(_) => {
                self.host.outbox.send(&FromAgent::Warning("the agent is already set up".into()));
            }
        }
    }

    /// A message may cross its attempt's `Ended`, and is then dropped.
    fn control(&self, attempt: AttemptId, act: impl FnOnce(&Control)) {
        self.controls.get(&attempt).map(act);
    }

    fn start(&mut self, id: AttemptId, launch: Launch, next_check: Option<Step>) {
        let booking = if self.host.leaving.get() { None } else { self.host.book() };
        let Some(booking) = booking else {
            return self.host.outbox.send(&FromAgent::Declined(id));
        };
        let (attempt, control) = Attempt::new(self.host.clone(), id, booking, next_check);
        self.controls.insert(id, control);
        self.attempts.spawn_local(attempt.run(launch));
    }

    fn leave(&self, grace: Duration) {
        self.host.leaving.set(true);
        for control in self.controls.values() {
            control.abandon(grace);
        }
    }

    fn give_up(&self, cause: String) -> Result<(), String> {
        self.leave(self.host.setup.orphan_grace);
        Err(cause)
    }
}
