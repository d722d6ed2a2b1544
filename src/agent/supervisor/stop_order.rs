//! In which order a run's processes get the stop signal.
//!
//! A trainer can save only while its helpers live: PyTorch raises when a data loader's worker dies,
//! and a print fails when the `tee` behind it has gone. So the signal goes to the main processes
//! first, and to every other one when those that it serves have ended.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::process::Signal;

use crate::agent::platform::{self, ProcessEntry};

const SHELLS: [&str; 9] = [
    "sh", "ash", "bash", "dash", "ksh", "zsh", "csh", "tcsh", "fish",
];
/// Programs, and modules of `python -m`, that answer a signal by signalling whole process groups,
/// and most of them by SIGKILL after a time of their own.
const LAUNCHERS: [&str; 13] = [
    "torchrun",
    "torch.distributed.run",
    "torch.distributed.launch",
    "accelerate",
    "accelerate-launch",
    "accelerate.commands.launch",
    "deepspeed",
    "deepspeed.launcher.runner",
    "deepspeed.launcher.launch",
    "mpirun",
    "prterun",
    "timeout",
    "uv",
];

#[derive(Debug, PartialEq)]
enum Role {
    /// It gets the signal together with its children, or it would go on to its next command.
    Shell,
    /// It gets the signal after its children.
    Launcher,
    /// It gets the signal before its children.
    Program,
}

/// The processes that were there when the run was told to stop, and have not had their turn.
#[derive(Default)]
pub struct StopOrder {
    turns: Vec<Turn>,
    ranks: Vec<Rank>,
}

struct Turn {
    pid: i32,
    /// These processes end first.
    after: Vec<i32>,
}

/// A launcher's child.
struct Rank {
    pid: i32,
    launcher: i32,
    /// It can be read once the process has ended.
    end: OwnedFd,
}

impl StopOrder {
    pub fn new(processes: &[ProcessEntry], leader: i32) -> Self {
        let mut order = Self::default();
        order.add(processes, leader, Vec::new());
        let first_turns = order.turns.iter().filter(|turn| turn.after.is_empty());
        let main_processes: Vec<i32> = first_turns.map(|turn| turn.pid).collect();
        // What is left are daemons and their children, which are listed after them.
        for process in processes {
            if !order.holds(process.pid) {
                order.add(processes, process.pid, main_processes.clone());
            }
        }
        order
    }

    /// Adds a process and its descendants.
    fn add(&mut self, processes: &[ProcessEntry], pid: i32, mut after: Vec<i32>) {
        let role = role(&platform::command_line(pid));
        let first_descendant = self.turns.len();
        for child in processes.iter().filter(|process| process.parent == pid) {
            let child_after = match role {
                Role::Shell => [after.clone(), writers_to(child.pid, processes)].concat(),
                Role::Launcher => {
                    self.watch(child.pid, pid);
                    after.clone()
                }
                Role::Program => vec![pid],
            };
            self.add(processes, child.pid, child_after);
        }
        if role == Role::Launcher {
            after.extend(self.turns[first_descendant..].iter().map(|turn| turn.pid));
        }
        // Parents go first, so that a shell has its signal before its command has ended.
        self.turns.insert(first_descendant, Turn { pid, after });
    }

    fn watch(&mut self, pid: i32, launcher: i32) {
        if let Some(end) = platform::watch_end(pid) {
            self.ranks.push(Rank { pid, launcher, end });
        }
    }

    pub fn holds(&self, pid: i32) -> bool {
        self.turns.iter().any(|turn| turn.pid == pid)
    }

    pub fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }

    /// Takes out the processes whose turn has come.
    pub fn take_due(&mut self, processes: &[ProcessEntry]) -> Vec<i32> {
        let is_alive = |pid: &i32| {
            processes
                .iter()
                .any(|process| process.pid == *pid && !process.has_ended)
        };
        self.turns.retain(|turn| is_alive(&turn.pid));
        let due = self
            .turns
            .extract_if(.., |turn| !turn.after.iter().any(is_alive));
        due.map(|turn| turn.pid).collect()
    }

    /// `suspend_alarmed_launchers` should be called as soon as one of these can be read.
    pub fn rank_ends(&self) -> Vec<BorrowedFd<'_>> {
        self.ranks.iter().map(|rank| rank.end.as_fd()).collect()
    }

    /// A launcher that sees one rank fail ends the others, which may still be saving. So it is
    /// suspended until its turn. That cannot be done sooner, since healthy ranks use its store.
    pub fn suspend_alarmed_launchers(&mut self) {
        let ended = self
            .ranks
            .extract_if(.., |rank| platform::is_readable(&rank.end));
        for rank in ended.collect::<Vec<_>>() {
            if self.holds(rank.launcher) && platform::has_failed(rank.pid) {
                platform::signal(rank.launcher, Signal::STOP);
            }
        }
    }
}

/// The processes whose output is piped into this one.
fn writers_to(reader: i32, processes: &[ProcessEntry]) -> Vec<i32> {
    let Some(input) = platform::pipe_at(reader, 0) else {
        return Vec::new();
    };
    let is_writer = |pid: &i32| {
        [1, 2]
            .into_iter()
            .any(|descriptor| platform::pipe_at(*pid, descriptor).as_ref() == Some(&input))
    };
    let pids = processes.iter().map(|process| process.pid);
    pids.filter(is_writer).collect()
}

pub fn is_shell(pid: i32) -> bool {
    role(&platform::command_line(pid)) == Role::Shell
}

fn role(command_line: &[String]) -> Role {
    let mut words = command_line.iter().map(|word| program_name(word));
    let mut program = words.next().unwrap_or_default();
    if program.starts_with("python") {
        // The first word that is no option names the script, or the module of `-m`.
        let script = words.find(|word| !word.starts_with('-'));
        program = script.unwrap_or_default();
    }
    if SHELLS.contains(&program) {
        Role::Shell
    } else if LAUNCHERS.contains(&program) {
        Role::Launcher
    } else {
        Role::Program
    }
}

pub fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_follows_from_the_program_and_not_from_its_arguments() {
        for (line, expected) in [
            ("/bin/bash ./train.sh", Role::Shell),
            ("/env/bin/python3.12 /env/bin/torchrun x.py", Role::Launcher),
            ("python -u -m torch.distributed.run x.py", Role::Launcher),
            ("timeout 1h python x.py", Role::Launcher),
            ("python train.py --strategy deepspeed", Role::Program),
            ("./train --shell bash", Role::Program),
            ("", Role::Program),
        ] {
            let words: Vec<String> = line.split(' ').map(str::to_owned).collect();
            assert_eq!(role(&words), expected, "{line}");
        }
    }
}
