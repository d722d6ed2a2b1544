//! One attempt, from its `Start` to its `Declined` or `Ended`.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};

use super::code::LoadedCode;
use super::context::{AgentContext, AgentSettings};
use super::follow::Baseline;
use super::logs::{self, GrowingFile, LogNotes, PollInterval};
use super::plan::{AttemptPlan, StartRequest};
use super::pool::SupervisorHandle;
use super::report_log::{EarlierReports, ReportLog};
use super::reports::{Hears, Reports};
use super::runner::{CommandRunner, NoStart};
use super::slots::{Booking, WatchedAttempt};
use super::socket::Socket;
use super::supervisor::{CommandOutcome, StopRequest};
use crate::primitives::run_folder::LOG;
use crate::wire::{Addendum, AttemptId, Decision, Doubt, Ended, Exit, FromAgent, Started, Step};

/// What the session keeps of an attempt, to answer and stop it.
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
            Some(Hears::Yes) => self.stop(StopRequest {
                wait: grace,
                ..StopRequest::now(grace)
            }),
            Some(Hears::No) => self.stop(StopRequest::now(grace)),
            None => {}
        }
    }

    pub fn kill(&self) {
        self.reports.on_kill();
        self.stop(StopRequest::now(Duration::ZERO));
    }

    pub fn abandon(&self, stop: StopRequest) {
        self.reports.abandon();
        self.stop(stop);
    }
}

pub struct AttemptTask {
    host: Rc<AgentContext>,
    settings: Rc<AgentSettings>,
    id: AttemptId,
    booking: Booking,
    reports: Rc<Reports>,
    runner: CommandRunner,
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
        let control = AttemptHandle {
            reports: reports.clone(),
            stops: sender,
        };
        let runner = CommandRunner::new(host.clone(), id, stops);
        (
            Self {
                settings: host.settings(),
                host,
                id,
                booking,
                reports,
                runner,
            },
            control,
        )
    }

    pub async fn run(mut self, request: StartRequest) -> AttemptId {
        let host = self.host.clone();
        let plan = AttemptPlan::new(&host, &self.settings.setup, request, &self.booking);
        let last = match self.supervise(&plan).await {
            Ok(ended) => FromAgent::Ended(self.id, self.with_card_fault(ended).await),
            Err(NoStart::Declined) => FromAgent::Declined(self.id),
            Err(NoStart::Failed(outcome)) => {
                self.announce(&plan);
                self.send_log(&plan, PollInterval::new(watch::channel(true).1))
                    .await;
                FromAgent::Ended(self.id, self.ended(outcome))
            }
        };
        host.release(&self.booking);
        host.outbox.send(&last);
        self.id
    }

    async fn supervise(&mut self, plan: &AttemptPlan) -> Result<Ended, NoStart> {
        if plan.wants_port && plan.port.is_none() {
            return Err(NoStart::Failed(CommandOutcome::not_started(
                "no port is free for {tune.port}".into(),
            )));
        }
        let host = self.host.clone();
        let bind = async || {
            host.scratch
                .restore()
                .and_then(|()| Socket::bind(plan.socket.clone()))
        };
        let socket = self
            .runner
            .obtain(&format!("make the socket {}", plan.socket.display()), bind)
            .await?;
        let gpus = self.booking.gpus.clone();
        let mut supervisor = self
            .runner
            .obtain("start its supervisor", async || {
                host.pool.take_for(&gpus).await
            })
            .await?;
        let ended = match self.runner.start(plan, &mut supervisor).await {
            Ok(baseline) => Ok(self.attend(plan, &mut supervisor, &socket, baseline).await),
            Err(cause) => Err(cause),
        };
        if self.runner.holds_folder {
            host.pool.dismiss(&mut supervisor).await;
        } else {
            host.pool.give_back(supervisor);
        }
        ended
    }

    /// Serves the running command, and passes on all that it sent and printed.
    async fn attend(
        &mut self,
        plan: &AttemptPlan,
        supervisor: &mut SupervisorHandle,
        socket: &Socket,
        baseline: Baseline,
    ) -> Ended {
        self.announce(plan);
        let (settings, reports) = (self.settings.clone(), self.reports.clone());
        let (ending, over) = watch::channel(false);
        let (noting, noted) = watch::channel(false);
        let source = &settings.setup.reports;
        if settings.setup.checkpoints
            && let Ok(log) = ReportLog::begin(&plan.folder.path, source, &baseline)
        {
            reports.keep_in(log);
        }
        // The attempt's own reports wait for this turn to end.
        let first_turn = match baseline.resumed {
            true => Some(reports.turn_at_once().await),
            false => None,
        };
        let recover = async {
            let Some(mut turn) = first_turn else { return };
            let (folder, source) = (plan.folder.path.clone(), source.clone());
            let read = move || EarlierReports::read(&folder, &source);
            let earlier = tokio::task::spawn_blocking(read).await;
            turn.hand_over(earlier.unwrap_or_default()).await;
        };
        let tell_code = self.code_teller(plan);
        let tell_now = tell_code.clone();
        reports.before_each_verdict(move || tell_now(true));
        let watch_code = async {
            let mut poll = PollInterval::new(over.clone());
            loop {
                poll.rest(false).await;
                tell_code(poll.is_over() || reports.any());
                if poll.is_over() {
                    return;
                }
            }
        };
        let serve = async {
            socket
                .serve(
                    reports.clone(),
                    LogNotes::new(plan.folder.path.join(LOG)),
                    over.clone(),
                )
                .await;
            noting.send_replace(true);
        };
        let follow = async {
            settings
                .follower
                .as_ref()?
                .follow(
                    &plan.folder.path,
                    baseline,
                    &reports,
                    PollInterval::new(over.clone()),
                )
                .await
        };
        let send_log = self.send_log(plan, PollInterval::new(noted));
        let host = self.host.clone();
        let watched = WatchedAttempt {
            id: self.id,
            booking: &self.booking,
            reports: &reports,
            supervisor: supervisor.pid(),
            log: plan.folder.path.join(LOG),
            idle_check: settings.setup.idle_check,
        };
        let wait = async {
            let outcome = self.runner.await_end(supervisor).await;
            reports.on_command_ended();
            ending.send_replace(true);
            outcome
        };
        let (outcome, hint, ..) = tokio::select! {
            all = async { tokio::join!(wait, follow, recover, watch_code, serve, send_log) } => all,
            never = reports.flush_in_time() => match never {},
            never = watched.watch(&host.slots, &host.outbox) => match never {},
        };
        let ended = self.ended(outcome);
        reports.close();
        self.runner.holds_folder = ended.interrupted;
        Ended { hint, ..ended }
    }

    /// A function that tells the coordinator of the modules that the run has loaded since its last
    /// call. Its argument says whether the script has surely started.
    fn code_teller(&self, plan: &AttemptPlan) -> Rc<dyn Fn(bool)> {
        let loaded = RefCell::new(LoadedCode::new(
            self.runner.code.clone().unwrap_or_default(),
            self.runner.code_time,
            plan.command.workdir.clone(),
            plan.loaded.clone(),
        ));
        let (host, id) = (self.host.clone(), self.id);
        Rc::new(move |has_run| {
            if let Some(code) = loaded.borrow_mut().news(&host.code, has_run) {
                let addendum = Addendum::Code(code);
                host.outbox.send(&FromAgent::Addendum(id, addendum));
            }
        })
    }

    async fn with_card_fault(&self, ended: Ended) -> Ended {
        if !ended.exited_unasked || ended.exit == Exit::Code(0) {
            return ended;
        }
        match self
            .host
            .find_card_fault(&self.booking, self.id.run, &ended)
            .await
        {
            None => ended,
            card_fault => Ended {
                card_fault,
                interrupted: true,
                exited_unasked: false,
                ..ended
            },
        }
    }

    fn announce(&self, plan: &AttemptPlan) {
        let is_unmasked = !self.settings.setup.resources.mask;
        let started = Started {
            resumed: self.runner.resumed,
            reads_stop_step: self.settings.setup.checkpoints && self.reads_stop_step(plan),
            code: self.runner.code.clone(),
            device: is_unmasked.then(|| self.booking.device.clone()),
            visible_devices: std::env::var("CUDA_VISIBLE_DEVICES")
                .ok()
                .filter(|_| is_unmasked),
            slot: self.booking.slot,
            gpus: self.booking.gpus.clone(),
            command: plan.command.words(self.runner.resumed).to_vec(),
            workdir: plan.command.workdir.display().to_string(),
            dir: plan.folder.path.display().to_string(),
        };
        self.host
            .outbox
            .send(&FromAgent::Started(self.id, Box::new(started)));
    }

    /// A script that saves after its last report would lose its checkpoint to a verdict there.
    fn reads_stop_step(&self, plan: &AttemptPlan) -> bool {
        let mentions = |text: &str| text.contains("TUNE_STOP_STEP") || text.contains("stop_step(");
        let mut files = self.runner.code.iter().flat_map(|code| code.files.keys());
        plan.command.argv.iter().any(|word| mentions(word))
            || files.any(|file| {
                std::fs::read_to_string(self.host.root.join(file)).is_ok_and(|text| mentions(&text))
            })
    }

    fn doubt(&self, topic: &str, text: String) {
        self.host.outbox.send(&FromAgent::Doubt(
            self.id,
            Doubt {
                topic: topic.to_owned(),
                text,
                dropped: 0,
            },
        ));
    }

    fn send_log(&self, plan: &AttemptPlan, pace: PollInterval) -> impl Future<Output = ()> + use<> {
        let (host, id, path) = (self.host.clone(), self.id, plan.folder.path.join(LOG));
        let offset = self.runner.log_start.filter(|_| host.sends_logs);
        async move {
            if let Some(offset) = offset {
                logs::send(id, GrowingFile { path, offset }, &host.outbox, pace).await;
            }
        }
    }

    fn ended(&self, outcome: CommandOutcome) -> Ended {
        let CommandOutcome {
            exit,
            tail,
            out_of_memory,
            interrupted,
            exited_unasked,
            warning,
            cannot_write,
        } = outcome;
        // The exit status of a run that met a full disk says nothing about the run.
        let exited_unasked = exited_unasked && cannot_write.is_none();
        let interrupted =
            !exited_unasked && (interrupted || cannot_write.is_some() || self.host.leaving.get());
        if let Some(cause) = cannot_write {
            self.host.outbox.send(&FromAgent::CannotWrite(cause));
        }
        if let Some(signal) = warning.filter(|_| exited_unasked) {
            let text = format!(
                "it exited 0 after its job was sent {signal}, and counts as completed; a script that only saves and \
                 leaves on that signal must exit with another status, and is then started again"
            );
            self.doubt("exit after a scheduler's warning", text);
        }
        // The end of the log is only ever shown to explain a failure.
        let tail = if exit == Exit::Code(0) && self.reports.any() {
            String::new()
        } else {
            tail
        };
        Ended {
            tail,
            out_of_memory,
            interrupted,
            exited_unasked,
            ..Ended::new(exit)
        }
    }
}
