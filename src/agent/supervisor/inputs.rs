//! All that a supervisor waits for: orders, the end of its agent, and signals.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, IntoRawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::messages::{FromSupervisor, SupervisorSettings, ToSupervisor, encode};

/// SIGXFSZ is caught so that a write past `ulimit -f` only fails.
const CAUGHT: [libc::c_int; 6] =
    [libc::SIGCHLD, libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGCONT, libc::SIGXFSZ];

/// Where the handler writes each signal's number.
static SIGNAL_PIPE: AtomicI32 = AtomicI32::new(-1);

pub enum SupervisorInput {
    Message(ToSupervisor),
    ChildEnded,
    /// The host wants this process gone.
    Signalled,
    /// The agent is gone, or done with this supervisor.
    Orphaned,
}

pub struct SupervisorInputs {
    channel: BufReader<UnixStream>,
    signals: UnixStream,
    orphaned: bool,
    signalled: bool,
    continued: Option<Instant>,
}

extern "C" fn on_signal(number: libc::c_int) {
    // SAFETY: `write` may be called in a handler. It fails, and so sets `errno`, only when the pipe is full of wake-ups.
    unsafe { libc::write(SIGNAL_PIPE.load(Ordering::Relaxed), [number as u8].as_ptr().cast(), 1) };
}

impl SupervisorInputs {
    /// Handlers, unlike a signal mask, are not inherited by the runs.
    pub fn open() -> io::Result<(Self, SupervisorSettings)> {
        let (signals, pipe) = UnixStream::pair()?;
        pipe.set_nonblocking(true)?;
        SIGNAL_PIPE.store(pipe.into_raw_fd(), Ordering::Relaxed);
        for number in CAUGHT {
            // SAFETY: the handler is safe to run at any moment.
            unsafe { libc::signal(number, on_signal as extern "C" fn(libc::c_int) as libc::sighandler_t) };
        }
        let channel = BufReader::new(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?));
        let mut inputs = Self { channel, signals, orphaned: false, signalled: false, continued: None };
        let settings = inputs.read_line().ok_or(io::ErrorKind::InvalidInput)?;
        Ok((inputs, settings))
    }

    pub fn is_orphaned(&self) -> bool {
        self.orphaned
    }

    pub fn is_signalled(&self) -> bool {
        self.signalled
    }

    /// Slurm sends SIGCONT to every process of a job just before it sends SIGTERM to any.
    pub fn was_just_continued(&self) -> bool {
        self.continued.is_some_and(|moment| moment.elapsed() < Duration::from_secs(5))
    }

    /// An agent that is gone shows in `next`.
    pub fn send(&mut self, message: &FromSupervisor) {
        let _ = self.channel.get_mut().write_all(&encode(message));
    }

    /// `None` at the deadline.
    pub fn next(&mut self, deadline: Option<Instant>) -> Option<SupervisorInput> {
        while self.orphaned || self.channel.buffer().is_empty() {
            let wait = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let wait = wait.and_then(|wait| Timespec::try_from(wait).ok());
            let mut sources = [&self.signals, self.channel.get_ref()].map(|source| PollFd::new(source, PollFlags::IN));
            match poll(&mut sources[..if self.orphaned { 1 } else { 2 }], wait.as_ref()) {
                Ok(0) => return None,
                Ok(_) if sources[0].revents().is_empty() => break,
                Ok(_) => match self.read_signals() {
                    Some(event) => return Some(event),
                    None => continue,
                },
                Err(_) => continue,
            }
        }
        let message = self.read_line();
        self.orphaned = message.is_none();
        Some(message.map_or(SupervisorInput::Orphaned, SupervisorInput::Message))
    }

    fn read_line<T: serde::de::DeserializeOwned>(&mut self) -> Option<T> {
        let mut line = String::new();
        self.channel.read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }

    fn read_signals(&mut self) -> Option<SupervisorInput> {
        let mut numbers = [0; 256];
        let length = self.signals.read(&mut numbers).ok()?;
        let got = |number: libc::c_int| numbers[..length].contains(&(number as u8));
        if got(libc::SIGCONT) {
            self.continued = Some(Instant::now());
        }
        if got(libc::SIGTERM) || got(libc::SIGINT) || got(libc::SIGHUP) {
            self.signalled = true;
            return Some(SupervisorInput::Signalled);
        }
        got(libc::SIGCHLD).then_some(SupervisorInput::ChildEnded)
    }
}
