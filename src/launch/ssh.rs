//! The `ssh` command line, and the answer to a password prompt on any of its hops.

use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode};

use rustix::process::{Signal, getppid, kill_process};

/// The start of the line that `askpass` leaves on stderr when it ends an `ssh`.
pub const PASSWORD_WANTED: &str = "a jump host asked for a password";

/// Questions that `ssh` asks of its own accord. If they are declined it skips the key or the host, and sends nothing.
const LOCAL_QUESTIONS: [&str; 3] = [
    "Enter passphrase for",
    "Enter PIN for",
    "Are you sure you want to continue",
];

/// The login shell reads this, so it keeps to what sh, csh and fish share. All else comes through stdin.
const REMOTE_SHELL: &str = "test -x /bin/bash && exec /bin/bash -s || exec sh -s";

/// `ssh` keeps the first value of an option, so these outrank the user's.
const FIXED_OPTIONS: [&str; 1] = ["BatchMode=yes"];

/// A master connection that the user has opened is still used, but none is left behind.
const DEFAULT_OPTIONS: [&str; 6] = [
    "ConnectTimeout=15",
    "ServerAliveInterval=10",
    "ServerAliveCountMax=3",
    "ClearAllForwardings=yes",
    "ForwardX11=no",
    "ControlMaster=no",
];

/// A shell on `host` that reads a script from its input.
pub fn ssh_shell(host: &str, options: &[String]) -> Command {
    let mut command = Command::new("ssh");
    command.args(FIXED_OPTIONS.iter().flat_map(|option| ["-o", option]));
    command.args(options);
    command.args(DEFAULT_OPTIONS.iter().flat_map(|option| ["-o", option]));
    command.args(["-T", "--", host, REMOTE_SHELL]);
    // The `ssh` that reaches a jump host does not inherit BatchMode. Having no terminal, it puts its questions to
    // `askpass` if there is a display. This path leads to our binary even after an upgrade has replaced the file.
    let own_process = Path::new("/proc/self").canonicalize().unwrap_or_default();
    command
        .env("SSH_ASKPASS", own_process.join("exe"))
        .env_remove("SSH_ASKPASS_REQUIRE");
    command.env(
        "DISPLAY",
        std::env::var_os("DISPLAY")
            .filter(|name| !name.is_empty())
            .unwrap_or("none".into()),
    );
    command
}

/// Plays the part of `ssh-askpass` if `ssh` has started this process as that, and otherwise returns `None`.
///
/// An `ssh` that gets no password tries an empty one, and sites ban for failed passwords, so that `ssh` is ended.
pub fn askpass() -> Option<ExitCode> {
    let mut words = std::env::args_os();
    (std::env::var_os("SSH_ASKPASS")? == words.next()?).then_some(())?;
    let question = words.next()?.to_string_lossy().into_owned();
    // OpenSSH sets this variable when it only shows a notice or wants a yes or a no.
    if std::env::var_os("SSH_ASKPASS_PROMPT").is_none()
        && !LOCAL_QUESTIONS.iter().any(|part| question.contains(part))
    {
        let _ = writeln!(
            std::io::stderr(),
            "{PASSWORD_WANTED}: {}",
            question.trim_end_matches([':', ' '])
        );
        let _ = getppid().map(|ssh| kill_process(ssh, Signal::KILL));
    }
    Some(ExitCode::FAILURE)
}
