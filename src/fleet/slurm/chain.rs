//! The batch jobs of `tune submit` in Slurm's queue. Each call waits for its answer, so none is for async code.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use super::queue::JobQueue;
use super::tools::InstalledTools;
use crate::launch::slurm::{clusters_in, sbatch, tag};

pub struct JobChain {
    queue: JobQueue<InstalledTools>,
    /// The user's arguments for `sbatch`.
    options: Vec<String>,
}

fn wait<T>(work: impl Future<Output = Result<T, String>>) -> Result<T, String> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| error.to_string())?
        .block_on(work)
}

impl JobChain {
    pub fn new(study_dir: &Path, options: &[String]) -> Self {
        // The study's own tag is for the jobs of `[slurm]`, all of which each start of the study cancels.
        let queue = JobQueue::new(
            InstalledTools,
            &format!("{}-submit", tag(study_dir)),
            clusters_in(options),
        );
        Self {
            queue,
            options: options.to_vec(),
        }
    }

    /// Returns the id of a new job, which waits for the end of the job `after`.
    pub fn submit(&self, script: &str, log: &Path, after: Option<&str>) -> Result<String, String> {
        let output = sbatch(&self.queue.tag, &self.options, log, after, script)
            .stdin(Stdio::null())
            .output();
        let output = output.map_err(|error| format!("cannot run `sbatch`: {error}"))?;
        let [printed, errors] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        // With several clusters, the name of one follows the id.
        let id = printed
            .lines()
            .rev()
            .filter_map(|line| line.split(';').next())
            .find(|id| id.parse::<u64>().is_ok());
        id.filter(|_| output.status.success())
            .map(str::to_owned)
            .ok_or_else(|| errors.trim().replace('\n', "; "))
    }

    /// The ids of the jobs that are queued or running.
    pub fn jobs(&self) -> Result<Vec<String>, String> {
        let jobs = wait(self.queue.list())?;
        Ok(jobs
            .into_iter()
            .filter(|job| job.state != "COMPLETING")
            .map(|job| job.id)
            .collect())
    }

    /// Cancels the queued jobs, and a running one if asked to. Returns their ids.
    pub fn cancel(&self, also_running: bool) -> Result<Vec<String>, String> {
        wait(async {
            let jobs = self.queue.list().await?;
            let chosen = Vec::from_iter(
                jobs.iter()
                    .filter(|job| job.is_queued() || (also_running && job.state == "RUNNING")),
            );
            self.queue.cancel_listed(&chosen).await?;
            Ok(chosen.iter().map(|job| job.id.clone()).collect())
        })
    }

    pub fn was_cancelled(&self, job: &str) -> bool {
        wait(async { Ok(self.queue.was_cancelled(job).await) }) == Ok(true)
    }

    pub fn time_left(&self, job: &str) -> Option<Duration> {
        wait(async { Ok(self.queue.time_left(job).await) }).ok()?
    }
}
