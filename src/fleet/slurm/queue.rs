//! A study's jobs in Slurm's queue: listing them, reading their states, and cancelling them.

use std::time::Duration;

use super::tools::SlurmTools;

/// Cancelled jobs take a moment to leave the queue. A site's epilog may take longer than is worth waiting.
const PAUSES_WHILE_CLEARING: [u64; 5] = [200, 400, 800, 1600, 3200];

#[derive(Debug, PartialEq)]
pub struct ListedJob {
    pub id: String,
    /// An id means a job only within one cluster. `None` is the local one.
    pub cluster: Option<String>,
    pub state: String,
    pub reason: String,
    pub partitions: String,
    /// When Slurm expects it to start.
    pub start: Option<String>,
}

pub struct JobQueue<T> {
    tools: T,
    pub tag: String,
    /// As `--clusters` names them.
    clusters: Option<String>,
}

impl<T: SlurmTools> JobQueue<T> {
    pub fn new(tools: T, tag: &str, clusters: Option<&str>) -> Self {
        Self {
            tools,
            tag: tag.to_owned(),
            clusters: clusters.map(str::to_owned),
        }
    }

    async fn call(
        &self,
        name: &str,
        clusters: Option<&str>,
        arguments: &[&str],
    ) -> Result<String, String> {
        let option = clusters.map(|clusters| format!("--clusters={clusters}"));
        self.tools
            .call(name, &[option.as_deref().as_slice(), arguments].concat())
            .await
    }

    /// The user's jobs that have the tag as their name or as their comment, since `options` may replace either.
    pub async fn list(&self) -> Result<Vec<ListedJob>, String> {
        let user = format!("--user={}", rustix::process::getuid().as_raw());
        // `--noheader` would also drop the line that names the cluster of the jobs below it.
        let mut cluster = self.clusters.as_deref();
        let listing = self
            .call(
                "squeue",
                cluster,
                &["--all", &user, "--format=%i|%T|%r|%P|%S|%j|%k"],
            )
            .await?;
        let jobs = listing.lines().filter_map(|line| {
            cluster = line.strip_prefix("CLUSTER: ").or(cluster);
            Some(ListedJob {
                cluster: cluster.map(str::to_owned),
                ..ListedJob::parse(line, &self.tag)?
            })
        });
        Ok(jobs.collect())
    }

    /// Cancels the job with this id, if it has the tag.
    pub async fn cancel(&self, id: &str) -> Result<(), String> {
        self.cancel_listed(&Vec::from_iter(
            self.list().await?.iter().filter(|job| job.id == id),
        ))
        .await
    }

    pub async fn cancel_listed(&self, jobs: &[&ListedJob]) -> Result<(), String> {
        for group in jobs.chunk_by(|a, b| a.cluster == b.cluster) {
            let arguments = Vec::from_iter(
                ["--quiet"]
                    .into_iter()
                    .chain(group.iter().map(|job| job.id.as_str())),
            );
            self.call("scancel", group[0].cluster.as_deref(), &arguments)
                .await?;
        }
        Ok(())
    }

    /// Cancels every job with the tag, and returns their ids.
    pub async fn clear(&self) -> Result<Vec<String>, String> {
        let jobs = self.list().await?;
        let live = Vec::from_iter(jobs.iter().filter(|job| job.state != "COMPLETING"));
        self.cancel_listed(&live).await?;
        if !jobs.is_empty() {
            for pause in PAUSES_WHILE_CLEARING {
                self.tools.pause(Duration::from_millis(pause)).await;
                if self.list().await?.is_empty() {
                    break;
                }
            }
        }
        Ok(live.iter().map(|job| job.id.clone()).collect())
    }

    /// The state of a job that has ended, and perhaps Slurm's reason, such as `FAILED (Prolog)`.
    /// Slurm forgets it after minutes, unless it keeps accounts.
    pub async fn ending_of(&self, job: &str) -> Option<String> {
        let job = format!("--jobs={job}");
        let questions = [
            ("squeue", ["--states=all", "--format=%T (%r)"]),
            ("sacct", ["--allocations", "--format=State%30"]),
        ];
        for (tool, [which, format]) in questions {
            let arguments = ["--noheader", &job, which, format];
            let answer = self.call(tool, self.clusters.as_deref(), &arguments).await;
            let answer = answer.unwrap_or_default();
            if let Some(line) = answer.lines().map(str::trim).rfind(|line| !line.is_empty()) {
                return Some(line.trim_end_matches(" (None)").to_owned());
            }
        }
        None
    }

    /// `None` if it is unlimited or Slurm does not say.
    pub async fn time_left(&self, job: &str) -> Option<Duration> {
        let arguments = ["--noheader", &format!("--jobs={job}"), "--format=%L"];
        let listing = self
            .call("squeue", self.clusters.as_deref(), &arguments)
            .await
            .ok()?;
        listing.lines().find_map(|line| parse_time(line.trim()))
    }
}

/// `[days-][hours:]minutes:seconds`.
pub fn parse_time(text: &str) -> Option<Duration> {
    let (days, clock) = text.split_once('-').unwrap_or(("0", text));
    let number = |text: &str| text.parse::<u32>().ok().map(u64::from);
    let parts = clock
        .rsplit(':')
        .zip([1, 60, 3600])
        .map(|(part, unit)| Some(number(part)? * unit));
    Some(Duration::from_secs(
        number(days)? * 86_400 + parts.sum::<Option<u64>>()?,
    ))
}

impl ListedJob {
    pub fn parse(line: &str, tag: &str) -> Option<Self> {
        let fields: Vec<&str> = line.split('|').collect();
        let [id, state, reason, partitions, start, labels @ ..] = fields.as_slice() else {
            return None;
        };
        (labels.first() == Some(&tag) || labels.last() == Some(&tag)).then(|| Self {
            id: (*id).to_owned(),
            cluster: None,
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
        let named = [
            "PartitionConfig",
            "PartitionTimeLimit",
            "BadConstraints",
            "DependencyNeverSatisfied",
            "InvalidQOS",
        ];
        let per_job = ["PerJob", "PerNode", "QOSMin", "NotAllowed"];
        self.state == "PENDING"
            && !self.partitions.contains(',')
            && (named.contains(&reason) || per_job.iter().any(|part| reason.contains(part)))
    }
}

/// `2 Slurm jobs queued: 12, 13 (Priority)`.
pub fn describe(queued: &[ListedJob]) -> Option<String> {
    let mut by_reason = indexmap::IndexMap::<&str, Vec<&str>>::new();
    for job in queued {
        let reason = if job.state == "CONFIGURING" {
            "its node is starting"
        } else {
            &job.reason
        };
        by_reason.entry(reason).or_default().push(&job.id);
    }
    let group = |(reason, ids): (&&str, &Vec<&str>)| match ids.len() {
        ..=3 => format!("{} ({reason})", ids.join(", ")),
        count => format!("{} and {} more ({reason})", ids[0], count - 1),
    };
    let groups = by_reason.iter().map(group).collect::<Vec<_>>().join("; ");
    let start = queued.iter().filter_map(|job| job.start.as_deref()).min();
    let start = start
        .map(|start| format!(", expected to start at {start}"))
        .unwrap_or_default();
    match queued.len() {
        0 => None,
        1 => Some(format!("1 Slurm job queued: {groups}{start}")),
        count => Some(format!("{count} Slurm jobs queued: {groups}{start}")),
    }
}
