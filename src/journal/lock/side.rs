//! The two locks beside the study's own: that of the hooks, and a steering command's turn.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use super::{Lock, Owner, holder};
use crate::journal::JournalError;

const HOOKS_FILE: &str = "hooks.lock";
const TURN_FILE: &str = "requests.lock";
const POLL: Duration = Duration::from_millis(20);
/// A turn takes a fraction of a second, so whoever keeps one for this long has been suspended.
const PATIENCE_FOR_TURN: Duration = Duration::from_secs(60);

impl Lock {
    /// The descriptor under which a child holds a lock that is shared with it.
    pub const SHARED_DESCRIPTOR: i32 = 9;

    /// Held for as long as hooks may run, which is longer than the study is.
    pub fn take_for_hooks(dir: &Path) -> Result<Self, JournalError> {
        Self::take_file(dir, HOOKS_FILE)
    }

    /// Whether hooks of this study are running. A command that one of them has started is told
    /// that none are, or it would wait for itself.
    pub fn hooks_are_running(dir: &Path) -> bool {
        holder(&dir.join(HOOKS_FILE))
            .is_some_and(|owner| std::env::var_os(owner.hook_variable()).is_none())
    }

    pub fn wait_for_hooks(dir: &Path) {
        while Self::hooks_are_running(dir) {
            std::thread::sleep(POLL);
        }
    }

    /// Only the study's owner may call this. It spares its own hooks the wait for a dead heartbeat.
    pub(super) fn forget_ended_hooks(dir: &Path) {
        let path = dir.join(HOOKS_FILE);
        if holder(&path).is_none() {
            let _ = std::fs::remove_file(path);
        }
    }

    /// Commands that read the study and then change it take turns, so that each sees what the one
    /// before it has done.
    pub fn wait_for_turn(dir: &Path) -> Result<Self, JournalError> {
        let began = Instant::now();
        loop {
            match Self::take_file(dir, TURN_FILE) {
                Err(JournalError::InUse { .. }) if began.elapsed() < PATIENCE_FOR_TURN => {
                    std::thread::sleep(POLL);
                }
                outcome => return outcome,
            }
        }
    }

    /// Lets the child hold the lock too, so that it lasts as long as the child if `tune` is killed.
    pub fn share_with(&self, command: &mut Command) {
        let own = self.fence.held().file.as_raw_fd();
        let inherit = move || {
            // SAFETY: neither call takes a pointer. `dup2` keeps the flags if the numbers are equal.
            let has_failed = unsafe {
                libc::dup2(own, Self::SHARED_DESCRIPTOR) == -1
                    || libc::fcntl(Self::SHARED_DESCRIPTOR, libc::F_SETFD, 0) == -1
            };
            if has_failed {
                return Err(io::Error::last_os_error());
            }
            Ok(())
        };
        // SAFETY: it makes only system calls, which are allowed between `fork` and `exec`.
        unsafe { command.pre_exec(inherit) };
    }
}

impl Owner {
    /// The name of the variable that marks the processes of this owner's hooks.
    pub fn hook_variable(&self) -> String {
        format!("TUNE_HOOK_{}", self.token)
    }
}
