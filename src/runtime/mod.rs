//! The loop that joins the engine to the clock, the study directory and the agents.

mod clock;
mod proposer;
mod signals;
mod store;

use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior};

pub use store::Store;

use self::clock::Clock;
use self::proposer::Proposer;
use self::signals::Signals;
use crate::engine::{Engine, HostEvent, Input, Output};
use crate::fleet::{Fleet, FleetConfig};
use crate::journal::JournalError;
use crate::study::Millis;
use crate::wire::FromAgent;

/// How often curves are written, the journal is synced and the display is redrawn.
const HEARTBEAT: Duration = Duration::from_millis(250);
/// Agents wait when this many of their messages are unread.
const UNREAD_MESSAGES: usize = 64;

/// Whoever shows the study's progress. It must not block.
pub trait Watcher {
    fn on_outputs(&mut self, engine: &Engine, outputs: &[Output]);
    fn on_heartbeat(&mut self, engine: &Engine, now: Millis);
}

#[derive(Debug, thiserror::Error)]
pub enum RuntimeError {
    #[error("{0}\n  = hint: what was recorded is safe; once this is put right, the same command goes on from there")]
    Storage(#[from] JournalError),
    #[error("cannot set up the event loop: {0}")]
    Setup(#[from] std::io::Error),
}

/// Runs the study until it closes, and returns the first signal that asked it to, if any.
pub fn run(
    engine: &mut Engine,
    store: Store,
    config: FleetConfig,
    watcher: &mut dyn Watcher,
) -> Result<Option<i32>, RuntimeError> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut signals = Signals::listen()?;
        let proposer = Proposer::start(engine.study())?;
        let (sender, events) = mpsc::channel(UNREAD_MESSAGES);
        let clock = Clock::starting_at(engine.study().now, 2 * HEARTBEAT);
        let mut runtime = Runtime { engine, store, fleet: Fleet::start(config, sender), proposer, clock, watcher };
        let outcome = runtime.drive(events, &mut signals).await;
        runtime.fleet.close().await;
        outcome.map(|()| signals.first).map_err(RuntimeError::from)
    })
}

struct Runtime<'a> {
    engine: &'a mut Engine,
    store: Store,
    fleet: Fleet,
    proposer: Proposer,
    clock: Clock,
    watcher: &'a mut dyn Watcher,
}

impl Runtime<'_> {
    async fn drive(
        &mut self,
        mut events: mpsc::Receiver<HostEvent>,
        signals: &mut Signals,
    ) -> Result<(), JournalError> {
        let mut heartbeat = tokio::time::interval_at(Instant::now() + HEARTBEAT, HEARTBEAT);
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        self.handle(Input::Deadline)?;
        while let Some(deadline) = self.engine.next_deadline() {
            // A later deadline is looked at again by the next heartbeat, which spares most inputs a timer.
            let wait = Duration::from_millis(deadline.saturating_sub(self.clock.now()));
            tokio::select! {
                biased;
                () = signals.next() => self.handle(Input::Interrupt)?,
                _ = heartbeat.tick() => {
                    self.store.write_back()?;
                    self.watcher.on_heartbeat(self.engine, self.clock.now());
                }
                input = self.proposer.next() => self.handle(input)?,
                Some(event) = events.recv() => match event {
                    HostEvent::Message(_, FromAgent::Log(attempt, chunk)) => {
                        self.store.append_log(self.engine.study(), attempt, &chunk)?;
                    }
                    event => self.handle(Input::Host(event))?,
                },
                () = async { tokio::time::sleep(wait).await }, if wait <= HEARTBEAT => self.handle(Input::Deadline)?,
            }
        }
        self.store.close()
    }

    fn handle(&mut self, input: Input) -> Result<(), JournalError> {
        let outputs = self.engine.handle(self.clock.now(), input);
        // Nobody hears of a decision that a crash could still take back.
        self.store.write(&outputs)?;
        self.watcher.on_outputs(self.engine, &outputs);
        let mut recalls = Vec::new();
        for output in outputs {
            match output {
                Output::Send(host, message) => self.fleet.send(host, message),
                Output::Dismiss(host, why) => self.fleet.dismiss(host, why),
                Output::Propose(proposal) => self.proposer.submit(proposal),
                Output::Recall(run) => recalls.push(Input::Recalled(run, self.store.curve(run)?)),
                Output::Record(_) | Output::Store(..) | Output::Notice(_) => {}
            }
        }
        self.fleet.set_backlog(self.engine.backlog());
        recalls.into_iter().try_for_each(|recall| self.handle(recall))
    }
}
