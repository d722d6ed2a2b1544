//! Starts a command, or says in the user's terms why it cannot start.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use rustix::fs::Access;
use rustix::process::Pid;

use super::messages::CommandSpec;
use super::worker::{FunctionCall, INVITATION_VARIABLE, WorkerSlot};
use crate::wire::ReportSource;

/// Tells the Hydra plugin that `[metric]` gives the score, and not what `main` returns.
const READS_METRIC_VARIABLE: &str = "TUNE_READS_METRIC";

/// What every run gets on its search paths.
pub struct SearchPaths {
    pub programs: PathBuf,
    pub client: PathBuf,
}

pub fn spawn(
    command: &CommandSpec,
    resumed: bool,
    search_paths: &SearchPaths,
    log: &File,
    worker: &mut WorkerSlot,
) -> Result<Pid, String> {
    let mut invitation = None;
    if let Some(call) = FunctionCall::of(command, resumed) {
        if let Some(run) = worker.fork(&call, log) {
            return Ok(run);
        }
        invitation = worker.invite(call);
    }
    let invitation_variable = invitation
        .as_ref()
        .map(|descriptor| (INVITATION_VARIABLE, descriptor.as_raw_fd().to_string()));

    let (name, arguments) = command
        .words(resumed)
        .split_first()
        .ok_or("the command is empty")?;
    let workdir = [&command.workdir]
        .into_iter()
        .chain(&command.other_workdir)
        .find(|workdir| workdir.is_dir());
    let workdir = workdir.ok_or_else(|| {
        format!(
            "the `workdir` {} is not a folder",
            command.workdir.display()
        )
    })?;

    let variable = |wanted: &str| {
        let given = command
            .env
            .iter()
            .rfind(|(name, _)| name == wanted)
            .map(|(_, value)| value.into());
        given
            .or_else(|| std::env::var_os(wanted))
            .filter(|value: &OsString| !value.is_empty())
    };
    let inherited_path = variable("PATH").unwrap_or("/usr/local/bin:/usr/bin:/bin".into());
    let path = joined(search_paths.programs.as_os_str(), &inherited_path);
    let client = search_paths.client.as_os_str();
    let python_path =
        variable("PYTHONPATH").map_or(client.to_owned(), |theirs| joined(&theirs, client));

    // The program is looked up here because, given a bare name and a new `PATH`, the standard library would use `fork`,
    // which is slower than `posix_spawn`.
    let program = find(name, &path, workdir).ok_or_else(|| not_found(name, &path, workdir))?;
    let reads_metric = command.rules.reports != ReportSource::Socket;
    let start = || {
        std::process::Command::new(&program)
            .arg0(name)
            .args(arguments)
            .env_remove("TUNE_SOCKET")
            .env_remove(READS_METRIC_VARIABLE)
            .envs(reads_metric.then_some((READS_METRIC_VARIABLE, "1")))
            .envs(command.env.iter().map(|(name, value)| (name, value)))
            .envs(invitation_variable)
            .env("PATH", &path)
            .env("PYTHONPATH", &python_path)
            .env("PWD", workdir)
            .current_dir(workdir)
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .spawn()
    };
    start()
        .map(|child| Pid::from_child(&child))
        .map_err(|error| refused(name, &program, &error))
}

fn joined(first: &OsStr, second: &OsStr) -> OsString {
    [first, second].join(OsStr::new(":"))
}

fn find(name: &str, path: &OsStr, workdir: &Path) -> Option<PathBuf> {
    if name.contains('/') {
        return Some(workdir.join(name)).filter(|program| program.exists());
    }
    let runs = |program: &PathBuf| {
        rustix::fs::access(program, Access::EXEC_OK).is_ok() && program.is_file()
    };
    std::env::split_paths(path)
        .map(|folder| workdir.join(folder).join(name))
        .find(runs)
}

fn not_found(name: &str, path: &OsStr, workdir: &Path) -> String {
    if name.starts_with('~') {
        format!(
            "`{name}` does not exist: no shell runs the command, so write the home folder out in place of `~`"
        )
    } else if Path::new(name).is_absolute() {
        format!("`{name}` does not exist")
    } else if name.contains('/') {
        format!("`{name}` does not exist in {}", workdir.display())
    } else if workdir.join(name).is_file() {
        let better = if name.ends_with(".py") {
            format!("python {name}")
        } else {
            format!("./{name}")
        };
        format!("`{name}` is not on PATH; to run the file of that name, write `{better}`")
    } else if name == "python" && find("python3", path, workdir).is_some() {
        "`python` is not on PATH, but `python3` is: write that, or activate your environment first"
            .to_owned()
    } else if name.contains(' ') {
        format!(
            "`{name}` is not on PATH; in an array, the program and each argument are strings of their own"
        )
    } else {
        format!("`{name}` is not on PATH")
    }
}

fn refused(name: &str, program: &Path, error: &io::Error) -> String {
    let mut head = Vec::new();
    if program.is_file() {
        let _ = File::open(program).and_then(|file| file.take(256).read_to_end(&mut head));
    }
    let head = String::from_utf8_lossy(&head);
    let interpreter = head
        .strip_prefix("#!")
        .and_then(|line| line.split('\n').next());
    match (error.kind(), interpreter) {
        _ if program.is_dir() => format!("`{name}` is a folder, not a program"),
        (ErrorKind::PermissionDenied, _) => {
            format!(
                "`{name}` is not executable: run `chmod +x {name}`, or put its interpreter before it"
            )
        }
        (ErrorKind::NotFound, Some(line)) if line.ends_with('\r') => {
            format!("`{name}` has Windows line endings, which break its `#!` line")
        }
        (ErrorKind::NotFound, Some(line)) => {
            format!("`{name}` asks for `{}`, which does not exist", line.trim())
        }
        (_, None) if error.raw_os_error() == Some(libc::ENOEXEC) => {
            format!(
                "`{name}` is no program for this machine: give it a `#!` line, or put its interpreter before it"
            )
        }
        _ => format!("cannot run `{name}`: {error}"),
    }
}
