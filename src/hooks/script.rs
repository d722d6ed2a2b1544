//! One hook's process. A shell runs it under `timeout`, here or through ssh, so that it ends even if `tune` is killed.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::call::HookCall;
use crate::launch::{local_shell, ssh_shell};
use crate::wire::{is_shell_name, shell_quoted};

/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// Beyond its own time, a hook gets this long for a login and the host's `setup`.
const TIME_TO_CONNECT: Duration = Duration::from_secs(30);

pub enum HookEnd {
    Succeeded,
    /// In words that can follow "the hook".
    Failed(String),
    TimedOut,
}

pub struct RunningHook {
    pub name: (&'static str, String),
    shell: Child,
    times_out_at: Instant,
    kill_at: Instant,
}

impl RunningHook {
    pub fn start(call: &HookCall, log: Option<File>) -> io::Result<Self> {
        // A pipe could fill and hold up the study, and a command line would show `[env]` to every user.
        let mut input = tempfile::tempfile()?;
        input
            .write_all(script(call).as_bytes())
            .and_then(|()| input.rewind())?;
        let mut command = call
            .remote
            .as_ref()
            .map_or_else(local_shell, |(options, host)| {
                ssh_shell(&host.name, options)
            });
        let output = || {
            log.as_ref()
                .and_then(|log| log.try_clone().ok())
                .map_or_else(Stdio::null, Stdio::from)
        };
        let times_out_at = Instant::now() + call.timeout;
        // Its own process group keeps the Ctrl-C that stops the study from cutting a deletion short.
        let shell = command
            .stdin(input)
            .stdout(output())
            .stderr(output())
            .process_group(0)
            .spawn()?;
        Ok(Self {
            name: call.name.clone(),
            shell,
            times_out_at,
            kill_at: times_out_at + GRACE + TIME_TO_CONNECT,
        })
    }

    pub fn stop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.shell), Signal::TERM);
        self.kill_at = self.kill_at.min(Instant::now() + GRACE);
    }

    /// `None` while it runs.
    pub fn poll(&mut self) -> Option<HookEnd> {
        let status = match self.shell.try_wait() {
            Ok(None) if Instant::now() >= self.kill_at => {
                let _ = kill_process_group(Pid::from_child(&self.shell), Signal::KILL);
                return None;
            }
            Ok(status) => status?,
            Err(error) => return Some(HookEnd::Failed(format!("was lost: {error}"))),
        };
        Some(match status.code() {
            Some(0) => HookEnd::Succeeded,
            Some(124 | 137) | None if Instant::now() >= self.times_out_at => HookEnd::TimedOut,
            _ => HookEnd::Failed(format!("failed ({status})")),
        })
    }
}

/// `timeout` leads a process group of its own, which is killed at the end with whatever the hook has left in it.
fn script(call: &HookCall) -> String {
    let workdir = shell_quoted(&call.workdir.to_string_lossy());
    let setup = call
        .remote
        .as_ref()
        .and_then(|(_, host)| host.setup.as_deref());
    let setup = setup
        .map(|lines| format!("eval {} </dev/null\n", shell_quoted(lines)))
        .unwrap_or_default();
    let exported = call.env.iter().filter(|(name, _)| is_shell_name(name));
    let exports: String = exported
        .map(|(name, value)| format!("export {name}={}\n", shell_quoted(value)))
        .collect();
    let (input, words) = (
        shell_quoted(&call.input.to_string()),
        Vec::from_iter(call.argv.iter().map(|word| shell_quoted(word))).join(" "),
    );
    let (grace, seconds) = (GRACE.as_secs(), call.timeout.as_secs_f64());
    format!(
        r#"{{
cd {workdir} || exit
{setup}tune_timeout=$(command -v timeout) || {{ echo 'tune: hooks need the program `timeout`' >&2; exit 127; }}
{exports}printf '%s\n' {input} | "$tune_timeout" -k {grace} {seconds} {words} &
tune_hook=$!
trap 'kill -s KILL -- -$tune_hook 2>/dev/null' EXIT
trap 'exit 143' TERM HUP
wait $tune_hook
exit
}}
"#
    )
}
