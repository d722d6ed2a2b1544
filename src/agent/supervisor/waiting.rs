//! Waits for a running command to end, stops it when asked, and decides whether its exit status can be believed.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};

use super::inputs::{SupervisorInput, SupervisorInputs};
use super::messages::{
    CommandRules, FromSupervisor, StopRequest, SupervisorSettings, ToSupervisor,
};
use super::tree::ProcessTree;
use super::worker::WorkerSlot;
use crate::agent::signals::{ENDING_SIGNALS, WARNING_SIGNALS, grace_after, signal_name};
use crate::wire::{Exit, ReportSource};

/// The longest that a host is expected to take between signalling one process and the next.
const BROADCAST_TIME: Duration = Duration::from_secs(1);
/// For this long after a SIGCONT, an exit may be the answer to the SIGTERM that Slurm sends next.
const CONTINUED_TIME: Duration = Duration::from_secs(5);
/// A filter on the output, or a logger's own process, may still hold the last reports when the command exits.
const FLUSH_TIME: Duration = Duration::from_secs(2);

pub struct CommandEnd {
    pub exit: Exit,
    /// The command was still running when it was told to stop.
    pub was_stopped: bool,
    /// A signal from the host may have caused the exit.
    pub interrupted: bool,
    /// The warning that Slurm sent while the command ran.
    pub warning: Option<String>,
}

struct Waiter<'a> {
    tree: ProcessTree<'a>,
    inputs: &'a mut SupervisorInputs,
    settings: &'a SupervisorSettings,
    rules: &'a CommandRules,
    began: Instant,
    /// When the host first told the agent or this supervisor to end.
    host_signal: Option<Instant>,
    has_obeyed_signal: bool,
}

/// Returns once no process of the command is left.
pub fn await_end(
    leader: Pid,
    worker: &mut WorkerSlot,
    inputs: &mut SupervisorInputs,
    settings: &SupervisorSettings,
    rules: &CommandRules,
) -> CommandEnd {
    Waiter {
        tree: ProcessTree::new(leader, worker, rules.stop_signal),
        inputs,
        settings,
        rules,
        began: Instant::now(),
        host_signal: None,
        has_obeyed_signal: false,
    }
    .wait()
}

impl Waiter<'_> {
    fn wait(mut self) -> CommandEnd {
        let mut believed_at = None;
        let flush_time = if self.rules.reports == ReportSource::Socket {
            Duration::ZERO
        } else {
            FLUSH_TIME
        };
        loop {
            let is_empty = self.tree.advance(
                self.after_slurm(StopRequest::now(self.rules.grace)),
                flush_time,
            );
            let deadlines = [self.tree.next_deadline(), self.pass_on_warning()];
            let mut deadline = deadlines.into_iter().flatten().min();
            if let Some(exit) = self.tree.exit() {
                let believed_at =
                    *believed_at.get_or_insert_with(|| Instant::now() + self.time_to_believe(exit));
                if is_empty && (believed_at <= Instant::now() || self.host_signal.is_some()) {
                    return self.end(exit.clone(), believed_at);
                }
                deadline = if is_empty {
                    Some(believed_at)
                } else {
                    deadline
                };
            }
            if let Some(survivors) = self.tree.take_survivors() {
                self.inputs.send(&FromSupervisor::Trace(format!(
                    "pids {survivors:?} outlive SIGKILL and hold the slot"
                )));
            }
            let input = self.inputs.next_unless(deadline, &self.tree.end_notices());
            match input {
                Some(SupervisorInput::Message(ToSupervisor::Stop(stop))) => self.on_stop(stop),
                Some(SupervisorInput::Signal) => self.on_signal(),
                Some(SupervisorInput::Orphaned) => {
                    self.tree.stop(StopRequest::now(self.rules.orphan_grace))
                }
                Some(SupervisorInput::Message(ToSupervisor::Run { .. })) | None => {}
            }
        }
    }

    fn on_stop(&mut self, stop: StopRequest) {
        if stop.by_host {
            self.host_signal.get_or_insert_with(Instant::now);
        }
        self.tree.stop(self.after_slurm(stop));
    }

    fn on_signal(&mut self) {
        let Some((number, at)) = self.inputs.seen.ending.filter(|_| !self.has_obeyed_signal) else {
            return;
        };
        self.has_obeyed_signal = true;
        self.host_signal.get_or_insert(at);
        // Slurm reaches a supervisor only where it tracks every process of the job, and then it reaches the run too.
        if self.settings.in_slurm_job && number == libc::SIGTERM {
            self.tree.assume_terminated();
        }
        let grace = grace_after(number, self.rules.grace);
        self.tree.stop(StopRequest::now(grace));
    }

    /// Sends the run a warning that only the agent got. Slurm may still be on its way from one
    /// process to the next, so until that is ruled out this only returns when to ask again.
    fn pass_on_warning(&mut self) -> Option<Instant> {
        let seen = &mut self.inputs.seen;
        let (number, relayed_at) = seen.relayed?;
        let reached_everyone = seen
            .warning
            .is_some_and(|(got, at)| got == number && relayed_at <= at + BROADCAST_TIME);
        if !reached_everyone && relayed_at >= self.began {
            if relayed_at.elapsed() < BROADCAST_TIME {
                return Some(relayed_at + BROADCAST_TIME);
            }
            if Signal::from_named_raw(number).is_some_and(|signal| self.tree.warn(signal)) {
                seen.warning = Some((number, Instant::now()));
            }
        }
        seen.relayed = None;
        None
    }

    /// A second SIGTERM could break into a save. So ours is held back while Slurm's may be on its way, which its
    /// SIGCONT or the agent's own SIGTERM shows.
    fn after_slurm(&self, stop: StopRequest) -> StopRequest {
        let latest_sign = self.inputs.seen.continued.max(self.host_signal);
        let latest_sign =
            latest_sign.filter(|_| self.settings.in_slurm_job && !stop.grace.is_zero());
        let held_for = latest_sign.map_or(Duration::ZERO, |at| {
            BROADCAST_TIME.saturating_sub(at.elapsed())
        });
        StopRequest {
            wait: stop.wait.max(held_for),
            ..stop
        }
    }

    /// A host that signals every process may reach the run first, and a run that traps the signal exits 0. So an exit
    /// is believed only after a while, which is longer the more suspect it is and the more work is at stake.
    fn time_to_believe(&self, exit: &Exit) -> Duration {
        let is_by = |number| *exit == Exit::Signal(signal_name(number));
        let is_suspect = ENDING_SIGNALS.into_iter().chain(WARNING_SIGNALS).any(is_by)
            || *exit == Exit::Code(128 + libc::SIGTERM)
            || self
                .inputs
                .seen
                .continued
                .is_some_and(|at| at.elapsed() < CONTINUED_TIME);
        let share = self.began.elapsed() / if self.settings.in_slurm_job { 5 } else { 100 };
        match () {
            _ if self.tree.was_stopped() => Duration::ZERO,
            _ if is_suspect => BROADCAST_TIME,
            // A timer would cost so short a run more than it waits.
            _ if share < Duration::from_millis(2) => Duration::ZERO,
            _ => share.min(Duration::from_millis(250)),
        }
    }

    fn end(&self, exit: Exit, believed_at: Instant) -> CommandEnd {
        let was_stopped = self.tree.was_stopped();
        let warning = self
            .inputs
            .seen
            .warning
            .filter(|(_, at)| (self.began..=believed_at).contains(at));
        let warning = warning.filter(|_| self.settings.in_slurm_job);
        // A run that dies of the warning, or saves and then gives up, has not failed.
        let ended_by_warning = warning.is_some() && !was_stopped && exit != Exit::Code(0);
        let interrupted = ended_by_warning
            || self
                .host_signal
                .is_some_and(|at| was_stopped || at <= believed_at);
        CommandEnd {
            exit,
            was_stopped,
            interrupted,
            warning: warning.map(|(number, _)| signal_name(number)),
        }
    }
}
