//! `tune fetch`: copies the folders of a trial's runs from their ssh hosts into the study directory.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, bail, ensure};
use serde_json::Value;

use super::control;
use super::reading::{NamedTrial, WantedRun};
use crate::launch::ssh_shell;
use crate::primitives::run_folder::{self, STAMP};
use crate::study::{Run, Study};
use crate::terminal;
use crate::view::text;
use crate::wire::shell_quoted;

/// A login script may print anything before one of these lines.
const ARCHIVE_FOLLOWS: &str = "@tune:archive";
const IS_SHARED: &str = "@tune:shared";

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tune fetch study.toml 12\n  tune fetch study.toml 12 --seed 3"
)]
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
        args.run.seed.is_none_or(|seed| seed == run.seed)
            && (args.run.task.is_none() || args.run.task == run.task)
    });
    runs.retain(|run| !run.attempts.is_empty());
    ensure!(!runs.is_empty(), "trial {} has not started", trial.id);
    let mut failures = Vec::new();
    for run in runs {
        let (folder, name) = (opened.dir.join(run.folder()), text::seed_and_task(run));
        let copied = fetch(study, &opened.dir, run);
        let (path, note) = (
            terminal::path(&folder),
            if run.live_attempt().is_some() {
                "; it is still running"
            } else {
                ""
            },
        );
        match copied {
            Ok(Some(host)) => drop(control::tell(&format!(
                "{name}: copied from {host} to {path}{note}"
            ))),
            Ok(None) => drop(control::tell(&format!("{name}: already here, in {path}"))),
            Err(error) => failures.push(format!("cannot fetch {error:#}")),
        }
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(ExitCode::SUCCESS)
}

/// Returns the host that the run's folder was copied from, if it was not here already.
pub fn fetch<'a>(study: &'a Study, dir: &Path, run: &Run) -> anyhow::Result<Option<&'a str>> {
    let Some(((ssh, host), attempt)) = study.ssh_host_of(run).zip(run.attempts.last()) else {
        return Ok(None);
    };
    let shell = ssh_shell(&host.name, &ssh.options);
    let was_copied = copy(
        shell,
        study,
        run,
        &attempt.place.dir,
        &dir.join(run.folder()),
    )
    .with_context(|| format!("{} from {}", text::seed_and_task(run), host.name))?;
    Ok(was_copied.then_some(&host.name))
}

/// Returns false if the host's folder is this very one. A copy that breaks off replaces nothing.
fn copy(
    mut shell: Command,
    study: &Study,
    run: &Run,
    remote: &str,
    folder: &Path,
) -> anyhow::Result<bool> {
    fs::create_dir_all(folder)?;
    let staging = tempfile::Builder::new()
        .prefix(".tune-fetch-")
        .tempdir_in(folder)?;
    let (remote, probe) = (
        shell_quoted(remote),
        staging
            .path()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy(),
    );
    // Another study with this path, such as the next one after `--fresh`, moves the folder aside to use its name.
    let (identity, attempt) = (study.identity(), run.attempts.len());
    let script = format!(
        "{{ cd {remote} || exit 2\n\
         if [ -f {STAMP} ] && ! grep -qF '\"{identity}\"' {STAMP}; then\n\
         for kept in \"$PWD\".attempt-* ''; do grep -qs '\"{identity}\".*:{attempt}}}' \"$kept/{STAMP}\" && break; done\n\
         [ -n \"$kept\" ] && cd \"$kept\" || {{ echo \"$PWD is another study's now\" >&2; exit 2; }}\nfi\n\
         if ls -a | grep -qxF {probe}; then printf '\\n{IS_SHARED}\\n'; exit; fi\n\
         printf '\\n{ARCHIVE_FOLLOWS}\\n'; exec tar -cf - .\n}}\n"
    );
    let mut errors = tempfile::tempfile()?;
    shell
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(errors.try_clone()?);
    let mut ssh = shell.spawn().context("cannot run `ssh`")?;
    // If ssh has gone, its exit tells why.
    let _ = ssh
        .stdin
        .take()
        .map(|mut input| input.write_all(script.as_bytes()));
    let received = receive(
        BufReader::new(ssh.stdout.take().context("ssh has no output")?),
        staging.path(),
    );
    // `tar` exits with 1 if a file grew while it was read, as a live run's log does.
    if !matches!(ssh.wait()?.code(), Some(0 | 1))
        && !matches!(&received, Err(error) if error.kind() != io::ErrorKind::UnexpectedEof)
    {
        io::Seek::rewind(&mut errors)?;
        bail!(
            "{}",
            text::last_lines(&io::read_to_string(errors)?, 2).join("; ")
        );
    }
    if !received? {
        return Ok(false);
    }
    // The log here has every attempt, on whatever host, and the study may be adding to it.
    if folder.join(run_folder::LOG).exists() {
        let _ = fs::remove_file(staging.path().join(run_folder::LOG));
    }
    move_discarded_files(run, folder, staging.path())?;
    merge(staging.path(), folder)?;
    Ok(true)
}

/// Files that were fetched before the run began anew are not part of its result, and must not pass for its checkpoints.
fn move_discarded_files(run: &Run, folder: &Path, staging: &Path) -> io::Result<()> {
    let stamp = fs::read(folder.join(STAMP))
        .ok()
        .and_then(|stamp| serde_json::from_slice::<Value>(&stamp).ok());
    let Some(left_by) = stamp.and_then(|stamp| stamp["attempt"].as_u64()) else {
        return Ok(());
    };
    if !run
        .attempts
        .iter()
        .skip(left_by as usize)
        .any(|attempt| attempt.place.fresh)
    {
        return Ok(());
    }
    let kept = run_folder::kept_as(folder, left_by as u32);
    fs::create_dir_all(&kept)?;
    let entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    let mut discarded = entries
        .iter()
        .filter(|entry| entry.file_name() != run_folder::LOG && entry.path() != staging);
    discarded.try_for_each(|entry| fs::rename(entry.path(), kept.join(entry.file_name())))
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
        if entry.file_type()?.is_dir()
            && target.symlink_metadata().is_ok_and(|found| found.is_dir())
        {
            merge(&entry.path(), &target)?;
        } else {
            fs::rename(entry.path(), target)?;
        }
    }
    Ok(())
}
