//! All that a supervisor waits for: its agent's messages, the end of that agent, and signals.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use super::messages::{FromSupervisor, SupervisorSettings, ToSupervisor, encode};
use super::relay;
use crate::agent::platform;
use crate::agent::signals::{ENDING_SIGNALS, WARNING_SIGNALS};

pub enum SupervisorInput {
    Message(ToSupervisor),
    /// A child has ended, or `seen` has changed.
    Signal,
    /// The agent is gone, or done with this supervisor.
    Orphaned,
}

/// When the supervisor got each kind of signal.
#[derive(Default)]
pub struct SeenSignals {
    /// The first signal that asked this process to end.
    pub ending: Option<(libc::c_int, Instant)>,
    /// The latest of a scheduler's warnings that the job will soon end.
    pub warning: Option<(libc::c_int, Instant)>,
    /// A warning that the agent got, and that has not been dealt with.
    pub relayed: Option<(libc::c_int, Instant)>,
    pub continued: Option<Instant>,
}

pub struct SupervisorInputs {
    pub seen: SeenSignals,
    channel: BufReader<UnixStream>,
    signals: SignalDelivery<UnixStream, SignalOnly>,
    orphaned: bool,
}

impl SupervisorInputs {
    /// Signals are caught rather than blocked or ignored, because only handlers are not inherited by the runs.
    pub fn open() -> io::Result<(Self, SupervisorSettings)> {
        let (read_end, write_end) = UnixStream::pair()?;
        // With a handler for SIGXFSZ, a write past `ulimit -f` only fails.
        let others = [libc::SIGCHLD, libc::SIGCONT, libc::SIGXFSZ];
        let caught = ENDING_SIGNALS
            .into_iter()
            .chain(WARNING_SIGNALS)
            .chain(relay::carriers())
            .chain(others);
        let signals = SignalDelivery::with_pipe(read_end, write_end, SignalOnly, caught)?;
        let channel = BufReader::new(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?));
        let mut inputs = Self {
            seen: SeenSignals::default(),
            channel,
            signals,
            orphaned: false,
        };
        let settings = inputs.read_line().ok_or(io::ErrorKind::InvalidInput)?;
        Ok((inputs, settings))
    }

    pub fn is_orphaned(&self) -> bool {
        self.orphaned
    }

    /// A failure is ignored here, since `next` reports an agent that is gone.
    pub fn send(&mut self, message: &FromSupervisor) {
        let _ = self.channel.get_mut().write_all(&encode(message));
    }

    /// `None` at the deadline. A signal is always returned before a message that was sent after it.
    pub fn next(&mut self, deadline: Option<Instant>) -> Option<SupervisorInput> {
        self.next_unless(deadline, &[])
    }

    /// As `next`, and `None` too once one of the `others` can be read.
    pub fn next_unless(
        &mut self,
        deadline: Option<Instant>,
        others: &[BorrowedFd],
    ) -> Option<SupervisorInput> {
        loop {
            let has_message = (!self.orphaned && !self.channel.buffer().is_empty())
                || self.wait(deadline, others);
            if self.take_signals() {
                return Some(SupervisorInput::Signal);
            }
            if has_message {
                let message = self.read_line();
                self.orphaned = message.is_none();
                return Some(message.map_or(SupervisorInput::Orphaned, SupervisorInput::Message));
            }
            if deadline.is_some_and(|deadline| deadline <= Instant::now())
                || others.iter().any(platform::is_readable)
            {
                return None;
            }
        }
    }

    /// Returns whether the wait ended because the channel can be read.
    fn wait(&self, deadline: Option<Instant>, others: &[BorrowedFd]) -> bool {
        let wait = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let wait = wait.and_then(|wait| Timespec::try_from(wait).ok());
        let own = [self.channel.get_ref(), self.signals.get_read()].map(AsFd::as_fd);
        let mut sources: Vec<PollFd> = (own.iter().chain(others))
            .map(|end| PollFd::new(end, PollFlags::IN))
            .collect();
        // A closed channel can always be read.
        let first = usize::from(self.orphaned);
        let polled = poll(&mut sources[first..], wait.as_ref());
        polled.is_ok() && !sources[0].revents().is_empty()
    }

    fn read_line<T: serde::de::DeserializeOwned>(&mut self) -> Option<T> {
        let mut line = String::new();
        self.channel.read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }

    /// Returns whether there were any.
    fn take_signals(&mut self) -> bool {
        let mut any = false;
        for number in self.signals.pending() {
            any = true;
            if ENDING_SIGNALS.contains(&number) {
                self.seen.ending.get_or_insert((number, Instant::now()));
            } else if WARNING_SIGNALS.contains(&number) {
                self.seen.warning = Some((number, Instant::now()));
            } else if let Some(warning) = relay::warning_carried_by(number) {
                self.seen.relayed = Some((warning, Instant::now()));
            } else if number == libc::SIGCONT {
                self.seen.continued = Some(Instant::now());
            }
        }
        any
    }
}
