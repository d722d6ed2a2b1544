//! The agent's main loop: the handshake, the coordinator's messages, and a shutdown that leaves no process behind.

use std::collections::HashMap;
use std::fs::{self, Permissions};
use std::future::pending;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::pin::Pin;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::{Duration, Instant};

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::task::{JoinSet, spawn_local};
use tokio::time::timeout;

use super::attempt::{AttemptHandle, AttemptTask};
use super::context::{AgentContext, find_folders};
use super::outbox::Outbox;
use super::plan::StartRequest;
use super::session_inputs::{SessionInput, SessionInputs};
use super::signals::{self, WARNING_SIGNALS, signal_name};
use super::stdio::Stdio;
use super::supervisor::StopRequest;
use super::{environment, launchers, slots, snapshot};
use crate::wire::{self, AttemptId, FromAgent, Setup, Step, ToAgent};

/// How long the last messages may take to leave.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);
/// Slurm may warn the agent and the coordinator alike, and the runs are to hear that once.
const WARNING_ECHO: Duration = Duration::from_secs(3);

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
    let mut inputs = SessionInputs::open(output_failed)?;
    let hostname = rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned();
    outbox.send(&FromAgent::Hello {
        wire: wire::VERSION,
        hostname,
    });

    let outcome = match await_setup(&mut inputs, &outbox).await {
        Ok(Some(setup)) => AgentSession::serve(setup, &mut inputs, outbox.clone()).await,
        other => other.map(drop),
    };
    if let Err(cause) = &outcome {
        outbox.send(&FromAgent::Fatal(cause.clone()));
    }
    let _ = timeout(FLUSH_TIMEOUT, outbox.emptied()).await;
    Ok(if outcome.is_ok() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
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
            SessionInput::Warning(_) => {}
            SessionInput::Message(_) => {
                return Err("the agent was told of an attempt before its setup".into());
            }
            SessionInput::Unreadable(error) => return Err(unreadable(&error)),
            SessionInput::Signal(number) => {
                outbox.send(&leaving(number));
                return Ok(None);
            }
            SessionInput::End => return Ok(None),
        }
    }
}

/// Makes the snapshot ready, if there is one. Returns the messages that came meanwhile, or `None` if the agent is to go.
async fn await_snapshot(
    setup: &Setup,
    inputs: &mut SessionInputs,
    outbox: &Outbox,
) -> Result<Option<Vec<ToAgent>>, String> {
    let (parts, received) = mpsc::unbounded_channel();
    let (mut preparing, mut early) = (
        std::pin::pin!(snapshot::prepare(setup, outbox, received)),
        Vec::new(),
    );
    loop {
        tokio::select! {
            biased;
            prepared = &mut preparing => return prepared.map(|()| Some(early)),
            input = inputs.next() => match input {
                SessionInput::Message(ToAgent::SnapshotPart(part)) => drop(parts.send(part)),
                SessionInput::Message(ToAgent::Ping) => outbox.send(&FromAgent::Pong),
                SessionInput::Message(message) => early.push(message),
                SessionInput::Unreadable(error) => return Err(unreadable(&error)),
                SessionInput::Warning(_) => {}
                SessionInput::Signal(_) | SessionInput::End => return Ok(None),
            },
        }
    }
}

/// A study directory that holds the lock is the coordinator's own, and that sees to its mode.
fn keep_private(setup: &Setup) -> Result<(), String> {
    if setup.is_private && setup.owner_token.is_some() {
        let (_, dir) = find_folders(setup)?;
        // If the folder cannot be written, the first run says so.
        if !dir.join("lock").exists() && fs::create_dir_all(&dir).is_ok() {
            let _ = fs::set_permissions(&dir, Permissions::from_mode(0o700));
        }
    }
    Ok(())
}

fn unreadable(error: &str) -> String {
    format!(
        "the agent cannot read a message, so the two ends may be different versions of tune: {error}"
    )
}

fn leaving(signal: libc::c_int) -> FromAgent {
    FromAgent::Leaving(format!("its agent got {}", signal_name(signal)))
}

struct AgentSession {
    host: Rc<AgentContext>,
    controls: HashMap<AttemptId, AttemptHandle>,
    attempts: JoinSet<AttemptId>,
    /// Keeps the slots up to date, and ends only with why the host cannot be used.
    watching: Pin<Box<dyn Future<Output = String>>>,
    /// The agent leaves once its attempts have ended by themselves.
    is_retiring: bool,
    /// When each warning signal was last passed on.
    warned: HashMap<libc::c_int, Instant>,
}

impl AgentSession {
    async fn serve(
        setup: Setup,
        inputs: &mut SessionInputs,
        outbox: Rc<Outbox>,
    ) -> Result<(), String> {
        inputs.set_lease(setup.lease);
        keep_private(&setup)?;
        let Some(early) = await_snapshot(&setup, inputs, &outbox).await? else {
            return Ok(());
        };
        let host = Rc::new(AgentContext::new(setup, outbox)?);
        inputs.set_lease(host.settings().setup.lease);

        let (controls, attempts, watching) = (HashMap::new(), JoinSet::new(), Box::pin(pending()));
        let mut session = Self {
            host: host.clone(),
            controls,
            attempts,
            watching,
            is_retiring: false,
            warned: HashMap::new(),
        };
        session.watch_slots();
        let mut outcome = early
            .into_iter()
            .try_for_each(|message| session.obey(message));
        while !((host.leaving.get() || session.is_retiring) && session.attempts.is_empty()) {
            tokio::select! {
                biased;
                Some(ended) = session.attempts.join_next() => match ended {
                    Ok(attempt) => drop(session.controls.remove(&attempt)),
                    Err(error) => outcome = session.give_up(format!("an attempt's task failed: {error}")),
                },
                cause = &mut session.watching, if !host.leaving.get() => outcome = session.on_unusable(cause),
                input = inputs.next() => outcome = session.take(input).and(outcome),
            }
        }
        host.pool.close().await;
        host.scratch.remove_abandoned();
        if !host.leaving.get() {
            host.outbox.send(&FromAgent::Retired);
        }
        outcome
    }

    fn watch_slots(&mut self) {
        let host = self.host.clone();
        self.watching = Box::pin(async move { host.watch_slots().await });
    }

    /// Only a reload can bring this about while there are attempts, and it must not cost them.
    fn on_unusable(&mut self, cause: String) -> Result<(), String> {
        if self.attempts.is_empty() {
            return self.give_up(cause);
        }
        self.host.outbox.send(&FromAgent::Warning(format!(
            "no new run starts here: {cause}"
        )));
        self.retire();
        Ok(())
    }

    fn retire(&mut self) {
        (self.is_retiring, self.watching) = (true, Box::pin(pending()));
        self.host.close_slots();
    }

    fn take(&mut self, input: SessionInput) -> Result<(), String> {
        let Setup {
            grace,
            orphan_grace,
            ..
        } = self.host.settings().setup;
        match input {
            SessionInput::Message(message) => return self.obey(message),
            SessionInput::Unreadable(error) => return self.give_up(unreadable(&error)),
            SessionInput::Warning(number) if signals::is_in_slurm_job() => self.warn(number),
            SessionInput::Warning(_) => {}
            SessionInput::Signal(_) if self.host.leaving.get() => {}
            SessionInput::Signal(number) => {
                self.host.outbox.send(&leaving(number));
                self.leave(StopRequest {
                    by_host: true,
                    ..StopRequest::now(signals::grace_after(number, grace))
                });
            }
            SessionInput::End => {
                self.host.outbox.close();
                self.leave(StopRequest::now(orphan_grace));
            }
        }
        Ok(())
    }

    fn obey(&mut self, message: ToAgent) -> Result<(), String> {
        let grace = self.host.settings().setup.grace;
        match message {
            ToAgent::Start {
                attempt,
                launch,
                study,
                resume,
                inheritance,
                next_check,
            } => {
                self.start(
                    StartRequest {
                        attempt,
                        launch: *launch,
                        study,
                        resume,
                        inheritance,
                    },
                    next_check,
                );
            }
            ToAgent::Answer {
                attempt,
                decision,
                next_check,
            } => {
                self.control(attempt, |control| {
                    control.answer(decision, next_check, grace)
                });
            }
            ToAgent::Terminate(attempt) => self.stop(attempt, grace),
            ToAgent::TerminateWithin(attempt, grace) => self.stop(attempt, grace),
            ToAgent::Kill(attempt) => self.control(attempt, AttemptHandle::kill),
            ToAgent::Reconfigure(setup) => match self.host.reconfigure(*setup) {
                Ok(true) => {
                    self.is_retiring = false;
                    self.watch_slots();
                }
                Ok(false) => {}
                Err(cause) => return self.on_unusable(cause),
            },
            ToAgent::AvoidCards(cards) => self.avoid(cards),
            ToAgent::Warn(number) => self.warn(number),
            ToAgent::Retire => self.retire(),
            ToAgent::Ping => self.host.outbox.send(&FromAgent::Pong),
            // These belong to the handshake, which is over.
            ToAgent::Setup(_) | ToAgent::Survey(_) | ToAgent::SnapshotPart(_) => {}
        }
        Ok(())
    }

    fn avoid(&self, cards: Vec<String>) {
        let mut slots = self.host.slots.borrow_mut();
        slots.avoided = cards;
        if let Some(capacity) = slots.changed_capacity() {
            self.host.outbox.send(&FromAgent::Capacity(capacity));
        }
    }

    fn warn(&mut self, signal: libc::c_int) {
        let latest = self.warned.get(&signal);
        if latest.is_none_or(|at| at.elapsed() > WARNING_ECHO) {
            self.warned.insert(signal, Instant::now());
            self.host.pool.pass_on_warning(signal);
        }
    }

    fn stop(&self, attempt: AttemptId, grace: Duration) {
        self.control(attempt, |control| control.stop(StopRequest::now(grace)));
    }

    /// The attempt may have ended while the message was on its way, and then nothing is done.
    fn control(&self, attempt: AttemptId, act: impl FnOnce(&AttemptHandle)) {
        self.controls.get(&attempt).map(act);
    }

    fn start(&mut self, request: StartRequest, next_check: Option<Step>) {
        let id = request.attempt;
        let refusal = launchers::refusal(&request.launch.argv);
        let booking = if self.host.leaving.get() {
            None
        } else if let Some(cause) = refusal
            && self.host.slots.borrow().depends_on_masks()
        {
            self.host.outbox.send(&FromAgent::Refused(cause));
            None
        } else {
            self.host.book()
        };
        let Some(mut booking) = booking else {
            return self.host.outbox.send(&FromAgent::Declined(id));
        };
        if let Some(threads) = self.host.slots.borrow().threads_per_process() {
            let variables = environment::thread_variables(&request.launch, threads);
            booking.env.extend(variables);
        }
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
        self.leave(StopRequest::now(self.host.settings().setup.orphan_grace));
        Err(cause)
    }
}
