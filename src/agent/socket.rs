//! An attempt's own Unix socket, and the connections that its processes make to it.

use std::cell::Cell;
use std::io::{self, Write};
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use interprocess::local_socket::{
    GenericFilePath, ListenerNonblockingMode, ListenerOptions, ToFsName,
};
use interprocess::os::unix::uds_local_socket::Listener;
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncReadExt, Interest};
use tokio::net::UnixStream;
use tokio::sync::watch;
use tokio::task::{JoinSet, yield_now};
use tokio::time::{sleep, timeout};

use super::logs::LogNotes;
use super::platform::{is_out_of_files, spare_files};
use super::protocol::{self, LONGEST_LINE, LineSplitter, ParsedLine, RunRequest};
use super::reports::{Hears, Reports};
use crate::wire::Doubt;

const MOST_CONNECTIONS: usize = 1024;
/// The replies that one attempt may leave unread.
const MOST_UNREAD: usize = 8 << 20;
/// One connection gets through this much before the others have a turn.
const TURN_BYTES: usize = 8 * 1024;
const SHORT_WAIT: Duration = Duration::from_millis(50);

pub struct Socket {
    path: PathBuf,
    listener: AsyncFd<UnixListener>,
}

/// What the connections of an attempt share.
struct SocketState {
    reports: Rc<Reports>,
    notes: LogNotes,
    unread: Cell<usize>,
    over: watch::Receiver<bool>,
}

impl Socket {
    pub fn bind(path: PathBuf) -> io::Result<Self> {
        let options = ListenerOptions::new().name(path.as_path().to_fs_name::<GenericFilePath>()?);
        let listener: Listener = options
            .nonblocking(ListenerNonblockingMode::Accept)
            .reclaim_name(false)
            .create_sync_as()?;
        // SAFETY: the listener owns its descriptor, and is never swapped.
        let listener =
            unsafe { AsyncFd::register_with_interest(listener.into(), Interest::READABLE) }?;
        Ok(Self { listener, path })
    }

    /// Returns once the attempt is `over` and every line that it sent has been read.
    pub async fn serve(
        &self,
        reports: Rc<Reports>,
        notes: LogNotes,
        mut over: watch::Receiver<bool>,
    ) {
        let shared = Rc::new(SocketState {
            reports,
            notes,
            unread: Cell::new(0),
            over: over.clone(),
        });
        let mut connections = JoinSet::new();
        loop {
            let is_over = *over.borrow();
            let accepted = if is_over {
                accept(self.listener.get_ref())
            } else {
                tokio::select! {
                    accepted = self.listener.async_io(Interest::READABLE, accept) => accepted,
                    Some(_) = connections.join_next() => continue,
                    _ = over.changed() => continue,
                }
            };
            match accepted {
                Ok(stream) => admit(stream, &mut connections, &shared).await,
                // The connection stays in the kernel's queue until a descriptor is free.
                Err(error) if is_out_of_files(&error) || !is_over => sleep(SHORT_WAIT).await,
                Err(_) => break,
            }
        }
        connections.join_all().await;
        shared.reports.flush_doubts();
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

fn accept(listener: &UnixListener) -> io::Result<std::os::unix::net::UnixStream> {
    let _spare = spare_files()?;
    Ok(listener.accept()?.0)
}

async fn admit(
    mut stream: std::os::unix::net::UnixStream,
    connections: &mut JoinSet<()>,
    shared: &Rc<SocketState>,
) {
    let _ = stream.set_nonblocking(true);
    if connections.len() >= MOST_CONNECTIONS {
        // Connections that their clients have closed still count until they are read, so wait for one to finish.
        let patience = if has_hung_up(&stream) {
            Duration::MAX
        } else {
            SHORT_WAIT
        };
        let mut over = shared.over.clone();
        let freed = tokio::select! {
            freed = timeout(patience, connections.join_next()) => freed.is_ok(),
            () = async { drop(over.wait_for(|over| *over).await) } => connections.join_next().await.is_some(),
        };
        if !freed {
            let error = format!("an attempt may have at most {MOST_CONNECTIONS} connections open");
            let _ = stream.write_all(protocol::error_line(&error).as_bytes());
            let text = format!(
                "TUNE_SOCKET refused a connection, since {error}; close each one after its use"
            );
            shared.reports.doubt(Doubt {
                topic: "socket-connection-refused".into(),
                text,
                dropped: 1,
            });
            return shared.notes.add(&error);
        }
    }
    if let Ok(stream) = UnixStream::from_std(stream) {
        let connection = RunConnection {
            stream,
            shared: shared.clone(),
            replies: Vec::new(),
            deaf: false,
        };
        connections.spawn_local(connection.serve());
    }
}

fn has_hung_up(stream: &std::os::unix::net::UnixStream) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    poll(
        &mut [PollFd::new(stream, PollFlags::empty())],
        Some(&Timespec::default()),
    ) == Ok(1)
}

struct RunConnection {
    stream: UnixStream,
    shared: Rc<SocketState>,
    /// The replies that the client has not made room for. Waiting for room would stop a client that never reads.
    replies: Vec<u8>,
    /// The client does not read its replies, so it gets no more.
    deaf: bool,
}

impl RunConnection {
    async fn serve(mut self) {
        let mut lines = LineSplitter::new(LONGEST_LINE);
        let mut over = self.shared.over.clone();
        let (mut reading, mut is_over) = (true, false);
        while reading || !(is_over || self.replies.is_empty()) {
            let (mut input, output) = self.stream.split();
            let mut input = (&mut input).take(TURN_BYTES as u64);
            lines.buffer().reserve(TURN_BYTES);
            tokio::select! {
                biased;
                () = async { drop(over.wait_for(|over| *over).await) }, if !is_over => {
                    // What has been sent can still be read, and then the stream ends even if an outsider holds it.
                    let _ = rustix::net::shutdown(&self.stream, rustix::net::Shutdown::Read);
                    is_over = true;
                }
                _ = output.writable(), if !self.replies.is_empty() => self.write_replies(),
                read = input.read_buf(lines.buffer()), if reading => {
                    let length = read.unwrap_or(0);
                    if length == 0 {
                        lines.end();
                        reading = false;
                    }
                    self.answer(&mut lines).await;
                    if length == TURN_BYTES {
                        yield_now().await;
                    }
                }
            }
        }
        self.drop_replies();
    }

    async fn answer(&mut self, lines: &mut LineSplitter) {
        let shared = self.shared.clone();
        let mut turn = shared.reports.turn().await;
        while let Some(line) = lines.next_line() {
            let Some(ParsedLine { request, reply }) = protocol::parse(line) else {
                continue;
            };
            let wants_reply = reply != Some(false) && !self.deaf;
            let has_fraction =
                matches!(&request, Ok(RunRequest::Report(report)) if report.0.as_whole().is_none());
            let outcome = match request {
                Ok(RunRequest::Report(report)) => Ok(turn
                    .report(report, if wants_reply { Hears::Yes } else { Hears::No })
                    .await),
                Ok(RunRequest::Finish(reward)) => Ok(turn.finish(reward)),
                Err(error) => Err(error),
            };
            if let Err(error) = &outcome {
                shared.reports.doubt(protocol::refusal(line, error));
                if reply != Some(true) || self.deaf {
                    shared
                        .notes
                        .add(&format!("a line sent to TUNE_SOCKET was ignored: {error}"));
                }
            }
            if wants_reply {
                let line = match outcome {
                    Ok(reply) => protocol::reply_line(reply, has_fraction),
                    Err(error) => protocol::error_line(&error),
                };
                self.replies.extend_from_slice(line.as_bytes());
                shared.unread.set(shared.unread.get() + line.len());
            }
        }
        // The reports are kept before the run hears of them and saves its checkpoint.
        drop(turn);
        self.write_replies();
        if shared.unread.get() > MOST_UNREAD && !self.replies.is_empty() {
            shared.notes.add(r#"a connection does not read its replies, so it gets no more; send "reply": false"#);
            self.drop_replies();
        }
    }

    fn write_replies(&mut self) {
        if self.replies.is_empty() {
            return;
        }
        match self.stream.try_write(&self.replies) {
            Ok(length) => {
                self.replies.drain(..length);
                self.shared.unread.set(self.shared.unread.get() - length);
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(_) => self.drop_replies(),
        }
    }

    /// Also closes the writing side, so that a client that reads after all does not wait for ever.
    fn drop_replies(&mut self) {
        self.shared
            .unread
            .set(self.shared.unread.get() - std::mem::take(&mut self.replies).len());
        self.deaf = true;
        let _ = rustix::net::shutdown(&self.stream, rustix::net::Shutdown::Write);
    }
}
