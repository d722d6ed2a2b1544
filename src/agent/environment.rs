//! The variables that runs must not inherit from the agent, and those that keep them to their cores.
//!
//! A launcher tells each process that it starts which task of how many it is. Those values describe `tune` itself. A
//! run that read them would start no ranks of its own, as Lightning does, or take itself for a silent rank.

use std::ffi::OsString;

use crate::wire::Launch;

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

/// Without these, each numerical library starts a thread for every core of the host in every run.
const THREAD_VARIABLES: [&str; 4] = [
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
];

/// There are none if the user has set any, since ours could outrank that one in some library.
pub fn thread_variables(launch: &Launch, threads: u32) -> Vec<(String, String)> {
    let command: String = (launch.argv.iter())
        .map(|word| word.fill(&|_| String::new()))
        .collect();
    let is_set = |name: &&str| {
        std::env::var_os(name).is_some() || launch.env.contains_key(*name) || command.contains(name)
    };
    if THREAD_VARIABLES.iter().any(is_set) {
        return Vec::new();
    }
    Vec::from(THREAD_VARIABLES.map(|name| (name.to_owned(), threads.to_string())))
}
