//! A run's folder: taking it over from the last attempt, and its `params.json` and log.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::messages::FolderRequest;
use crate::agent::{logs, plan};

/// As much of the end of a log as is searched for the cause of a failure.
const ENDING_BYTES: u64 = 16 * 1024;

/// No other attempt starts in the folder while this lives.
pub struct HeldFolder {
    path: PathBuf,
    log: File,
    /// The log opened once more, so that the lock is not inherited by the run.
    _lock: File,
}

impl HeldFolder {
    /// `None` while the supervisor of an earlier attempt, whose agent may be dead, is still ending it.
    pub fn take(folder: &FolderRequest, checkpoints: bool) -> io::Result<Option<Self>> {
        let path = &folder.path;
        let log = path.join(logs::NAME);
        // What a first attempt finds is from another study, as on a remote host after `--fresh`.
        let keeps_files = checkpoints && folder.attempt > 1;
        match fs::create_dir(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => fs::create_dir_all(path)?,
            Err(error) if error.kind() == ErrorKind::AlreadyExists && !keeps_files => {
                if OpenOptions::new().append(true).open(&log).is_ok_and(|log| !try_lock(&log)) {
                    return Ok(None);
                }
                move_aside(path, folder.attempt)?;
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            made => made?,
        }
        let open = || OpenOptions::new().read(true).append(true).create(true).open(&log);
        let lock = open()?;
        if !try_lock(&lock) {
            return Ok(None);
        }
        fs::write(path.join(plan::PARAMS), &folder.params)?;
        Ok(Some(Self { path: path.clone(), log: open()?, _lock: lock }))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn log(&self) -> &File {
        &self.log
    }

    pub fn log_length(&self) -> u64 {
        self.log.metadata().map_or(0, |found| found.len())
    }

    pub fn note(&self, note: &str) {
        let _ = (&self.log).write_all(format!("tune: {note}\n").as_bytes());
    }

    /// The end of what has been logged since `offset`.
    pub fn log_ending(&self, offset: u64) -> String {
        let length = self.log_length();
        // A script that opens `/dev/stdout` for writing empties the log.
        let start = length.saturating_sub(ENDING_BYTES).max(if length < offset { 0 } else { offset });
        let mut bytes = vec![0; (length - start) as usize];
        if self.log.read_exact_at(&mut bytes, start).is_err() {
            bytes.clear();
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Says so if the disk or the quota is full. Only a write can tell, since no count of free blocks shows a quota.
    pub fn fullness(&self) -> Option<String> {
        let probe = tempfile::tempfile_in(&self.path).and_then(|mut file| file.write_all(&vec![1; 64 * 1024]));
        let is_full = |error: &io::Error| matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
        probe.err().filter(is_full).map(|error| format!("cannot write {}: {error}", self.path.display()))
    }
}

/// A file system without locks cannot hold anyone up.
fn try_lock(file: &File) -> bool {
    !matches!(file.try_lock(), Err(TryLockError::WouldBlock))
}

/// Leaves an empty folder at `path`, and what was in it at `PATH.attempt-N`.
fn move_aside(path: &Path, attempt: u32) -> io::Result<()> {
    if fs::read_dir(path)?.next().is_none() {
        return Ok(());
    }
    let mut aside = path.as_os_str().to_owned();
    aside.push(format!(".attempt-{}", attempt.saturating_sub(1)));
    // An attempt that was cut off before the journal knew of it leaves a folder under a number that is used again.
    let first = aside.clone();
    for copy in 2.. {
        if fs::symlink_metadata(&aside).is_err() {
            break;
        }
        aside.clone_from(&first);
        aside.push(format!(".{copy}"));
    }
    fs::rename(path, aside)?;
    fs::create_dir(path)
}
