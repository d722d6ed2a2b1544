//! Takes an attempt's `prepare` and command through a supervisor, and passes on the requests to stop them.

use std::io;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use tokio::sync::mpsc;
use tokio::time::{sleep, sleep_until};

use super::code::Invocation;
use super::context::AgentContext;
use super::deadline;
use super::follow::Baseline;
use super::plan::AttemptPlan;
use super::platform::{is_out_of_files, spare_files};
use super::pool::SupervisorHandle;
use super::supervisor::{CommandOutcome, CommandSpec, FromSupervisor, StopRequest, ToSupervisor};
use crate::wire::{AttemptId, Code, Exit, FromAgent};

pub struct CommandRunner {
    /// The supervisor has been told of the folder, and holds it until the run's command has ended.
    pub holds_folder: bool,
    /// The folder is as the attempt before this one left it.
    pub resumed: bool,
    /// Where this attempt's part of the log begins.
    pub log_start: Option<u64>,
    /// The code as it was just before the run's command started.
    pub code: Option<Code>,
    pub code_time: SystemTime,
    host: Rc<AgentContext>,
    id: AttemptId,
    stops: mpsc::UnboundedReceiver<StopRequest>,
    /// The attempt has been told to stop, so nothing more of it starts.
    stopped: bool,
}

/// Why the run's command did not start.
pub enum NoStart {
    Declined,
    Failed(CommandOutcome),
}

impl CommandRunner {
    pub fn new(
        host: Rc<AgentContext>,
        id: AttemptId,
        stops: mpsc::UnboundedReceiver<StopRequest>,
    ) -> Self {
        Self {
            holds_folder: false,
            resumed: false,
            log_start: None,
            code: None,
            code_time: SystemTime::now(),
            host,
            id,
            stops,
            stopped: false,
        }
    }

    fn trace(&self, line: &str) {
        self.host.outbox.trace(format!(
            "run {}, attempt {}: {line}",
            self.id.run.0, self.id.number
        ));
    }

    /// Waits for file descriptors if they have run out, since other attempts will give some back.
    pub async fn obtain<T>(
        &mut self,
        action: &str,
        get: impl AsyncFn() -> io::Result<T>,
    ) -> Result<T, NoStart> {
        let mut has_waited = false;
        loop {
            let sparingly = async {
                let _spare = spare_files()?;
                get().await
            };
            match sparingly.await {
                Ok(obtained) => return Ok(obtained),
                Err(error) if is_out_of_files(&error) => {
                    if !std::mem::replace(&mut has_waited, true) {
                        self.trace(&format!("waiting for a free file descriptor to {action}"));
                    }
                    self.unless_stopped(sleep(Duration::from_millis(100)))
                        .await?;
                }
                Err(error) => {
                    return Err(NoStart::Failed(CommandOutcome::not_started(format!(
                        "cannot {action}: {error}"
                    ))));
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

    pub async fn start(
        &mut self,
        plan: &AttemptPlan,
        supervisor: &mut SupervisorHandle,
    ) -> Result<Baseline, NoStart> {
        let host = self.host.clone();
        if let Some(prepare) = &plan.prepare {
            self.prepare(plan, prepare, supervisor).await?;
        }
        let stagger = host.settings().setup.stagger;
        if stagger.is_zero() {
            return self.spawn(plan, &plan.command, true, supervisor).await;
        }
        let mut next_start = self.unless_stopped(host.next_start.lock()).await?;
        self.unless_stopped(sleep_until((*next_start).into()))
            .await?;
        let baseline = self.spawn(plan, &plan.command, true, supervisor).await?;
        *next_start = deadline::after(stagger);
        Ok(baseline)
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
        self.trace("waiting for its turn to run `prepare`");
        let _turn = self.unless_stopped(host.preparing.lock()).await?;
        if is_done() {
            return Ok(());
        }
        self.trace("running `prepare`");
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
        Err(NoStart::Failed(CommandOutcome {
            exit: Exit::NotStarted(cause),
            warning: None,
            ..outcome
        }))
    }

    async fn spawn(
        &mut self,
        plan: &AttemptPlan,
        command: &CommandSpec,
        last: bool,
        supervisor: &mut SupervisorHandle,
    ) -> Result<Baseline, NoStart> {
        if last {
            let invocation = Invocation {
                argv: &command.argv,
                env: &command.env,
                workdir: &command.workdir,
                params: &plan.folder.params,
                base_config: plan.folder.config_base.as_deref(),
            };
            self.code = Some(self.host.code.identify(&invocation).await);
            self.code_time = SystemTime::now();
        }
        self.unless_stopped(async {}).await?;
        let folder = (!self.holds_folder).then(|| Box::new(plan.folder.clone()));
        self.holds_folder = true;
        supervisor
            .send(&ToSupervisor::Run {
                folder,
                command: Box::new(command.clone()),
                last,
            })
            .await;
        loop {
            match self.receive(supervisor).await {
                Some(FromSupervisor::Waiting) => {
                    self.host.outbox.send(&FromAgent::Warning(format!(
                        "waiting for the processes of an earlier attempt to leave {}",
                        plan.folder.path.display()
                    )))
                }
                Some(FromSupervisor::Lacks) => {
                    let folder = plan.folder.path.display().to_string();
                    self.host.outbox.send(&FromAgent::Lacks(self.id, folder));
                }
                Some(FromSupervisor::Resumed) => self.resumed = true,
                Some(FromSupervisor::Trace(line)) => self.trace(&line),
                Some(FromSupervisor::Spawned(baseline)) => {
                    self.log_start.get_or_insert(baseline.log_offset);
                    return Ok(baseline);
                }
                Some(FromSupervisor::Ended(outcome)) => return Err(NoStart::Failed(outcome)),
                Some(FromSupervisor::Withdrawn) => return Err(NoStart::Declined),
                None => return Err(NoStart::Failed(self.clean_up_after(supervisor).await)),
            }
        }
    }

    async fn receive(&mut self, supervisor: &mut SupervisorHandle) -> Option<FromSupervisor> {
        loop {
            let is_stopping = self.stopped;
            let message = async {
                if is_stopping {
                    supervisor.receive_awake().await
                } else {
                    supervisor.receive().await
                }
            };
            tokio::select! {
                message = message => return message,
                Some(stop) = self.stops.recv() => {
                    self.stopped = true;
                    supervisor.send(&ToSupervisor::Stop(stop)).await;
                }
            }
        }
    }

    /// Returns when no process of the command is left.
    pub async fn await_end(&mut self, supervisor: &mut SupervisorHandle) -> CommandOutcome {
        loop {
            match self.receive(supervisor).await {
                Some(FromSupervisor::Ended(outcome)) => return outcome,
                Some(FromSupervisor::Trace(line)) => self.trace(&line),
                _ => return self.clean_up_after(supervisor).await,
            }
        }
    }

    /// Cleans up after a supervisor that has died.
    async fn clean_up_after(&self, supervisor: &mut SupervisorHandle) -> CommandOutcome {
        // This counts as a failure, since an interrupted run would start again for ever where no supervisor can work.
        if let Some(code) = self
            .host
            .pool
            .dismiss(supervisor)
            .await
            .filter(|code| *code != 0)
        {
            return CommandOutcome::not_started(format!(
                "its supervisor failed with exit code {code}"
            ));
        }
        self.host.outbox.send(&FromAgent::Warning(
            "a run's supervisor was killed, so the run was killed too".into(),
        ));
        CommandOutcome {
            exit: Exit::Signal("SIGKILL".into()),
            interrupted: true,
            ..CommandOutcome::not_started(String::new())
        }
    }
}
