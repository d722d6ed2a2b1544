//! Questions to Slurm about our jobs, and cancelling them.

use std::process::Stdio;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::launch::slurm::tool;

const PATIENCE: Duration = Duration::from_secs(15);
/// Cancelled jobs take a moment to leave the queue. A site's epilog may take longer than is worth waiting.
const PAUSES_WHILE_CLEARING: [u64; 5] = [200, 400, 800, 1600, 3200];

#[derive(Debug, PartialEq)]
pub struct Job {
    pub id: String,
    pub state: String,
    pub reason: String,
    pub partitions: String,
    /// When Slurm expects it to start.
    pub start: Option<String>,
}

/// The output of one of Slurm's tools, or why there is none.
pub async fn ask(name: &str, arguments: &[&str]) -> Result<String, String> {
    let mut command = tokio::process::Command::from(tool(name));
    // Its own process group keeps a second Ctrl-C from ending a `scancel`.
    command.args(arguments).stdin(Stdio::null()).process_group(0).kill_on_drop(true);
    match timeout(PATIENCE, command.output()).await {
        Ok(Ok(output)) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(Ok(output)) => Err(String::from_utf8_lossy(&output.stderr).trim().replace('\n', "; ")),
        Ok(Err(error)) => Err(format!("cannot run `{name}`: {error}")),
        Err(_) => Err(format!("`{name}` did not answer")),
    }
}

/// The user's jobs that have `tag` as their name or as their comment, since `options` may replace either.
pub async fn tagged(tag: &str) -> Result<Vec<Job>, String> {
    let user = format!("--user={}", rustix::process::getuid().as_raw());
    let listing = ask("squeue", &["--noheader", "--all", &user, "--format=%i|%T|%r|%P|%S|%j|%k"]).await?;
    Ok(listing.lines().filter_map(|line| Job::parse(line, tag)).collect())
}

pub async fn cancel(ids: &[&str]) -> Result<(), String> {
    ask("scancel", &[&["--quiet"], ids].concat()).await.map(drop)
}

/// Cancels every job with this tag, and returns their ids.
pub async fn clear(tag: &str) -> Result<Vec<String>, String> {
    let jobs = tagged(tag).await?;
    let live: Vec<&str> = jobs.iter().filter(|job| job.state != "COMPLETING").map(|job| job.id.as_str()).collect();
    if !live.is_empty() {
        cancel(&live).await?;
    }
    if !jobs.is_empty() {
        for pause in PAUSES_WHILE_CLEARING {
            sleep(Duration::from_millis(pause)).await;
            if tagged(tag).await?.is_empty() {
                break;
            }
        }
    }
    Ok(live.into_iter().map(str::to_owned).collect())
}

/// `None` if it is unlimited or Slurm does not say.
pub async fn time_left(job: &str) -> Option<Duration> {
    let listing = ask("squeue", &["--noheader", &format!("--jobs={job}"), "--format=%L"]).await.ok()?;
    parse_time(listing.lines().next()?.trim())
}

/// `[days-][hours:]minutes:seconds`.
pub fn parse_time(text: &str) -> Option<Duration> {
    let (days, clock) = text.split_once('-').unwrap_or(("0", text));
    let number = |text: &str| text.parse::<u32>().ok().map(u64::from);
    let parts = clock.rsplit(':').zip([1, 60, 3600]).map(|(part, unit)| Some(number(part)? * unit));
    Some(Duration::from_secs(number(days)? * 86_400 + parts.sum::<Option<u64>>()?))
}

impl Job {
    pub fn parse(line: &str, tag: &str) -> Option<Self> {
        let fields: Vec<&str> = line.split('|').collect();
        let [id, state, reason, partitions, start, labels @ ..] = fields.as_slice() else { return None };
        (labels.first() == Some(&tag) || labels.last() == Some(&tag)).then(|| Self {
            id: (*id).to_owned(),
            state: (*state).to_owned(),
            reason: (*reason).to_owned(),
            partitions: (*partitions).to_owned(),
            start: (*start != "N/A").then(|| (*start).to_owned()),
        })
    }

    pub fn is_queued(&self) -> bool {
        matches!(self.state.as_str(), "PENDING" | "CONFIGURING")
    }

    /// Slurm accepts a job that is over a limit for single jobs, and then keeps it queued for good. With several
    /// partitions, the reason may hold for only one of them.
    pub fn can_never_start(&self) -> bool {
        let reason = self.reason.as_str();
        let named =
            ["PartitionConfig", "PartitionTimeLimit", "BadConstraints", "DependencyNeverSatisfied", "InvalidQOS"];
        let per_job = ["PerJob", "PerNode", "QOSMin", "NotAllowed"];
        self.state == "PENDING"
            && !self.partitions.contains(',')
            && (named.contains(&reason) || per_job.iter().any(|part| reason.contains(part)))
    }
}

/// `2 Slurm jobs queued: 12, 13 (Priority)`.
pub fn describe(queued: &[Job]) -> Option<String> {
    let mut by_reason = indexmap::IndexMap::<&str, Vec<&str>>::new();
    for job in queued {
        let reason = if job.state == "CONFIGURING" { "its node is starting" } else { &job.reason };
        by_reason.entry(reason).or_default().push(&job.id);
    }
    let group = |(reason, ids): (&&str, &Vec<&str>)| match ids.len() {
        ..=3 => format!("{} ({reason})", ids.join(", ")),
        count => format!("{} and {} more ({reason})", ids[0], count - 1),
    };
    let groups = by_reason.iter().map(group).collect::<Vec<_>>().join("; ");
    let start = queued.iter().filter_map(|job| job.start.as_deref()).min();
    let start = start.map(|start| format!(", expected to start at {start}")).unwrap_or_default();
    match queued.len() {
        0 => None,
        1 => Some(format!("1 Slurm job queued: {groups}{start}")),
        count => Some(format!("{count} Slurm jobs queued: {groups}{start}")),
    }
}
