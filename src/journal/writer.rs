//! Appends to the journal of a study that this process owns.

use std::fs::{File, OpenOptions};
use std::io::{BufReader, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::reader::Fold;
use super::{FORMAT, Fence, Header, JournalError, Lock};
use crate::study::{Record, Study};

pub struct Journal {
    file: File,
    path: PathBuf,
    fence: Fence,
    /// The device and the inode of `file`.
    identity: (u64, u64),
    /// The first line still names an older format.
    is_unmigrated: bool,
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
    /// The journal gets no wider permissions than `mode`. With `repair`, a damaged one is cut before its first bad line.
    pub fn open(dir: &Path, lock: &Lock, mode: u32, repair: bool) -> Result<Opening, JournalError> {
        let path = super::path(dir);
        let file = OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .mode(mode)
            .open(&path);
        let file = file.map_err(JournalError::io("open", &path))?;
        let mut fold = Fold::default();
        let damaged_copy = match fold.extend(BufReader::with_capacity(1 << 16, &file), &path) {
            Err(JournalError::Damaged { .. }) if repair => Some(keep_copy(&path)?),
            outcome => outcome.map(|()| None)?,
        };
        file.set_len(fold.bytes)
            .map_err(JournalError::io("write", &path))?;
        let facts = file.metadata().map_err(JournalError::io("read", &path))?;
        if facts.mode() & 0o777 & !mode != 0 {
            // Only its owner can do this, and another user who may write to the study should still be able to go on.
            let _ = file.set_permissions(std::fs::Permissions::from_mode(facts.mode() & mode));
        }
        let (identity, is_unmigrated) = (
            (facts.dev(), facts.ino()),
            fold.bytes > 0 && fold.format < FORMAT,
        );
        let mut journal = Self {
            file,
            path,
            fence: lock.fence(),
            identity,
            is_unmigrated,
            pending: Vec::new(),
            unsynced: false,
        };
        if fold.bytes == 0 {
            journal.push_line(&Header { format: FORMAT });
        }
        Ok(Opening {
            journal,
            study: fold.study,
            damaged_copy,
        })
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
            self.fence.check()?;
            self.migrate()
                .map_err(JournalError::io("write", &self.path))?;
            self.file
                .write_all(&self.pending)
                .map_err(JournalError::io("write", &self.path))?;
            self.pending.clear();
            self.unsynced = true;
        }
        Ok(())
    }

    /// Every line of format 1 is a line of format 2, so only the header's digit changes. A release that knows only
    /// format 1 then asks for an upgrade, where it would otherwise call the new events damage.
    fn migrate(&mut self) -> std::io::Result<()> {
        if std::mem::take(&mut self.is_unmigrated) {
            // A file that is open for appending cannot be written anywhere else.
            let (file, mut start) = (
                OpenOptions::new().read(true).write(true).open(&self.path)?,
                [0; 64],
            );
            let length = file.read_at(&mut start, 0)?;
            let digit = start[..length]
                .iter()
                .position(u8::is_ascii_digit)
                .ok_or(std::io::ErrorKind::InvalidData)?;
            file.write_all_at(FORMAT.to_string().as_bytes(), digit as u64)?;
        }
        Ok(())
    }

    /// An open file goes on taking writes after it is moved or removed, which would leave no study to read.
    pub fn check_in_place(&self) -> Result<(), JournalError> {
        self.fence.check()?;
        match self.path.metadata() {
            Ok(facts) if (facts.dev(), facts.ino()) == self.identity => Ok(()),
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                Err(JournalError::io("read", &self.path)(error))
            }
            _ => Err(JournalError::Gone(
                self.path.parent().unwrap_or(&self.path).to_owned(),
            )),
        }
    }

    /// Work that makes what was flushed survive a power cut, if any is due. It can be slow, so any thread may do it.
    pub fn sync_job(&mut self) -> Option<impl FnOnce() -> Result<(), JournalError> + Send + use<>> {
        std::mem::take(&mut self.unsynced).then(|| {
            let (file, path) = (self.file.try_clone(), self.path.clone());
            move || {
                file.and_then(|file| file.sync_data())
                    .map_err(JournalError::io("write", &path))
            }
        })
    }
}

fn keep_copy(path: &Path) -> Result<PathBuf, JournalError> {
    let copy = super::unused_name(path, "damaged");
    std::fs::copy(path, &copy).map_err(JournalError::io("write", &copy))?;
    Ok(copy)
}
