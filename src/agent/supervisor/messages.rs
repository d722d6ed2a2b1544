//! What an agent and its supervisors say to each other, one JSON value per line. Both are the same program.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agent::follow::Baseline;
use crate::wire::{Exit, Inheritance, ReportSource, StopSignal};

/// The first line that a supervisor reads.
#[derive(Serialize, Deserialize)]
pub struct SupervisorSettings {
    pub scratch: PathBuf,
    /// The Python client's entry for `PYTHONPATH`.
    pub client: PathBuf,
    /// The limit on open files from before the agent raised its own.
    pub file_limit: u64,
    /// Slurm may signal every process of the job at any time.
    pub in_slurm_job: bool,
}

#[derive(Serialize, Deserialize)]
pub enum ToSupervisor {
    /// An attempt's first command brings its folder, which is held until the `last` has ended.
    Run {
        folder: Option<Box<FolderRequest>>,
        command: Box<CommandSpec>,
        last: bool,
    },
    Stop(StopRequest),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FolderRequest {
    pub path: PathBuf,
    pub stamp: FolderStamp,
    /// The attempt may go on in the folder that the attempt before it left.
    pub resume: bool,
    /// What the folder must hold, if the attempt cannot begin in an empty one.
    pub source: Option<FolderSource>,
    /// The text of `params.json`.
    pub params: String,
    /// The path inside the folder, and the text, of the run's copy of the config file.
    pub config: Option<(PathBuf, String)>,
    /// The file that it is a copy of.
    pub config_base: Option<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FolderSource {
    /// The folder of the checkpoint's run on this host.
    pub path: PathBuf,
    pub checkpoint: Inheritance,
}

/// Says whose files are in a run's folder. Each attempt stores its own there.
#[derive(Clone, Serialize, Deserialize)]
pub struct FolderStamp {
    pub study: String,
    pub attempt: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct CommandSpec {
    pub argv: Vec<String>,
    pub resumed_argv: Option<Vec<String>>,
    pub env: Vec<(String, String)>,
    pub workdir: PathBuf,
    /// Used if `workdir` does not exist.
    pub other_workdir: Option<PathBuf>,
    pub rules: CommandRules,
}

/// These come with each command, since a reload may change them.
#[derive(Clone, Serialize, Deserialize)]
pub struct CommandRules {
    pub stop_signal: StopSignal,
    pub grace: Duration,
    pub orphan_grace: Duration,
    pub reports: ReportSource,
}

impl CommandSpec {
    /// Only the supervisor that takes the folder learns whether the attempt resumes it.
    pub fn words(&self, resumed: bool) -> &[String] {
        self.resumed_argv
            .as_ref()
            .filter(|_| resumed)
            .unwrap_or(&self.argv)
    }
}

/// Asks for the stop signal after `wait`, and SIGKILL a `grace` after that. A later request can only bring them forward.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct StopRequest {
    pub wait: Duration,
    pub grace: Duration,
    /// The agent was signalled, so the host may have signalled the run too.
    pub by_host: bool,
}

impl StopRequest {
    pub fn now(grace: Duration) -> Self {
        Self {
            wait: Duration::ZERO,
            grace,
            by_host: false,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum FromSupervisor {
    /// An earlier attempt has held the folder for long.
    Waiting,
    /// The checkpoint that the attempt needs is not on this host.
    Lacks,
    /// The folder was taken over as the attempt before left it.
    Resumed,
    /// A line for the diagnostic log.
    Trace(String),
    Spawned(Baseline),
    /// The supervisor was told to stop before the command had started.
    Withdrawn,
    Ended(CommandOutcome),
}

#[derive(Serialize, Deserialize)]
pub struct CommandOutcome {
    pub exit: Exit,
    pub tail: String,
    pub out_of_memory: bool,
    /// The host may have ended the command, so its exit status means nothing.
    pub interrupted: bool,
    /// The command exited before anything told it to stop.
    pub exited_unasked: bool,
    /// The signal by which a scheduler announced the job's end while the command ran.
    pub warning: Option<String>,
    /// Why the folder cannot be written.
    pub cannot_write: Option<String>,
}

impl CommandOutcome {
    pub fn not_started(cause: String) -> Self {
        Self {
            exit: Exit::NotStarted(cause),
            tail: String::new(),
            out_of_memory: false,
            interrupted: false,
            exited_unasked: false,
            warning: None,
            cannot_write: None,
        }
    }
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("every path here was made from text");
    line.push(b'\n');
    line
}
