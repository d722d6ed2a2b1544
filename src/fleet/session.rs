//! One agent's time in the study, from its setup to its end: messages both ways, and the heartbeat.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use tokio::io::{AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep};

use super::carrier::{Carrier, Remains, read_line};
use super::switchboard::{Order, Switchboard};
use crate::engine::{Dismissal, HostEvent, HostId};
use crate::wire::{FromAgent, Setup, ToAgent};

pub const LONGEST_MESSAGE: u64 = 64 << 20;
const BEATS_PER_LEASE: u32 = 6;
/// For killed processes to be gone, beyond the grace that they were given.
const MARGIN: Duration = Duration::from_secs(1);
/// For an agent to exit, beyond the grace of its attempts.
const EXIT_PATIENCE: Duration = Duration::from_secs(5);

/// The terms on which an agent joins.
pub struct Terms {
    pub setup: Setup,
    pub rented: bool,
    pub time_left: Option<Duration>,
}

#[derive(Debug, PartialEq)]
pub enum Ending {
    Closed,
    Dismissed(Dismissal),
    /// The agent cannot work on its host.
    Fatal(String),
    /// The agent went, and said why.
    Left(String),
    /// Its output ended with no explanation.
    Broke,
    Silent,
    /// It went because we sent no heartbeat.
    Lapsed,
}

pub struct Outcome {
    pub ending: Ending,
    /// How long it was up, if it came up.
    pub life: Option<Duration>,
    pub cause: String,
    /// The carrier had to be killed.
    pub abandoned: bool,
}

pub fn encode(message: &ToAgent, buffer: &mut Vec<u8>) {
    // These types have no map with keys other than text, which is all that could fail.
    if serde_json::to_writer(&mut *buffer, message).is_ok() {
        buffer.push(b'\n');
    }
}

struct Session<'a> {
    board: &'a Switchboard,
    host: HostId,
    terms: &'a Terms,
    is_up: AtomicBool,
    /// Heartbeats since the last message. Counting beats, not seconds, leaves out time that we spent suspended.
    unanswered: AtomicU32,
    /// While the coordinator has no room for a message nothing is read, which is no silence of the agent's.
    delivering: AtomicBool,
    /// The last heartbeat was so late that the lease may have run out.
    overslept: AtomicBool,
    beat: Notify,
}

/// Serves an agent that has said hello. `on_slots` hears each capacity after the coordinator was sent it.
pub async fn serve<F: Future>(
    board: &Switchboard,
    mut carrier: Carrier,
    terms: Terms,
    on_slots: impl Fn(u32) -> F,
) -> Outcome {
    let began = Instant::now();
    let (host, orders) = board.plug_in();
    let session = Session {
        board,
        host,
        terms: &terms,
        is_up: AtomicBool::new(false),
        unanswered: AtomicU32::new(0),
        delivering: AtomicBool::new(false),
        overslept: AtomicBool::new(false),
        beat: Notify::new(),
    };
    let ending = tokio::select! {
        biased;
        dismissal = session.write(&mut carrier.input, orders) => Ending::Dismissed(dismissal),
        () = session.watch_heartbeat() => Ending::Silent,
        () = board.closed() => Ending::Closed,
        // Last, so that a flood of reports cannot starve the heartbeat.
        ending = session.read(&mut carrier.output, on_slots) => ending,
    };
    let ending = if ending == Ending::Broke && session.overslept.load(Relaxed) { Ending::Lapsed } else { ending };
    board.unplug(host);
    let life = session.is_up.load(Relaxed).then(|| began.elapsed());
    let patience = if ending == Ending::Silent { Duration::ZERO } else { terms.setup.orphan_grace + EXIT_PATIENCE };
    let remains = carrier.finish(patience).await;
    let cause = cause(&ending, &remains, &terms.setup);
    if life.is_some() {
        let linger = linger(&ending, &remains, &terms.setup);
        board.tell(HostEvent::Down { host, cause: cause.clone(), linger }).await;
    }
    Outcome { ending, life, cause, abandoned: remains.status.is_none() }
}

impl Session<'_> {
    async fn write(&self, input: &mut ChildStdin, mut orders: mpsc::UnboundedReceiver<Order>) -> Dismissal {
        let mut lines = Vec::new();
        encode(&ToAgent::Setup(Box::new(self.terms.setup.clone())), &mut lines);
        loop {
            // Whole lines in one write, since `srun` stalls on split ones. After a failure the reader finds the cause.
            let _ = input.write_all(&lines).await;
            lines.clear();
            let mut next = tokio::select! {
                Some(order) = orders.recv() => Some(order),
                () = self.beat.notified() => Some(Order::Send(ToAgent::Ping)),
            };
            while let Some(order) = next {
                match order {
                    Order::Send(message) => encode(&message, &mut lines),
                    Order::Dismiss(dismissal) => return dismissal,
                }
                next = orders.try_recv().ok();
            }
        }
    }

    async fn read<F: Future>(&self, output: &mut BufReader<ChildStdout>, on_slots: impl Fn(u32) -> F) -> Ending {
        let mut ending = Ending::Broke;
        let mut line = Vec::new();
        while read_line(output, &mut line, LONGEST_MESSAGE).await {
            // Something that a login script left in the background may print here too.
            let message = serde_json::from_slice(&line).ok();
            line.clear();
            let Some(message) = message else { continue };
            self.unanswered.store(0, Relaxed);
            match message {
                FromAgent::Pong => {}
                FromAgent::Fatal(cause) => return Ending::Fatal(cause),
                FromAgent::Capacity(ref capacity) => {
                    let slots = capacity.slots;
                    self.deliver(message).await;
                    on_slots(slots).await;
                }
                FromAgent::Leaving(ref why) => {
                    ending = Ending::Left(why.clone());
                    self.deliver(message).await;
                }
                message => self.deliver(message).await,
            }
        }
        ending
    }

    async fn deliver(&self, message: FromAgent) {
        self.delivering.store(true, Relaxed);
        // Only now, so that a host whose agent refuses its setup never seems to have joined.
        if !self.is_up.load(Relaxed) {
            let Terms { setup, rented, time_left } = self.terms;
            let up =
                HostEvent::Up { host: self.host, name: setup.host.clone(), rented: *rented, time_left: *time_left };
            self.board.tell(up).await;
            self.is_up.store(true, Relaxed);
        }
        self.board.tell(HostEvent::Message(self.host, message)).await;
        self.delivering.store(false, Relaxed);
    }

    /// Returns when the agent has been silent for a whole lease.
    async fn watch_heartbeat(&self) {
        let Some(lease) = self.terms.setup.lease else { return std::future::pending().await };
        loop {
            let last_beat = Instant::now();
            sleep(lease / BEATS_PER_LEASE).await;
            self.overslept.store(last_beat.elapsed() >= lease, Relaxed);
            self.beat.notify_one();
            // Before its first message an agent may be waiting for a slow GPU driver, and has no runs to lose.
            let allowed = if self.is_up.load(Relaxed) { BEATS_PER_LEASE } else { 8 * BEATS_PER_LEASE };
            if !self.delivering.load(Relaxed) && self.unanswered.fetch_add(1, Relaxed) >= allowed {
                return;
            }
        }
    }
}

fn cause(ending: &Ending, remains: &Remains, setup: &Setup) -> String {
    match ending {
        Ending::Closed => "the study is over".to_owned(),
        Ending::Dismissed(Dismissal::Release) => "released".to_owned(),
        Ending::Dismissed(Dismissal::SetAside) => "set aside, since every run failed there".to_owned(),
        Ending::Fatal(cause) => cause.clone(),
        Ending::Left(why) if remains.errors.is_empty() => why.clone(),
        Ending::Left(why) => format!("{why} ({})", remains.describe()),
        Ending::Broke if remains.is_link_failure() => format!("the connection broke ({})", remains.describe()),
        Ending::Broke => format!("its agent ended ({})", remains.describe()),
        Ending::Lapsed => "its lease ran out while `tune` was suspended".to_owned(),
        Ending::Silent => format!("no answer for {}s", setup.lease.unwrap_or_default().as_secs()),
    }
}

/// How long the attempts of an agent that is no longer heard may live on.
fn linger(ending: &Ending, remains: &Remains, setup: &Setup) -> Duration {
    // A carrier that was killed says nothing about the far end.
    let agent_is_gone = remains.status.is_some_and(|status| status.code().is_some()) && !remains.is_link_failure();
    match ending {
        Ending::Dismissed(_) => Duration::ZERO,
        _ if agent_is_gone => setup.orphan_grace + MARGIN,
        _ => setup.lease.unwrap_or_default() + setup.orphan_grace + MARGIN,
    }
}
