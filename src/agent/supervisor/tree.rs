//! A command's processes: reaping them, and ending them with the stop signal and then SIGKILL.

use std::collections::HashSet;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, kill_process_group};

use super::messages::StopRequest;
use super::stop_order::{self, StopOrder};
use super::worker::WorkerSlot;
use crate::agent::deadline::after;
use crate::agent::platform::{self, ProcessEntry};
use crate::agent::signals::signal_name;
use crate::wire::{Exit, StopSignal};

/// How soon to look again for processes whose turn has come, or that were forked meanwhile.
const SWEEP: Duration = Duration::from_millis(100);
/// Processes that outlive this many sweeps of SIGKILL are stuck in the kernel, or are another user's.
const SWEEPS_UNTIL_STUCK: u32 = 100;

pub struct ProcessTree<'a> {
    /// The command's own process, which leads a process group.
    leader: Pid,
    worker: &'a mut WorkerSlot,
    stop_signal: StopSignal,
    exit: Option<Exit>,
    terminate_at: Option<Instant>,
    kill_at: Option<Instant>,
    /// The processes that have been asked to end.
    terminated: HashSet<i32>,
    order: StopOrder,
    stopped: bool,
    is_empty: bool,
    is_ending_leftovers: bool,
    kill_sweeps: u32,
}

impl<'a> ProcessTree<'a> {
    pub fn new(leader: Pid, worker: &'a mut WorkerSlot, stop_signal: StopSignal) -> Self {
        Self {
            leader,
            worker,
            stop_signal,
            exit: None,
            terminate_at: None,
            kill_at: None,
            terminated: HashSet::new(),
            order: StopOrder::default(),
            stopped: false,
            is_empty: false,
            is_ending_leftovers: false,
            kill_sweeps: 0,
        }
    }

    /// How the leader ended, once it has.
    pub fn exit(&self) -> Option<&Exit> {
        self.exit.as_ref()
    }

    /// Whether the leader was still running when it was told to stop.
    pub fn was_stopped(&self) -> bool {
        self.stopped
    }

    pub fn stop(&mut self, stop: StopRequest) {
        // The leader may have exited while this supervisor was suspended.
        self.worker.wake();
        self.reap();
        self.stopped |= self.exit.is_none();
        let sooner = |moment: Option<Instant>, wait| moment.into_iter().chain([after(wait)]).min();
        // A second signal would break into the clean-up that the first began.
        if self.exit.is_some() || self.terminated.is_empty() {
            self.terminate_at = sooner(self.terminate_at, stop.wait);
        }
        self.kill_at = sooner(self.kill_at, stop.wait.saturating_add(stop.grace));
    }

    /// Sends a scheduler's warning to the main processes. Returns whether the command was still at
    /// work, since one that is already saving is left alone.
    pub fn warn(&mut self, signal: Signal) -> bool {
        if self.exit.is_some() || !self.terminated.is_empty() {
            return false;
        }
        let processes = self.processes();
        for pid in StopOrder::new(&processes, self.leader.as_raw_pid()).take_due(&processes) {
            // The death of a shell would end the run while its script saves.
            if !stop_order::is_shell(pid) || platform::has_handler(pid, signal) {
                platform::signal(pid, signal);
            }
        }
        true
    }

    /// Notes that someone else has sent SIGTERM to all the present processes.
    pub fn assume_terminated(&mut self) {
        let pids = self.processes().into_iter().map(|process| process.pid);
        self.terminated
            .extend(pids.chain([self.leader.as_raw_pid()]));
    }

    /// The pids of the processes that SIGKILL does not end. They are returned only once.
    pub fn take_survivors(&mut self) -> Option<Vec<i32>> {
        (self.kill_sweeps == SWEEPS_UNTIL_STUCK).then(|| {
            self.kill_sweeps += 1;
            self.processes()
                .into_iter()
                .map(|process| process.pid)
                .collect()
        })
    }

    /// `advance` is due too when one of these can be read.
    pub fn end_notices(&self) -> Vec<BorrowedFd<'_>> {
        let mut notices = self.order.rank_ends();
        notices.extend(self.worker.exit_notice());
        notices
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.terminate_at.into_iter().chain(self.kill_at).min()
    }

    /// Does what is due, and returns whether no process is left. `for_leftovers` ends those that outlive the leader,
    /// and waits for `after_success` first if that exited with 0 by itself.
    pub fn advance(&mut self, mut for_leftovers: StopRequest, after_success: Duration) -> bool {
        self.order.suspend_alarmed_launchers();
        self.reap();
        if self.exit.is_some() && !std::mem::replace(&mut self.is_ending_leftovers, true) {
            // A shell dies of the stop signal at once, and the script that it started keeps its time to save.
            let promised = self.kill_at.filter(|_| !self.terminated.is_empty());
            if self.exit == Some(Exit::Code(0)) && !self.stopped {
                for_leftovers.wait = for_leftovers.wait.max(after_success);
            }
            self.stop(for_leftovers);
            self.kill_at = promised.or(self.kill_at);
        }
        if self.is_empty {
            // Where orphans cannot be adopted, the process group is all that can be reached.
            #[cfg(not(target_os = "linux"))]
            let _ = kill_process_group(self.leader, Signal::KILL);
            return true;
        }
        let is_due =
            |moment: Option<Instant>| moment.is_some_and(|moment| moment <= Instant::now());
        if is_due(self.kill_at) {
            self.kill();
            self.kill_sweeps = self.kill_sweeps.saturating_add(1);
            (self.terminate_at, self.kill_at) = (None, Some(after(SWEEP)));
        } else if is_due(self.terminate_at) {
            self.terminate();
            let has_more = self.exit.is_some() || !self.order.is_empty();
            self.terminate_at = has_more.then(|| after(SWEEP));
        }
        false
    }

    /// Every orphan is adopted, so when there are no children there are no descendants either.
    fn reap(&mut self) {
        while !self.is_empty {
            let waited = rustix::process::wait(WaitOptions::NOHANG);
            // This comes second, since a worker that has just been reaped may have left news.
            if let Some(exit) = self.worker.take_exit() {
                self.exit = Some(exit);
            }
            match waited {
                Ok(Some((pid, status))) if pid == self.leader && self.exit.is_none() => {
                    self.exit = Some(exit(status))
                }
                Ok(Some((pid, _))) => self.worker.note_reaped(pid),
                Err(Errno::INTR) => {}
                Ok(None) if self.exit.is_some() && self.worker.is_only_child() => {
                    self.is_empty = true
                }
                Ok(None) => return,
                Err(_) => self.is_empty = true,
            }
        }
    }

    /// Those of the command: the warm worker outlives it.
    fn processes(&mut self) -> Vec<ProcessEntry> {
        let mut processes = platform::descendants(|_| false);
        let worker = self.worker.pid();
        processes.retain(|process| Pid::from_raw(process.pid) != worker);
        processes
    }

    fn terminate(&mut self) {
        let processes = self.processes();
        let leader = self.leader.as_raw_pid();
        let stop_signal = signal_of(self.stop_signal);
        // There are children, so an empty list means that `/proc` cannot be used, and the group is
        // all that is known.
        if processes.is_empty() && self.terminated.insert(leader) {
            let signal = match self.exit {
                None => stop_signal,
                Some(_) => Signal::TERM,
            };
            let _ = kill_process_group(self.leader, signal);
        }
        if self.exit.is_none() && self.terminated.is_empty() {
            self.order = StopOrder::new(&processes, leader);
        }
        for pid in self.order.take_due(&processes) {
            self.ask_to_end(pid, stop_signal);
        }
        // While the leader lives, a new process may be part of its clean-up.
        if self.exit.is_some() {
            self.terminate_leftovers(&processes);
        }
    }

    /// What the command has left behind is no run that could save, and may take the stop signal for
    /// an order. So it gets SIGTERM.
    fn terminate_leftovers(&mut self, processes: &[ProcessEntry]) {
        // What a process starts while it cleans up is spared until that process is gone.
        let mut cleaning = self.terminated.clone();
        for process in processes {
            if self.order.holds(process.pid) || cleaning.contains(&process.parent) {
                cleaning.insert(process.pid);
            } else {
                self.ask_to_end(process.pid, Signal::TERM);
            }
        }
    }

    fn ask_to_end(&mut self, pid: i32, signal: Signal) {
        if self.terminated.insert(pid) {
            platform::signal(pid, signal);
            // A suspended process could not act on that signal.
            platform::signal(pid, Signal::CONT);
        }
    }

    fn kill(&mut self) {
        let processes = self.processes();
        // Once the leader is reaped, its number may come to name another's group, so that is a last resort.
        if self.exit.is_none() || processes.is_empty() {
            let _ = kill_process_group(self.leader, Signal::KILL);
        }
        for process in processes {
            platform::signal(process.pid, Signal::KILL);
        }
    }
}

fn signal_of(stop_signal: StopSignal) -> Signal {
    match stop_signal {
        StopSignal::Term => Signal::TERM,
        StopSignal::Int => Signal::INT,
        StopSignal::Hup => Signal::HUP,
        StopSignal::Quit => Signal::QUIT,
        StopSignal::Usr1 => Signal::USR1,
        StopSignal::Usr2 => Signal::USR2,
    }
}

fn exit(status: WaitStatus) -> Exit {
    match status.terminating_signal() {
        Some(number) => Exit::Signal(signal_name(number)),
        None => Exit::Code(status.exit_status().unwrap_or_default()),
    }
}
