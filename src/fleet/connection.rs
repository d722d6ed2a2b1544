//! The open connections, each a task that lasts from starting its transport to the end of its agent.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::context::FleetContext;
use super::events::{ConnectionEnd, ConnectionEvent};
use super::handshake::Handshake;
use super::host::{HostPlan, Route};
use super::session::{SessionTerms, serve};
use super::slurm::queue::JobQueue;
use super::slurm::tools::InstalledTools;
use crate::launch::slurm::clusters;
use crate::spec::Spec;

/// Each connection goes by a key that its state machine has chosen.
pub struct Connections {
    sender: mpsc::UnboundedSender<(usize, ConnectionEvent)>,
    pub events: mpsc::UnboundedReceiver<(usize, ConnectionEvent)>,
    /// Dropping one of these withdraws its connection, unless that one's agent has said hello.
    pub wanted: HashMap<usize, (oneshot::Sender<()>, HostPlan)>,
}

impl Connections {
    pub fn new() -> Self {
        let (sender, events) = mpsc::unbounded_channel();
        Self {
            sender,
            events,
            wanted: HashMap::new(),
        }
    }

    /// `spec` is the study file that `host` was made from.
    pub fn open(
        &mut self,
        context: &Arc<FleetContext>,
        key: usize,
        host: HostPlan,
        spec: Arc<Spec>,
    ) {
        let (want, withdrawal) = oneshot::channel();
        self.wanted.retain(|_, (want, _)| !want.is_closed());
        self.wanted.insert(key, (want, host.clone()));
        let (context, sender) = (Arc::clone(context), self.sender.clone());
        let report = move |event| drop(sender.send((key, event)));
        tokio::spawn(async move {
            report(ConnectionEvent::Ended(
                connect(&context, host, spec, withdrawal, &report).await,
            ))
        });
    }

    /// Withdraws those that are still connecting in a way that the study file no longer asks for.
    pub fn withdraw_outdated(&mut self, spec: &Spec, root: &Path) {
        self.wanted
            .retain(|_, (_, host)| host.under(spec, root).is_some());
    }

    /// Withdraws those that are still connecting, and waits until every task has ended and dropped its sender.
    pub async fn close(mut self) {
        drop((self.wanted, self.sender));
        while self.events.recv().await.is_some() {}
    }
}

async fn connect(
    context: &FleetContext,
    mut host: HostPlan,
    spec: Arc<Spec>,
    withdrawal: impl Future,
    report: impl Fn(ConnectionEvent),
) -> ConnectionEnd {
    let on_reached = |host: &HostPlan| report(ConnectionEvent::Reached(host.name.clone()));
    let (transport, root) = match Handshake::new(&mut host, &context.binary)
        .creating_workdir(context.config.snapshot.is_some())
        .run(withdrawal, on_reached)
        .await
    {
        Ok(connected) => connected,
        Err(end) => return end,
    };
    for note in &host.notes {
        context.tell_once(note).await;
    }
    let (rented, asked_time, queue) = match &host.route {
        Route::Job { request, tag, .. } => (
            true,
            request.time,
            JobQueue::new(InstalledTools, tag, clusters(request)),
        ),
        _ => (false, None, JobQueue::new(InstalledTools, "", None)),
    };
    let time_left = match &host.job {
        Some(job) => context
            .unless_closed(queue.time_left(job))
            .await
            .flatten()
            .or(asked_time),
        None => asked_time,
    };
    let terms = SessionTerms {
        setup: host.agent_setup(context, &spec, root),
        plan: host.clone(),
        spec,
        rented,
        time_left,
    };
    let (end, was_killed) = serve(context, transport, terms, |slots| {
        report(ConnectionEvent::Slots(slots))
    })
    .await;
    if let Some(job) = host.job.filter(|_| rented && was_killed) {
        // If this fails, the job's time limit or the clearing at the study's end takes it.
        let _ = context.unless_closed(queue.cancel(&job)).await;
    }
    end
}
