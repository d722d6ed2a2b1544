//! The note in the file `lock`: who owns the study, and the signs by which others tell whether that owner lives.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::primitives::Owner;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LockNote {
    #[serde(flatten)]
    pub owner: Owner,
    /// The kernel's id for the boot of the owner's machine.
    boot: String,
    /// When the owner's process started, which tells it from a later process with the same pid.
    started: Option<u64>,
    /// The inode of the owner's file, which tells it from the one in a copy of the study.
    inode: u64,
    /// When the owner last renewed the note, in milliseconds since 1970. `None` once it has left.
    pub heartbeat: Option<u64>,
}

pub enum Liveness {
    Alive,
    Gone,
    /// The owner is on another machine, so only its heartbeat can tell.
    Unknown,
}

impl LockNote {
    pub fn of_this_process(file: &File) -> Self {
        let token = format!("{:016x}", getrandom::u64().unwrap_or_default());
        let owner = Owner {
            host: host_name(),
            pid: std::process::id(),
            token,
            is_silent: false,
        };
        Self {
            boot: boot_id(),
            started: start_time(owner.pid),
            inode: inode(file),
            heartbeat: None,
            owner,
        }
    }

    /// The file is opened anew, since a network file system may otherwise answer from its cache. Text that cannot be
    /// read counts as the note of nobody.
    pub fn read(path: &Path) -> Self {
        let text = std::fs::read_to_string(path).unwrap_or_default();
        serde_json::from_str(text.lines().next().unwrap_or_default()).unwrap_or_default()
    }

    /// `file` is the one that the note was found in.
    pub fn liveness(&self, file: &File) -> Liveness {
        if self.heartbeat.is_none() {
            Liveness::Gone
        } else if self.owner.host != host_name() || self.boot != boot_id() {
            Liveness::Unknown
        } else if self.inode == inode(file)
            && self.started.is_some()
            && self.started == start_time(self.owner.pid)
        {
            Liveness::Alive
        } else {
            Liveness::Gone
        }
    }

    pub fn into_owner(self, silent_after: Duration) -> Owner {
        Owner {
            is_silent: self.heartbeat.is_some() && !self.was_renewed_within(silent_after),
            ..self.owner
        }
    }

    /// The owner's clock may be a little ahead of ours, so a heartbeat may seem to lie in the future.
    pub fn was_renewed_within(&self, span: Duration) -> bool {
        self.heartbeat.is_some_and(|heartbeat| {
            Duration::from_millis(heartbeat.abs_diff(unix_millis())) < span
        })
    }
}

pub fn unix_millis() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .map_or(0, |since| since.as_millis() as u64)
}

fn host_name() -> String {
    rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned()
}

fn boot_id() -> String {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id")
        .unwrap_or_default()
        .trim()
        .to_owned()
}

fn inode(file: &File) -> u64 {
    file.metadata().map_or(0, |facts| facts.ino())
}

/// In clock ticks since the boot, or `None` if the process has ended.
fn start_time(pid: u32) -> Option<u64> {
    let process = procfs::process::Process::new(pid.try_into().ok()?).ok()?;
    let stat = process.stat().ok()?;
    let has_ended = matches!(stat.state, 'Z' | 'X');
    (!has_ended).then_some(stat.starttime)
}
