//! One attempt, from its `Start` to its `Declined` or `Ended`.

use std::io;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, sleep_until};

use super::context::AgentContext;
use super::deadline;
use super::logs::{self, Growing, Notes, Pace};
use super::plan::{self, AttemptPlan};
use super::platform::{is_out_of_files, spare_files};
use super::pool::SupervisorHandle;
use super::reports::{Hears, Reports};
use super::slots::Booking;
use super::socket::Socket;
use super::supervisor::{Beginning, CommandOutcome, CommandSpec, FromSupervisor, StopRequest, ToSupervisor};
use crate::wire::Step;
use crate::wire::{AttemptId, Decision, Ended, Exit, FromAgent, Launch, Started};

/// The session's hold on an attempt.
pub struct AttemptHandle {
    reports: Rc<Reports>,
    stops: mpsc::UnboundedSender<StopRequest>,
}

impl AttemptHandle {
    pub fn stop(&self, stop: StopRequest) {
        let _ = self.stops.send(stop);
    }

    pub fn answer(&self, decision: Decision, next_check: Option<Step>, grace: Duration) {
        match self.reports.answer(decision, next_check) {
            Some(Hears::Yes) => self.stop(StopRequest { wait: grace, grace }),
            Some(Hears::No) => self.stop(StopRequest::now(grace)),
            None => {}
        }
    }

    pub fn abandon(&self, grace: Duration) {
        self.reports.abandon();
        self.stop(StopRequest::now(grace));
    }
}

pub struct AttemptTask {
    host: Rc<AgentContext>,
    id: AttemptId,
    booking: Booking,
    reports: Rc<Reports>,
    stops: mpsc::UnboundedReceiver<StopRequest>,
    /// It has been told to stop, so nothing more of it starts.
    stopped: bool,
    /// The supervisor has been told of the folder, and holds it until the run's command has ended.
    holds_folder: bool,
    /// Where this attempt's part of the log begins.
    log_start: Option<u64>,
}

/// Why the run's command did not start.
enum NoStart {
    Declined,
    Failed(CommandOutcome),
}

impl AttemptTask {
    pub fn new(
        host: Rc<AgentContext>,
        id: AttemptId,
        booking: Booking,
        next_check: Option<Step>,
    ) -> (Self, AttemptHandle) {
        let reports = Rc::new(Reports::new(id, host.outbox.clone(), next_check));
        let (sender, stops) = mpsc::unbounded_channel();
        let control = AttemptHandle { reports: reports.clone(), stops: sender };
        (Self { host, id, booking, reports, stops, stopped: false, holds_folder: false, log_start: None }, control)
    }

    pub async fn run(mut self, launch: Launch) -> AttemptId {
        let host = self.host.clone();
        let plan = AttemptPlan::new(&host, self.id, &launch, &self.booking);
        drop(launch);
        let last = match self.supervise(&plan).await {
            Ok(ended) => FromAgent::Ended(self.id, ended),
            Err(NoStart::Declined) => FromAgent::Declined(self.id),
            Err(NoStart::Failed(outcome)) => {
                self.announce(&plan);
                self.send_log(&plan, Pace::new(watch::channel(true).1)).await;
                FromAgent::Ended(self.id, self.ended(outcome))
            }
        };
        host.release(&self.booking);
        host.outbox.send(&last);
        self.id
    }

    async fn supervise(&mut self, plan: &AttemptPlan) -> Result<Ended, NoStart> {
        if plan.wants_port && plan.port.is_none() {
            return Err(NoStart::Failed(CommandOutcome::not_started("no port is free for {tune.port}".into())));
        }
        let host = self.host.clone();
        let bind = async || host.scratch.restore().and_then(|()| Socket::bind(plan.socket.clone()));
        let socket = self.obtain(&format!("make the socket {}", plan.socket.display()), bind).await?;
        let mut supervisor = self.obtain("start its supervisor", async || host.pool.take().await).await?;
        let ended = match self.start(plan, &mut supervisor).await {
            Ok(beginning) => Ok(self.attend(plan, &mut supervisor, &socket, beginning).await),
            Err(halt) => Err(halt),
        };
        if self.holds_folder {
            host.pool.dismiss(&mut supervisor).await;
        } else {
            host.pool.give_back(supervisor);
        }
        ended
    }

    /// Waits for file descriptors if they have run out, since other attempts will give some back.
    async fn obtain<T>(&mut self, action: &str, get: impl AsyncFn() -> io::Result<T>) -> Result<T, NoStart> {
        loop {
            let sparingly = async {
                let _spare = spare_files()?;
                get().await
            };
            match sparingly.await {
                Ok(obtained) => return Ok(obtained),
                Err(error) if is_out_of_files(&error) => self.unless_stopped(sleep(Duration::from_millis(100))).await?,
                Err(error) => {
                    return Err(NoStart::Failed(CommandOutcome::not_started(format!("cannot {action}: {error}"))));
                }
            }
        }
    }

    async fn unless_stopped<T>(&mut self, wait: impl Future<Output = T>) -> Result<T, NoStart> {
        if self.stopped {
            return Err(NoStart::Declined);
        }
        tokio::select! {
            biased;
            _ = self.stops.recv() => Err(NoStart::Declined),
            value = wait => Ok(value),
        }
    }

    async fn start(&mut self, plan: &AttemptPlan, supervisor: &mut SupervisorHandle) -> Result<Beginning, NoStart> {
        let host = self.host.clone();
        if let Some(prepare) = &plan.prepare {
            self.prepare(plan, prepare, supervisor).await?;
        }
        if host.setup.stagger.is_zero() {
            return self.spawn(plan, &plan.command, true, supervisor).await;
        }
        let mut next_start = self.unless_stopped(host.next_start.lock()).await?;
        self.unless_stopped(sleep_until((*next_start).into())).await?;
        let beginning = self.spawn(plan, &plan.command, true, supervisor).await?;
        *next_start = deadline::after(host.setup.stagger);
        Ok(beginning)
    }

    /// A failure is not remembered: the next run that needs the command tries it again.
    async fn prepare(
        &mut self,
        plan: &AttemptPlan,
        prepare: &CommandSpec,
        supervisor: &mut SupervisorHandle,
    ) -> Result<(), NoStart> {
        let host = self.host.clone();
        let is_done = || host.prepared.borrow().contains(&prepare.argv);
        if is_done() {
            return Ok(());
        }
        let _turn = self.unless_stopped(host.preparing.lock()).await?;
        if is_done() {
            return Ok(());
        }
        let outcome = match self.spawn(plan, prepare, false, supervisor).await {
            Ok(_) => self.await_end(supervisor).await,
            Err(NoStart::Failed(outcome)) => outcome,
            Err(NoStart::Declined) => return Err(NoStart::Declined),
        };
        let cause = match &outcome.exit {
            _ if self.stopped => return Err(NoStart::Declined),
            Exit::Code(0) if !outcome.interrupted => {
                host.prepared.borrow_mut().insert(prepare.argv.clone());
                return Ok(());
            }
            Exit::Code(code) => format!("`prepare` exited with code {code}"),
            Exit::Signal(name) => format!("`prepare` was ended by {name}"),
            Exit::NotStarted(cause) => format!("`prepare` could not start: {cause}"),
        };
        Err(NoStart::Failed(CommandOutcome { exit: Exit::NotStarted(cause), ..outcome }))
    }

    async fn spawn(
        &mut self,
        plan: &AttemptPlan,
        command: &CommandSpec,
        last: bool,
        supervisor: &mut SupervisorHandle,
    ) -> Result<Beginning, NoStart> {
        self.unless_stopped(async {}).await?;
        let folder = (!self.holds_folder).then(|| plan.folder.clone());
        self.holds_folder = true;
        supervisor.send(&ToSupervisor::Run { folder, command: command.clone(), last }).await;
        loop {
            match self.receive(supervisor).await {
                Some(FromSupervisor::Waiting) => self.host.outbox.send(&FromAgent::Warning(format!(
                    "waiting for the processes of an earlier attempt to leave {}",
                    plan.folder.path.display()
                ))),
                Some(FromSupervisor::Spawned(beginning)) => {
                    self.log_start.get_or_insert(beginning.log_offset);
                    return Ok(beginning);
                }
                Some(FromSupervisor::Ended(outcome)) => return Err(NoStart::Failed(outcome)),
                Some(FromSupervisor::Withdrawn) => return Err(NoStart::Declined),
                None => return Err(NoStart::Failed(self.clean_up_after(supervisor).await)),
            }
        }
    }

    async fn receive(&mut self, supervisor: &mut SupervisorHandle) -> Option<FromSupervisor> {
        loop {
            tokio::select! {
                message = supervisor.receive() => return message,
                Some(stop) = self.stops.recv() => {
                    self.stopped = true;
                    supervisor.send(&ToSupervisor::Stop(stop)).await;
                }
            }
        }
    }

    /// Returns when no process of the command is left.
    async fn await_end(&mut self, supervisor: &mut SupervisorHandle) -> CommandOutcome {
        if let Some(FromSupervisor::Ended(outcome)) = self.receive(supervisor).await {
            return outcome;
        }
        self.clean_up_after(supervisor).await
    }

    /// Cleans up after a supervisor that has died.
    async fn clean_up_after(&self, supervisor: &mut SupervisorHandle) -> CommandOutcome {
        // An interrupted run is started again, which would never end if no supervisor can work here.
        if let Some(code) = self.host.pool.dismiss(supervisor).await.filter(|code| *code != 0) {
            return CommandOutcome::not_started(format!("its supervisor failed with exit code {code}"));
        }
        self.host.outbox.send(&FromAgent::Warning("a run's supervisor was killed, so the run was killed too".into()));
        CommandOutcome {
            exit: Exit::Signal("SIGKILL".into()),
            interrupted: true,
            ..CommandOutcome::not_started(String::new())
        }
    }

    /// Serves the running command, and passes on all that it sent and printed.
    async fn attend(
        &mut self,
        plan: &AttemptPlan,
        supervisor: &mut SupervisorHandle,
        socket: &Socket,
        beginning: Beginning,
    ) -> Ended {
        self.announce(plan);
        let (host, reports) = (self.host.clone(), self.reports.clone());
        let (ending, over) = watch::channel(false);
        let (noting, noted) = watch::channel(false);
        let serve = async {
            socket.serve(reports.clone(), Notes::new(plan.folder.path.join(logs::NAME)), over.clone()).await;
            noting.send_replace(true);
        };
        let follow = async {
            host.source.as_ref()?.follow(&plan.folder.path, beginning, &reports, Pace::new(over.clone())).await
        };
        let send_log = self.send_log(plan, Pace::new(noted));
        let wait = async {
            let outcome = self.await_end(supervisor).await;
            ending.send_replace(true);
            // Should the host signal the agent from now on, the attempt has still ended by itself.
            self.ended(outcome)
        };
        let (ended, hint, ..) = tokio::select! {
            all = async { tokio::join!(wait, follow, serve, send_log) } => all,
            never = reports.flush_in_time() => match never {},
        };
        reports.flush();
        self.holds_folder = ended.interrupted;
        Ended { hint, ..ended }
    }

    fn announce(&self, plan: &AttemptPlan) {
        let started = Started {
            resumed: false,
            code: None,
            slot: self.booking.slot,
            gpus: self.booking.gpus.clone(),
            command: plan.command.argv.clone(),
            workdir: plan::text(&plan.command.workdir),
            dir: plan::text(&plan.folder.path),
        };
        self.host.outbox.send(&FromAgent::Started(self.id, started));
    }

    fn send_log(&self, plan: &AttemptPlan, pace: Pace) -> impl Future<Output = ()> + use<> {
        let (host, id, path) = (self.host.clone(), self.id, plan.folder.path.join(logs::NAME));
        let offset = self.log_start.filter(|_| host.sends_logs);
        async move {
            if let Some(offset) = offset {
                logs::send(id, Growing { path, offset }, &host.outbox, pace).await;
            }
        }
    }

    fn ended(&self, outcome: CommandOutcome) -> Ended {
        let CommandOutcome { exit, tail, out_of_memory, interrupted, cannot_write } = outcome;
        let interrupted = interrupted || cannot_write.is_some() || self.host.leaving.get();
        if let Some(cause) = cannot_write {
            self.host.outbox.send(&FromAgent::CannotWrite(cause));
        }
        // One that went well needs no last words.
        let tail = if exit == Exit::Code(0) && self.reports.any() { String::new() } else { tail };
        Ended { tail, out_of_memory, interrupted, ..Ended::new(exit) }
    }
}
