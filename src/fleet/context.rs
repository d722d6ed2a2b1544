//! What the fleet's tasks share: the channels to the coordinator and to each session, the clock, and the signal to close.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

use crate::launch::OwnBinary;
use crate::spec::Spec;
use crate::wire::{CodeSnapshot, Dismissal, HostEvent, HostId, ToAgent};

pub struct FleetConfig {
    pub snapshot: Option<CodeSnapshot>,
    /// The study file's folder, absolute.
    pub root: PathBuf,
    /// The study directory, absolute.
    pub study_dir: PathBuf,
    /// The text in the study's `lock` file that is this process's alone.
    pub owner_token: String,
}

pub enum SessionCommand {
    Send(ToAgent),
    Dismiss(Dismissal),
    Reconfigure(Arc<Spec>),
}

pub struct FleetContext {
    pub config: FleetConfig,
    /// Tells the study from every other.
    pub study: String,
    pub spec: watch::Sender<Arc<Spec>>,
    pub binary: OwnBinary,
    pub backlog: watch::Sender<u64>,
    began: Instant,
    closing: watch::Sender<bool>,
    events: mpsc::Sender<HostEvent>,
    /// Unbounded, but the coordinator sends an agent only a few messages for each slot before it hears back.
    sessions: Mutex<HashMap<HostId, mpsc::UnboundedSender<SessionCommand>>>,
    next_host: AtomicU32,
    notices_told: Mutex<HashSet<String>>,
}

/// No state behind the fleet's mutexes can be left half changed, so a poisoned one is still good.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl FleetContext {
    pub fn new(
        config: FleetConfig,
        study: String,
        spec: Arc<Spec>,
        events: mpsc::Sender<HostEvent>,
    ) -> Self {
        Self {
            config,
            study,
            spec: watch::Sender::new(spec),
            binary: OwnBinary::find(),
            backlog: watch::Sender::new(0),
            began: Instant::now(),
            closing: watch::Sender::new(false),
            events,
            sessions: Mutex::default(),
            next_host: AtomicU32::new(0),
            notices_told: Mutex::default(),
        }
    }

    /// The state machines' time, which is how long the fleet has run.
    pub fn now(&self) -> Duration {
        self.began.elapsed()
    }

    /// Never returns if there is no deadline.
    pub async fn sleep_until(&self, deadline: Option<Duration>) {
        let Some(deadline) = deadline else {
            return std::future::pending().await;
        };
        tokio::time::sleep_until(self.began + deadline).await;
    }

    pub fn register(&self) -> (HostId, mpsc::UnboundedReceiver<SessionCommand>) {
        let host = HostId(self.next_host.fetch_add(1, Ordering::Relaxed));
        let (sender, receiver) = mpsc::unbounded_channel();
        let mut sessions = lock(&self.sessions);
        sessions.retain(|_, session| !session.is_closed());
        sessions.insert(host, sender);
        (host, receiver)
    }

    pub fn command(&self, host: HostId, command: SessionCommand) {
        if let Some(session) = lock(&self.sessions).get(&host) {
            let _ = session.send(command);
        }
    }

    pub fn send_to_all(&self, message: &ToAgent) {
        for session in lock(&self.sessions).values() {
            let _ = session.send(SessionCommand::Send(message.clone()));
        }
    }

    /// A session that registers too late to be told finds the new study file in `spec`.
    pub fn reconfigure(&self, spec: Arc<Spec>) {
        self.spec.send_replace(Arc::clone(&spec));
        for session in lock(&self.sessions).values() {
            let _ = session.send(SessionCommand::Reconfigure(Arc::clone(&spec)));
        }
    }

    /// Waits for room in the channel, but not once the fleet closes, when nobody may be reading it.
    pub async fn tell(&self, event: HostEvent) {
        self.unless_closed(self.events.send(event)).await;
    }

    /// For a notice that many hosts may give alike.
    pub async fn tell_once(&self, notice: &str) {
        if lock(&self.notices_told).insert(notice.to_owned()) {
            self.tell(HostEvent::Notice(notice.to_owned())).await;
        }
    }

    pub fn close(&self) {
        self.closing.send_replace(true);
    }

    pub async fn closed(&self) {
        let _ = self.closing.subscribe().wait_for(|closing| *closing).await;
    }

    pub async fn unless_closed<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            done = work => Some(done),
            () = self.closed() => None,
        }
    }
}
