//! Carries a request to the `tune` that runs a study, and its answer back, through files in the study directory.
//!
//! So it works from any machine that shares the directory, and opens no port. The folder is its owner's alone. A request
//! is `ID.request` until the owner renames it to `ID.taken`, and the sender removes it to withdraw it. Only one of the
//! two can succeed, so the sender always knows which. `ID.answer` follows once the journal has the request.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{JournalError, Lock};

/// A running study looks for requests four times a second.
const TIME_TO_BE_TAKEN: Duration = Duration::from_millis(1800);
const TIME_TO_BE_ANSWERED: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(20);

/// Several users may take turns to run a study that they can all write.
fn own_folder(dir: &Path) -> PathBuf {
    dir.join(format!("requests-{}", rustix::process::geteuid().as_raw()))
}

/// A network file system may remember that a file is missing, but it reads a folder anew each time it is opened.
fn listing(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

fn write_whole(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let part = path.with_extension("part");
    fs::write(&part, serde_json::to_vec(value)?).and_then(|()| fs::rename(&part, path))
}

/// The running study's end.
pub struct RequestInbox {
    folder: PathBuf,
}

/// A request that must be answered.
pub struct TakenRequest(PathBuf);

impl RequestInbox {
    /// Requests to an earlier owner are dropped, since their senders have been told or are gone.
    pub fn open(dir: &Path, _: &Lock) -> Result<Self, JournalError> {
        let folder = own_folder(dir);
        let _ = fs::remove_dir_all(&folder);
        DirBuilder::new()
            .mode(0o700)
            .create(&folder)
            .map_err(JournalError::io("create", &folder))?;
        Ok(Self { folder })
    }

    /// The oldest request, or why it cannot be read.
    pub fn take<T: DeserializeOwned>(&self) -> Option<(TakenRequest, io::Result<T>)> {
        let request = listing(&self.folder)
            .filter(|path| path.extension().is_some_and(|end| end == "request"))
            .min()?;
        let taken = request.with_extension("taken");
        fs::rename(&request, &taken).ok()?;
        let read = fs::read(&taken).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
        Some((TakenRequest(taken), read))
    }
}

impl Drop for RequestInbox {
    /// It stays if an answer in it has not been read yet.
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.folder);
    }
}

impl TakenRequest {
    /// If this fails, the sender says that it got no answer.
    pub fn answer(self, answer: &impl Serialize) {
        let _ = write_whole(&self.0.with_extension("answer"), answer);
        let _ = fs::remove_file(&self.0);
    }
}

/// Only the user who made the study, or who runs it now, may steer it.
pub fn check_may_steer(dir: &Path) -> Result<(), JournalError> {
    let maker = super::path(dir).metadata().map(|journal| journal.uid());
    match maker
        .ok()
        .filter(|maker| *maker != rustix::process::geteuid().as_raw() && !own_folder(dir).exists())
    {
        Some(user) => Err(JournalError::NotYours {
            dir: dir.to_owned(),
            user,
        }),
        None => Ok(()),
    }
}

/// The answer of the `tune` that runs the study, or `None` if none does and so nothing was done.
pub fn send<A: DeserializeOwned>(
    dir: &Path,
    request: &impl Serialize,
) -> Result<Option<A>, JournalError> {
    let folder = own_folder(dir);
    let began = Instant::now();
    let since_1970 = std::time::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_millis();
    let path = folder.join(format!(
        "{since_1970}-{:08x}.request",
        getrandom::u32().unwrap_or_default()
    ));
    let taken = path.with_extension("taken");
    let answer = path.with_extension("answer");
    let mut is_placed = false;
    loop {
        let owner = super::owner(dir);
        let is_late = owner.is_none() || began.elapsed() > TIME_TO_BE_TAKEN;
        if is_placed && listing(&folder).any(|found| found == answer) {
            let read = fs::read(&answer).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
            let _ = fs::remove_file(&answer);
            return read.map(Some).map_err(JournalError::io("read", &answer));
        } else if is_late && (!is_placed || fs::remove_file(&path).is_ok()) {
            return owner.map_or(Ok(None), |owner| {
                Err(JournalError::Unheard {
                    owner: owner.to_string(),
                })
            });
        } else if is_late && (owner.is_none() || began.elapsed() > TIME_TO_BE_ANSWERED) {
            let _ = fs::remove_file(&taken);
            return Err(JournalError::Unanswered);
        } else if !is_placed {
            // An owner that is only just starting has not made the folder yet.
            match write_whole(&path, request) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                written => {
                    is_placed = written
                        .map(|()| true)
                        .map_err(JournalError::io("write", &path))?
                }
            }
        }
        std::thread::sleep(POLL);
    }
}
