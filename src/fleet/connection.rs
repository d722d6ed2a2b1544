//! One connection to one host, from starting its transport to the end of its agent.

use super::context::FleetContext;
use super::events::{ConnectionEnd, ConnectionEvent};
use super::handshake::Handshake;
use super::host::{HostPlan, Route};
use super::session::{SessionTerms, serve};
use super::slurm::queue::JobQueue;
use super::slurm::tools::InstalledTools;
use crate::launch::slurm::clusters;

/// Until the agent says hello, the connection is given up when `withdrawal` is ready.
pub async fn connect(
    context: &FleetContext,
    host: HostPlan,
    withdrawal: impl Future,
    report: impl Fn(ConnectionEvent),
) {
    let end = run(context, host, withdrawal, &report).await;
    report(ConnectionEvent::Ended(end));
}

async fn run(
    context: &FleetContext,
    mut host: HostPlan,
    withdrawal: impl Future,
    report: &impl Fn(ConnectionEvent),
) -> ConnectionEnd {
    let on_reached = |host: &HostPlan| report(ConnectionEvent::Reached(host.name.clone()));
    let (transport, root) = match Handshake::new(&mut host, &context.binary).run(withdrawal, on_reached).await {
        Ok(connected) => connected,
        Err(end) => return end,
    };
    for note in &host.notes {
        context.tell_once(note).await;
    }
    let (rented, asked_time, queue) = match &host.route {
        Route::Job { request, tag, .. } => (true, request.time, JobQueue::new(InstalledTools, tag, clusters(request))),
        _ => (false, None, JobQueue::new(InstalledTools, "", None)),
    };
    let time_left = match &host.job {
        Some(job) => context.unless_closed(queue.time_left(job)).await.flatten().or(asked_time),
        None => asked_time,
    };
    let terms = SessionTerms { setup: host.agent_setup(&context.config, root), rented, time_left };
    let (end, was_killed) = serve(context, transport, terms, |slots| report(ConnectionEvent::Slots(slots))).await;
    if let Some(job) = host.job.filter(|_| rented && was_killed) {
        // If this fails, the job's time limit or the clearing at the study's end takes it.
        let _ = context.unless_closed(queue.cancel(&job)).await;
    }
    end
}
