//! Runs the state machines for real: gives them the time and the events, and does what they decide.

use std::sync::Arc;

use tokio::sync::watch;

use super::connection::Connections;
use super::context::{FleetConfig, FleetContext};
use super::host::{HostPlan, hosts_of};
use super::reconnect::{ReconnectAction, Reconnector};
use super::slurm::allocator::{Allocator, AllocatorAction, AllocatorInput};
use super::slurm::own_job;
use super::slurm::queue::JobQueue;
use super::slurm::tools::InstalledTools;
use crate::launch::slurm::{clusters, tag};
use crate::spec::{Hosts, Slurm, Spec};
use crate::wire::HostEvent;

/// Returns when the fleet has closed and every connection has ended.
pub async fn run(context: Arc<FleetContext>) {
    let mut reloads = context.spec.subscribe();
    let spec = reloads.borrow_and_update().clone();
    let keep_hosts = async {
        match hosts_of(&spec).clone() {
            Hosts::Slurm(request) => run_jobs(&context, request, spec, reloads).await,
            Hosts::Here | Hosts::Ssh(_) => run_known_hosts(&context, spec, reloads).await,
        }
    };
    tokio::join!(keep_hosts, own_job::listen(&context));
}

/// `None` if the fleet has closed meanwhile.
async fn find_hosts(context: &FleetContext, spec: &Spec) -> Option<Vec<HostPlan>> {
    let (hosts, notice) = context
        .unless_closed(HostPlan::all(
            hosts_of(spec),
            &spec.resources,
            &context.config.root,
        ))
        .await?;
    if let Some(notice) = notice {
        context.tell_once(&notice).await;
    }
    Some(hosts)
}

async fn run_known_hosts(
    context: &Arc<FleetContext>,
    mut spec: Arc<Spec>,
    mut reloads: watch::Receiver<Arc<Spec>>,
) {
    let Some(mut hosts) = find_hosts(context, &spec).await else {
        return;
    };
    let mut reconnector = Reconnector::new(context.now(), &hosts);
    let mut connections = Connections::new();
    loop {
        let event = tokio::select! {
            biased;
            () = context.closed() => break,
            Ok(()) = reloads.changed() => {
                spec = reloads.borrow_and_update().clone();
                let Some(today) = find_hosts(context, &spec).await else { break };
                hosts = today;
                connections.withdraw_outdated(&spec, &context.config.root);
                reconnector.set_hosts(context.now(), &hosts);
                None
            }
            event = connections.events.recv() => event,
            () = context.sleep_until(reconnector.next_deadline()) => None,
        };
        for action in reconnector.handle(context.now(), event) {
            match action {
                ReconnectAction::Tell(event) => context.tell(event).await,
                ReconnectAction::Connect(index) => {
                    let host = hosts
                        .iter()
                        .find(|host| host.name == reconnector.name(index));
                    host.into_iter().for_each(|host| {
                        connections.open(context, index, host.clone(), spec.clone())
                    });
                }
            }
        }
    }
    connections.close().await;
}

async fn run_jobs(
    context: &Arc<FleetContext>,
    mut request: Slurm,
    mut spec: Arc<Spec>,
    mut reloads: watch::Receiver<Arc<Spec>>,
) {
    let FleetConfig {
        root, study_dir, ..
    } = &context.config;
    let queue = JobQueue::new(InstalledTools, &tag(study_dir), clusters(&request));
    // We hold the study's lock, so any job with its tag was left by a `tune` that was killed.
    let Some(stale) = context.unless_closed(queue.clear()).await else {
        return;
    };
    if let Some(ids) = stale.ok().filter(|ids| !ids.is_empty()) {
        context
            .tell(HostEvent::Notice(format!(
                "cancelled Slurm jobs left from before: {}",
                ids.join(", ")
            )))
            .await;
    }
    let mut allocator = Allocator::new(&request, &spec.resources);
    let mut connections = Connections::new();
    let mut backlog = context.backlog.subscribe();
    backlog.mark_changed();
    let mut listing = None;
    let exhaustion = 'study: loop {
        let input = tokio::select! {
            biased;
            () = context.closed() => break None,
            Some(listing) = async { listing.take() } => AllocatorInput::Listing(listing),
            Ok(()) = reloads.changed() => {
                spec = reloads.borrow_and_update().clone();
                if let Hosts::Slurm(today) = &spec.hosts {
                    request = today.clone();
                }
                connections.withdraw_outdated(&spec, root);
                AllocatorInput::MostJobs(request.jobs)
            }
            Ok(()) = backlog.changed() => AllocatorInput::Backlog(*backlog.borrow()),
            Some((ticket, event)) = connections.events.recv() => AllocatorInput::Job(ticket, event),
            () = context.sleep_until(allocator.next_deadline()) => AllocatorInput::Deadline,
        };
        for action in allocator.handle(context.now(), input) {
            match action {
                AllocatorAction::GiveUp(cause) => break 'study Some(cause),
                AllocatorAction::Tell(event) => context.tell(event).await,
                AllocatorAction::List => listing = context.unless_closed(queue.list()).await,
                AllocatorAction::Withdraw(ticket) => drop(connections.wanted.remove(&ticket)),
                AllocatorAction::Submit {
                    ticket,
                    position,
                    excluded,
                } => {
                    let host =
                        HostPlan::job(&request, &queue.tag, &excluded, &spec.resources, root);
                    connections.open(context, ticket, HostPlan { position, ..host }, spec.clone());
                }
            }
        }
    };
    connections.close().await;
    if allocator.has_submitted() {
        // If Slurm cannot be reached, a job that is left ends as soon as it starts, for want of input.
        let _ = queue.clear().await;
    }
    if let Some(cause) = exhaustion {
        context.tell(HostEvent::Exhausted(cause)).await;
    }
}
