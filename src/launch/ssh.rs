//! The `ssh` command line.

use std::process::Command;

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
    // The `ssh` that reaches a jump host does not inherit BatchMode, and would open a password dialog.
    command.env("SSH_ASKPASS_REQUIRE", "never");
    command
}
