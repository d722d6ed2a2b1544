//! This process's own binary, and an agent or a shell on this machine.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

/// The argument that makes `tune` an agent.
pub(super) const AGENT_ROLE: &str = "__agent";
/// Linux keeps the running binary here even after an upgrade has replaced or removed its file.
const RUNNING_BINARY: &str = "/proc/self/exe";

pub struct OwnBinary {
    /// Where it was when the study started.
    pub path: PathBuf,
    content: OnceCell<(String, u64)>,
}

impl OwnBinary {
    pub fn find() -> Self {
        Self {
            path: std::env::current_exe().unwrap_or_else(|_| RUNNING_BINARY.into()),
            content: OnceCell::new(),
        }
    }

    /// A path that holds the running code now. The plain one is preferred, since `ps` and `top` show its name.
    pub fn unchanged(&self) -> &Path {
        let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        match identity(Path::new(RUNNING_BINARY)) {
            Some(running) if identity(&self.path) != Some(running) => Path::new(RUNNING_BINARY),
            _ => &self.path,
        }
    }

    /// Its digest and size, worked out once and off the runtime's thread.
    pub async fn content(&self) -> io::Result<&(String, u64)> {
        let measure = || async {
            let file = File::open(self.unchanged())?;
            tokio::task::spawn_blocking(|| digest_and_size(file)).await?
        };
        self.content.get_or_try_init(measure).await
    }
}

fn digest_and_size(mut file: File) -> io::Result<(String, u64)> {
    let (mut hasher, mut size, mut block) = (Sha256::new(), 0, vec![0; 1 << 16]);
    while let length @ 1.. = file.read(&mut block)? {
        hasher.update(&block[..length]);
        size += length as u64;
    }
    Ok((hex(&hasher.finalize()[..12]), size))
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn local_agent(binary: &OwnBinary) -> Command {
    let mut command = Command::new(binary.unchanged());
    command.arg0(&binary.path).arg(AGENT_ROLE);
    command
}

/// A shell that reads a script from its input: bash where there is one, since `setup` lines tend to say `source`.
pub(super) fn shell_words() -> [&'static str; 2] {
    [
        if Path::new("/bin/bash").exists() {
            "/bin/bash"
        } else {
            "/bin/sh"
        },
        "-s",
    ]
}

pub fn local_shell() -> Command {
    let [shell, from_input] = shell_words();
    let mut command = Command::new(shell);
    command.arg(from_input);
    command
}
