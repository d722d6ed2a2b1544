//! The one queue of messages to the coordinator, and the waits that keep it short.

use std::cell::{Cell, RefCell};

use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{Mutex, MutexGuard, Notify};

use crate::wire::FromAgent;

/// Senders of reports wait while this many bytes are queued, so that a slow link slows the runs and fills no memory.
const FULL: usize = 64 * 1024;

#[derive(Default)]
pub struct Outbox {
    queue: RefCell<Vec<u8>>,
    writing: Cell<bool>,
    closed: Cell<bool>,
    filled: Notify,
    /// Wakes every waiter after each write, so that each gets one turn however eager the others are.
    written: Notify,
    log_turn: Mutex<()>,
    message_bytes: usize,
}

impl Outbox {
    pub fn new() -> Self {
        // `srun` passes output on in pieces of 1 KiB, and holds a line that spans several back for tens of ms.
        let message_bytes = if std::env::var_os("SLURM_STEP_ID").is_some() {
            1000
        } else {
            16 * 1024
        };
        // The login shell may have printed half a line, which would spoil the first message.
        Self {
            queue: RefCell::new(b"\n".to_vec()),
            message_bytes,
            ..Self::default()
        }
    }

    /// How long a line of reports or of a log should be at most.
    pub fn message_bytes(&self) -> usize {
        self.message_bytes
    }

    pub fn send(&self, message: &FromAgent) {
        if !self.closed.get() {
            let mut queue = self.queue.borrow_mut();
            serde_json::to_writer(&mut *queue, message).expect("messages have only string keys");
            queue.push(b'\n');
            self.filled.notify_one();
        }
    }

    /// Adds a line to the coordinator's diagnostic log. It must hold no value of `[env]`.
    pub fn trace(&self, line: impl Into<String>) {
        self.send(&FromAgent::Trace(line.into()));
    }

    /// Waits for a turn to send reports.
    pub async fn room(&self) {
        if self.queue.borrow().len() >= FULL {
            self.written.notified().await;
        }
    }

    /// Waits for a turn to send a piece of a log. Each write carries one piece at most, so logs cannot delay a verdict.
    pub async fn room_for_log(&self) -> MutexGuard<'_, ()> {
        let turn = self.log_turn.lock().await;
        if !self.queue.borrow().is_empty() {
            self.written.notified().await;
        }
        turn
    }

    pub async fn emptied(&self) {
        while !self.closed.get() && (self.writing.get() || !self.queue.borrow().is_empty()) {
            self.written.notified().await;
        }
    }

    /// Drops all that is queued and all that follows, since no one will read it.
    pub fn close(&self) {
        self.closed.set(true);
        self.queue.take();
        self.written.notify_waiters();
    }

    pub fn is_closed(&self) -> bool {
        self.closed.get()
    }

    /// Returns when the output fails.
    pub async fn write_to(&self, mut output: impl AsyncWrite + Unpin) {
        loop {
            self.filled.notified().await;
            let lines = self.queue.take();
            self.writing.set(true);
            if output.write_all(&lines).await.is_err() {
                return self.close();
            }
            self.writing.set(false);
            self.written.notify_waiters();
        }
    }
}
