//! The private folder that holds an agent's sockets and its `tune` link.
//!
//! The agent and its supervisors each hold a shared lock on it, and whichever leaves last removes it. So it goes even
//! when the agent is killed.

use std::cell::RefCell;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

const PREFIX: &str = "tune-agent-";
const PRIVATE: u32 = 0o700;
/// With the folder's name and a socket's, this stays under the 104 bytes that every Unix allows a socket's path.
const LONGEST_PARENT: usize = 60;

pub struct Scratch {
    path: PathBuf,
    lock: RefCell<File>,
    is_maker: bool,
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
        Err(format!(
            "cannot make a temporary folder for sockets (set TMPDIR to a short, writable path){failure}"
        ))
    }

    fn create_in(parent: &Path) -> io::Result<Self> {
        let private = fs::Permissions::from_mode(PRIVATE);
        let folder = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(private)
            .tempdir_in(parent)?;
        let mut scratch = Self::join(folder.keep())?;
        scratch.is_maker = true;
        scratch.link_program()?;
        // Some network file systems cannot hold a socket.
        let probe = scratch.path.join("probe");
        UnixListener::bind(&probe)?;
        fs::remove_file(probe)?;
        Ok(scratch)
    }

    pub fn join(path: PathBuf) -> io::Result<Self> {
        Ok(Self {
            lock: RefCell::new(lock(&path)?),
            path,
            is_maker: false,
        })
    }

    fn link_program(&self) -> io::Result<()> {
        fs::create_dir(self.programs())?;
        std::os::unix::fs::symlink(std::env::current_exe()?, self.programs().join("tune"))
    }

    /// Makes the folder again if it has been cleaned away during a long study.
    pub fn restore(&self) -> io::Result<()> {
        if self.is_in_place(&self.lock.borrow()) {
            return Ok(());
        }
        DirBuilder::new().mode(PRIVATE).create(&self.path)?;
        self.lock.replace(lock(&self.path)?);
        self.link_program()
    }

    fn is_in_place(&self, folder: &File) -> bool {
        let inode = |found: io::Result<fs::Metadata>| found.ok().map(|found| found.ino());
        inode(folder.metadata()) == inode(self.path.symlink_metadata())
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
        let siblings = self
            .path
            .parent()
            .and_then(|parent| fs::read_dir(parent).ok());
        for entry in siblings.into_iter().flatten().flatten() {
            let is_ours = |found: fs::Metadata| {
                found.is_dir() && found.uid() == rustix::process::geteuid().as_raw()
            };
            // The link is made after the lock is taken, so a folder that is only just being made is left alone.
            if entry
                .file_name()
                .as_encoded_bytes()
                .starts_with(PREFIX.as_bytes())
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
        let folder = self.lock.borrow();
        let _ = folder.unlock();
        let _ = match folder.try_lock() {
            Ok(()) if self.is_in_place(&folder) => fs::remove_dir_all(&self.path),
            // Without locks nobody can tell who is last, so the agent that made the folder removes it.
            Err(TryLockError::Error(_)) if self.is_maker => fs::remove_dir_all(&self.path),
            _ => Ok(()),
        };
    }
}

fn lock(folder: &Path) -> io::Result<File> {
    let folder = File::open(folder)?;
    // A file system without locks refuses this, and then only the agent removes the folder.
    let _ = folder.lock_shared();
    Ok(folder)
}

fn parents() -> impl Iterator<Item = PathBuf> {
    // The folder goes into `PATH`, where a colon would split its name.
    let fits = |path: &String| {
        path.starts_with('/') && path.len() <= LONGEST_PARENT && !path.contains(':')
    };
    let chosen = std::env::var("TMPDIR").ok().filter(fits).map(PathBuf::from);
    chosen
        .into_iter()
        .chain(["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from))
}
