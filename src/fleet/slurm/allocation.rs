//! The Slurm job that `tune` itself was started in.

use super::tools::{InstalledTools, SlurmTools};

/// Slurm numbers its own steps, such as the batch script and the shell of `salloc`, from here up.
const FIRST_SPECIAL_STEP: u32 = 0xFFFF_FFF0;

#[derive(Debug, PartialEq)]
pub enum Allocation {
    /// All that we may use is on this machine, and already ours.
    ThisNode { job: String, node: String },
    /// Each node with its number of GPUs.
    Nodes {
        job: String,
        nodes: Vec<(String, u32)>,
    },
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// A shell that was only adopted into a job, after an `ssh` to its node, has no list of nodes.
pub fn own_job() -> Option<String> {
    variable("SLURM_JOB_NODELIST").and(variable("SLURM_JOB_ID"))
}

/// Whether `srun` has started this process.
pub fn is_in_step() -> bool {
    variable("SLURM_STEP_ID")
        .and_then(|step| step.parse::<u32>().ok())
        .is_some_and(|step| step < FIRST_SPECIAL_STEP)
}

pub async fn around_us() -> Result<Option<Allocation>, String> {
    let (Some(job), Some(job_nodes)) = (own_job(), variable("SLURM_JOB_NODELIST")) else {
        return Ok(None);
    };
    // A step was given its share of the job, and other steps may have the rest.
    let ours = match variable("SLURM_STEP_NODELIST") {
        Some(step_nodes) if is_in_step() => step_nodes,
        _ => job_nodes,
    };
    if variable("SLURMD_NODENAME").as_ref() == Some(&ours) {
        return Ok(Some(Allocation::ThisNode { job, node: ours }));
    }
    let mut nodes: Vec<(String, u32)> = expand(&ours)
        .await?
        .into_iter()
        .map(|node| (node, 0))
        .collect();
    let details = InstalledTools
        .call("scontrol", &["--details", "show", "job", &job])
        .await?;
    for (list, gpus) in gpus_by_nodes(&details) {
        let listed = expand(list).await?;
        nodes
            .iter_mut()
            .filter(|(node, _)| listed.contains(node))
            .for_each(|node| node.1 = gpus);
    }
    if nodes.is_empty() {
        return Err(format!("`{ours}` names no node"));
    }
    Ok(Some(Allocation::Nodes { job, nodes }))
}

/// `scontrol` does this by itself, with no call to the controller.
async fn expand(list: &str) -> Result<Vec<String>, String> {
    Ok(InstalledTools
        .call("scontrol", &["show", "hostnames", list])
        .await?
        .lines()
        .map(str::to_owned)
        .collect())
}

/// From lines such as `Nodes=n[1-2] CPU_IDs=0-3 Mem=200 GRES=gpu:a100:2(IDX:0,2)`.
pub fn gpus_by_nodes(details: &str) -> Vec<(&str, u32)> {
    fn parse(line: &str) -> Option<(&str, u32)> {
        let (nodes, rest) = line.trim().strip_prefix("Nodes=")?.split_once(' ')?;
        let resources = rest.split_once("GRES=")?.1.split([',', '(']);
        let counts = resources.filter_map(|entry| {
            entry
                .strip_prefix("gpu:")?
                .rsplit(':')
                .next()?
                .parse::<u32>()
                .ok()
        });
        Some((nodes, counts.fold(0, u32::saturating_add)))
    }
    details.lines().filter_map(parse).collect()
}
