//! The files of a submitted study. `submission.json` lets its jobs run, `jobs.json` is what each
//! leaves the next, and `latest-job.json` names the job that was submitted last.
//!
//! No job writes the first, so one that starts just as `tune stop` removes that file cannot bring it back.

use std::io;
use std::path::Path;

use anyhow::{Context, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::progress::ProgressRecord;
use crate::cli::load::StudyFile;
use crate::cli::run::detach;
use crate::fleet::JobChain;
use crate::study::{Closing, Study};
use crate::view::text;
use crate::wire::shell_quoted;

const SUBMISSION: &str = "submission.json";
const JOBS: &str = "jobs.json";
const LATEST_JOB: &str = "latest-job.json";

#[derive(Serialize, Deserialize)]
pub struct Submission {
    /// Tells its jobs from those of an earlier submission.
    pub token: String,
    options: Vec<String>,
    pub retry_failed: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct JobsSoFar {
    pub last_job: Option<String>,
    pub progress: ProgressRecord,
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

fn write(path: &Path, value: &impl Serialize) -> anyhow::Result<()> {
    let (part, text) = (
        path.with_extension("part"),
        serde_json::to_string(value)? + "\n",
    );
    let written = std::fs::write(&part, text).and_then(|()| std::fs::rename(&part, path));
    written.with_context(|| format!("cannot write {}", path.display()))
}

impl Submission {
    pub fn create(dir: &Path, options: Vec<String>, retry_failed: bool) -> anyhow::Result<Self> {
        let submission = Self {
            token: format!("{:016x}", getrandom::u64().unwrap_or_default()),
            options,
            retry_failed,
        };
        JobsSoFar::default().write(dir)?;
        write(&dir.join(SUBMISSION), &submission).map(|()| submission)
    }

    pub fn read(dir: &Path) -> Option<Self> {
        read(&dir.join(SUBMISSION))
    }

    pub fn remove(dir: &Path) -> anyhow::Result<()> {
        match std::fs::remove_file(dir.join(SUBMISSION)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(error).context("cannot withdraw the study")
            }
            _ => {
                let _ = std::fs::remove_file(dir.join(JOBS));
                let _ = std::fs::remove_file(dir.join(LATEST_JOB));
                Ok(())
            }
        }
    }

    pub fn chain(&self, dir: &Path) -> JobChain {
        JobChain::new(dir, &self.options)
    }

    /// Returns the new job's id.
    pub fn submit(&self, file: &StudyFile, after: Option<&str>) -> Result<String, String> {
        let program = crate::launch::OwnBinary::find().path;
        let [program, dir] =
            [&program, &file.dir].map(|path| shell_quoted(&path.to_string_lossy()));
        let script = format!("exec {program} submit {dir} --job {}", self.token);
        let job = self
            .chain(&file.dir)
            .submit(&script, &detach::log_path(file), after)?;
        // Only the words of `tune status` depend on this.
        let _ = write(&file.dir.join(LATEST_JOB), &job);
        Ok(job)
    }
}

impl JobsSoFar {
    pub fn read(dir: &Path) -> anyhow::Result<Self> {
        read(&dir.join(JOBS)).with_context(|| format!("cannot read {}", dir.join(JOBS).display()))
    }

    pub fn write(&self, dir: &Path) -> anyhow::Result<()> {
        write(&dir.join(JOBS), self)
    }
}

/// What Slurm says of a submitted study.
#[derive(Clone)]
pub struct QueueReport {
    /// False once Slurm has no job left for the study.
    pub is_submitted: bool,
    /// One sentence, without its full stop.
    pub text: String,
}

/// `None` for a study that is not submitted, about which Slurm is not asked.
pub fn ask_slurm(dir: &Path) -> Option<QueueReport> {
    let chain = Submission::read(dir)?.chain(dir);
    let text = match chain.state() {
        Ok(state) if state.jobs.is_empty() => {
            let ending =
                read::<String>(&dir.join(LATEST_JOB)).map(|job| match chain.ending_of(&job) {
                    Some(ending) => format!(": job {job} ended as {ending}"),
                    None => format!(": job {job} has ended, and Slurm no longer says how"),
                });
            return Some(QueueReport {
                is_submitted: false,
                text: format!("No Slurm job is left for it{}", ending.unwrap_or_default()),
            });
        }
        Ok(state) => {
            let obstacle = state.obstacle.map(|obstacle| format!(". {obstacle}"));
            let jobs = state.jobs.join(", and ");
            format!("In Slurm's queue, {jobs}{}", obstacle.unwrap_or_default())
        }
        Err(cause) => {
            format!("Slurm does not say what is queued: {cause}")
        }
    };
    Some(QueueReport {
        is_submitted: true,
        text,
    })
}

/// Refuses to start a study that Slurm is to run. One whose jobs have all gone is free again.
pub fn check_not_submitted(file: &StudyFile) -> anyhow::Result<()> {
    let Some(submission) = Submission::read(&file.dir) else {
        return Ok(());
    };
    let jobs = match submission.chain(&file.dir).state() {
        Ok(state) if state.jobs.is_empty() => return Submission::remove(&file.dir),
        Ok(state) => state.jobs.join(", and "),
        Err(cause) => format!("Slurm does not say whether a job is left ({cause})"),
    };
    let argument = text::shell_word(&file.argument);
    bail!(
        "the study is submitted already: {jobs}\n  = hint: `tune reload {argument}` applies an \
         edit, and `tune stop {argument}` ends its jobs"
    )
}

fn is_submitted(dir: &Path) -> bool {
    Submission::read(dir).is_some()
}

/// Makes every job of the study that has yet to start end as it does. Returns the jobs, if the study was submitted.
pub fn withdraw(dir: &Path) -> anyhow::Result<Option<JobChain>> {
    let Some(submission) = Submission::read(dir) else {
        return Ok(None);
    };
    Submission::remove(dir)?;
    Ok(Some(submission.chain(dir)))
}

/// Whether the next job is to go on with a study that a job has just left.
pub fn goes_on(study: &Study, dir: &Path) -> bool {
    // Another node may not have what stopped the study on this one. If it has, the lack of progress ends the chain.
    is_submitted(dir)
        && matches!(
            study.closing,
            None | Some(Closing::Interrupted | Closing::Stuck(_))
        )
}
