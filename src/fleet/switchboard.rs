//! What the fleet's tasks share: the way to the coordinator, the way to each agent, and the signal to close.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::{mpsc, watch};

use super::FleetConfig;
use crate::engine::{Dismissal, HostEvent, HostId};
use crate::launch::OwnBinary;
use crate::wire::ToAgent;

pub enum Order {
    Send(ToAgent),
    Dismiss(Dismissal),
}

pub struct Switchboard {
    pub config: FleetConfig,
    pub binary: OwnBinary,
    pub backlog: watch::Sender<u64>,
    closing: watch::Sender<bool>,
    events: mpsc::Sender<HostEvent>,
    /// Unbounded, but the coordinator sends an agent only a few messages for each slot before it hears back.
    agents: Mutex<HashMap<HostId, mpsc::UnboundedSender<Order>>>,
    next_host: AtomicU32,
}

/// No state behind these locks can be left half changed, so a poisoned one is still good.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Switchboard {
    pub fn new(config: FleetConfig, events: mpsc::Sender<HostEvent>) -> Self {
        Self {
            config,
            binary: OwnBinary::find(),
            backlog: watch::Sender::new(0),
            closing: watch::Sender::new(false),
            events,
            agents: Mutex::default(),
            next_host: AtomicU32::new(0),
        }
    }

    pub fn plug_in(&self) -> (HostId, mpsc::UnboundedReceiver<Order>) {
        let host = HostId(self.next_host.fetch_add(1, Ordering::Relaxed));
        let (sender, receiver) = mpsc::unbounded_channel();
        lock(&self.agents).insert(host, sender);
        (host, receiver)
    }

    pub fn unplug(&self, host: HostId) {
        lock(&self.agents).remove(&host);
    }

    pub fn order(&self, host: HostId, order: Order) {
        if let Some(agent) = lock(&self.agents).get(&host) {
            let _ = agent.send(order);
        }
    }

    /// Waits for room in the channel, but not once the fleet closes, when nobody may be reading it.
    pub async fn tell(&self, event: HostEvent) {
        self.unless_closed(self.events.send(event)).await;
    }

    pub fn close(&self) {
        self.closing.send_replace(true);
    }

    pub fn is_closed(&self) -> bool {
        *self.closing.borrow()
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
