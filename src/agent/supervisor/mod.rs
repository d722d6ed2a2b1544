//! `tune __supervisor`: the parent of one attempt's processes at a time, which makes sure that none outlives it.
//!
//! It is a process of its own so that it can adopt the attempt's orphans, and finish the job when the agent is killed.
//! It also does the attempt's slow file work, which would hold up the agent's one thread.

mod copying;
mod folder;
mod inputs;
mod messages;
mod postmortem;
mod program;
mod relay;
mod stop_order;
mod tree;
mod waiting;
mod worker;

use std::process::ExitCode;
use std::time::{Duration, Instant};

pub use messages::{
    CommandOutcome, CommandRules, CommandSpec, FolderRequest, FolderSource, FolderStamp,
    FromSupervisor, StopRequest, SupervisorSettings, ToSupervisor, encode,
};
pub use relay::relay_warning;

use super::follow::Baseline;
use super::platform::{self, MemoryKills};
use super::scratch::Scratch;
use super::{deadline, signals};
use crate::wire::Exit;
use folder::{HeldFolder, Obstacle};
use inputs::{SupervisorInput, SupervisorInputs};
use program::SearchPaths;
use waiting::CommandEnd;
use worker::WorkerSlot;

const FOLDER_RETRY: Duration = Duration::from_millis(25);
/// A wait for a folder is mentioned once it is this much longer than the last attempt's grace.
const FOLDER_WAIT_NOTICE: Duration = Duration::from_secs(5);

pub fn main() -> ExitCode {
    // Under this name, `pkill -9 tune` spares the one process that can still end the runs.
    platform::rename_process(c"run-supervisor");
    signals::reset_signals();
    signals::wake_when_orphaned();
    platform::adopt_orphans();
    match Supervisor::new() {
        Ok(supervisor) => {
            supervisor.serve();
            ExitCode::SUCCESS
        }
        Err(_) => ExitCode::FAILURE,
    }
}

struct Supervisor {
    settings: SupervisorSettings,
    inputs: SupervisorInputs,
    search_paths: SearchPaths,
    memory_kills: MemoryKills,
    worker: WorkerSlot,
    _scratch: Scratch,
}

impl Supervisor {
    fn new() -> std::io::Result<Self> {
        let (inputs, settings) = SupervisorInputs::open()?;
        let scratch = Scratch::join(settings.scratch.clone())?;
        // Runs get the original limit back, because a program that uses `select` breaks under the agent's higher one.
        platform::set_file_limit(settings.file_limit);
        let search_paths = SearchPaths {
            programs: scratch.programs(),
            client: settings.client.clone(),
        };
        Ok(Self {
            settings,
            inputs,
            search_paths,
            memory_kills: MemoryKills::find(),
            worker: WorkerSlot::default(),
            _scratch: scratch,
        })
    }

    fn serve(mut self) {
        let mut held = None;
        while !self.inputs.is_orphaned() && self.inputs.seen.ending.is_none() {
            // A `Stop` that arrives here was sent just as its command ended, and is dropped.
            let Some(SupervisorInput::Message(ToSupervisor::Run {
                folder,
                command,
                last,
            })) = self.inputs.next(None)
            else {
                continue;
            };
            let folder = folder
                .map(|folder| self.take_folder(&folder, &command.rules))
                .or(held.take().map(Ok));
            let message = match folder.unwrap_or(Err(FromSupervisor::Withdrawn)) {
                Ok(folder) => {
                    let outcome = self.run(&folder, &command);
                    held = Some(folder).filter(|_| !last);
                    FromSupervisor::Ended(outcome)
                }
                Err(message) => message,
            };
            self.inputs.send(&message);
        }
    }

    fn take_folder(
        &mut self,
        folder: &FolderRequest,
        rules: &CommandRules,
    ) -> Result<HeldFolder, FromSupervisor> {
        let mut mention_at = Some(deadline::after(
            rules.orphan_grace.saturating_add(FOLDER_WAIT_NOTICE),
        ));
        let mut has_asked = false;
        loop {
            match HeldFolder::take(folder) {
                Ok(Ok(held)) => {
                    if held.resumed {
                        self.inputs.send(&FromSupervisor::Resumed);
                    }
                    return Ok(held);
                }
                Ok(Err(Obstacle::Held)) => {}
                Ok(Err(Obstacle::NoCheckpoint)) => {
                    mention_at = None;
                    if !std::mem::replace(&mut has_asked, true) {
                        self.inputs.send(&FromSupervisor::Lacks);
                    }
                }
                Err(error) => {
                    let cause = format!("cannot write {}: {error}", folder.path.display());
                    return Err(FromSupervisor::Ended(CommandOutcome {
                        cannot_write: Some(cause.clone()),
                        ..CommandOutcome::not_started(cause)
                    }));
                }
            }
            let input = self.inputs.next(Some(Instant::now() + FOLDER_RETRY));
            if !matches!(input, None | Some(SupervisorInput::Signal))
                || self.inputs.seen.ending.is_some()
            {
                return Err(FromSupervisor::Withdrawn);
            }
            if mention_at
                .take_if(|moment| *moment <= Instant::now())
                .is_some()
            {
                self.inputs.send(&FromSupervisor::Waiting);
            }
        }
    }

    fn run(&mut self, folder: &HeldFolder, command: &CommandSpec) -> CommandOutcome {
        if command.workdir.starts_with(folder.path()) && command.workdir != folder.path() {
            // The user cannot make a `workdir` inside a new folder. If this fails, the spawn says so.
            let _ = std::fs::create_dir_all(&command.workdir);
        }
        let log_offset = folder.log_length();
        let baseline = Baseline::record(
            folder.path(),
            log_offset,
            folder.resumed,
            &command.rules.reports,
        );
        let kills_before = self.memory_kills.count();
        let spawned = program::spawn(
            command,
            folder.resumed,
            &self.search_paths,
            folder.log(),
            &mut self.worker,
        );
        let leader = match spawned {
            Ok(leader) => leader,
            Err(cause) => {
                folder.note(&cause);
                return CommandOutcome::not_started(cause);
            }
        };
        self.inputs.send(&FromSupervisor::Spawned(baseline));
        let CommandEnd {
            exit,
            was_stopped,
            interrupted,
            warning,
        } = waiting::await_end(
            leader,
            &mut self.worker,
            &mut self.inputs,
            &self.settings,
            &command.rules,
        );
        folder.restore_files();
        if let Some(reason) = self.worker.take_unfitness() {
            let line = format!("the next run loads its function anew, because {reason}");
            self.inputs.send(&FromSupervisor::Trace(line));
        }

        let ending = folder.log_ending(log_offset);
        let failed = exit != Exit::Code(0) && !was_stopped;
        let kernel_killed =
            || postmortem::was_killed(&exit, &ending) && self.memory_kills.count() > kills_before;
        CommandOutcome {
            out_of_memory: failed && (postmortem::says_out_of_memory(&ending) || kernel_killed()),
            cannot_write: folder
                .lost_output()
                .or_else(|| failed.then(|| folder.fullness()).flatten()),
            exited_unasked: !was_stopped && !interrupted,
            tail: postmortem::tail(&ending, &postmortem::secrets_of(command)),
            interrupted,
            warning,
            exit,
        }
    }
}
