//! When to ask Slurm for a job, when to withdraw one and when to give up, as a state machine.

use std::collections::BTreeMap;
use std::time::Duration;

use indexmap::IndexMap;

use super::queue::{self, ListedJob};
use crate::fleet::backoff::{Backoff, HEALTHY_LIFE};
use crate::fleet::events::{ConnectionEnd, ConnectionEvent, EndReason};
use crate::spec::Slurm;
use crate::wire::{Dismissal, HostEvent, Resources};

const FIRST_POLL: Duration = Duration::from_secs(2);
const LONGEST_POLL: Duration = Duration::from_secs(60);
const LONGEST_DELAY: Duration = Duration::from_secs(120);
/// The coordinator gets this long to fill a new job's slots and tell us the backlog that is left.
const BACKLOG_LAG: Duration = Duration::from_secs(1);
/// A place in the queue is dear, so a queued job is withdrawn only after this long with no backlog.
const IDLE_BEFORE_WITHDRAWAL: Duration = Duration::from_secs(30);
/// Failures in a row that end the study. It is more than one, so that one bad node does not.
const MOST_FAILURES: u32 = 3;

/// Our own number for a request, which has no job id at first.
pub type Ticket = usize;

pub enum AllocatorInput {
    Deadline,
    /// How many runs could start now if there were slots for them.
    Backlog(u64),
    /// `[slurm] jobs` after a reload.
    MostJobs(u32),
    Job(Ticket, ConnectionEvent),
    /// The answer to `List`, which must be the next input after it.
    Listing(Result<Vec<ListedJob>, String>),
}

#[derive(Debug, PartialEq)]
pub enum AllocatorAction {
    Submit {
        ticket: Ticket,
        /// The lowest number that no other job has. When `jobs` is lowered, those with the highest ones go.
        position: u32,
        excluded: Vec<String>,
    },
    Withdraw(Ticket),
    /// Ask Slurm for the study's jobs.
    List,
    Tell(HostEvent),
    /// No job will come, for this cause.
    GiveUp(String),
}

#[derive(Clone, Copy, PartialEq)]
enum JobState {
    Queued,
    Starting,
    Serving,
    Withdrawn,
}

#[derive(Default)]
pub struct Allocator {
    most_jobs: usize,
    slots_per_job: u64,
    backlog: u64,
    /// Each job that has not ended, with its node once it has one.
    jobs: BTreeMap<Ticket, (JobState, Option<String>)>,
    positions: BTreeMap<u32, Ticket>,
    last_ticket: Ticket,
    /// The nodes to keep away from, each with the cause.
    excluded: IndexMap<String, String>,
    has_worked: bool,
    backoff: Backoff,
    /// Failures in a row that waiting will not mend.
    failures: u32,
    last_cause: Option<String>,
    submit_after: Duration,
    withdraw_at: Option<Duration>,
    poll_at: Duration,
    poll_pause: Duration,
    /// The last poll found a job that can never start. One sighting may be of a reason that Slurm has yet to update.
    looked_impossible: bool,
    waiting: Option<String>,
    actions: Vec<AllocatorAction>,
}

impl Allocator {
    pub fn new(request: &Slurm, resources: &Resources) -> Self {
        // This is a guess, until the first job's agent tells.
        let on_gpus = u64::from(request.gpus_per_job / resources.gpus_per_run.max(1))
            * u64::from(resources.runs_per_gpu.unwrap_or(1));
        let slots = match resources.parallel.map(u64::from) {
            Some(parallel) if on_gpus == 0 => parallel,
            parallel => on_gpus.min(parallel.unwrap_or(u64::MAX)),
        };
        Self {
            most_jobs: request.jobs as usize,
            slots_per_job: slots.max(1),
            ..Self::default()
        }
    }

    pub fn has_submitted(&self) -> bool {
        self.last_ticket > 0
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        let poll_at = (self.count(JobState::Queued) > 0).then_some(self.poll_at);
        [
            poll_at,
            self.needs_job().then_some(self.submit_after),
            self.withdraw_at,
        ]
        .into_iter()
        .flatten()
        .min()
    }

    pub fn handle(&mut self, now: Duration, input: AllocatorInput) -> Vec<AllocatorAction> {
        match input {
            AllocatorInput::Deadline => {}
            AllocatorInput::Backlog(runs) => self.backlog = runs,
            AllocatorInput::MostJobs(jobs) => self.most_jobs = jobs as usize,
            AllocatorInput::Job(ticket, event) => self.on_event(now, ticket, event),
            AllocatorInput::Listing(listing) => self.on_listing(now, listing),
        }
        if self.failures >= MOST_FAILURES
            && self.count(JobState::Serving) + self.count(JobState::Starting) == 0
        {
            self.actions.push(AllocatorAction::GiveUp(
                self.last_cause.take().unwrap_or_default(),
            ));
        } else {
            self.match_backlog(now);
        }
        std::mem::take(&mut self.actions)
    }

    fn count(&self, wanted: JobState) -> u64 {
        self.jobs
            .values()
            .filter(|(state, _)| *state == wanted)
            .count() as u64
    }

    fn needs_job(&self) -> bool {
        let coming = self.count(JobState::Queued) + self.count(JobState::Starting);
        self.jobs.len() < self.most_jobs && self.backlog > coming.saturating_mul(self.slots_per_job)
    }

    fn match_backlog(&mut self, now: Duration) {
        while now >= self.submit_after && self.needs_job() {
            self.last_ticket += 1;
            tracing::info!(
                ticket = self.last_ticket,
                backlog = self.backlog,
                held = self.jobs.len(),
                "asking for a job"
            );
            self.jobs.insert(self.last_ticket, (JobState::Queued, None));
            let excluded = self.excluded.keys().cloned().collect();
            self.positions
                .retain(|_, ticket| self.jobs.contains_key(ticket));
            let position = (0..)
                .find(|position| !self.positions.contains_key(position))
                .unwrap_or_default();
            self.positions.insert(position, self.last_ticket);
            self.actions.push(AllocatorAction::Submit {
                ticket: self.last_ticket,
                position,
                excluded,
            });
            (self.poll_at, self.poll_pause) = (now + FIRST_POLL, FIRST_POLL);
        }
        let is_idle = self.backlog == 0 && self.count(JobState::Queued) > 0;
        self.withdraw_at =
            is_idle.then(|| self.withdraw_at.unwrap_or(now + IDLE_BEFORE_WITHDRAWAL));
        if self.withdraw_at.take_if(|at| now >= *at).is_some() {
            for (ticket, (state, _)) in self
                .jobs
                .iter_mut()
                .filter(|(_, (state, _))| *state == JobState::Queued)
            {
                *state = JobState::Withdrawn;
                self.actions.push(AllocatorAction::Withdraw(*ticket));
            }
        }
        if self.count(JobState::Queued) == 0 {
            self.show_waiting(None);
        } else if now >= self.poll_at {
            self.actions.push(AllocatorAction::List);
        }
    }

    fn on_event(&mut self, now: Duration, ticket: Ticket, event: ConnectionEvent) {
        let Some((state, node)) = self.jobs.get_mut(&ticket) else {
            return;
        };
        match event {
            ConnectionEvent::Reached(name) => {
                *node = Some(name);
                if *state == JobState::Queued {
                    *state = JobState::Starting;
                    self.poll_at = self.poll_at.min(now + FIRST_POLL);
                }
            }
            ConnectionEvent::Slots(slots) => {
                *state = JobState::Serving;
                self.has_worked = true;
                self.slots_per_job = if slots > 0 {
                    slots.into()
                } else {
                    self.slots_per_job
                };
                self.submit_after = self.submit_after.max(now + BACKLOG_LAG);
            }
            ConnectionEvent::Ended(end) => {
                let node = self.jobs.remove(&ticket).and_then(|(_, node)| node);
                self.on_end(now, node, end);
            }
        }
    }

    /// Decides what a job's end means for the next request.
    fn on_end(
        &mut self,
        now: Duration,
        node: Option<String>,
        ConnectionEnd {
            reason,
            cause,
            life,
        }: ConnectionEnd,
    ) {
        let weight = match reason {
            EndReason::Withdrawn => return,
            // If Slurm refuses a request that has never worked, it will refuse the next as well.
            EndReason::Refused | EndReason::Broken if node.is_none() && !self.has_worked => {
                MOST_FAILURES
            }
            EndReason::Refused | EndReason::Broken => 1,
            EndReason::Fatal | EndReason::Crashed => u32::from(life < Some(HEALTHY_LIFE)),
            EndReason::Unreachable | EndReason::Dismissed(_) => 0,
        };
        self.failures = if weight == 0 && life.is_some() {
            0
        } else {
            self.failures + weight
        };
        self.backoff.fail(life.unwrap_or_default());
        let delay = self.backoff.delay(LONGEST_DELAY);
        self.submit_after = now + delay;
        tracing::info!(?node, ?reason, failures = self.failures, retry_in = ?delay, "a job has ended");
        // Slurm would hand us the same node again, since it is the one that is free.
        if let (Some(node), EndReason::Fatal | EndReason::Dismissed(Dismissal::SetAside)) =
            (&node, reason)
        {
            self.excluded.insert(node.clone(), cause.clone());
        }
        let cause = match (node, self.excluded.last()) {
            (Some(node), _) => format!("{node}: {cause}"),
            (None, Some((node, why))) if weight > 0 => {
                format!("{cause}, after excluding {node}: {why}")
            }
            (None, _) => cause,
        };
        let ends_the_study = self.failures >= MOST_FAILURES && self.count(JobState::Serving) == 0;
        // A `Down` has named the cause already, if the agent was up.
        if self.last_cause.replace(cause.clone()).as_ref() != Some(&cause)
            && life.is_none()
            && !ends_the_study
        {
            self.actions
                .push(AllocatorAction::Tell(HostEvent::Notice(cause)));
        }
    }

    fn on_listing(&mut self, now: Duration, listing: Result<Vec<ListedJob>, String>) {
        self.poll_pause = (2 * self.poll_pause).min(LONGEST_POLL);
        self.poll_at = now + self.poll_pause;
        let queued: Vec<_> = match listing {
            Ok(jobs) => jobs.into_iter().filter(ListedJob::is_queued).collect(),
            Err(cause) => {
                return self
                    .show_waiting(Some(format!("Slurm does not say what is queued: {cause}")));
            }
        };
        let impossible = queued
            .iter()
            .find(|job| job.can_never_start() && !self.has_worked);
        if std::mem::replace(&mut self.looked_impossible, impossible.is_some())
            && let Some(ListedJob {
                partitions, reason, ..
            }) = impossible
        {
            self.failures = MOST_FAILURES;
            self.last_cause = Some(format!(
                "Slurm can never start the request in partition {partitions}: {reason}"
            ));
        }
        self.show_waiting(queue::describe(&queued));
    }

    fn show_waiting(&mut self, waiting: Option<String>) {
        if waiting != self.waiting {
            self.waiting.clone_from(&waiting);
            self.actions
                .push(AllocatorAction::Tell(HostEvent::Waiting(waiting)));
        }
    }
}
