//! Copies a command's output to its log through a pipe, for a run whose reports are read from that output.
//!
//! `echo … > /dev/stderr` opens the file behind stderr anew and empties it, with any reports that were not yet read.
//! It cannot do that to a pipe.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::OwnedFd;
use std::thread::{self, JoinHandle};

use rustix::event::{PollFd, PollFlags, poll};

const PIECE_BYTES: usize = 64 * 1024;

pub struct OutputPipe {
    /// Closing it says that the command has ended. The pipe itself may stay open in a process outside the run, such as
    /// the master of a shared ssh connection.
    running: PipeWriter,
    copying: JoinHandle<io::Result<()>>,
}

impl OutputPipe {
    /// Also gives the end that the command writes to.
    pub fn open(log: &File) -> io::Result<(Self, File)> {
        let ((output, input), (ended, running), log) = (io::pipe()?, io::pipe()?, log.try_clone()?);
        let copying = thread::Builder::new().spawn(move || copy(output, &ended, log))?;
        Ok((Self { running, copying }, OwnedFd::from(input).into()))
    }

    /// Returns once the log has all that the command wrote. After an error, its later writes have failed too.
    pub fn close(self) -> io::Result<()> {
        drop(self.running);
        self.copying.join().unwrap_or(Ok(()))
    }
}

fn copy(mut output: PipeReader, ended: &PipeReader, mut log: File) -> io::Result<()> {
    let mut piece = vec![0; PIECE_BYTES];
    loop {
        let mut sources = [&output, ended].map(|end| PollFd::new(end, PollFlags::IN));
        rustix::io::retry_on_intr(|| poll(&mut sources, None))?;
        if !sources[1].revents().is_empty() {
            let left = rustix::io::ioctl_fionread(&output)?;
            return io::copy(&mut output.take(left), &mut log).map(drop);
        }
        match output.read(&mut piece)? {
            0 => return Ok(()),
            length => log.write_all(&piece[..length])?,
        }
    }
}
