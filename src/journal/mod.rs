//! A study directory on disk: its journal, its curves and its lock.

pub mod curves;
mod lock;
mod logs;
mod reader;
mod writer;

use std::fs::{File, OpenOptions};
use std::path::{Path, PathBuf};

pub use lock::{Lock, Owner, owner};
pub use logs::RemoteLog;
pub use reader::{Follower, fold, read};
pub use writer::{Journal, Opening};

/// The version of the study directory's format, in the journal's first line.
pub const FORMAT: u32 = 2;

pub fn path(dir: &Path) -> PathBuf {
    dir.join("journal.jsonl")
}

/// The first of `PATH.LABEL-1`, `PATH.LABEL-2`, … that does not exist.
pub fn unused_name(path: &Path, label: &str) -> PathBuf {
    let name = |number: u64| {
        let mut name = path.as_os_str().to_owned();
        name.push(format!(".{label}-{number}"));
        PathBuf::from(name)
    };
    name((1..).find(|number| name(*number).symlink_metadata().is_err()).unwrap_or_default())
}

/// Creates the file and its folders if need be, but never the study directory `dir`, which must have been removed.
fn open_to_append(dir: &Path, path: &Path) -> std::io::Result<File> {
    let open = || OpenOptions::new().append(true).create(true).open(path);
    match (open(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == std::io::ErrorKind::NotFound && dir.exists() => {
            std::fs::create_dir_all(folder).and_then(|()| open())
        }
        (opened, _) => opened,
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Header {
    format: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("{} holds no study yet", .0.display())]
    Empty(PathBuf),
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: std::io::Error },
    #[error(
        "the study directory {} was moved or removed while the study ran\n  = hint: if it was moved, give its new \
         path to go on", .0.display()
    )]
    Gone(PathBuf),
    #[error("{} is in use by {owner}\n  = hint: `tune status` and `tune export` work while it runs", dir.display())]
    InUse { dir: PathBuf, owner: Owner },
    #[error(
        "{} has format {format}, and this tune reads up to {FORMAT}\n  = hint: upgrade tune", path.display()
    )]
    TooNew { path: PathBuf, format: u32 },
    #[error(
        "line {line} of {} is damaged: {cause}\n  = hint: run the study with `--repair` to go on from the lines \
         before it; a copy of the whole journal is kept", path.display()
    )]
    Damaged { path: PathBuf, line: u64, cause: String },
}

impl JournalError {
    fn io(action: &'static str, path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }
}
