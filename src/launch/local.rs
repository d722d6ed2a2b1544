//! This process's own binary, and an agent started from it.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::AGENT_ROLE;

/// Linux keeps the running binary here even after an upgrade has replaced or removed its file.
const RUNNING_BINARY: &str = "/proc/self/exe";

pub struct OwnBinary {
    /// Where it was when the study started.
    pub path: PathBuf,
}

impl OwnBinary {
    pub fn find() -> Self {
        Self { path: std::env::current_exe().unwrap_or_else(|_| RUNNING_BINARY.into()) }
    }

    /// A path that holds the running code now. The plain one is preferred, since `ps` and `top` show its name.
    pub fn unchanged(&self) -> &Path {
        let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        match identity(Path::new(RUNNING_BINARY)) {
            Some(running) if identity(&self.path) != Some(running) => Path::new(RUNNING_BINARY),
            _ => &self.path,
        }
    }
}

pub fn local_agent(binary: &OwnBinary) -> Command {
    let mut command = Command::new(binary.unchanged());
    command.arg0(&binary.path).arg(AGENT_ROLE);
    command
}
