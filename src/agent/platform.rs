//! What the agent asks of the kernel beyond the standard library: process trees and limits.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;

use procfs::process::{Process, Stat};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Resource, Rlimit, Signal};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ProcessEntry {
    pub pid: i32,
    pub parent: i32,
    pub session: i32,
    /// Only its exit status is left, for its parent to collect.
    pub has_ended: bool,
    /// Its CPU time, with that of the children that it has reaped.
    pub cpu_ticks: u64,
}

/// Leaves the terminal's session, and becomes the parent of every descendant that loses its own.
pub fn adopt_orphans() {
    // This fails for the leader of a process group, which the terminal's signals already miss.
    let _ = rustix::process::setsid();
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// libc is called because the id is 0 in a container that cannot see the session's leader, and rustix panics at that.
pub fn own_session() -> i32 {
    // SAFETY: it takes no pointer, and cannot fail for the calling process.
    unsafe { libc::getsid(0) }
}

/// Sets the name that `killall` and `pkill` go by.
pub fn rename_process(name: &std::ffi::CStr) {
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::set_name(name);
}

/// A path that runs this very program, even after an upgrade has replaced its file.
pub fn own_program() -> io::Result<PathBuf> {
    let link = PathBuf::from("/proc/self/exe");
    if link.exists() {
        Ok(link)
    } else {
        std::env::current_exe()
    }
}

/// This process's descendants, parents first, without those that are `spared` and all below them. It is empty where
/// there is no `/proc`, or only that of another namespace, whose numbers mean nothing here.
pub fn descendants(spared: impl Fn(&ProcessEntry) -> bool) -> Vec<ProcessEntry> {
    let own_pid = rustix::process::getpid().as_raw_pid();
    if fs::read_link("/proc/self").ok() != Some(own_pid.to_string().into()) {
        return Vec::new();
    }
    let mut children: HashMap<i32, Vec<ProcessEntry>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let pid = entry
            .file_name()
            .to_str()
            .and_then(|name| name.parse().ok());
        if let Some(process) = pid
            .and_then(read_process)
            .filter(|process| !spared(process))
        {
            children.entry(process.parent).or_default().push(process);
        }
    }
    let mut found = children.remove(&own_pid).unwrap_or_default();
    let mut visited = 0;
    while let Some(process) = found.get(visited) {
        found.extend(children.remove(&process.pid).unwrap_or_default());
        visited += 1;
    }
    found
}

fn stat_of(pid: i32) -> Option<Stat> {
    Process::new(pid).ok()?.stat().ok()
}

fn read_process(pid: i32) -> Option<ProcessEntry> {
    let stat = stat_of(pid)?;
    Some(ProcessEntry {
        pid,
        parent: stat.ppid,
        session: stat.session,
        has_ended: stat.state == 'Z',
        cpu_ticks: (stat.utime + stat.stime).saturating_add_signed(stat.cutime + stat.cstime),
    })
}

/// Whether a process that has ended, and that its parent has yet to reap, has a status other than 0.
pub fn has_failed(pid: i32) -> bool {
    let status = stat_of(pid).and_then(|stat| stat.exit_code);
    status.is_some_and(|status| status != 0)
}

pub fn has_handler(pid: i32, signal: Signal) -> bool {
    stat_of(pid).is_some_and(|stat| stat.sigcatch & (1 << (signal.as_raw() - 1)) != 0)
}

/// The children of this process's main thread, which orphans go to. Unlike `descendants`, it costs
/// the same however many processes the host has.
pub fn own_children() -> Option<Vec<i32>> {
    let own_pid = rustix::process::getpid().as_raw_pid();
    let list = fs::read_to_string(format!("/proc/self/task/{own_pid}/children")).ok()?;
    let pids = list.split_ascii_whitespace();
    pids.map(|pid| pid.parse().ok()).collect()
}

pub fn command_line(pid: i32) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let words = String::from_utf8_lossy(&bytes);
    words.split_terminator('\0').map(str::to_owned).collect()
}

/// The name of the pipe that a process has under this descriptor, if that is a pipe.
pub fn pipe_at(pid: i32, descriptor: u8) -> Option<PathBuf> {
    let name = fs::read_link(format!("/proc/{pid}/fd/{descriptor}")).ok()?;
    name.to_str()?.starts_with("pipe:").then_some(name)
}

/// A descriptor that can be read once the process has ended. Linux has them from 5.3 on.
pub fn watch_end(pid: i32) -> Option<OwnedFd> {
    #[cfg(target_os = "linux")]
    return rustix::process::pidfd_open(Pid::from_raw(pid)?, rustix::process::PidfdFlags::empty())
        .ok();
    #[cfg(not(target_os = "linux"))]
    None
}

pub fn is_readable(descriptor: &impl AsFd) -> bool {
    let mut sources = [PollFd::new(descriptor, PollFlags::IN)];
    poll(&mut sources, Some(&Timespec::default())) == Ok(1)
}

pub fn signal(pid: i32, signal: Signal) {
    if let Some(pid) = Pid::from_raw(pid) {
        // An error is ignored, because the process may have ended since it was listed.
        let _ = rustix::process::kill_process(pid, signal);
    }
}

/// How many files this process may have open.
pub fn file_limit() -> u64 {
    rustix::process::getrlimit(Resource::Nofile)
        .current
        .unwrap_or(u64::MAX)
}

/// Sets the limit on open files as near to `wanted` as the hard limit allows.
pub fn set_file_limit(wanted: u64) {
    let maximum = rustix::process::getrlimit(Resource::Nofile).maximum;
    let current = Some(wanted.min(maximum.unwrap_or(u64::MAX)));
    let _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current, maximum });
}

pub fn is_out_of_files(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
}

/// Held while a lasting descriptor is opened, so that some are always left for a file that is read and closed again.
pub fn spare_files() -> io::Result<[OwnedFd; 2]> {
    let spare = || io::stdin().as_fd().try_clone_to_owned();
    Ok([spare()?, spare()?])
}

/// Counts the processes that the kernel has killed for want of memory.
pub struct MemoryKills {
    file: PathBuf,
}

impl MemoryKills {
    /// Reads this process's control group, or failing that the whole machine.
    pub fn find() -> Self {
        let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let counter = |line: &str| match line.split_once(':')?.1.split_once(':')? {
            ("memory", group) => Some(format!("/sys/fs/cgroup/memory{group}/memory.oom_control")),
            ("", group) => Some(format!("/sys/fs/cgroup{group}/memory.events")),
            _ => None,
        };
        let mut counters = groups
            .lines()
            .filter_map(counter)
            .map(|file| Self { file: file.into() });
        counters
            .find(|kills| kills.count().is_some())
            .unwrap_or(Self {
                file: "/proc/vmstat".into(),
            })
    }

    pub fn count(&self) -> Option<u64> {
        fs::read_to_string(&self.file)
            .ok()?
            .lines()
            .find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
    }
}
