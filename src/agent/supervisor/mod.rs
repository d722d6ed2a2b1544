//! `tune __supervisor`: the parent of one attempt's processes at a time, which sees to it that none outlives the attempt.
//!
//! It is a process of its own so that it can adopt the attempt's orphans, and finish the job when the agent is killed.
//! It also does the attempt's slow file work, which would hold up the agent's one thread.

mod events;
mod folder;
mod orders;
mod postmortem;
mod program;
mod tree;

use std::process::ExitCode;
use std::time::{Duration, Instant};

pub use orders::{Beginning, Command, Folder, News, Order, Outcome, Settings, Stop, encode};

use super::follow;
use super::platform::{self, MemoryKills};
use super::scratch::Scratch;
use crate::wire::Exit;
use events::{Event, Events};
use folder::HeldFolder;
use program::Environment;
use tree::Tree;

const FOLDER_RETRY: Duration = Duration::from_millis(25);
/// A wait for a folder is mentioned once it is this much longer than the last attempt's grace.
const FOLDER_PATIENCE: Duration = Duration::from_secs(5);

pub fn main() -> ExitCode {
    // `pkill -9 tune` then spares the one process that can still end the runs.
    platform::rename_process(c"run-supervisor");
    platform::reset_signals();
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
    settings: Settings,
    events: Events,
    environment: Environment,
    memory_kills: MemoryKills,
    _scratch: Scratch,
}

impl Supervisor {
    fn new() -> std::io::Result<Self> {
        let (events, settings) = Events::open()?;
        let scratch = Scratch::join(settings.scratch.clone())?;
        // A program that uses `select` breaks under a high limit.
        platform::set_file_limit(settings.file_limit);
        let environment = Environment { programs: scratch.programs(), client: settings.client.clone() };
        Ok(Self { settings, events, environment, memory_kills: MemoryKills::find(), _scratch: scratch })
    }

    fn serve(mut self) {
        let mut held = None;
        while !self.events.is_orphaned() && !self.events.is_signalled() {
            // A `Stop` here has crossed the end of its command.
            let Some(Event::Order(Order::Run { folder, command, last })) = self.events.next(None) else { continue };
            let folder = folder.map(|folder| self.take_folder(&folder)).or(held.take().map(Ok));
            let news = match folder.unwrap_or(Err(News::Withdrawn)) {
                Ok(folder) => {
                    let outcome = self.run(&folder, &command);
                    held = Some(folder).filter(|_| !last);
                    News::Ended(outcome)
                }
                Err(news) => news,
            };
            self.events.tell(&news);
        }
    }

    fn take_folder(&mut self, folder: &Folder) -> Result<HeldFolder, News> {
        let mut mention_at = Some(super::after(self.settings.orphan_grace.saturating_add(FOLDER_PATIENCE)));
        loop {
            match HeldFolder::take(folder, self.settings.checkpoints) {
                Ok(Some(held)) => return Ok(held),
                Ok(None) => {}
                Err(error) => {
                    let cause = format!("cannot write {}: {error}", folder.path.display());
                    return Err(News::Ended(Outcome {
                        cannot_write: Some(cause.clone()),
                        ..Outcome::not_started(cause)
                    }));
                }
            }
            if self.events.next(Some(Instant::now() + FOLDER_RETRY)).is_some() {
                return Err(News::Withdrawn);
            }
            if mention_at.take_if(|moment| *moment <= Instant::now()).is_some() {
                self.events.tell(&News::Waiting);
            }
        }
    }

    fn run(&mut self, folder: &HeldFolder, command: &Command) -> Outcome {
        if command.workdir.starts_with(folder.path()) && command.workdir != folder.path() {
            // No one else could have made it. If this fails, the command says that it has no `workdir`.
            let _ = std::fs::create_dir_all(&command.workdir);
        }
        let log_offset = folder.log_length();
        let event_files = if self.settings.reads_event_files { follow::old_files(folder.path()) } else { Vec::new() };
        let kills_before = self.memory_kills.count();
        let mut tree = match program::spawn(command, &self.environment, folder.log()) {
            Ok(leader) => Tree::new(leader, self.settings.grace),
            Err(cause) => {
                folder.note(&cause);
                return Outcome::not_started(cause);
            }
        };
        let began = Instant::now();
        self.events.tell(&News::Spawned(Beginning { log_offset, event_files }));
        let exit = loop {
            if let Some(exit) = tree.advance() {
                break exit;
            }
            match self.events.next(tree.next_deadline()) {
                Some(Event::Order(Order::Stop(stop))) => tree.stop(stop),
                Some(Event::Signalled) => tree.stop(Stop::now(self.settings.grace)),
                Some(Event::Orphaned) => tree.stop(Stop::now(self.settings.orphan_grace)),
                Some(Event::Order(Order::Run { .. }) | Event::ChildEnded) | None => {}
            }
        };
        if !tree.was_stopped() {
            self.await_host_signal(&exit, began.elapsed());
        }

        let ending = folder.log_ending(log_offset);
        let failed = exit != Exit::Code(0) && !tree.was_stopped();
        let kernel_killed = || postmortem::was_killed(&exit, &ending) && self.memory_kills.count() > kills_before;
        Outcome {
            out_of_memory: failed && (postmortem::says_out_of_memory(&ending) || kernel_killed()),
            cannot_write: failed.then(|| folder.fullness()).flatten(),
            interrupted: self.events.is_signalled(),
            tail: postmortem::tail(&ending),
            exit,
        }
    }

    /// A host that signals every process may reach the run first, and a run that traps the signal exits 0. So an exit
    /// is believed only after a moment, which is longer the more suspect it is and the more work is at stake.
    fn await_host_signal(&mut self, exit: &Exit, lasted: Duration) {
        let by_signal = match exit {
            Exit::Signal(name) => ["SIGTERM", "SIGINT", "SIGHUP"].contains(&name.as_str()),
            other => *other == Exit::Code(128 + libc::SIGTERM),
        };
        let moment = if by_signal || self.events.was_just_continued() {
            Duration::from_secs(1)
        } else {
            (lasted / if self.settings.preemptible { 5 } else { 100 }).min(Duration::from_millis(250))
        };
        let deadline = Instant::now() + if moment < Duration::from_millis(2) { Duration::ZERO } else { moment };
        while matches!(self.events.next(Some(deadline)), Some(Event::ChildEnded)) {}
    }
}
