//! Reaches a folder through a shell, so that one script serves this machine and every ssh host.

use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, bail};

use crate::launch::ssh_shell;
use crate::study::{Attempt, Run, Study};
use crate::view::text;
use crate::wire::shell_quoted;

/// A login script may print anything before this line.
pub const MARK: &str = "@tune:begins";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Machine {
    This,
    Ssh { host: String, options: Vec<String> },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Folder {
    pub machine: Machine,
    pub path: PathBuf,
}

impl Folder {
    /// Where the attempt's files are. `dir` is the study directory, which may have moved since.
    pub fn of(study: &Study, dir: &Path, run: &Run, attempt: &Attempt) -> Self {
        match study.ssh_host_of_attempt(attempt) {
            Some((ssh, host)) => Self {
                machine: Machine::Ssh {
                    host: host.name.clone(),
                    options: ssh.options.clone(),
                },
                path: attempt.place.dir.clone().into(),
            },
            None => Self {
                machine: Machine::This,
                path: dir.join(run.folder()),
            },
        }
    }
}

impl Machine {
    pub fn name(&self) -> &str {
        match self {
            Self::This => "local",
            Self::Ssh { host, .. } => host,
        }
    }

    /// A shell that reads its script from its input. Ctrl-C does not reach it.
    pub(super) fn shell(&self) -> Command {
        let mut shell = match self {
            Self::This => Command::new("sh"),
            Self::Ssh { host, options } => ssh_shell(host, options),
        };
        shell.process_group(0);
        shell
    }

    /// What the script prints.
    pub(super) fn run(&self, script: &str) -> anyhow::Result<Vec<u8>> {
        let mut input = tempfile::tempfile()?;
        input.write_all(framed(script).as_bytes())?;
        input.rewind()?;
        let output = self
            .shell()
            .stdin(input)
            .output()
            .context("cannot start a shell")?;
        self.check(&output)?;
        let mark = format!("\n{MARK}\n");
        let start = memchr::memmem::find(&output.stdout, mark.as_bytes())
            .context("the shell ran nothing")?;
        Ok(output.stdout[start + mark.len()..].to_vec())
    }

    pub(super) fn check(&self, output: &Output) -> anyhow::Result<()> {
        if !output.status.success() {
            let errors = String::from_utf8_lossy(&output.stderr);
            bail!(
                "{}: {}",
                self.name(),
                text::last_lines(&errors, 2).join("; ")
            );
        }
        Ok(())
    }
}

/// The braces make the shell read all of the script before it prints the mark, so what is sent
/// after the mark reaches the script's commands.
pub fn framed(script: &str) -> String {
    format!("{{ printf '\\n{MARK}\\n'\n{script}\nexit; }}\n")
}

pub fn quoted(path: &Path) -> String {
    shell_quoted(&path.to_string_lossy()).to_string()
}
