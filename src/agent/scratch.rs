//! The private folder that holds an agent's sockets and its `tune` link.
//!
//! The agent and its supervisors each hold a shared lock on it, and whichever leaves last removes it. So it goes even
//! when the agent is killed.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

const PREFIX: &str = "tune-agent-";
/// With the folder's name and a socket's, this stays under the 104 bytes that every Unix allows a socket's path.
const LONGEST_PARENT: usize = 60;

pub struct Scratch {
    path: PathBuf,
    lock: File,
}

impl Scratch {
    pub fn create() -> Result<Self, String> {
        let mut failure = String::new();
        for parent in parents() {
            match Self::create_in(&parent) {
                Ok(scratch) => return Ok(scratch),
                Err(error) => failure += &format!("; {}: {error}", parent.display()),
            }
        }
        Err(format!("cannot make a temporary folder for sockets (set TMPDIR to a short, writable path){failure}"))
    }

    fn create_in(parent: &Path) -> io::Result<Self> {
        let private = fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(parent)?;
        let scratch = Self::join(folder.keep())?;
        fs::create_dir(scratch.programs())?;
        std::os::unix::fs::symlink(std::env::current_exe()?, scratch.programs().join("tune"))?;
        Ok(scratch)
    }

    pub fn join(path: PathBuf) -> io::Result<Self> {
        let lock = File::open(&path)?;
        // Where there are no locks the folder still works.
        let _ = lock.lock_shared();
        Ok(Self { path, lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A folder for `PATH` in which this program is called `tune`, whatever its file is called.
    pub fn programs(&self) -> PathBuf {
        self.path.join("bin")
    }

    /// Removes the folders of this user's agents that were killed together with all their supervisors.
    pub fn remove_abandoned(&self) {
        let siblings = self.path.parent().and_then(|parent| fs::read_dir(parent).ok());
        for entry in siblings.into_iter().flatten().flatten() {
            let is_ours = |found: fs::Metadata| found.is_dir() && found.uid() == rustix::process::geteuid().as_raw();
            // The link is made after the lock is taken, so a folder that is only just being made is left alone.
            if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
                && entry.metadata().is_ok_and(is_ours)
                && entry.path().join("bin/tune").is_symlink()
                && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
            {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = self.lock.unlock();
        let is_last = match self.lock.try_lock() {
            Ok(()) => true,
            Err(TryLockError::WouldBlock) => false,
            Err(TryLockError::Error(_)) => return drop(fs::remove_dir(&self.path)),
        };
        if is_last {
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}

fn parents() -> impl Iterator<Item = PathBuf> {
    // A colon would split the path in `PATH`.
    let fits = |path: &String| path.starts_with('/') && path.len() <= LONGEST_PARENT && !path.contains(':');
    let chosen = std::env::var("TMPDIR").ok().filter(fits).map(PathBuf::from);
    chosen.into_iter().chain(["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from))
}
