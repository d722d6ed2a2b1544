//! The warm worker: a Python process that has loaded a study's function, and forks each run.
//!
//! The first run of `python -m tune_client` starts like any other, so an import that fails or hangs
//! needs no handling here. Once it has loaded its function, it leaves a copy of itself behind. The
//! supervisor adopts that copy, which is the parent of each later run and tells how it ended.
//! `tune_client/_worker.py` is the other end.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IoSlice, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use rustix::io::FdFlags;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::process::{Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};

use super::messages::{CommandSpec, encode};
use super::stop_order::program_name;
use crate::agent::platform;
use crate::agent::signals::signal_name;
use crate::wire::Exit;

/// Holds the number of the descriptor on which a run may offer a worker.
pub const INVITATION_VARIABLE: &str = "TUNE_WORKER_FD";
/// A fork takes milliseconds, so a worker that is silent for this long is stuck.
const ANSWER_TIME: Duration = Duration::from_secs(10);

/// All that decides what a process holds once it has loaded its function.
#[derive(PartialEq)]
struct Setting {
    /// The command up to the function's name.
    words: Vec<String>,
    /// A variable of a single run has no value here. The client notices an import that reads one.
    env: BTreeMap<String, Option<String>>,
    workdir: PathBuf,
}

/// What differs between the runs of one worker.
#[derive(Serialize)]
struct RunRequest<'a> {
    words: &'a [String],
    env: BTreeMap<&'a str, &'a str>,
}

pub struct FunctionCall<'a> {
    setting: Setting,
    request: RunRequest<'a>,
}

impl<'a> FunctionCall<'a> {
    /// `None` unless Python itself is the command: a wrapper around it has work to do for each run.
    pub fn of(command: &'a CommandSpec, resumed: bool) -> Option<Self> {
        let words = command.words(resumed);
        let module = words
            .windows(2)
            .position(|pair| pair == ["-m", "tune_client"])?;
        let (program, options) = words[..module].split_first()?;
        if !program_name(program).starts_with("python")
            || !options.iter().all(|word| word.starts_with('-'))
        {
            return None;
        }
        let (fixed, arguments) = words.split_at_checked(module + 3)?;
        // In the function's place, this is `--cold` or a request for help.
        if fixed.last()?.starts_with('-') {
            return None;
        }
        let mut call = Self {
            setting: Setting {
                words: fixed.to_vec(),
                env: BTreeMap::new(),
                workdir: command.workdir.clone(),
            },
            request: RunRequest {
                words: arguments,
                env: BTreeMap::new(),
            },
        };
        for (name, value) in &command.env {
            if name.starts_with("TUNE_") && name != "TUNE_DEVICE" {
                call.request.env.insert(name, value);
                call.setting.env.insert(name.clone(), None);
            } else {
                call.setting.env.insert(name.clone(), Some(value.clone()));
            }
        }
        Some(call)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum FromWorker {
    /// The pid of the worker itself at first, and then that of each run.
    Forked(i32),
    /// The run has ended with this code.
    Exited(i32),
    /// The run has died of this signal.
    Killed(i32),
    /// Why the first run leaves no worker.
    Unfit(String),
}

struct Worker {
    setting: Setting,
    channel: BufReader<UnixStream>,
    /// `None` until the first run has loaded its function.
    pid: Option<Pid>,
    /// It has forked a run, and has yet to tell how that ended.
    owes_exit: bool,
}

impl Worker {
    fn receive(&mut self) -> io::Result<FromWorker> {
        let mut line = String::new();
        self.channel.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }

    fn fork(&mut self, request: &RunRequest, log: &File) -> io::Result<FromWorker> {
        let descriptors = [log.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut enclosure = SendAncillaryBuffer::new(&mut space);
        enclosure.push(SendAncillaryMessage::ScmRights(&descriptors));
        let channel = self.channel.get_mut();
        let carrier = [IoSlice::new(b" ")];
        rustix::net::sendmsg(&channel, &carrier, &mut enclosure, SendFlags::empty())?;
        channel.write_all(&encode(request))?;
        self.receive()
    }
}

/// A supervisor's worker, if it has one.
#[derive(Default)]
pub struct WorkerSlot {
    worker: Option<Worker>,
    /// Why the latest run left no worker.
    unfitness: Option<String>,
}

impl WorkerSlot {
    /// Has the worker start the run. If it cannot, the supervisor is left with no process at all.
    pub fn fork(&mut self, call: &FunctionCall, log: &File) -> Option<Pid> {
        if self.pid().is_some()
            && let Some(worker) = &mut self.worker
            && worker.setting == call.setting
            && let Ok(FromWorker::Forked(run)) = worker.fork(&call.request, log)
        {
            worker.owes_exit = true;
            return Pid::from_raw(run);
        }
        self.dismiss();
        None
    }

    /// Returns the descriptor that the next process to be started inherits, and offers a worker on.
    pub fn invite(&mut self, call: FunctionCall) -> Option<OwnedFd> {
        // Without that list, the end of a run's last process could not be told beside a worker.
        platform::own_children()?;
        let (ours, theirs) = UnixStream::pair().ok()?;
        ours.set_read_timeout(Some(ANSWER_TIME)).ok()?;
        ours.set_write_timeout(Some(ANSWER_TIME)).ok()?;
        rustix::io::fcntl_setfd(&theirs, FdFlags::empty()).ok()?;
        self.worker = Some(Worker {
            setting: call.setting,
            channel: BufReader::new(ours),
            pid: None,
            owes_exit: false,
        });
        Some(theirs.into())
    }

    /// The worker's pid, from the moment that the first run has offered it.
    pub fn pid(&mut self) -> Option<Pid> {
        let worker = self.worker.as_mut()?;
        if worker.pid.is_none() && platform::is_readable(worker.channel.get_ref()) {
            match worker.receive() {
                Ok(FromWorker::Forked(pid)) => worker.pid = Pid::from_raw(pid),
                Ok(FromWorker::Unfit(reason)) => {
                    self.unfitness = Some(reason);
                    self.worker = None;
                }
                _ => self.worker = None,
            }
        }
        self.worker.as_ref()?.pid
    }

    /// How the forked run ended, once. If the worker dies first, the run becomes the supervisor's child.
    pub fn take_exit(&mut self) -> Option<Exit> {
        let worker = self.worker.as_mut()?;
        let has_news = || {
            !worker.channel.buffer().is_empty() || platform::is_readable(worker.channel.get_ref())
        };
        if !worker.owes_exit || !has_news() {
            return None;
        }
        worker.owes_exit = false;
        match worker.receive() {
            Ok(FromWorker::Exited(code)) => Some(Exit::Code(code)),
            Ok(FromWorker::Killed(number)) => Some(Exit::Signal(signal_name(number))),
            _ => None,
        }
    }

    /// It can be read once `take_exit` has news.
    pub fn exit_notice(&self) -> Option<BorrowedFd<'_>> {
        let worker = self.worker.as_ref()?;
        worker.owes_exit.then(|| worker.channel.get_ref().as_fd())
    }

    /// A suspended worker could not tell of its run's end.
    pub fn wake(&mut self) {
        if let Some(pid) = self.pid() {
            platform::signal(pid.as_raw_pid(), Signal::CONT);
        }
    }

    pub fn is_only_child(&mut self) -> bool {
        self.pid()
            .is_some_and(|pid| platform::own_children() == Some(vec![pid.as_raw_pid()]))
    }

    /// The number of a process that has been reaped may come to name another.
    pub fn note_reaped(&mut self, pid: Pid) {
        if self.pid() == Some(pid) {
            self.worker = None;
        }
    }

    pub fn take_unfitness(&mut self) -> Option<String> {
        self.pid();
        self.unfitness.take()
    }

    /// Ends the worker, and any run that it has forked without answering. No command may be running.
    fn dismiss(&mut self) {
        if self.pid().is_some() {
            loop {
                for child in platform::own_children().unwrap_or_default() {
                    platform::signal(child, Signal::KILL);
                }
                let waited = rustix::process::wait(WaitOptions::empty());
                if matches!(waited, Err(rustix::io::Errno::CHILD)) {
                    break;
                }
            }
        }
        self.worker = None;
    }
}

impl Drop for WorkerSlot {
    fn drop(&mut self) {
        self.dismiss();
    }
}
