//! The pipe that a run prints to, and the thread that copies it to the run's log.
//!
//! With the log itself as its stderr, a script would empty it by `echo done > /dev/stderr`.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::OwnedFd;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, Weak};

use rustix::event::{PollFd, PollFlags, poll};

const STACK_BYTES: usize = 64 * 1024;

/// A thread that has copied a pipe to its end waits here, since a new one costs a short run much.
static IDLE_THREADS: Mutex<Vec<Sender<Arc<Copier>>>> = Mutex::new(Vec::new());

pub struct LogPipe {
    input: File,
    /// Only the thread keeps this end open, so a run's prints fail once its log cannot be written.
    copier: Weak<Copier>,
    failure: Arc<Mutex<Option<io::Error>>>,
}

struct Copier {
    output: PipeReader,
    log: File,
    /// Why the log could not be written. Whoever copies holds this lock.
    failure: Arc<Mutex<Option<io::Error>>>,
}

impl LogPipe {
    pub fn open(log: File) -> io::Result<Self> {
        let (output, input) = io::pipe()?;
        let failure = Arc::default();
        let copier = Arc::new(Copier {
            output,
            log,
            failure: Arc::clone(&failure),
        });
        let pipe = Self {
            input: OwnedFd::from(input).into(),
            copier: Arc::downgrade(&copier),
            failure,
        };
        copy_on_a_thread(copier)?;
        Ok(pipe)
    }

    pub fn input(&self) -> &File {
        &self.input
    }

    /// Returns once all that has been printed is in the log.
    pub fn drain(&self) {
        if let Some(copier) = self.copier.upgrade() {
            copier.copy_waiting();
        }
    }

    /// Why some of the output is not in the log.
    pub fn failure(&self) -> Option<io::Error> {
        let failure = self.failure.lock().ok()?;
        Some(io::Error::from_raw_os_error(
            failure.as_ref()?.raw_os_error()?,
        ))
    }
}

impl Copier {
    fn copy_to_end(&self) {
        loop {
            let mut sources = [PollFd::new(&self.output, PollFlags::IN)];
            if poll(&mut sources, None).is_err() {
                continue;
            }
            if !sources[0].revents().contains(PollFlags::IN) || !self.copy_waiting() {
                return;
            }
        }
    }

    /// Returns whether the log can still be written.
    fn copy_waiting(&self) -> bool {
        let Ok(mut failure) = self.failure.lock() else {
            return false;
        };
        let copy = || {
            let mut bytes = vec![0; rustix::io::ioctl_fionread(&self.output)? as usize];
            (&self.output).read_exact(&mut bytes)?;
            (&self.log).write_all(&bytes)
        };
        if failure.is_none() {
            *failure = copy().err();
        }
        failure.is_none()
    }
}

fn copy_on_a_thread(copier: Arc<Copier>) -> io::Result<()> {
    let idle = IDLE_THREADS.lock().ok().and_then(|mut idle| idle.pop());
    let thread = match idle {
        Some(thread) => thread,
        None => start_thread()?,
    };
    thread
        .send(copier)
        .map_err(|_| io::Error::other("the thread that copies output has ended"))
}

fn start_thread() -> io::Result<Sender<Arc<Copier>>> {
    let (thread, copiers) = mpsc::channel::<Arc<Copier>>();
    let itself = thread.clone();
    let serve = move || {
        block_signals();
        for copier in copiers {
            copier.copy_to_end();
            if let Ok(mut idle) = IDLE_THREADS.lock() {
                idle.push(itself.clone());
            }
        }
    };
    std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(serve)?;
    Ok(thread)
}

/// The supervisor relies on its main thread seeing a signal before any message that followed it.
fn block_signals() {
    // SAFETY: the set is filled before it is read, and the mask belongs to this thread alone.
    unsafe {
        let mut all = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, std::ptr::null_mut());
    }
}
