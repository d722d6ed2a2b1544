//! `tune fetch`: copies the folders of a trial's runs from their ssh hosts into the study directory.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, bail, ensure};

use super::control;
use super::reading::{NamedTrial, WantedRun};
use crate::launch::ssh_shell;
use crate::primitives::run_folder;
use crate::terminal;
use crate::view::text;
use crate::wire::shell_quoted;

/// A login script may print anything before one of these lines.
const ARCHIVE_FOLLOWS: &str = "@tune:archive";
const IS_SHARED: &str = "@tune:shared";

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tune fetch study.toml 12\n  tune fetch study.toml 12 --seed 3")]
#[command(mut_arg("seed", |seed| seed.help("Only the runs on this seed [default: all of the trial's runs]")))]
pub struct FetchArgs {
    #[command(flatten)]
    named: NamedTrial,
    #[command(flatten)]
    run: WantedRun,
}

pub fn execute(args: FetchArgs) -> anyhow::Result<ExitCode> {
    let opened = args.named.study.open()?;
    let (study, trial) = (&opened.study, opened.trial(args.named.trial)?);
    opened.run(trial, &args.run, &[])?;
    let mut runs = Vec::from_iter(trial.runs.iter().map(|id| study.run(*id)));
    runs.retain(|run| {
        args.run.seed.is_none_or(|seed| seed == run.seed) && (args.run.task.is_none() || args.run.task == run.task)
    });
    runs.retain(|run| !run.attempts.is_empty());
    ensure!(!runs.is_empty(), "trial {} has not started", trial.id);
    let mut failures = Vec::new();
    for run in runs {
        let (folder, name) = (opened.dir.join(run.folder()), text::seed_and_task(run));
        let copied = match study.ssh_host_of(run).zip(run.attempts.last()) {
            Some(((ssh, host), attempt)) => {
                let copied = copy(ssh_shell(&host.name, &ssh.options), &attempt.place.dir, &folder);
                copied
                    .map(|was_copied| was_copied.then_some(&host.name))
                    .with_context(|| format!("{name} from {}", host.name))
            }
            None => Ok(None),
        };
        let (path, note) =
            (terminal::path(&folder), if run.live_attempt().is_some() { "; it is still running" } else { "" });
        match copied {
            Ok(Some(host)) => drop(control::tell(&format!("{name}: copied from {host} to {path}{note}"))),
            Ok(None) => drop(control::tell(&format!("{name}: already here, in {path}"))),
            Err(error) => failures.push(format!("cannot fetch {error:#}")),
        }
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(ExitCode::SUCCESS)
}

/// Returns false if the host's folder is this very one. A copy that breaks off replaces nothing.
fn copy(mut shell: Command, remote: &str, folder: &Path) -> anyhow::Result<bool> {
    fs::create_dir_all(folder)?;
    let staging = tempfile::Builder::new().prefix(".tune-fetch-").tempdir_in(folder)?;
    let (remote, probe) = (shell_quoted(remote), staging.path().file_name().unwrap_or_default().to_string_lossy());
    let script = format!(
        "{{ cd {remote} || exit 2\nif ls -a | grep -qxF {probe}; then printf '\\n{IS_SHARED}\\n'; exit; fi\n\
         printf '\\n{ARCHIVE_FOLLOWS}\\n'; exec tar -cf - .\n}}\n"
    );
    let mut errors = tempfile::tempfile()?;
    shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.try_clone()?);
    let mut ssh = shell.spawn().context("cannot run `ssh`")?;
    // If ssh has gone, its exit tells why.
    let _ = ssh.stdin.take().map(|mut input| input.write_all(script.as_bytes()));
    let received = receive(BufReader::new(ssh.stdout.take().context("ssh has no output")?), staging.path());
    // `tar` exits with 1 if a file grew while it was read, as a live run's log does.
    if !matches!(ssh.wait()?.code(), Some(0 | 1))
        && !matches!(&received, Err(error) if error.kind() != io::ErrorKind::UnexpectedEof)
    {
        io::Seek::rewind(&mut errors)?;
        bail!("{}", text::last_lines(&io::read_to_string(errors)?, 2).join("; "));
    }
    if !received? {
        return Ok(false);
    }
    // The log here has every attempt, on whatever host, and the study may be adding to it.
    if folder.join(run_folder::LOG).exists() {
        let _ = fs::remove_file(staging.path().join(run_folder::LOG));
    }
    merge(staging.path(), folder)?;
    Ok(true)
}

fn receive(mut output: impl BufRead, staging: &Path) -> io::Result<bool> {
    for line in (&mut output).split(b'\n') {
        let line = line?;
        if line == IS_SHARED.as_bytes() {
            return Ok(false);
        } else if line == ARCHIVE_FOLLOWS.as_bytes() {
            tar::Archive::new(&mut output).unpack(staging)?;
            return io::copy(&mut output, &mut io::sink()).map(|_| true);
        }
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}

/// A file that only `to` has is kept, since the run may have deleted a checkpoint that was fetched earlier.
fn merge(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() && target.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            merge(&entry.path(), &target)?;
        } else {
            fs::rename(entry.path(), target)?;
        }
    }
    Ok(())
}
