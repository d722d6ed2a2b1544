//! Appends to the journal of a study that this process owns.

use std::fs::{File, OpenOptions};
use std::io::{BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::reader::{Fold, push_line};
use super::{FORMAT, Fence, Header, JournalError, Lock};
use crate::study::{Record, Study};

pub struct Journal {
    file: File,
    path: PathBuf,
    fence: Fence,
    /// The device and the inode of `file`.
    identity: (u64, u64),
    /// Set for as long as the file has an older format.
    migration: Option<Migration>,
    pending: Vec<u8>,
    unsynced: bool,
}

struct Migration {
    from: u32,
    /// The journal's records in today's format.
    lines: Vec<u8>,
}

pub struct Opening {
    pub journal: Journal,
    /// `None` for a new study.
    pub study: Option<Study>,
    /// Where a damaged journal was copied before it was cut.
    pub damaged_copy: Option<PathBuf>,
}

impl Journal {
    /// With `repair`, a damaged one is cut before its first bad line.
    pub fn open(dir: &Path, lock: &Lock, repair: bool) -> Result<Opening, JournalError> {
        let path = super::path(dir);
        let file = OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .open(&path);
        let file = file.map_err(JournalError::io("open", &path))?;
        let mut fold = Fold::default();
        let damaged_copy = match fold.extend(BufReader::with_capacity(1 << 16, &file), &path) {
            Err(JournalError::Damaged { .. }) if repair => Some(keep_copy(&path)?),
            outcome => outcome.map(|()| None)?,
        };
        let is_outdated = fold.bytes > 0 && fold.format < FORMAT;
        if !is_outdated {
            file.set_len(fold.bytes)
                .map_err(JournalError::io("write", &path))?;
        }
        let mut journal = Self {
            identity: identity_of(&file).map_err(JournalError::io("read", &path))?,
            file,
            path,
            fence: lock.fence(),
            migration: is_outdated.then_some(Migration {
                from: fold.format,
                lines: fold.migrated,
            }),
            pending: Vec::new(),
            unsynced: false,
        };
        if fold.bytes == 0 {
            push_line(&mut journal.pending, &Header { format: FORMAT });
        }
        Ok(Opening {
            journal,
            study: fold.study,
            damaged_copy,
        })
    }

    /// Held in memory until `flush`.
    pub fn push(&mut self, record: &Record) {
        push_line(&mut self.pending, record);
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

    /// Replaces a journal of an older format in one step, and keeps a copy for the release that
    /// wrote it. A start that is refused writes nothing, and so leaves the study as it was.
    fn migrate(&mut self) -> std::io::Result<()> {
        let Some(Migration { from, lines }) = self.migration.take() else {
            return Ok(());
        };
        std::fs::copy(
            &self.path,
            self.path
                .with_file_name(format!("journal.format-{from}.jsonl")),
        )?;
        let mut replacement =
            tempfile::NamedTempFile::new_in(self.path.parent().unwrap_or(&self.path))?;
        let mut header = Vec::new();
        push_line(&mut header, &Header { format: FORMAT });
        replacement.write_all(&header)?;
        replacement.write_all(&lines)?;
        replacement
            .as_file()
            .set_permissions(self.file.metadata()?.permissions())?;
        replacement.as_file().sync_data()?;
        replacement.persist(&self.path)?;
        self.file = OpenOptions::new().append(true).open(&self.path)?;
        self.identity = identity_of(&self.file)?;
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
            let file = self.file.try_clone();
            let path = self.path.clone();
            move || {
                file.and_then(|file| file.sync_data())
                    .map_err(JournalError::io("write", &path))
            }
        })
    }
}

fn identity_of(file: &File) -> std::io::Result<(u64, u64)> {
    file.metadata().map(|facts| (facts.dev(), facts.ino()))
}

fn keep_copy(path: &Path) -> Result<PathBuf, JournalError> {
    let copy = super::unused_name(path, "damaged");
    std::fs::copy(path, &copy).map_err(JournalError::io("write", &copy))?;
    Ok(copy)
}
