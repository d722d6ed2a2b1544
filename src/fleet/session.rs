//! One agent's time in the study, from its setup to its end: messages both ways, and the heartbeat.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;

use super::context::{FleetConfig, FleetContext, SessionCommand, lock};
use super::events::{ConnectionEnd, EndReason};
use super::host::HostPlan;
use super::lease::Lease;
use super::transport::{LONGEST_MESSAGE, Transport, TransportExit, encode, read_line};
use crate::spec::Spec;
use crate::wire::{Dismissal, FromAgent, HostEvent, HostId, Setup, ToAgent};

/// How long killed processes may take to be gone, beyond the grace that they were given.
const KILL_MARGIN: Duration = Duration::from_secs(1);
/// How long an agent may take to exit, beyond the grace of its attempts.
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);
const SNAPSHOT_PART: usize = 256 << 10;

/// What the agent and the coordinator are told of each other.
pub struct SessionTerms {
    pub setup: Setup,
    /// The host and the study file that `setup` was made from.
    pub plan: HostPlan,
    pub spec: Arc<Spec>,
    pub rented: bool,
    pub time_left: Option<Duration>,
}

/// Why a session stopped.
#[derive(Debug, PartialEq)]
pub enum Disconnect {
    Closed,
    Dismissed(Dismissal),
    /// The agent cannot work on its host.
    Fatal(String),
    /// The agent went, and said why.
    Left(String),
    /// Its output ended with no explanation.
    Broke,
    /// It answered no ping for a whole lease.
    Silent,
    /// It went because we sent no ping for a whole lease.
    Lapsed,
}

struct HostSession<'a> {
    context: &'a FleetContext,
    host: HostId,
    terms: &'a SessionTerms,
    lease: Mutex<Lease>,
    /// The longest that any of the agent's attempts was given, under any version of the study file.
    orphan_grace: Mutex<Duration>,
    /// The agent's process, if it is our own child.
    local_agent: Option<Pid>,
}

/// Serves an agent that has said hello, and returns how that ended and whether the transport had to be killed.
/// `on_slots` hears each capacity after the coordinator was sent it.
pub async fn serve(
    context: &FleetContext,
    mut transport: Transport,
    terms: SessionTerms,
    on_slots: impl Fn(u32),
) -> (ConnectionEnd, bool) {
    let SessionTerms {
        setup, time_left, ..
    } = &terms;
    let began = context.now();
    let (host, commands) = context.register();
    let today = context.spec.borrow().clone();
    if !Arc::ptr_eq(&today, &terms.spec) {
        context.command(host, SessionCommand::Reconfigure(today));
    }
    tracing::info!(host = setup.host, id = host.0, ?time_left, "connected");
    let (lease, local_agent) = (
        Lease::new(began, setup.lease),
        transport.pid().filter(|_| setup.lease.is_none()),
    );
    let orphan_grace = Mutex::new(setup.orphan_grace);
    let session = HostSession {
        context,
        host,
        terms: &terms,
        lease: Mutex::new(lease),
        orphan_grace,
        local_agent,
    };
    let disconnect = tokio::select! {
        biased;
        dismissal = session.write(&mut transport.input, commands) => Disconnect::Dismissed(dismissal),
        () = session.ping_until_silent() => Disconnect::Silent,
        () = context.closed() => Disconnect::Closed,
        // This comes last, so that a flood of reports cannot starve the heartbeat.
        disconnect = session.read(&mut transport.output, on_slots) => disconnect,
    };
    session.wake_agent();
    let life = lock(&session.lease)
        .has_joined
        .then(|| context.now() - began);
    let orphan_grace = *lock(&session.orphan_grace);
    let timeout = if disconnect == Disconnect::Silent {
        Duration::ZERO
    } else {
        orphan_grace + EXIT_TIMEOUT
    };
    let exit = transport.finish(timeout).await;
    let (reason, cause) = disconnect.explain(&exit, setup.lease);
    let linger = disconnect.linger(&exit, setup.lease, orphan_grace);
    tracing::info!(
        host = setup.host,
        id = host.0,
        cause,
        ?life,
        ?linger,
        "disconnected"
    );
    if life.is_some() {
        context
            .tell(HostEvent::Down {
                host,
                cause: cause.clone(),
                linger,
            })
            .await;
    }
    (
        ConnectionEnd {
            reason,
            cause,
            life,
        },
        exit.status.is_none(),
    )
}

impl HostSession<'_> {
    /// An agent that somebody has stopped could not end its attempts. To one that runs, this does nothing.
    fn wake_agent(&self) {
        let _ = self
            .local_agent
            .map(|agent| kill_process(agent, Signal::CONT));
    }

    async fn write(
        &self,
        input: &mut ChildStdin,
        mut commands: mpsc::UnboundedReceiver<SessionCommand>,
    ) -> Dismissal {
        let mut lines = Vec::new();
        encode(
            &ToAgent::Setup(Box::new(self.terms.setup.clone())),
            &mut lines,
        );
        loop {
            // Whole lines in one write, since `srun` stalls on split ones. After a failure the reader finds the cause.
            let _ = input.write_all(&lines).await;
            lines.clear();
            let mut next = commands.recv().await;
            while let Some(command) = next {
                if matches!(
                    command,
                    SessionCommand::Send(
                        ToAgent::Terminate(_) | ToAgent::TerminateWithin(..) | ToAgent::Kill(_)
                    )
                ) {
                    self.wake_agent();
                }
                match command {
                    SessionCommand::Send(message) => encode(&message, &mut lines),
                    SessionCommand::Reconfigure(spec) => {
                        encode(&self.reconfiguration(&spec), &mut lines)
                    }
                    SessionCommand::Dismiss(dismissal) => return dismissal,
                }
                next = commands.try_recv().ok();
            }
        }
    }

    fn reconfiguration(&self, spec: &Spec) -> ToAgent {
        let config = &self.context.config;
        let Some(plan) = self.terms.plan.under(spec, &config.root) else {
            return ToAgent::Retire;
        };
        let setup = plan.agent_setup(self.context, spec, self.terms.setup.root.clone());
        let mut longest = lock(&self.orphan_grace);
        *longest = setup.orphan_grace.max(*longest);
        ToAgent::Reconfigure(Box::new(setup))
    }

    /// The agent asks for one part at a time, so that pings pass between them on a slow link.
    fn send_snapshot_from(&self, offset: u64) -> std::io::Result<()> {
        let FleetConfig {
            snapshot,
            study_dir,
            ..
        } = &self.context.config;
        let archive = File::open(
            snapshot
                .as_ref()
                .ok_or(std::io::ErrorKind::NotFound)?
                .archive(study_dir),
        )?;
        let mut part = vec![0; SNAPSHOT_PART];
        let length = archive.read_at(&mut part, offset)?;
        let message = ToAgent::SnapshotPart(BASE64_STANDARD.encode(&part[..length]));
        self.context
            .command(self.host, SessionCommand::Send(message));
        Ok(())
    }

    async fn read(
        &self,
        output: &mut BufReader<ChildStdout>,
        on_slots: impl Fn(u32),
    ) -> Disconnect {
        let mut farewell = None;
        let mut line = Vec::new();
        while read_line(output, &mut line, LONGEST_MESSAGE).await {
            // Something that a login script left in the background may print here too.
            let message = serde_json::from_slice(&line).ok();
            line.clear();
            let Some(message) = message else { continue };
            lock(&self.lease).on_message();
            match message {
                FromAgent::Pong => {}
                FromAgent::Trace(text) => {
                    tracing::info!(host = self.terms.setup.host, "agent: {text}")
                }
                FromAgent::Fatal(cause) => return Disconnect::Fatal(cause),
                FromAgent::Retired => return Disconnect::Dismissed(Dismissal::Release),
                FromAgent::WantsSnapshot(offset) => {
                    if let Err(error) = self.send_snapshot_from(offset) {
                        return Disconnect::Fatal(format!(
                            "cannot read the code's snapshot to send it: {error}"
                        ));
                    }
                }
                FromAgent::Capacity(ref capacity) => {
                    let slots = capacity.slots;
                    self.deliver(message).await;
                    on_slots(slots);
                }
                FromAgent::Leaving(ref why) => {
                    farewell = Some(why.clone());
                    self.deliver(message).await;
                }
                message => self.deliver(message).await,
            }
        }
        match farewell {
            Some(why) => Disconnect::Left(why),
            None if lock(&self.lease).has_lapsed => Disconnect::Lapsed,
            None => Disconnect::Broke,
        }
    }

    async fn deliver(&self, message: FromAgent) {
        lock(&self.lease).is_delivering = true;
        // `Up` waits for the first message, so that a host whose agent refuses its setup never seems to have joined.
        if !lock(&self.lease).has_joined {
            let SessionTerms {
                ref setup,
                rented,
                time_left,
                ..
            } = *self.terms;
            self.context
                .tell(HostEvent::Up {
                    host: self.host,
                    name: setup.host.clone(),
                    rented,
                    time_left,
                })
                .await;
            lock(&self.lease).has_joined = true;
        }
        self.context
            .tell(HostEvent::Message(self.host, message))
            .await;
        lock(&self.lease).is_delivering = false;
    }

    async fn ping_until_silent(&self) {
        while !lock(&self.lease).has_expired() {
            let next_ping = lock(&self.lease).next_ping();
            self.context.sleep_until(next_ping).await;
            lock(&self.lease).on_ping(self.context.now());
            self.context
                .command(self.host, SessionCommand::Send(ToAgent::Ping));
        }
    }
}

impl Disconnect {
    pub fn explain(&self, exit: &TransportExit, lease: Option<Duration>) -> (EndReason, String) {
        let lost = |cause: &str| (EndReason::Unreachable, cause.to_owned());
        match self {
            Self::Closed => lost("the study is over"),
            Self::Dismissed(why @ Dismissal::Release) => {
                (EndReason::Dismissed(*why), "released".to_owned())
            }
            Self::Dismissed(why @ Dismissal::SetAside) => (
                EndReason::Dismissed(*why),
                "set aside, since run after run failed there".to_owned(),
            ),
            Self::Fatal(cause) => (EndReason::Fatal, cause.clone()),
            Self::Left(why) if exit.errors.is_empty() => lost(why),
            Self::Left(why) => lost(&format!("{why} ({exit})")),
            Self::Broke if exit.is_link_failure() => {
                (EndReason::Crashed, format!("the connection broke ({exit})"))
            }
            Self::Broke => (EndReason::Crashed, format!("its agent ended ({exit})")),
            Self::Lapsed => lost("its lease ran out while `tune` was suspended"),
            Self::Silent => lost(&format!(
                "no answer for {}s",
                lease.unwrap_or_default().as_secs()
            )),
        }
    }

    /// How long the attempts of an agent that is no longer heard may live on.
    pub fn linger(
        &self,
        exit: &TransportExit,
        lease: Option<Duration>,
        orphan_grace: Duration,
    ) -> Duration {
        // A transport that was killed says nothing about the far end.
        let agent_is_gone =
            exit.status.is_some_and(|status| status.code().is_some()) && !exit.is_link_failure();
        match self {
            Self::Dismissed(_) => Duration::ZERO,
            _ if agent_is_gone => orphan_grace + KILL_MARGIN,
            _ => lease.unwrap_or_default() + orphan_grace + KILL_MARGIN,
        }
    }
}
