//! Keeps a study to one owner. The file `lock` carries a kernel lock, which dies with its holder, and a note.
//!
//! Some cluster file systems have no locks, and on others a lock holds on one node only. So the owner also renews its
//! note every second, and marks it when it leaves.

mod note;
mod side;

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::JournalError;
pub use crate::primitives::Owner;
use note::{Liveness, LockNote, unix_millis};

const STUDY_FILE: &str = "lock";
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);
/// An owner on another machine counts as dead after this long without a heartbeat.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(10);
const WATCH_INTERVAL: Duration = Duration::from_millis(200);

pub struct Lock {
    pub owner: Owner,
    /// False on a file system that has no locks, as some Lustre mounts.
    pub enforced: bool,
    fence: Fence,
    /// Dropping it ends the thread that sends the heartbeat.
    _stop: mpsc::Sender<()>,
}

/// Stops an owner from writing once it has been replaced, as one that was suspended can be from another node.
#[derive(Clone)]
pub struct Fence(Arc<Mutex<HeldLock>>);

struct HeldLock {
    dir: PathBuf,
    file: File,
    note: LockNote,
}

impl Lock {
    /// Takes the study, once the hooks of its last owner have ended.
    pub fn take(dir: &Path) -> Result<Self, JournalError> {
        // Those hooks may ask for the study's state or steer it, so it stays free meanwhile.
        while Self::hooks_are_running(dir) && owner(dir).is_none() {
            std::thread::sleep(WATCH_INTERVAL);
        }
        let lock = Self::take_file(dir, STUDY_FILE)?;
        Self::wait_for_hooks(dir);
        Self::forget_ended_hooks(dir);
        Ok(lock)
    }

    /// If the last owner died on another machine, this waits until its heartbeat has timed out.
    fn take_file(dir: &Path, name: &str) -> Result<Self, JournalError> {
        let path = dir.join(name);
        let file = OpenOptions::new()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(&path);
        let file = file.map_err(JournalError::io("open", &path))?;
        let mut held = HeldLock {
            dir: dir.to_owned(),
            note: LockNote::of_this_process(&file),
            file,
        };
        let enforced = match lock_command(&held.file, libc::F_OFD_SETLK, libc::F_WRLCK) {
            Ok(_) => true,
            Err(error) => match error.raw_os_error() {
                Some(libc::EAGAIN | libc::EACCES) => {
                    return Err(held.in_use_by(LockNote::read(&path)));
                }
                // Linux before 3.15 does not know this kind of lock, and answers EINVAL.
                Some(libc::ENOLCK | libc::ENOSYS | libc::EOPNOTSUPP | libc::EINVAL) => false,
                _ => return Err(JournalError::io("lock", &path)(error)),
            },
        };
        held.take_over(&path)?;
        let (stop, stopped) = mpsc::channel();
        let owner = held.note.owner.clone();
        let fence = Fence(Arc::new(Mutex::new(held)));
        let lock = Self {
            owner,
            enforced,
            fence: fence.clone(),
            _stop: stop,
        };
        let is_due =
            move || stopped.recv_timeout(HEARTBEAT_INTERVAL) == Err(RecvTimeoutError::Timeout);
        let beat = move || while is_due() && fence.held().renew().is_ok() {};
        std::thread::Builder::new()
            .name("lock".to_owned())
            .spawn(beat)
            .map_err(JournalError::io("keep", &path))?;
        Ok(lock)
    }

    pub fn fence(&self) -> Fence {
        self.fence.clone()
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let mut held = self.fence.held();
        if held.renew().is_ok() {
            // If this fails, the note's heartbeat times out instead.
            let _ = held.write(None);
        }
        // A `Fence` may keep the file open for longer.
        let _ = lock_command(&held.file, libc::F_OFD_SETLK, libc::F_UNLCK);
    }
}

impl Fence {
    /// Call it before each write. It touches the file only when the heartbeat is late.
    pub fn check(&self) -> Result<(), JournalError> {
        let mut held = self.held();
        if held.note.was_renewed_within(HEARTBEAT_TIMEOUT / 2) {
            Ok(())
        } else {
            held.renew()
        }
    }

    fn held(&self) -> MutexGuard<'_, HeldLock> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl HeldLock {
    /// Writes our note in place of the last one, unless that one's owner lives.
    fn take_over(&mut self, path: &Path) -> Result<(), JournalError> {
        let last = LockNote::read(path);
        let last = match last.liveness(&self.file) {
            Liveness::Alive => return Err(self.in_use_by(last)),
            Liveness::Gone => last,
            Liveness::Unknown => self.watch(path, &last, HEARTBEAT_TIMEOUT)?,
        };
        // Two that start at once on different nodes would both find the study free. Creating a file is atomic on every
        // file system, so one of them creates the claim, and the other waits for that one's note.
        let claim = path.with_extension("claim");
        let is_second =
            File::create_new(&claim).is_err_and(|error| error.kind() == ErrorKind::AlreadyExists);
        let watched = self.watch(
            path,
            &last,
            if is_second {
                HEARTBEAT_TIMEOUT
            } else {
                Duration::ZERO
            },
        );
        let taken = watched.and_then(|_| {
            self.write(Some(unix_millis()))
                .map_err(JournalError::io("write", path))
        });
        let _ = std::fs::remove_file(claim);
        taken
    }

    /// Fails as soon as somebody renews or replaces the `last` note. Watching for a change needs no agreement between
    /// the clocks of two machines.
    fn watch(
        &self,
        path: &Path,
        last: &LockNote,
        timeout: Duration,
    ) -> Result<LockNote, JournalError> {
        let began = Instant::now();
        loop {
            let note = LockNote::read(path);
            if note != *last && note.heartbeat.is_some() {
                return Err(self.in_use_by(note));
            }
            let has_left = note != *last && !note.owner.token.is_empty();
            if has_left || began.elapsed() >= timeout {
                return Ok(note);
            }
            std::thread::sleep(WATCH_INTERVAL);
        }
    }

    /// Sends a heartbeat, or fails if the note has become another owner's.
    fn renew(&mut self) -> Result<(), JournalError> {
        // This path leads to our own file, also after the study directory has been moved.
        let found = LockNote::read(Path::new(&format!(
            "/proc/self/fd/{}",
            self.file.as_raw_fd()
        )));
        if !found.owner.token.is_empty() && found.owner != self.note.owner {
            tracing::warn!(owner = %found.owner, "the study has been taken over");
            return Err(self.in_use_by(found));
        }
        if self.note.heartbeat.is_some()
            && let Err(error) = self.write(Some(unix_millis()))
        {
            tracing::warn!(%error, "cannot renew the lock's note");
        }
        Ok(())
    }

    fn write(&mut self, heartbeat: Option<u64>) -> io::Result<()> {
        self.note.heartbeat = heartbeat;
        let text = serde_json::to_string(&self.note)? + "\n";
        // Overwriting in place needs no new block, so it works on a full disk.
        self.file.write_all_at(text.as_bytes(), 0)?;
        self.file.set_len(text.len() as u64)?;
        // A network file system sends what was written when a descriptor is closed, and a local one does nothing.
        self.file.try_clone().map(drop)
    }

    fn in_use_by(&self, note: LockNote) -> JournalError {
        JournalError::InUse {
            dir: self.dir.clone(),
            owner: note.into_owner(HEARTBEAT_TIMEOUT).to_string(),
        }
    }
}

/// Whoever runs the study now. Asking takes no lock and never waits, so it cannot get in an owner's way.
pub fn owner(dir: &Path) -> Option<Owner> {
    holder(&dir.join(STUDY_FILE))
}

fn holder(path: &Path) -> Option<Owner> {
    let file = File::open(path).ok()?;
    let is_locked = lock_command(&file, libc::F_OFD_GETLK, libc::F_WRLCK)
        .is_ok_and(|found| found.l_type != libc::F_UNLCK as libc::c_short);
    let note = LockNote::read(path);
    let is_alive = is_locked
        || match note.liveness(&file) {
            Liveness::Alive => true,
            Liveness::Gone => false,
            Liveness::Unknown => note.was_renewed_within(HEARTBEAT_TIMEOUT),
        };
    is_alive.then(|| note.into_owner(HEARTBEAT_TIMEOUT))
}

/// Unlike `flock`, open file description locks can be tested without being taken. Neither std nor rustix has them.
fn lock_command(file: &File, command: libc::c_int, kind: libc::c_int) -> io::Result<libc::flock> {
    // SAFETY: `flock` is plain data, and all zeros asks for the whole file.
    let mut request: libc::flock = unsafe { std::mem::zeroed() };
    request.l_type = kind as libc::c_short;
    // SAFETY: the descriptor is open, and both commands take a pointer to one `flock`.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &mut request) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(request),
    }
}
