//! What can go wrong with a study directory.

use std::path::{Path, PathBuf};

use super::FORMAT;

#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("{} holds no study yet", .0.display())]
    Empty(PathBuf),
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: std::io::Error,
    },
    #[error(
        "the study directory {} was moved or removed while the study ran\n  = hint: if it was moved, give its new \
         path to go on", .0.display()
    )]
    Gone(PathBuf),
    #[error("{} is in use by {owner}\n  = hint: `tune status` and `tune export` work while it runs", dir.display())]
    InUse { dir: PathBuf, owner: String },
    #[error("{} belongs to the user with id {user}, and only they can steer it", dir.display())]
    NotYours { dir: PathBuf, user: u32 },
    #[error(
        "the study runs as {owner}, which did not take the request, so nothing was done\n  = hint: it may be \
         suspended, run by another user, or an older tune"
    )]
    Unheard { owner: String },
    #[error(
        "the study's tune ended or hung before it answered\n  = hint: `tune status` lists the requests that took effect"
    )]
    Unanswered,
    #[error(
        "{} has format {format}, and this tune reads up to {FORMAT}\n  = hint: upgrade tune", path.display()
    )]
    TooNew { path: PathBuf, format: u32 },
    #[error(
        "line {line} of {} is damaged: {cause}\n  = hint: run the study with `--repair` to go on from the lines \
         before it; a copy of the whole journal is kept", path.display()
    )]
    Damaged {
        path: PathBuf,
        line: u64,
        cause: String,
    },
}

impl JournalError {
    pub(super) fn io(action: &'static str, path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io {
            action,
            path: path.to_owned(),
            cause,
        }
    }
}
