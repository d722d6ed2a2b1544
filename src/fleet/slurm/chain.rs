//! The batch jobs of `tune submit` in Slurm's queue. Each call waits for its answer, so none is for async code.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use super::queue::{JobQueue, ListedJob};
use super::tools::InstalledTools;
use crate::launch::slurm::{clusters_in, sbatch, tag};

/// Slurm gives a queued job its reason when its scheduler next looks at it.
const PAUSES_FOR_A_REASON: [u64; 4] = [100, 200, 400, 800];
const FIRST_REASONS: [&str; 2] = ["None", "PartitionConfig"];

/// Where a submitted study's jobs stand.
pub struct ChainState {
    /// Each job that is queued or running, in words such as `job 12 is queued (Priority)`.
    pub jobs: Vec<String>,
    /// Slurm's reason, if the job that is to run next can never start.
    pub obstacle: Option<String>,
}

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

    pub fn state(&self) -> Result<ChainState, String> {
        wait(self.queue.list()).map(ChainState::of)
    }

    /// As `state`, once Slurm has judged a job that was just submitted.
    pub fn first_state(&self) -> Result<ChainState, String> {
        let mut jobs = wait(self.queue.list())?;
        let is_unjudged =
            |job: &ListedJob| job.is_queued() && FIRST_REASONS.contains(&&*job.reason);
        for pause in PAUSES_FOR_A_REASON {
            if jobs.iter().any(is_unjudged) {
                std::thread::sleep(Duration::from_millis(pause));
                jobs = wait(self.queue.list())?;
            }
        }
        Ok(ChainState::of(jobs))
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

    pub fn ending_of(&self, job: &str) -> Option<String> {
        wait(async { Ok(self.queue.ending_of(job).await) }).ok()?
    }

    pub fn time_left(&self, job: &str) -> Option<Duration> {
        wait(async { Ok(self.queue.time_left(job).await) }).ok()?
    }
}

impl ChainState {
    fn of(mut jobs: Vec<ListedJob>) -> Self {
        jobs.retain(|job| job.state != "COMPLETING");
        jobs.sort_by_key(ListedJob::is_queued);
        let obstacle = match jobs.first() {
            Some(job) if job.can_never_start() => Some(format!(
                "Slurm can never start the job in partition {}: {}",
                job.partitions, job.reason
            )),
            _ => None,
        };
        let describe = |job: &ListedJob| match &job.start {
            _ if !job.is_queued() => format!("job {} is {}", job.id, job.state.to_lowercase()),
            _ if job.reason == "None" => format!("job {} is queued", job.id),
            Some(start) => format!(
                "job {} is queued ({}) until about {start}",
                job.id, job.reason
            ),
            None => format!("job {} is queued ({})", job.id, job.reason),
        };
        Self {
            jobs: jobs.iter().map(describe).collect(),
            obstacle,
        }
    }
}
