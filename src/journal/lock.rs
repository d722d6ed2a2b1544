//! Who owns a study: a kernel lock, which dies with its holder, and a note for messages.

use std::fs::{File, OpenOptions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::JournalError;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Owner {
    pub host: String,
    pub pid: u32,
    /// An agent that can read this shares the owner's file system.
    pub token: String,
}

impl std::fmt::Display for Owner {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.pid {
            0 => formatter.write_str("another tune"),
            pid => write!(formatter, "process {pid} on {}", self.host),
        }
    }
}

pub struct Lock {
    _file: File,
    pub owner: Owner,
    /// False on a file system that has no locks, as some Lustre mounts.
    pub enforced: bool,
}

impl Lock {
    pub fn take(dir: &Path) -> Result<Self, JournalError> {
        let path = dir.join("lock");
        let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(&path);
        let file = file.map_err(JournalError::io("open", &path))?;
        let enforced = match lock_command(&file, libc::F_OFD_SETLK) {
            Ok(_) => true,
            Err(error) => match error.raw_os_error() {
                Some(libc::EAGAIN | libc::EACCES) => {
                    return Err(JournalError::InUse { dir: dir.to_owned(), owner: note(dir) });
                }
                Some(libc::ENOLCK | libc::ENOSYS | libc::EOPNOTSUPP) => false,
                _ => return Err(JournalError::io("lock", &path)(error)),
            },
        };
        let owner = Owner {
            host: rustix::system::uname().nodename().to_string_lossy().into_owned(),
            pid: std::process::id(),
            token: format!("{:016x}", getrandom::u64().unwrap_or_default()),
        };
        let text = serde_json::json!(owner).to_string() + "\n";
        // Overwriting in place needs no new block, so it works on a full disk.
        let written = file.write_all_at(text.as_bytes(), 0).and_then(|()| file.set_len(text.len() as u64));
        written.map_err(JournalError::io("write", &path))?;
        Ok(Self { _file: file, owner, enforced })
    }
}

/// Whoever runs the study now. Asking takes no lock, so it cannot get in an owner's way.
pub fn owner(dir: &Path) -> Option<Owner> {
    let file = File::open(dir.join("lock")).ok()?;
    let free = lock_command(&file, libc::F_OFD_GETLK).is_ok_and(|found| found.l_type == libc::F_UNLCK as libc::c_short);
    (!free).then(|| note(dir))
}

fn note(dir: &Path) -> Owner {
    let text = std::fs::read(dir.join("lock")).unwrap_or_default();
    serde_json::from_slice(&text).unwrap_or_default()
}

/// Unlike `flock`, open file description locks can be tested without being taken.
fn lock_command(file: &File, command: libc::c_int) -> std::io::Result<libc::flock> {
    // SAFETY: `flock` is plain data, and all zeros asks for the whole file.
    let mut request: libc::flock = unsafe { std::mem::zeroed() };
    request.l_type = libc::F_WRLCK as libc::c_short;
    // SAFETY: the descriptor is open, and both commands take a pointer to one `flock`.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &mut request) } {
        -1 => Err(std::io::Error::last_os_error()),
        _ => Ok(request),
    }
}
