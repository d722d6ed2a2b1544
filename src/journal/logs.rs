//! The copy of a run's output that comes from a host with another file system.

use std::io::Write;
use std::path::{Path, PathBuf};

use base64::Engine;

use super::JournalError;
use crate::study::Run;

/// Follows the agent's own layout: `output.log` in the run's folder, and earlier attempts moved aside.
pub struct RemoteLog {
    dir: PathBuf,
    folder: PathBuf,
    must_move_aside: bool,
}

impl RemoteLog {
    pub fn new(dir: &Path, run: &Run) -> Self {
        let must_move_aside = matches!(&run.attempts[..], [_, .., latest] if latest.place.fresh);
        Self { dir: dir.to_owned(), folder: dir.join(run.folder()), must_move_aside }
    }

    pub fn append(&mut self, base64: &str) -> Result<(), JournalError> {
        let bytes = base64::engine::general_purpose::STANDARD.decode(base64).unwrap_or_default();
        let path = self.folder.join("output.log");
        self.write(&path, &bytes).map_err(JournalError::io("write", &path))
    }

    fn write(&mut self, path: &Path, bytes: &[u8]) -> std::io::Result<()> {
        if std::mem::take(&mut self.must_move_aside) && self.folder.exists() {
            std::fs::rename(&self.folder, super::unused_name(&self.folder, "attempt"))?;
        }
        super::open_to_append(&self.dir, path)?.write_all(bytes)
    }
}
