//! The agent's stdin and stdout, read and written without blocking its one thread.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};

/// A pipe or a socket. Tokio's own stdio would delay verdicts, because it hands each line to another thread.
pub struct Stdio(AsyncFd<OwnedFd>);

impl Stdio {
    pub fn input() -> io::Result<Self> {
        Self::new(io::stdin(), Interest::READABLE)
    }

    pub fn output() -> io::Result<Self> {
        Self::new(io::stdout(), Interest::WRITABLE)
    }

    fn new(stream: impl AsFd, interest: Interest) -> io::Result<Self> {
        let owned = stream.as_fd().try_clone_to_owned()?;
        // SAFETY: the descriptor is owned, and is never swapped.
        let watched =
            unsafe { AsyncFd::register_with_interest(owned, interest) }.map_err(|error| {
                io::Error::other(format!(
                    "its stdin and stdout must be pipes or sockets ({error})"
                ))
            })?;
        rustix::io::ioctl_fionbio(&watched, true)?;
        Ok(Self(watched))
    }
}

impl AsyncRead for Stdio {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        loop {
            let mut ready = ready!(self.0.poll_read_ready(context))?;
            if let Ok(read) =
                ready.try_io(|stream| Ok(rustix::io::read(stream, buffer.initialize_unfilled())?))
            {
                // A short read has emptied the pipe, which spares a verdict the read that would find that out.
                if read
                    .as_ref()
                    .is_ok_and(|length| (1..buffer.remaining()).contains(length))
                {
                    ready.clear_ready();
                }
                return Poll::Ready(read.map(|length| buffer.advance(length)));
            }
        }
    }
}

impl AsyncWrite for Stdio {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        loop {
            let mut ready = ready!(self.0.poll_write_ready(context))?;
            if let Ok(written) = ready.try_io(|stream| Ok(rustix::io::write(stream, bytes)?)) {
                return Poll::Ready(written);
            }
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
