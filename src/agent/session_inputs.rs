//! All that an agent waits for from outside: the coordinator's messages, the end of its lease, and signals.

use std::future::pending;
use std::io;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc;
use tokio::time::sleep_until;

use super::deadline::after;
use super::stdio::Stdio;
use crate::wire::ToAgent;

/// The link may be cut before the setup brings a lease, and the agent must not wait for ever then.
const SETUP_TIMEOUT: Duration = Duration::from_secs(600);

pub enum SessionInput {
    Message(ToAgent),
    Unreadable(String),
    Signal(libc::c_int),
    /// A scheduler's warning that the job will soon end.
    Warning(libc::c_int),
    /// The coordinator is gone.
    End,
}

pub struct SessionInputs {
    lines: Lines<BufReader<Stdio>>,
    signals: [Signal; 5],
    output_failed: mpsc::Receiver<()>,
    lease: Option<Duration>,
    expiry: Option<std::time::Instant>,
    ended: bool,
}

impl SessionInputs {
    /// `output_failed` closes when the agent's output has.
    pub fn open(output_failed: mpsc::Receiver<()>) -> io::Result<Self> {
        Ok(Self {
            lines: BufReader::new(Stdio::input()?).lines(),
            signals: [
                signal(SignalKind::terminate())?,
                signal(SignalKind::interrupt())?,
                signal(SignalKind::hangup())?,
                signal(SignalKind::user_defined1())?,
                signal(SignalKind::user_defined2())?,
            ],
            output_failed,
            lease: None,
            expiry: Some(after(SETUP_TIMEOUT)),
            ended: false,
        })
    }

    pub fn set_lease(&mut self, lease: Option<Duration>) {
        self.lease = lease;
        self.renew_lease();
    }

    fn renew_lease(&mut self) {
        self.expiry = self.lease.map(after);
    }

    pub async fn next(&mut self) -> SessionInput {
        let [terminate, interrupt, hang_up, user_1, user_2] = &mut self.signals;
        let expired = async {
            match self.expiry {
                Some(expiry) => sleep_until(expiry.into()).await,
                None => pending().await,
            }
        };
        let line = tokio::select! {
            biased;
            _ = terminate.recv() => return SessionInput::Signal(libc::SIGTERM),
            _ = interrupt.recv() => return SessionInput::Signal(libc::SIGINT),
            _ = hang_up.recv() => return SessionInput::Signal(libc::SIGHUP),
            _ = user_1.recv() => return SessionInput::Warning(libc::SIGUSR1),
            _ = user_2.recv() => return SessionInput::Warning(libc::SIGUSR2),
            line = self.lines.next_line(), if !self.ended => line.ok().flatten(),
            _ = self.output_failed.recv(), if !self.ended => None,
            () = expired, if !self.ended => None,
        };
        self.renew_lease();
        match line.map(|line| serde_json::from_str(&line)) {
            Some(Ok(message)) => SessionInput::Message(message),
            Some(Err(error)) if !error.is_eof() => SessionInput::Unreadable(error.to_string()),
            _ => {
                self.ended = true;
                SessionInput::End
            }
        }
    }
}
