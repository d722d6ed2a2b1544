//! `hooks.log`, which stays small whatever the hooks print.

use std::fs::{File, OpenOptions};
use std::io::{self, PipeReader, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

const MOST_BYTES_OF_A_HOOK: u64 = 256 << 10;
/// At this size the log becomes `hooks.log.1`, which replaces the one before.
const MOST_BYTES: u64 = 2 << 20;

#[derive(Clone)]
pub struct HookLog {
    pub path: PathBuf,
}

impl HookLog {
    pub fn new(dir: &Path) -> Self {
        Self {
            path: dir.join("hooks.log"),
        }
    }

    /// A hook may print the token that it was given, so the log is private.
    fn open(&self) -> io::Result<File> {
        if self.path.metadata().is_ok_and(|log| log.len() > MOST_BYTES) {
            std::fs::rename(&self.path, self.path.with_extension("log.1"))?;
        }
        OpenOptions::new()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&self.path)
    }

    /// A log that cannot be written is no reason to disturb the study.
    pub fn note(&self, text: &str) {
        if let Ok(mut log) = self.open() {
            let _ = log.write_all(format!("tune: {text}\n").as_bytes());
        }
    }

    /// Keeps the start of one hook's output. The rest is read too, so that the hook can go on.
    pub fn keep(&self, output: &PipeReader) {
        let mut start = output.take(MOST_BYTES_OF_A_HOOK);
        if let Ok(mut log) = self.open() {
            let _ = io::copy(&mut start, &mut log);
        }
        let is_cut = start.limit() == 0;
        let dropped = io::copy(&mut start.into_inner(), &mut io::sink()).unwrap_or(0);
        if is_cut && dropped > 0 {
            self.note(&format!("{dropped} more bytes of output are left out"));
        }
    }
}
