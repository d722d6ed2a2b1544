//! What Slurm has given a process on its node, read from the variables that Slurm sets there.

/// The variables that `Grant::read` looks at.
pub(super) const GRANT_VARIABLES: [&str; 9] = [
    "SLURM_JOB_ID",
    "SLURMD_NODENAME",
    "SLURM_GPUS_ON_NODE",
    "SLURM_STEP_GPUS",
    "SLURM_JOB_GPUS",
    "CUDA_VISIBLE_DEVICES",
    "SLURM_CPUS_ON_NODE",
    "SLURM_JOB_CPUS_PER_NODE",
    "SLURM_CPUS_PER_TASK",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Grant {
    pub job: String,
    pub node: String,
    /// Whether it includes cards, of any vendor. `None` if there is a mask that is not Slurm's.
    pub has_gpus: Option<bool>,
    /// The step's CPUs and the job's, if the step has fewer although the user did not ask for that.
    pub fewer_cpus: Option<(u32, u32)>,
}

impl Grant {
    pub fn of_this_process() -> Option<Self> {
        Self::read(|name| std::env::var(name).ok())
    }

    /// `None` anywhere but on a node of a job.
    pub fn read(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let [
            job,
            node,
            gpu_count,
            step_gpus,
            job_gpus,
            mask,
            step_cpus,
            job_cpus,
            asked_cpus,
        ] = GRANT_VARIABLES.map(variable);
        let number = |text: Option<String>| text?.parse::<u32>().ok();
        let has_gpus = match mask.as_deref() {
            Some("" | "-1") => None,
            _ if number(gpu_count) > Some(0) || step_gpus.is_some() => Some(true),
            // A step with no card inherits its job's list, but not the mask.
            Some(_) => job_gpus.map(|_| true),
            None => Some(false),
        };
        let fewer_cpus = number(step_cpus)
            .zip(number(job_cpus))
            .filter(|(step, job)| step < job && asked_cpus.is_none());
        Some(Self {
            job: job?,
            node: node?,
            has_gpus,
            fewer_cpus,
        })
    }
}
