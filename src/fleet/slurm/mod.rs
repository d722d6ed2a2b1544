//! Holds as many Slurm jobs as the backlog needs, and leaves none in the queue.

pub mod allocation;
mod job;
pub mod queue;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

use super::FleetConfig;
use super::backoff::{Backoff, HEALTHY_LIFE};
use super::greeting::{Failure, Kind};
use super::post::Post;
use super::session::{Ending, Outcome};
use super::switchboard::Switchboard;
use crate::engine::{Dismissal, HostEvent};
use crate::launch::slurm::tag;
use crate::spec::Slurm;
use crate::wire::Resources;
pub use job::explain_refusal;
use job::{End, News, Request, Ticket};

const FIRST_POLL: Duration = Duration::from_secs(2);
const LONGEST_POLL: Duration = Duration::from_secs(60);
const LONGEST_DELAY: Duration = Duration::from_secs(120);
/// For the coordinator to fill a new job's slots and tell us the backlog that is left.
const SETTLING: Duration = Duration::from_secs(1);
/// A place in the queue is dear, so a queued job outlives a short lull in the backlog.
const LULL: Duration = Duration::from_secs(30);
/// Failures in a row that end the study. One bad node should not.
const MOST_STRIKES: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Queued,
    Starting,
    Serving,
    Withdrawn,
}

struct Held {
    stage: Stage,
    wanted: Option<oneshot::Sender<()>>,
}

struct Renter<'a> {
    board: &'a Arc<Switchboard>,
    request: &'a Slurm,
    tag: String,
    jobs: BTreeMap<Ticket, Held>,
    tickets: Ticket,
    news: mpsc::UnboundedSender<(Ticket, News)>,
    slots_per_job: u64,
    /// Nodes, each with the cause.
    excluded: IndexMap<String, String>,
    has_worked: bool,
    backoff: Backoff,
    strikes: u32,
    last_cause: Option<String>,
    ask_after: Instant,
    lull_since: Option<Instant>,
    poll_at: Instant,
    poll_pause: Duration,
    /// The last poll found a job that can never start. One sighting may be of a reason that Slurm has yet to update.
    looked_impossible: bool,
    waiting: Option<String>,
}

pub async fn rent(board: &Arc<Switchboard>, request: &Slurm) {
    let (news, mut inbox) = mpsc::unbounded_channel();
    let mut renter = Renter::new(board, request, news);
    let exhaustion = board.unless_closed(renter.run(&mut inbox)).await;
    renter.withdraw(|_| true);
    while !renter.jobs.is_empty()
        && let Some((ticket, news)) = inbox.recv().await
    {
        if matches!(news, News::Ended(_)) {
            renter.jobs.remove(&ticket);
        }
    }
    if renter.tickets > 0 {
        // If Slurm cannot be reached, a job that is left ends as soon as it starts, for want of input.
        let _ = queue::clear(&renter.tag).await;
    }
    if let Some(cause) = exhaustion {
        board.tell(HostEvent::Exhausted(cause)).await;
    }
}

/// A guess, until the first job tells.
fn expected_slots(request: &Slurm, resources: &Resources) -> u64 {
    let on_gpus = u64::from(request.gpus_per_job / resources.gpus_per_run.max(1)) * u64::from(resources.runs_per_gpu);
    match resources.parallel.map(u64::from) {
        Some(parallel) if on_gpus == 0 => parallel,
        parallel => on_gpus.min(parallel.unwrap_or(u64::MAX)),
    }
    .max(1)
}

impl<'a> Renter<'a> {
    fn new(board: &'a Arc<Switchboard>, request: &'a Slurm, news: mpsc::UnboundedSender<(Ticket, News)>) -> Self {
        Self {
            board,
            request,
            tag: tag(&board.config.study_dir),
            jobs: BTreeMap::new(),
            tickets: 0,
            news,
            slots_per_job: expected_slots(request, &board.config.spec.resources),
            excluded: IndexMap::new(),
            has_worked: false,
            backoff: Backoff::default(),
            strikes: 0,
            last_cause: None,
            ask_after: Instant::now(),
            lull_since: None,
            poll_at: Instant::now(),
            poll_pause: FIRST_POLL,
            looked_impossible: false,
            waiting: None,
        }
    }

    /// Returns only when no job will come, with the cause.
    async fn run(&mut self, inbox: &mut mpsc::UnboundedReceiver<(Ticket, News)>) -> String {
        // We hold the study's lock, so any job with its tag was left by a `tune` that was killed.
        if let Ok(ids) = queue::clear(&self.tag).await
            && !ids.is_empty()
        {
            self.board
                .tell(HostEvent::Notice(format!("cancelled Slurm jobs left from before: {}", ids.join(", "))))
                .await;
        }
        let mut backlog = self.board.backlog.subscribe();
        loop {
            if self.strikes >= MOST_STRIKES && self.count(Stage::Serving) + self.count(Stage::Starting) == 0 {
                return self.last_cause.take().unwrap_or_default();
            }
            let runs = *backlog.borrow_and_update();
            self.match_backlog(runs);
            let is_queued = self.count(Stage::Queued) > 0;
            if !is_queued {
                self.show_waiting(None).await;
            }
            let lull_end = self.lull_since.map(|since| since + LULL);
            tokio::select! {
                biased;
                Some((ticket, news)) = inbox.recv() => self.hear(ticket, news).await,
                () = sleep_until(self.poll_at), if is_queued => self.poll().await,
                _ = backlog.changed() => {}
                () = sleep_until(self.ask_after), if self.needs_job(runs) => {}
                () = sleep_until(lull_end.unwrap_or(self.poll_at)), if lull_end.is_some() => {}
            }
        }
    }

    fn count(&self, stage: Stage) -> u64 {
        self.jobs.values().filter(|job| job.stage == stage).count() as u64
    }

    fn needs_job(&self, backlog: u64) -> bool {
        let coming = self.count(Stage::Queued) + self.count(Stage::Starting);
        self.jobs.len() < self.request.jobs as usize && backlog > coming.saturating_mul(self.slots_per_job)
    }

    fn match_backlog(&mut self, backlog: u64) {
        let now = Instant::now();
        while now >= self.ask_after && self.needs_job(backlog) {
            self.ask(now);
        }
        let is_lull = backlog == 0 && self.count(Stage::Queued) > 0;
        self.lull_since = is_lull.then(|| self.lull_since.unwrap_or(now));
        if self.lull_since.take_if(|since| now >= *since + LULL).is_some() {
            self.withdraw(|stage| stage == Stage::Queued);
        }
    }

    fn ask(&mut self, now: Instant) {
        let FleetConfig { spec, root, .. } = &self.board.config;
        let excluded: Vec<String> = self.excluded.keys().cloned().collect();
        let post = Post::job(self.request, &self.tag, &excluded, &spec.resources, root);
        let (wanted, withdrawal) = oneshot::channel();
        self.tickets += 1;
        self.jobs.insert(self.tickets, Held { stage: Stage::Queued, wanted: Some(wanted) });
        let request = Request { board: Arc::clone(self.board), post, ticket: self.tickets, news: self.news.clone() };
        tokio::spawn(request.run(withdrawal));
        (self.poll_at, self.poll_pause) = (now + FIRST_POLL, FIRST_POLL);
    }

    fn withdraw(&mut self, unwanted: impl Fn(Stage) -> bool) {
        for job in self.jobs.values_mut().filter(|job| unwanted(job.stage)) {
            *job = Held { stage: Stage::Withdrawn, wanted: None };
        }
    }

    async fn hear(&mut self, ticket: Ticket, news: News) {
        let Some(job) = self.jobs.get_mut(&ticket) else { return };
        match news {
            News::Granted if job.wanted.is_none() => {}
            News::Granted => {
                job.stage = Stage::Starting;
                self.poll_at = self.poll_at.min(Instant::now() + FIRST_POLL);
            }
            News::Slots(slots) => {
                job.stage = Stage::Serving;
                self.has_worked = true;
                self.slots_per_job = if slots > 0 { slots.into() } else { self.slots_per_job };
                self.ask_after = self.ask_after.max(Instant::now() + SETTLING);
            }
            News::Ended(end) => {
                self.jobs.remove(&ticket);
                self.weigh(*end).await;
            }
        }
    }

    /// Decides what a job's end means for the next request.
    async fn weigh(&mut self, End { grant, result }: End) {
        let life = result.as_ref().ok().and_then(|outcome| outcome.life);
        // Slurm would hand us the same node again, since it is the one that is free.
        let is_bad_node =
            matches!(result, Ok(Outcome { ending: Ending::Fatal(_) | Ending::Dismissed(Dismissal::SetAside), .. }));
        let (strikes, cause) = match result {
            Err(Failure { kind: Kind::Withdrawn, .. }) => return,
            Err(Failure { kind: Kind::Unreachable, cause }) => (0, cause),
            Err(Failure { cause, .. }) if grant.is_none() && !self.has_worked => (MOST_STRIKES, cause),
            Err(Failure { cause, .. }) => (1, cause),
            Ok(Outcome { ending: Ending::Fatal(_) | Ending::Broke, cause, .. }) if life < Some(HEALTHY_LIFE) => {
                (1, cause)
            }
            Ok(Outcome { cause, .. }) => (0, cause),
        };
        self.strikes = if strikes == 0 && life.is_some() { 0 } else { self.strikes + strikes };
        self.backoff.fail(life.unwrap_or_default());
        self.ask_after = Instant::now() + self.backoff.delay(LONGEST_DELAY);
        if let Some((_, node)) = grant.as_ref().filter(|_| is_bad_node) {
            self.excluded.insert(node.clone(), cause.clone());
        }
        let cause = match (&grant, self.excluded.last()) {
            (Some((_, node)), _) => format!("{node}: {cause}"),
            (None, Some((node, why))) if strikes > 0 => format!("{cause}, after excluding {node}: {why}"),
            (None, _) => cause,
        };
        let is_last_word = self.strikes >= MOST_STRIKES && self.count(Stage::Serving) == 0;
        // A `Down` has named the cause already, if the agent was up.
        if self.last_cause.replace(cause.clone()).as_ref() != Some(&cause) && life.is_none() && !is_last_word {
            self.board.tell(HostEvent::Notice(cause)).await;
        }
    }

    async fn poll(&mut self) {
        let listing = queue::tagged(&self.tag).await;
        self.poll_pause = (2 * self.poll_pause).min(LONGEST_POLL);
        self.poll_at = Instant::now() + self.poll_pause;
        let queued: Vec<_> = match listing {
            Ok(jobs) => jobs.into_iter().filter(queue::Job::is_queued).collect(),
            Err(cause) => return self.show_waiting(Some(format!("Slurm does not say what is queued: {cause}"))).await,
        };
        let impossible = queued.iter().find(|job| job.can_never_start() && !self.has_worked);
        if std::mem::replace(&mut self.looked_impossible, impossible.is_some())
            && let Some(job) = impossible
        {
            self.strikes = MOST_STRIKES;
            let (partition, reason) = (&job.partitions, &job.reason);
            self.last_cause = Some(format!("Slurm can never start the request in partition {partition}: {reason}"));
        }
        self.show_waiting(queue::describe(&queued)).await;
    }

    async fn show_waiting(&mut self, waiting: Option<String>) {
        if waiting != self.waiting {
            self.waiting.clone_from(&waiting);
            self.board.tell(HostEvent::Waiting(waiting)).await;
        }
    }
}
