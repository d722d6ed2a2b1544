use std::collections::BTreeMap;
use std::time::Duration;

use proptest::prelude::*;

use super::testing::{ended, seconds};
use crate::fleet::events::ConnectionEvent;
use crate::fleet::events::EndReason::{
    self, Broken, Crashed, Dismissed, Fatal, Refused, Unreachable, Withdrawn,
};
use crate::fleet::slurm::allocator::{Allocator, AllocatorAction, AllocatorInput, Ticket};
use crate::fleet::slurm::queue::ListedJob;
use crate::spec::Slurm;
use crate::wire::{Dismissal, HostEvent, Resources};

/// An allocator whose jobs have two GPUs each, with a record of what it has done.
#[derive(Default)]
struct TestCluster {
    allocator: Allocator,
    now: Duration,
    /// The jobs that have not ended, each with the nodes that it excludes.
    jobs: BTreeMap<Ticket, Vec<String>>,
    /// Why Slurm keeps a job queued, or `None` if it does not answer.
    reason: Option<&'static str>,
    polls: Vec<u64>,
    told: Vec<HostEvent>,
    given_up: Option<String>,
}

impl TestCluster {
    fn start(jobs: u32, backlog: u64) -> Self {
        let request = Slurm {
            jobs,
            gpus_per_job: 2,
            time: None,
            warn: None,
            options: Vec::new(),
            setup: None,
        };
        let allocator = Allocator::new(&request, &Resources::default());
        let mut cluster = Self {
            allocator,
            reason: Some("Priority"),
            ..Self::default()
        };
        cluster.handle(AllocatorInput::Backlog(backlog));
        cluster
    }

    fn handle(&mut self, input: AllocatorInput) {
        let mut answers = Vec::new();
        for action in self.allocator.handle(self.now, input) {
            match action {
                AllocatorAction::Submit {
                    ticket, excluded, ..
                } => drop(self.jobs.insert(ticket, excluded)),
                AllocatorAction::Withdraw(ticket) => {
                    self.jobs.remove(&ticket);
                    answers.push(AllocatorInput::Job(ticket, ended(Withdrawn, "", None)));
                }
                AllocatorAction::List => {
                    self.polls.push(self.now.as_secs());
                    let job =
                        |reason| ListedJob::parse(&format!("7|PENDING|{reason}|gpu|N/A|t|t"), "t");
                    let listing = self
                        .reason
                        .and_then(job)
                        .map(|job| vec![job])
                        .ok_or("it is down".to_owned());
                    answers.insert(0, AllocatorInput::Listing(listing));
                }
                AllocatorAction::Tell(event) => self.told.push(event),
                AllocatorAction::GiveUp(cause) => {
                    self.given_up = self.given_up.take().or(Some(cause))
                }
            }
        }
        answers.into_iter().for_each(|answer| self.handle(answer));
    }

    fn pass(&mut self, length: Duration) {
        let until = self.now + length;
        while let Some(deadline) = self
            .allocator
            .next_deadline()
            .filter(|at| *at <= until && self.given_up.is_none())
        {
            self.now = self.now.max(deadline);
            self.handle(AllocatorInput::Deadline);
            let is_met = self.given_up.is_some()
                || self
                    .allocator
                    .next_deadline()
                    .is_none_or(|next| next > self.now);
            assert!(is_met, "the driver would spin");
        }
        self.now = until;
    }

    fn tickets(&self) -> Vec<Ticket> {
        self.jobs.keys().copied().collect()
    }

    fn grant(&mut self, ticket: Ticket, node: &str) {
        self.handle(AllocatorInput::Job(
            ticket,
            ConnectionEvent::Reached(node.to_owned()),
        ));
    }

    fn serve(&mut self, ticket: Ticket, node: &str, slots: u32) {
        self.grant(ticket, node);
        self.handle(AllocatorInput::Job(ticket, ConnectionEvent::Slots(slots)));
    }

    fn end(&mut self, ticket: Ticket, reason: EndReason, life: Option<u64>) {
        assert!(
            self.jobs.remove(&ticket).is_some(),
            "job {ticket} was not asked for"
        );
        self.handle(AllocatorInput::Job(ticket, ended(reason, "why", life)));
    }
}

#[test]
fn jobs_follow_the_backlog_up_to_the_limit() {
    let held = |backlog| TestCluster::start(4, backlog).jobs.len();
    assert_eq!([0, 1, 2, 3, 1000].map(held), [0, 1, 1, 2, 4]);
}

#[test]
fn a_new_jobs_slots_are_filled_before_the_backlog_is_believed() {
    let mut cluster = TestCluster::start(4, 2);
    cluster.serve(1, "n1", 8);
    cluster.handle(AllocatorInput::Backlog(9));
    assert_eq!(cluster.tickets(), [1]);
    cluster.pass(seconds(1));
    assert_eq!(cluster.tickets(), [1, 2, 3]);
}

#[test]
fn the_queue_is_polled_ever_less_often_and_not_at_all_while_every_job_runs() {
    let mut cluster = TestCluster::start(1, 1);
    cluster.pass(seconds(200));
    cluster.serve(1, "n1", 2);
    cluster.pass(seconds(86_400));
    assert_eq!(cluster.polls, [2, 6, 14, 30, 62, 122, 182]);
    let queued = HostEvent::Waiting(Some("1 Slurm job queued: 7 (Priority)".to_owned()));
    assert_eq!(cluster.told, [queued, HostEvent::Waiting(None)]);
}

#[test]
fn a_queued_job_outlives_a_short_time_with_no_backlog() {
    let mut cluster = TestCluster::start(2, 4);
    cluster.grant(1, "n1");
    for backlog in [0, 1, 0] {
        cluster.handle(AllocatorInput::Backlog(backlog));
        cluster.pass(seconds(29));
        assert_eq!(cluster.tickets(), [1, 2]);
    }
    cluster.pass(seconds(1));
    assert_eq!(cluster.tickets(), [1]);
}

#[test]
fn preempted_jobs_are_replaced_for_ever() {
    let mut cluster = TestCluster::start(1, 10);
    for ticket in 1..200 {
        cluster.serve(ticket, "n1", 2);
        cluster.pass(seconds(600));
        cluster.end(
            ticket,
            if ticket % 2 == 0 {
                Unreachable
            } else {
                Crashed
            },
            Some(600),
        );
        cluster.pass(seconds(1));
    }
    assert_eq!((cluster.given_up, &cluster.jobs[&200]), (None, &Vec::new()));
}

#[test]
fn a_controller_that_is_down_is_asked_ever_less_often_and_named_once() {
    let mut cluster = TestCluster::start(1, 1);
    let mut delays = Vec::new();
    for ticket in 1..=20 {
        cluster.end(ticket, Unreachable, None);
        let delay = cluster.allocator.next_deadline().unwrap() - cluster.now;
        cluster.pass(delay);
        delays.push(delay.as_secs());
    }
    assert_eq!(
        (&delays[..9], delays[19]),
        (&[0, 1, 2, 4, 8, 16, 32, 64, 120][..], 120)
    );
    assert_eq!(cluster.told, [HostEvent::Notice("why".to_owned())]);
    cluster.reason = None;
    cluster.pass(seconds(3600));
    let unknown = HostEvent::Waiting(Some(
        "Slurm does not say what is queued: it is down".to_owned(),
    ));
    assert_eq!(
        (&cluster.told[1..], cluster.given_up),
        (&[unknown][..], None)
    );
}

#[test]
fn a_refusal_ends_the_study_only_if_the_request_has_never_worked() {
    let mut cluster = TestCluster::start(2, 4);
    cluster.end(1, Refused, None);
    assert_eq!(
        (cluster.given_up.as_deref(), cluster.told),
        (Some("why"), Vec::new())
    );
    let mut cluster = TestCluster::start(1, 4);
    cluster.serve(1, "n1", 2);
    cluster.end(1, Unreachable, Some(600));
    cluster.pass(seconds(1));
    cluster.end(2, Refused, None);
    assert_eq!(cluster.given_up, None);
}

#[test]
fn three_jobs_in_a_row_without_an_agent_end_the_study_once_none_serves() {
    let mut cluster = TestCluster::start(2, 10);
    cluster.serve(1, "n1", 2);
    for ticket in 2..5 {
        cluster.pass(seconds(10));
        cluster.grant(ticket, "n2");
        cluster.end(ticket, Broken, None);
    }
    assert_eq!(cluster.given_up, None);
    cluster.end(1, Crashed, Some(5));
    assert_eq!(cluster.given_up.as_deref(), Some("n1: why"));
}

#[test]
fn bad_nodes_are_excluded_and_named_when_no_other_is_left() {
    let mut cluster = TestCluster::start(1, 10);
    let ends = [
        ("n1", Dismissed(Dismissal::Release)),
        ("n2", Dismissed(Dismissal::SetAside)),
        ("n3", Fatal),
    ];
    for (ticket, (node, reason)) in (1..).zip(ends) {
        cluster.serve(ticket, node, 2);
        cluster.end(ticket, reason, Some(5));
        cluster.pass(seconds(10));
    }
    assert_eq!(cluster.jobs[&4], ["n2", "n3"]);
    for ticket in [4, 5] {
        cluster.end(ticket, Refused, None);
        cluster.pass(seconds(10));
    }
    assert_eq!(
        cluster.given_up.as_deref(),
        Some("why, after excluding n3: why")
    );
}

#[test]
fn a_reason_that_never_lifts_must_be_seen_twice_in_a_row() {
    let mut cluster = TestCluster::start(1, 1);
    for (reason, until_next_poll) in [
        ("BadConstraints", 2),
        ("Priority", 4),
        ("PartitionTimeLimit", 8),
    ] {
        cluster.reason = Some(reason);
        cluster.pass(seconds(until_next_poll));
    }
    assert_eq!((cluster.polls.len(), &cluster.given_up), (3, &None));
    cluster.pass(seconds(16));
    assert_eq!(
        cluster.given_up.unwrap(),
        "Slurm can never start the request in partition gpu: PartitionTimeLimit"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
    #[test]
    fn whatever_happens_jobs_stay_within_the_limit_and_a_backlog_gets_one(
        steps in prop::collection::vec((0..5, 0..12u64), 0..60),
    ) {
        let mut cluster = TestCluster::start(3, 5);
        for (step, number) in steps {
            let reason = [Unreachable, Refused, Broken, Fatal, Crashed, Dismissed(Dismissal::Release)][number as usize % 6];
            match (step, cluster.tickets().get(number as usize % 3).copied()) {
                (0, _) => cluster.handle(AllocatorInput::Backlog(number / 2)),
                (1, Some(ticket)) => cluster.grant(ticket, "n1"),
                (2, Some(ticket)) => cluster.serve(ticket, "n1", number as u32),
                (3, Some(ticket)) => cluster.end(ticket, reason, (number >= 6).then_some(4 * number)),
                _ => cluster.pass(seconds(number * number)),
            }
            prop_assert!(cluster.jobs.len() <= 3);
        }
        cluster.handle(AllocatorInput::Backlog(1));
        cluster.pass(seconds(120));
        prop_assert!(cluster.given_up.is_some() || !cluster.jobs.is_empty());
    }
}
