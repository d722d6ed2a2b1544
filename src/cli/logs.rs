//! `tune logs`.

use std::collections::HashSet;
use std::fs::File;
use std::io::{ErrorKind, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail};

use super::Usage;
use super::reading::{self, NamedTrial, WantedRun, note};
use crate::journal::Follower;
use crate::primitives::run_folder;
use crate::study::{Run, State};
use crate::view::text;

const PAUSE: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tune logs study.toml 12 --follow
  tune logs study.toml 12 --seed 3 --attempt 1")]
pub struct LogsArgs {
    #[command(flatten)]
    named: NamedTrial,
    #[command(flatten)]
    run: WantedRun,
    /// An earlier attempt, counted from 1 [default: the latest]
    #[arg(long, value_name = "N", conflicts_with = "follow")]
    attempt: Option<usize>,
    /// Go on printing, through any further attempts, until the run ends
    #[arg(short, long)]
    follow: bool,
}

pub fn execute(args: LogsArgs) -> anyhow::Result<ExitCode> {
    let opened = args.named.study.open()?;
    let trial = opened.trial(args.named.trial)?;
    let preferred = if args.follow {
        [State::Running, State::Waiting]
    } else {
        [State::Failed, State::Running]
    };
    let Some(run) = opened.run(trial, &args.run, &preferred)? else {
        bail!("trial {} has not started", trial.id)
    };
    let others = || trial.runs.iter().map(|id| opened.study.run(*id));
    if args.run.seed.is_none()
        && others().any(|other| other.seed != run.seed && other.task == run.task)
    {
        note(&format!(
            "This is seed {}; `--seed` picks among {}",
            run.seed,
            opened.seeds(trial)
        ));
    }
    if let Some(task) = run.task.as_ref().filter(|_| args.run.task.is_none()) {
        note(&format!(
            "This is {}; `--task` picks among {}",
            text::printable(task),
            opened.tasks(trial)
        ));
    }
    let logs = Logs {
        latest: opened.stored().log(run),
        folder: opened.dir.join(run.folder()),
    };
    if args.follow {
        follow(&logs, run, &opened.dir)?;
        return Ok(ExitCode::SUCCESS);
    }
    let count = run.attempts.len();
    let path = match args.attempt {
        _ if count == 0 => bail!("trial {} has not started on seed {}", trial.id, run.seed),
        Some(number) if !(1..=count).contains(&number) => {
            bail!(Usage(format!(
                "there is no attempt {number}: this run's attempts are 1 to {count}"
            )))
        }
        // With checkpoints nothing is moved aside, and one log holds every attempt.
        Some(number) => Some(logs.set_aside(number)).filter(|path| number < count && path.exists()),
        None => None,
    };
    let path = path.unwrap_or(logs.latest);
    let mut log = File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
    pass_on(&mut log)?;
    Ok(ExitCode::SUCCESS)
}

/// Where a run's attempts leave their output.
struct Logs {
    latest: PathBuf,
    folder: PathBuf,
}

impl Logs {
    fn set_aside(&self, attempt: usize) -> PathBuf {
        run_folder::kept_as(&self.folder, attempt as u32).join(run_folder::LOG)
    }

    /// The oldest log from attempt `first` to attempt `last` that is not in `seen`. A log is known by its inode,
    /// since a new attempt moves it.
    fn next(
        &self,
        first: usize,
        last: usize,
        seen: &mut HashSet<u64>,
    ) -> anyhow::Result<Option<File>> {
        for path in (first..=last)
            .map(|attempt| self.set_aside(attempt))
            .chain([self.latest.clone()])
        {
            let log = match File::open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                opened => opened.with_context(|| format!("cannot read {}", path.display()))?,
            };
            if seen.insert(log.metadata()?.ino()) {
                return Ok(Some(log));
            }
        }
        Ok(None)
    }
}

fn follow(logs: &Logs, run: &Run, dir: &Path) -> anyhow::Result<()> {
    let mut follower = Follower::new(dir);
    let (mut seen, mut current) = (HashSet::new(), None);
    loop {
        // The state is read before the log, so that nothing written before the end is missed.
        let study = follower.study()?;
        let Some(now) = study.runs.get(run.id.0 as usize) else {
            return Ok(());
        };
        while let Some(next) = logs.next(run.attempts.len(), now.attempts.len() + 1, &mut seen)? {
            if let Some(mut finished) = current.replace(next) {
                pass_on(&mut finished)?;
                note("A new attempt starts");
            }
        }
        current.as_mut().map(pass_on).transpose()?;
        if !follower.is_live() || (now.state.has_ended() && now.live_attempt().is_none()) {
            return Ok(());
        }
        std::thread::sleep(PAUSE);
    }
}

/// Prints what a log holds past its cursor, byte for byte and in flat memory.
fn pass_on(log: &mut File) -> std::io::Result<()> {
    // A script that opens `/dev/stdout` for writing empties its log.
    if log.metadata()?.len() < log.stream_position()? {
        log.rewind()?;
    }
    let mut output = reading::stdout();
    std::io::copy(log, &mut output)?;
    output.flush()
}
