//! A run's folder: taking it over from the last attempt, and its `params.json`, config file and log.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::messages::{FolderRequest, FolderStamp, encode};
use crate::agent::catch_up::catch_up;
use crate::agent::includes;
use crate::agent::log_pipe::LogPipe;
use crate::primitives::run_folder::{LOG, PARAMS, STAMP, config, free_name};

/// This file stays empty. Over SMB a lock makes reads and writes by every other descriptor fail.
const LOCK: &str = ".tune-lock";
/// As much of the end of a log as is searched for the cause of a failure.
const ENDING_BYTES: u64 = 16 * 1024;

/// No other attempt starts in the folder while this lives.
pub struct HeldFolder {
    /// The folder is as the attempt before this one left it.
    pub resumed: bool,
    path: PathBuf,
    stamp: FolderStamp,
    log: File,
    pipe: LogPipe,
    _lock: File,
}

impl HeldFolder {
    /// `None` while the supervisor of an earlier attempt, whose agent may be dead, is still ending it.
    pub fn take(request: &FolderRequest) -> io::Result<Option<Self>> {
        let path = &request.path;
        let is_new = match fs::create_dir(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                fs::create_dir_all(path).map(|()| true)?
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                fs::read_dir(path)?.next().is_none()
            }
            made => made.map(|()| true)?,
        };
        let Some(lock) = lock(path)? else {
            return Ok(None);
        };
        if !is_new {
            let found = fs::read(path.join(STAMP))
                .ok()
                .and_then(|stamp| serde_json::from_slice(&stamp).ok());
            if !may_resume(request, found.as_ref()) {
                // SMB refuses to rename a folder that has an open file.
                drop(lock);
                move_aside(request, found)?;
                return Self::take(request);
            }
            catch_up(path)?;
        }
        fs::write(path.join(STAMP), encode(&request.stamp))?;
        fs::write(path.join(PARAMS), &request.params)?;
        if let Some((inside, text)) = &request.config {
            fs::create_dir_all(path.join(inside.parent().unwrap_or(Path::new(""))))?;
            fs::write(path.join(inside), text)?;
            if let Some(base) = &request.config_base {
                includes::copy_around(base, &path.join(inside), &path.join(config("")));
            }
        }
        let log = OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .open(path.join(LOG))?;
        Ok(Some(Self {
            resumed: !is_new,
            path: path.clone(),
            stamp: request.stamp.clone(),
            pipe: LogPipe::open(log.try_clone()?)?,
            log,
            _lock: lock,
        }))
    }

    /// Some scripts empty their output folder before they write to it, and their checkpoints and output must still be
    /// found.
    pub fn restore_files(&self) {
        self.pipe.drain();
        let _ = File::create_new(self.path.join(LOG)).and_then(|mut file| {
            (&self.log)
                .rewind()
                .and_then(|()| io::copy(&mut &self.log, &mut file))
        });
        let _ = File::create_new(self.path.join(STAMP))
            .and_then(|mut file| file.write_all(&encode(&self.stamp)));
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What a command prints to.
    pub fn log(&self) -> &File {
        self.pipe.input()
    }

    pub fn log_length(&self) -> u64 {
        self.pipe.drain();
        self.log.metadata().map_or(0, |found| found.len())
    }

    pub fn note(&self, note: &str) {
        let _ = (&self.log).write_all(format!("tune: {note}\n").as_bytes());
    }

    /// The end of what has been logged since `offset`.
    pub fn log_ending(&self, offset: u64) -> String {
        let length = self.log_length();
        // The script may have emptied the log.
        let start =
            length
                .saturating_sub(ENDING_BYTES)
                .max(if length < offset { 0 } else { offset });
        let mut bytes = vec![0; (length - start) as usize];
        if self.log.read_exact_at(&mut bytes, start).is_err() {
            bytes.clear();
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Says so if the disk or the quota is full. Only a write can tell, since no count of free blocks shows a quota.
    pub fn fullness(&self) -> Option<String> {
        let probe = tempfile::tempfile_in(&self.path)
            .and_then(|mut file| file.write_all(&vec![1; 64 * 1024]));
        self.lost_output().or_else(|| self.if_full(probe.err()?))
    }

    /// Says so if output, and the reports in it, were lost to a full disk.
    pub fn lost_output(&self) -> Option<String> {
        self.if_full(self.pipe.failure()?)
    }

    fn if_full(&self, error: io::Error) -> Option<String> {
        let is_full = matches!(
            error.kind(),
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded
        );
        is_full.then(|| format!("cannot write {}: {error}", self.path.display()))
    }
}

/// `None` if another holds the lock. A file system without locks cannot hold anyone up.
fn lock(folder: &Path) -> io::Result<Option<File>> {
    let file = OpenOptions::new()
        .append(true)
        .create(true)
        .open(folder.join(LOCK))?;
    Ok((!matches!(file.try_lock(), Err(TryLockError::WouldBlock))).then_some(file))
}

/// Without a shared file system, a host may have the folder of an earlier study, or of an attempt that later ones on
/// other hosts have overtaken.
fn may_resume(request: &FolderRequest, found: Option<&FolderStamp>) -> bool {
    let FolderStamp { study, attempt } = &request.stamp;
    // An attempt that was withdrawn before it started leaves its stamp, and its number is used again.
    let is_latest = |found: &FolderStamp| {
        found.study == *study && matches!(attempt.checked_sub(found.attempt), Some(0 | 1))
    };
    // The folders of a format 1 study have no stamp.
    request.resume && found.map_or_else(|| request.path.join(PARAMS).exists(), is_latest)
}

/// Keeps the folder under the number of the attempt that left it, which is 0 for another study's.
fn move_aside(request: &FolderRequest, found: Option<FolderStamp>) -> io::Result<()> {
    let previous = request.stamp.attempt.saturating_sub(1);
    let left_by = match found {
        Some(found) if found.study == request.stamp.study => found.attempt.min(previous),
        Some(_) => 0,
        None => previous,
    };
    fs::rename(
        &request.path,
        free_name(&request.path, left_by, |name| {
            name.symlink_metadata().is_ok()
        }),
    )
}
