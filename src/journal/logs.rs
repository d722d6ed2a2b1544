//! The copy of a run's output that comes from a host with another file system.

use std::io::Write;
use std::path::{Path, PathBuf};

use base64::Engine;

use super::JournalError;
use crate::primitives::run_folder::{LOG, free_name};
use crate::study::Run;

/// Follows the agent's own layout: `output.log` in the run's folder, and earlier attempts moved aside.
pub struct RemoteLog {
    dir: PathBuf,
    folder: PathBuf,
    /// The attempt whose folder must be moved aside before the first write.
    to_move_aside: Option<u32>,
}

impl RemoteLog {
    pub fn new(dir: &Path, run: &Run) -> Self {
        let is_fresh = matches!(&run.attempts[..], [_, .., latest] if latest.place.fresh);
        let to_move_aside = is_fresh.then(|| run.attempts.len() as u32 - 1);
        Self {
            dir: dir.to_owned(),
            folder: dir.join(run.folder()),
            to_move_aside,
        }
    }

    pub fn append(&mut self, base64: &str) -> Result<(), JournalError> {
        let bytes = base64::engine::general_purpose::STANDARD
            .decode(base64)
            .unwrap_or_default();
        let path = self.folder.join(LOG);
        self.write(&path, &bytes)
            .map_err(JournalError::io("write", &path))
    }

    fn write(&mut self, path: &Path, bytes: &[u8]) -> std::io::Result<()> {
        if let Some(attempt) = self.to_move_aside.take().filter(|_| self.folder.exists()) {
            std::fs::rename(
                &self.folder,
                free_name(&self.folder, attempt, |name| {
                    name.symlink_metadata().is_ok()
                }),
            )?;
        }
        super::open_to_append(&self.dir, path)?.write_all(bytes)
    }
}
