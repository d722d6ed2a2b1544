//! One hook's process: a shell that reads the hook's script, here or through ssh.

use std::io::{self, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::call::{HookCall, HookName};
use super::log::HookLog;
use super::script::{self, GRACE};
use crate::journal::Lock;
use crate::launch::{local_shell, ssh_shell};

/// Beyond its own time, a hook gets this long for a login and the host's `setup`.
const TIME_TO_CONNECT: Duration = Duration::from_secs(30);
/// Something that the hook has left, such as an ssh master, may keep its output open for ever.
const TIME_FOR_LAST_OUTPUT: Duration = Duration::from_secs(1);

pub enum HookEnd {
    Succeeded,
    /// In words that can follow "the hook".
    Failed(String),
    TimedOut,
}

pub struct RunningHook {
    pub name: HookName,
    shell: Child,
    output: JoinHandle<()>,
    times_out_at: Instant,
    kill_at: Instant,
    exited_at: Option<Instant>,
}

impl RunningHook {
    pub fn start(call: &HookCall, log: HookLog, lock: Option<&Lock>) -> io::Result<Self> {
        let mark_name = lock.map_or("TUNE_HOOK".to_owned(), |lock| lock.owner.hook_variable());
        let mark_value = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
        let script = script::text(call, &format!("{mark_name}={mark_value:016x}"));
        // A pipe could fill and hold up the study, and arguments would show `[env]` to every user.
        let mut input = tempfile::tempfile()?;
        input.write_all(script.as_bytes())?;
        input.rewind()?;

        let mut command = match &call.remote {
            None => local_shell(),
            Some(remote) => under_a_shell(&ssh_shell(&remote.host.name, &remote.options)),
        };
        if let Some(lock) = lock {
            lock.share_with(&mut command);
        }
        let (reader, writer) = io::pipe()?;
        let output = std::thread::Builder::new().spawn(move || log.keep(&reader))?;
        let times_out_at = Instant::now() + call.timeout;
        // Its own process group keeps the Ctrl-C that stops the study from cutting a deletion short.
        let shell = command
            .stdin(input)
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .process_group(0)
            .spawn()?;
        Ok(Self {
            name: call.name,
            shell,
            output,
            times_out_at,
            kill_at: times_out_at + GRACE + TIME_TO_CONNECT,
            exited_at: None,
        })
    }

    pub fn stop(&mut self) {
        self.signal(Signal::TERM);
        self.kill_at = self.kill_at.min(Instant::now() + GRACE);
    }

    /// Once the shell is reaped, its number may come to name another's group.
    fn signal(&self, signal: Signal) {
        if self.exited_at.is_none() {
            let _ = kill_process_group(Pid::from_child(&self.shell), signal);
        }
    }

    /// `None` while it runs.
    pub fn poll(&mut self) -> Option<HookEnd> {
        let status = match self.shell.try_wait() {
            Ok(None) if Instant::now() >= self.kill_at => {
                self.signal(Signal::KILL);
                return None;
            }
            Ok(status) => status?,
            Err(error) => return Some(HookEnd::Failed(format!("was lost: {error}"))),
        };
        let exited_at = *self.exited_at.get_or_insert_with(Instant::now);
        if !self.output.is_finished() && exited_at.elapsed() < TIME_FOR_LAST_OUTPUT {
            return None;
        }
        Some(match status.code() {
            Some(0) => HookEnd::Succeeded,
            Some(124 | 137) | None if exited_at >= self.times_out_at => HookEnd::TimedOut,
            _ => HookEnd::Failed(format!("failed ({status})")),
        })
    }
}

/// `ssh` closes the descriptors that it inherits, so a shell waits for it and holds the lock.
fn under_a_shell(ssh: &Command) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", "\"$@\"; exit", "sh"])
        .arg(ssh.get_program())
        .args(ssh.get_args());
    for (name, value) in ssh.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    shell
}
