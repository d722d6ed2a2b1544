//! `--detach`: starts this command again in a session of its own, and passes on what goes wrong at the start.

use std::fs::{File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use anyhow::Context;

use crate::cli::load::StudyFile;
use crate::journal;
use crate::study::State;
use crate::terminal::{self, progress::Line};
use crate::view::text;

/// Long enough to hear of a program that does not exist or a GPU that cannot be had.
const WATCHED_FOR: Duration = Duration::from_millis(1200);
/// While runs have only failed, an abort may be about to come.
const WATCHED_WHILE_FAILING: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);

/// Where a study that has no terminal writes what it would show there.
pub fn log_path(file: &StudyFile) -> PathBuf {
    file.dir.join("progress.log")
}

pub fn open_log(file: &StudyFile) -> anyhow::Result<File> {
    let opened = OpenOptions::new()
        .append(true)
        .create(true)
        .open(log_path(file));
    opened.with_context(|| format!("cannot open {}", log_path(file).display()))
}

pub fn start(file: &StudyFile, is_fresh: bool) -> anyhow::Result<ExitCode> {
    let logged_before = log_path(file)
        .metadata()
        .ok()
        .filter(|_| !is_fresh)
        .map_or(0, |log| log.len());
    let mut words = Vec::from_iter(std::env::args_os());
    words
        .iter_mut()
        .find(|word| *word == "--detach")
        .into_iter()
        .for_each(|word| word.push("ed"));
    let mut command = Command::new(std::env::current_exe()?);
    command
        .arg0(&words[0])
        .args(&words[1..])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    // SAFETY: `setsid` is one system call, and so may be made between `fork` and `exec`.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    let mut study = command.spawn().context("cannot start tune again")?;
    // The pipe closes when the study has taken its directory and moved its output to the log, or has failed to.
    study
        .stderr
        .take()
        .map(|mut errors| io::copy(&mut errors, &mut io::stderr()));

    let began = Instant::now();
    let is_watched = || {
        began.elapsed() < WATCHED_FOR
            || (began.elapsed() < WATCHED_WHILE_FAILING && is_failing(file))
    };
    while study.try_wait()?.is_none() && is_watched() {
        std::thread::sleep(POLL);
    }
    let ended = study.try_wait()?;
    // If another tune has the study, the log is that one's.
    if ended.is_none() || journal::owner(&file.dir).is_none() {
        let _ = File::open(log_path(file)).and_then(|mut log| {
            log.seek(SeekFrom::Start(logged_before))?;
            io::copy(&mut log, &mut io::stderr())
        });
    }
    if let Some(status) = ended {
        return Ok(status
            .code()
            .map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)));
    }
    let (log, argument) = (
        terminal::path(&log_path(file)),
        text::shell_word(&file.argument),
    );
    let told = format!(
        "as process {}, writing to {log}; `tune status {argument}` shows it, and `tune stop {argument}` ends it",
        study.id()
    );
    let _ = writeln!(io::stderr(), "{}", Line::good("Detached", &told));
    Ok(ExitCode::SUCCESS)
}

fn is_failing(file: &StudyFile) -> bool {
    journal::read(&file.dir).is_ok_and(|study| {
        !study.has_results() && study.runs.iter().any(|run| run.state == State::Failed)
    })
}

/// The detached process calls this once it has taken the study.
pub fn move_output_to_log(file: &StudyFile) -> anyhow::Result<()> {
    let log = open_log(file)?;
    rustix::stdio::dup2_stdout(&log)?;
    Ok(rustix::stdio::dup2_stderr(&log)?)
}
