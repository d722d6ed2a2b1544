//! A command's processes: reaping them, and ending them with SIGTERM and then SIGKILL.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, kill_process_group};

use super::messages::StopRequest;
use crate::agent::deadline::after;
use crate::agent::platform;
use crate::wire::Exit;

/// How soon to look again for processes that were forked as the others were signalled.
const SWEEP: Duration = Duration::from_millis(100);

pub struct ProcessTree {
    /// The command's own process, which leads a process group.
    leader: Pid,
    exit: Option<Exit>,
    /// For the processes that the leader leaves behind.
    grace: Duration,
    terminate_at: Option<Instant>,
    kill_at: Option<Instant>,
    terminated: HashSet<i32>,
    stopped: bool,
}

impl ProcessTree {
    pub fn new(leader: Pid, grace: Duration) -> Self {
        Self {
            leader,
            exit: None,
            grace,
            terminate_at: None,
            kill_at: None,
            terminated: HashSet::new(),
            stopped: false,
        }
    }

    /// Whether the leader was still running when it was told to stop.
    pub fn was_stopped(&self) -> bool {
        self.stopped
    }

    pub fn stop(&mut self, stop: StopRequest) {
        self.stopped |= self.exit.is_none();
        let sooner = |moment: Option<Instant>, wait| moment.into_iter().chain([after(wait)]).min();
        // A second SIGTERM would break into the clean-up that the first began.
        if self.exit.is_some() || self.terminated.is_empty() {
            self.terminate_at = sooner(self.terminate_at, stop.wait);
        }
        self.kill_at = sooner(self.kill_at, stop.wait.saturating_add(stop.grace));
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.terminate_at.into_iter().chain(self.kill_at).min()
    }

    /// Does what is due. Returns the leader's exit once no process is left.
    pub fn advance(&mut self) -> Option<Exit> {
        let was_running = self.exit.is_none();
        if self.reap() {
            // Where orphans cannot be adopted, the process group is all that can be reached.
            #[cfg(not(target_os = "linux"))]
            let _ = kill_process_group(self.leader, Signal::KILL);
            return self.exit.clone();
        }
        if was_running && self.exit.is_some() {
            self.stop(StopRequest::now(self.grace));
        }
        let is_due = |moment: Option<Instant>| moment.is_some_and(|moment| moment <= Instant::now());
        if is_due(self.kill_at) {
            self.kill();
            (self.terminate_at, self.kill_at) = (None, Some(after(SWEEP)));
        } else if is_due(self.terminate_at) {
            self.terminate();
            // While the leader lives, a new process may be part of its clean-up.
            self.terminate_at = self.exit.is_some().then(|| after(SWEEP));
        }
        None
    }

    /// Returns whether there are no children. Every orphan is adopted, so there are then no descendants either.
    fn reap(&mut self) -> bool {
        loop {
            match rustix::process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.leader && self.exit.is_none() => self.exit = Some(exit(status)),
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return false,
                Err(_) => return true,
            }
        }
    }

    fn terminate(&mut self) {
        let processes = platform::descendants(|_| false);
        // There are children, so an empty list means that they cannot be listed.
        if processes.is_empty() && self.terminated.insert(self.leader.as_raw_pid()) {
            let _ = kill_process_group(self.leader, Signal::TERM);
        }
        // What a process starts while it cleans up is spared until that process is gone.
        let mut cleaning = self.terminated.clone();
        for process in processes {
            if cleaning.contains(&process.parent) {
                cleaning.insert(process.pid);
            } else if self.terminated.insert(process.pid) {
                platform::signal(process.pid, Signal::TERM);
                // A stopped process could not act on it.
                platform::signal(process.pid, Signal::CONT);
            }
        }
    }

    fn kill(&self) {
        let processes = platform::descendants(|_| false);
        // Once the leader is reaped, its number may come to name another's group, so that is a last resort.
        if self.exit.is_none() || processes.is_empty() {
            let _ = kill_process_group(self.leader, Signal::KILL);
        }
        for process in processes {
            platform::signal(process.pid, Signal::KILL);
        }
    }
}

fn exit(status: WaitStatus) -> Exit {
    match status.terminating_signal() {
        Some(number) => Exit::Signal(platform::signal_name(number)),
        None => Exit::Code(status.exit_status().unwrap_or_default()),
    }
}
