//! A run's folder: taking it over from the last attempt, and its `params.json`, config file and log.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::copying;
use super::messages::{FolderRequest, FolderSource, FolderStamp, encode};
use crate::agent::catch_up::catch_up;
use crate::agent::includes;
use crate::agent::log_pipe::LogPipe;
use crate::primitives::run_folder::{self, LOG, PARAMS, REPORTS, STAMP, config, free_name};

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

/// Why a folder cannot be taken yet.
pub enum Obstacle {
    /// Another supervisor is copying it, or is still ending an earlier attempt whose agent may be dead.
    Held,
    NoCheckpoint,
}

impl HeldFolder {
    pub fn take(request: &FolderRequest) -> io::Result<Result<Self, Obstacle>> {
        let path = &request.path;
        if let Some(source) = &request.source
            && !holds_checkpoint(request, source)
            && let Err(obstacle) = inherit(request, source)?
        {
            return Ok(Err(obstacle));
        }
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
            return Ok(Err(Obstacle::Held));
        };
        if !is_new {
            let found = stamp_in(path);
            if let Some(source) = &request.source {
                save_for_forks(request, source)?;
            } else if !may_resume(request, found.as_ref()) {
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
        Ok(Ok(Self {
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

fn stamp_in(folder: &Path) -> Option<FolderStamp> {
    serde_json::from_slice(&fs::read(folder.join(STAMP)).ok()?).ok()
}

/// The attempt of this study that has last used the folder.
fn last_user(folder: &Path, request: &FolderRequest, source: &FolderSource) -> Option<u32> {
    match stamp_in(folder) {
        Some(found) => (found.study == request.stamp.study).then_some(found.attempt),
        // The folders of a format 1 study have no stamp.
        None => folder
            .join(PARAMS)
            .exists()
            .then_some(source.checkpoint.attempt),
    }
}

/// Whether the attempt's folder is the checkpoint, or has gone on from it.
fn holds_checkpoint(request: &FolderRequest, source: &FolderSource) -> bool {
    let is_own = source.path == request.path;
    let earliest = if is_own { source.checkpoint.attempt } else { 0 };
    request.resume
        && last_user(&request.path, request, source).is_some_and(|attempt| attempt >= earliest)
}

/// Makes the attempt's folder a copy of the checkpoint. What was in its place is moved aside.
fn inherit(request: &FolderRequest, source: &FolderSource) -> io::Result<Result<(), Obstacle>> {
    let (path, attempt) = (&request.path, source.checkpoint.attempt);
    let is_checkpoint = |folder: &Path| last_user(folder, request, source) == Some(attempt);
    let incoming = run_folder::incoming(path, request.stamp.attempt);
    let saved = run_folder::saved(&source.path, attempt);
    if !is_checkpoint(&incoming) {
        // The checkpoint's own run makes the saved copy under this lock, before it changes anything.
        let source_lock = if source.path.exists() {
            Some(lock(&source.path)?)
        } else {
            None
        };
        let original = match source_lock {
            _ if is_checkpoint(&saved) => &saved,
            _ if !is_checkpoint(&source.path) => {
                let obstacle = if is_checkpoint(&saved) {
                    Obstacle::Held
                } else {
                    Obstacle::NoCheckpoint
                };
                return Ok(Err(obstacle));
            }
            Some(Some(_)) => &source.path,
            _ => return Ok(Err(Obstacle::Held)),
        };
        copying::copy_folder(original, &incoming, &[LOCK, LOG, REPORTS])?;
    }
    if path.exists() {
        if lock(path)?.is_none() {
            return Ok(Err(Obstacle::Held));
        }
        move_aside(request, stamp_in(path))?;
    }
    // The copy's reports and its log are its own.
    for name in [LOG, REPORTS] {
        let _ = fs::remove_file(incoming.join(name));
    }
    copying::keep_links_inside(&incoming, Path::new(&source.checkpoint.former_path))?;
    fs::write(incoming.join(STAMP), encode(&request.stamp))?;
    fs::rename(incoming, path).map(Ok)
}

fn save_for_forks(request: &FolderRequest, source: &FolderSource) -> io::Result<()> {
    let attempt = source.checkpoint.attempt;
    let saved = run_folder::saved(&source.path, attempt);
    let is_unchanged =
        source.path == request.path && last_user(&request.path, request, source) == Some(attempt);
    if source.checkpoint.is_shared
        && is_unchanged
        && last_user(&saved, request, source) != Some(attempt)
    {
        copying::copy_folder(&request.path, &saved, &[LOCK, LOG, REPORTS])?;
    }
    Ok(())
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
