//! Keeps an agent at each post that is known from the start, and says when none is left.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::backoff::Backoff;
use super::greeting::{Failure, Greeting, Kind};
use super::post::{Post, Route};
use super::session::{Ending, Outcome, Terms, serve};
use super::slurm::queue;
use super::switchboard::Switchboard;
use crate::engine::HostEvent;

/// Failures in a row after which a post is given up, unless it is an ssh host: those come back from reboots.
const MOST_FAILURES: u32 = 5;
const SLOW_LOGIN: Duration = Duration::from_secs(2);
const LONGEST_DELAY: Duration = Duration::from_secs(15);
/// Sites ban an address that keeps failing to log in.
const DELAY_AFTER_REFUSAL: Duration = Duration::from_secs(600);
const LONGEST_DELAY_WHEN_BROKEN: Duration = Duration::from_secs(120);

#[derive(Clone, PartialEq)]
enum Standing {
    /// Not heard from yet, or it has worked and is expected back.
    Awaited,
    Up,
    /// The study does not wait for it, for this cause. It may still be tried while others work.
    Hopeless(String),
}

struct Roster {
    names: Vec<String>,
    is_only_local: bool,
    standings: Vec<Standing>,
    /// The last cause that the user was told for each post.
    told: Vec<Option<String>>,
    is_waiting: bool,
    exhausted: bool,
}

struct Keeper {
    board: Arc<Switchboard>,
    roster: Arc<Mutex<Roster>>,
    post: Post,
    index: usize,
}

pub async fn keep(board: &Arc<Switchboard>, posts: Vec<Post>) {
    let roster = Arc::new(Mutex::new(Roster {
        names: posts.iter().map(|post| post.name.clone()).collect(),
        is_only_local: matches!(&posts[..], [only] if only.is_local()),
        standings: vec![Standing::Awaited; posts.len()],
        told: vec![None; posts.len()],
        is_waiting: false,
        exhausted: false,
    }));
    let keeper = |(index, post)| Keeper { board: Arc::clone(board), roster: Arc::clone(&roster), post, index }.run();
    posts.into_iter().enumerate().map(keeper).collect::<JoinSet<()>>().join_all().await;
}

impl Keeper {
    async fn run(self) {
        let over_ssh = matches!(self.post.route, Route::Ssh { .. });
        let (mut backoff, mut has_worked) = (Backoff::default(), false);
        self.report(Standing::Awaited, None).await;
        loop {
            let tried = self.try_once(backoff.failures() == 0).await;
            if self.board.is_closed() {
                return;
            }
            let life = tried.as_ref().ok().and_then(|outcome| outcome.life);
            has_worked |= life.is_some();
            backoff.fail(life.unwrap_or_default());
            let dismissed = matches!(tried, Ok(Outcome { ending: Ending::Dismissed(_), .. }));
            let Failure { kind, cause } = tried.map_or_else(|failure| failure, as_failure);
            let given_up =
                dismissed || (!over_ssh && (kind != Kind::Unreachable || backoff.failures() >= MOST_FAILURES));
            let hopeless = given_up || (over_ssh && !has_worked);
            // A `Down` has named the cause already, if the agent was up and is expected back.
            let news = (life.is_none() || kind == Kind::Broken || (given_up && !dismissed)).then_some(cause.as_str());
            self.report(if hopeless { Standing::Hopeless(cause.clone()) } else { Standing::Awaited }, news).await;
            let delay = match kind {
                Kind::Refused if !has_worked || backoff.failures() > MOST_FAILURES => DELAY_AFTER_REFUSAL,
                Kind::Refused | Kind::Broken => LONGEST_DELAY + backoff.delay(LONGEST_DELAY_WHEN_BROKEN),
                Kind::Unreachable | Kind::Withdrawn => backoff.delay(LONGEST_DELAY),
            };
            if given_up || self.board.unless_closed(sleep(delay)).await.is_none() {
                return;
            }
        }
    }

    async fn try_once(&self, is_first: bool) -> Result<Outcome, Failure> {
        let board = &self.board;
        let has_answered = AtomicBool::new(false);
        let until_closed = async {
            // Otherwise a short study could end before a host that is down has timed out, and never name it.
            let slow = is_first && !self.post.is_local() && board.unless_closed(sleep(SLOW_LOGIN)).await.is_some();
            if slow && !has_answered.load(Relaxed) {
                board.tell(HostEvent::Notice(format!("{} has not answered yet", self.post.name))).await;
            }
            board.closed().await;
        };
        let on_mark = |_: &_| has_answered.store(true, Relaxed);
        let greeted = Greeting::new(&self.post, &board.binary).run(until_closed, on_mark).await?;
        let time_left = match &self.post.within_job {
            Some(job) => board.unless_closed(queue::time_left(job)).await.flatten(),
            None => None,
        };
        let terms = Terms { setup: self.post.agent_setup(&board.config, greeted.root), rented: false, time_left };
        Ok(serve(board, greeted.carrier, terms, |_| self.report(Standing::Up, None)).await)
    }

    /// The lock is held while the coordinator is told, so that it hears of changes in their order.
    async fn report(&self, standing: Standing, news: Option<&str>) {
        let mut roster = self.roster.lock().await;
        for event in roster.update(self.index, standing, news) {
            self.board.tell(event).await;
        }
    }
}

fn as_failure(outcome: Outcome) -> Failure {
    let kind = if matches!(outcome.ending, Ending::Fatal(_)) { Kind::Broken } else { Kind::Unreachable };
    Failure { kind, cause: outcome.cause }
}

impl Roster {
    fn update(&mut self, index: usize, standing: Standing, news: Option<&str>) -> Vec<HostEvent> {
        if self.exhausted {
            return Vec::new();
        }
        if standing == Standing::Up {
            self.told[index] = None;
        }
        self.standings[index] = standing;
        if let Some(cause) = self.exhaustion() {
            self.exhausted = true;
            return vec![HostEvent::Exhausted(cause)];
        }
        let mut events = Vec::new();
        if let Some(cause) = news.filter(|cause| self.told[index].as_deref() != Some(cause)) {
            self.told[index] = Some(cause.to_owned());
            events.push(HostEvent::Notice(format!("{}: {cause}", self.names[index])));
        }
        let waiting = self.awaited();
        if std::mem::replace(&mut self.is_waiting, waiting.is_some()) != self.is_waiting {
            events.push(HostEvent::Waiting(waiting));
        }
        events
    }

    fn exhaustion(&self) -> Option<String> {
        let cause = |(name, standing): (&String, &Standing)| match standing {
            Standing::Hopeless(cause) if self.is_only_local => Some(cause.clone()),
            Standing::Hopeless(cause) => Some(format!("\n  {name}: {cause}")),
            Standing::Awaited | Standing::Up => None,
        };
        let causes = self.names.iter().zip(&self.standings).map(cause).collect::<Option<String>>()?;
        Some(if self.is_only_local { causes } else { format!("no host can be used{causes}") })
    }

    fn awaited(&self) -> Option<String> {
        if self.is_only_local || self.standings.contains(&Standing::Up) {
            return None;
        }
        let awaited = self.names.iter().zip(&self.standings).filter(|(_, standing)| **standing == Standing::Awaited);
        Some(format!("connecting to {}", awaited.map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ")))
    }
}
