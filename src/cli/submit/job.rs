//! One job of a submitted study. It submits its successor first, since it may be killed with no warning.

use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};

use super::progress::ProgressRecord;
use super::submission::{JobsSoFar, Submission, goes_on};
use crate::cli::load::{self, StudyFile};
use crate::cli::run::{self, Flags, SubmittedJob};
use crate::cli::{control, reading};
use crate::hooks::{Hooks, StudyEnd};
use crate::journal::{self, Lock};
use crate::study::{Closing, Event, Record};
use crate::terminal::progress::Line;

/// The job before this one may have been killed on another node, and a `tune add` may have the study for a moment.
const PATIENCE_FOR_LOCK: Duration = Duration::from_secs(30);

pub fn run(dir: &Path, token: &str) -> anyhow::Result<ExitCode> {
    let job = std::env::var("SLURM_JOB_ID")
        .context("`--job` is for the jobs that `tune submit` makes")?;
    let Some(submission) = Submission::read(dir).filter(|submission| submission.token == token)
    else {
        tell(&format!(
            "{job} has nothing to do, since the study was stopped"
        ));
        return Ok(ExitCode::SUCCESS);
    };
    let (file, chain) = (load::study_file(dir, &[])?, submission.chain(dir));
    let ends = chain.time_left(&job).map(|left| Instant::now() + left);
    let began = Instant::now();
    while journal::owner(dir).is_some() && began.elapsed() < PATIENCE_FOR_LOCK {
        std::thread::sleep(Duration::from_millis(200));
    }

    let (mut so_far, now) = (
        JobsSoFar::read(dir)?,
        ProgressRecord::of(&journal::read(dir)?, dir),
    );
    let previous = so_far.last_job.replace(job.clone());
    let was_cancelled = |job: &str| {
        let ending = chain.ending_of(job);
        ending.is_some_and(|ending| ending.contains("CANCELLED"))
    };
    match &previous {
        Some(previous) if was_cancelled(previous) => {
            tell(&format!("{previous} was cancelled, so no further job runs"));
            return end(&file, Closing::Interrupted).map(|()| ExitCode::SUCCESS);
        }
        Some(_) => so_far.progress.count_job(now),
        None => so_far.progress = now,
    }
    if let Some(cause) = so_far.progress.stall() {
        return end(&file, Closing::Stuck(cause.clone())).and(Err(anyhow!(cause)));
    }
    // A job that cannot be counted submits no other.
    so_far.write(dir)?;
    let successor = submission.submit(&file, Some(&job));
    match &successor {
        Ok(next) => tell(&format!(
            "{job} runs the study, and {next} is queued to follow it"
        )),
        Err(cause) => tell(&format!(
            "{job} runs the study, and will try again at its end to submit the next: {cause}"
        )),
    }

    let retry_failed = submission.retry_failed && previous.is_none();
    let flags = Flags {
        retry_failed,
        keeps_code: true,
        job: Some(SubmittedJob { ends }),
        ..Flags::default()
    };
    let status = run::run_study(&file, &flags, None);
    let is_ours = Submission::read(dir).is_none_or(|today| today.token == token);
    if is_ours && journal::read(dir).is_ok_and(|study| !goes_on(&study, dir)) {
        Submission::remove(dir)?;
        // A successor that stays finds no submission, and ends at once.
        let _ = chain.cancel(false);
    } else if let Some(Err(cause)) =
        (is_ours && successor.is_err()).then(|| submission.submit(&file, Some(&job)))
    {
        let cause = format!("the next Slurm job could not be submitted: {cause}");
        return end(&file, Closing::Stuck(cause.clone())).and(Err(anyhow!(cause)));
    }
    status
}

fn tell(text: &str) {
    reading::note(&Line::plain("Job", text).to_string());
}

/// Ends the chain of a study that is not done, and leaves the cause for `tune status` and the hook.
fn end(file: &StudyFile, closing: Closing) -> anyhow::Result<()> {
    Submission::remove(&file.dir)?;
    let lock = Lock::take(&file.dir)?;
    let (journal, mut study) = control::open(&file.dir, &lock)?;
    let mut records = study.end_abandoned_attempts();
    let closed = Record(study.now, Event::Closed { closing });
    study.apply(closed.clone())?;
    records.push(closed);
    control::append(journal, &records)?;
    drop(lock);
    Hooks::new(&file.dir, &file.argument).finish(&study, Some(StudyEnd { failure: None }));
    Ok(())
}
