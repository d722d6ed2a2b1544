//! The variables that the agent inherited and that its runs must not.
//!
//! A launcher tells each process that it starts which task of how many it is. Those values describe `tune` itself. A
//! run that read them would start no ranks of its own, as Lightning does, or take itself for a silent rank.

use std::ffi::OsString;

/// Starts of names. `SLURM_TASKS_PER_NODE` is not among them, because Open MPI refuses to start in a job without it.
const TASK_VARIABLES: [&str; 15] = [
    "SLURM_NTASKS",
    "SLURM_NPROCS",
    "SLURM_PROCID",
    "SLURM_LOCALID",
    "SLURM_NODEID",
    "SLURM_GTIDS",
    "SLURM_TASK_PID",
    "SLURM_STEP_NUM_TASKS",
    "SLURM_STEP_TASKS_PER_NODE",
    "OMPI_COMM_WORLD_",
    "MV2_COMM_WORLD_",
    "MPI_LOCALRANKID",
    "PMI_RANK",
    "PMI_SIZE",
    "PMIX_RANK",
];

/// Whole names, as `torchrun` sets them.
const TORCH_VARIABLES: [&str; 7] = [
    "RANK",
    "LOCAL_RANK",
    "NODE_RANK",
    "GROUP_RANK",
    "ROLE_RANK",
    "WORLD_SIZE",
    "LOCAL_WORLD_SIZE",
];

pub fn not_for_runs() -> impl Iterator<Item = OsString> {
    // People export `RANK=0 WORLD_SIZE=1` for scripts that insist on them, so those of a first rank are kept.
    let is_later_rank =
        |name: &&str| std::env::var_os(name).is_some_and(|rank| !rank.is_empty() && rank != "0");
    let drops_torch = ["RANK", "LOCAL_RANK"].iter().any(is_later_rank);
    let is_dropped = move |name: &str| {
        TASK_VARIABLES.iter().any(|start| name.starts_with(start))
            || (drops_torch && TORCH_VARIABLES.contains(&name))
    };
    std::env::vars_os()
        .map(|(name, _)| name)
        .filter(move |name| name.to_str().is_some_and(is_dropped))
}
