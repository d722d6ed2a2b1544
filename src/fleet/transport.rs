//! The child process whose stdio leads to an agent: the agent itself, `ssh` or `srun`.

use std::collections::VecDeque;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::context::lock;
use crate::launch::Mark;
use crate::wire::ToAgent;

pub const LONGEST_MESSAGE: u64 = 64 << 20;
const LONGEST_ERROR_LINE: u64 = 1000;
const KEPT_ERROR_LINES: usize = 8;
/// A grandchild, such as a jump host's `ssh`, can hold stderr open after the transport has gone.
const LAST_ERRORS_TIMEOUT: Duration = Duration::from_millis(500);
const SIGNAL_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Transport {
    pub input: ChildStdin,
    pub output: BufReader<ChildStdout>,
    child: Child,
    errors: Arc<Mutex<VecDeque<String>>>,
    error_reader: JoinHandle<()>,
}

/// How a transport ended.
#[derive(Debug, Default)]
pub struct TransportExit {
    /// `None` if it had to be killed.
    pub status: Option<ExitStatus>,
    /// The last lines of its stderr, from the step that it ended in.
    pub errors: Vec<String>,
}

/// Appends up to a newline, or `limit` bytes. False at the end of input.
pub async fn read_line(
    reader: &mut (impl AsyncBufRead + Unpin),
    line: &mut Vec<u8>,
    limit: u64,
) -> bool {
    matches!(reader.take(limit).read_until(b'\n', line).await, Ok(1..))
}

/// Appends the message as one line.
pub fn encode(message: &ToAgent, buffer: &mut Vec<u8>) {
    // These types have no map with keys other than text, which is all that could fail.
    if serde_json::to_writer(&mut *buffer, message).is_ok() {
        buffer.push(b'\n');
    }
}

impl Transport {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        // In a session of its own it hears no Ctrl-C or Ctrl-Z, and has no terminal to ask for a password on.
        // SAFETY: `setsid` is one system call, which allocates nothing and takes no lock.
        unsafe {
            command.pre_exec(|| rustix::process::setsid().map(drop).map_err(io::Error::from))
        };
        let mut child = tokio::process::Command::from(command).spawn()?;
        let (Some(input), Some(output), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::Error::other("a pipe is missing"));
        };
        let errors = Arc::default();
        let error_reader = tokio::spawn(keep_last_lines(stderr, Arc::clone(&errors)));
        Ok(Self {
            input,
            output: BufReader::with_capacity(1 << 16, output),
            child,
            errors,
            error_reader,
        })
    }

    /// `None` once it has been waited for.
    pub fn pid(&self) -> Option<Pid> {
        Pid::from_raw(self.child.id()?.cast_signed())
    }

    /// Ends its input, which tells the agent to go, and kills it if it is still there after `limit`.
    pub async fn finish(self, limit: Duration) -> TransportExit {
        let pid = self.pid();
        let Self {
            input,
            mut output,
            mut child,
            errors,
            mut error_reader,
        } = self;
        drop(input);
        let exit = async {
            let mut nowhere = tokio::io::sink();
            tokio::select! {
                status = child.wait() => status,
                _ = tokio::io::copy(&mut output, &mut nowhere) => child.wait().await,
            }
        };
        let status = timeout(limit, exit).await.ok().and_then(Result::ok);
        if status.is_none() {
            // SIGTERM comes first, since it makes `srun` give its job back.
            if let Some(pid) = pid {
                let _ = kill_process_group(pid, Signal::TERM);
            }
            if timeout(SIGNAL_TIMEOUT, child.wait()).await.is_err() {
                let _ = timeout(SIGNAL_TIMEOUT, child.kill()).await;
            }
        }
        let _ = timeout(LAST_ERRORS_TIMEOUT, &mut error_reader).await;
        error_reader.abort();
        let errors = lock(&errors).drain(..).collect();
        TransportExit { status, errors }
    }
}

async fn keep_last_lines(stderr: ChildStderr, kept: Arc<Mutex<VecDeque<String>>>) {
    let mut reader = BufReader::new(stderr);
    let mut line = Vec::new();
    while read_line(&mut reader, &mut line, LONGEST_ERROR_LINE).await {
        let text = String::from_utf8_lossy(&line)
            .trim()
            .replace(char::is_control, " ");
        line.clear();
        let mut kept = lock(&kept);
        if Mark::parse(&text).is_some() {
            kept.clear();
        } else if !text.is_empty() {
            kept.push_back(text);
        }
        if kept.len() > KEPT_ERROR_LINES {
            kept.pop_front();
        }
    }
}

/// Its last lines of stderr, or else its exit status.
impl std::fmt::Display for TransportExit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (
            &self.errors[self.errors.len().saturating_sub(3)..],
            self.status,
        ) {
            ([], Some(status)) => write!(formatter, "{status}"),
            ([], None) => formatter.write_str("it did not exit"),
            (last, _) => formatter.write_str(&last.join("; ")),
        }
    }
}

impl TransportExit {
    /// `ssh` keeps this status for failures of its own.
    pub fn is_link_failure(&self) -> bool {
        self.status.is_some_and(|status| status.code() == Some(255))
    }

    pub fn mentions(&self, phrases: &[&str]) -> bool {
        self.errors
            .iter()
            .any(|line| phrases.iter().any(|phrase| line.contains(phrase)))
    }
}
