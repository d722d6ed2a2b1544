//! Appends to the journal of a study that this process owns.

use std::fs::{File, OpenOptions};
use std::io::{BufReader, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::reader::Fold;
use super::{FORMAT, Header, JournalError, Lock};
use crate::study::{Record, Study};

pub struct Journal {
    file: File,
    path: PathBuf,
    pending: Vec<u8>,
    unsynced: bool,
}

pub struct Opening {
    pub journal: Journal,
    /// `None` for a new study.
    pub study: Option<Study>,
    /// Where a damaged journal was copied before it was cut.
    pub damaged_copy: Option<PathBuf>,
}

impl Journal {
    /// A new journal gets the permissions `mode`. With `repair`, a damaged one is cut before its first bad line.
    pub fn open(dir: &Path, _owned: &Lock, mode: u32, repair: bool) -> Result<Opening, JournalError> {
        let path = super::path(dir);
        let file = OpenOptions::new().read(true).append(true).create(true).mode(mode).open(&path);
        let file = file.map_err(JournalError::io("open", &path))?;
        let mut fold = Fold::default();
        let damaged_copy = match fold.extend(BufReader::with_capacity(1 << 16, &file), &path) {
            Err(JournalError::Damaged { .. }) if repair => Some(keep_copy(&path)?),
            outcome => outcome.map(|()| None)?,
        };
        file.set_len(fold.bytes).map_err(JournalError::io("write", &path))?;
        let mut journal = Self { file, path, pending: Vec::new(), unsynced: false };
        if fold.bytes == 0 {
            journal.push_line(&Header { format: FORMAT });
        }
        Ok(Opening { journal, study: fold.study, damaged_copy })
    }

    /// Held in memory until `flush`.
    pub fn push(&mut self, record: &Record) {
        self.push_line(record);
    }

    fn push_line(&mut self, value: &impl serde::Serialize) {
        serde_json::to_writer(&mut self.pending, value).expect("records have only string keys");
        self.pending.push(b'\n');
    }

    /// What was pushed now survives SIGKILL. After an error the last line may be torn, so write no more.
    pub fn flush(&mut self) -> Result<(), JournalError> {
        if !self.pending.is_empty() {
            self.file.write_all(&self.pending).map_err(JournalError::io("write", &self.path))?;
            self.pending.clear();
            self.unsynced = true;
        }
        Ok(())
    }

    /// Work that makes what was flushed survive a power cut, if any is due. It can be slow, so any thread may do it.
    pub fn sync_job(&mut self) -> Option<impl FnOnce() -> Result<(), JournalError> + Send + use<>> {
        std::mem::take(&mut self.unsynced).then(|| {
            let (file, path) = (self.file.try_clone(), self.path.clone());
            move || file.and_then(|file| file.sync_data()).map_err(JournalError::io("write", &path))
        })
    }
}

fn keep_copy(path: &Path) -> Result<PathBuf, JournalError> {
    let copy = super::unused_name(path, "damaged");
    std::fs::copy(path, &copy).map_err(JournalError::io("write", &copy))?;
    Ok(copy)
}
