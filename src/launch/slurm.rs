//! The `srun` command lines: for a job of our own, and for one node of the job that `tune` runs in.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use sha2::{Digest, Sha256};

use super::local::shell_words;
use crate::spec::Slurm;

/// What a user may have exported for every job. The other `SLURM_` variables inside a job describe that job.
const USER_SETTINGS: [&str; 4] = ["SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_CLUSTERS"];

/// Starts of the variables by which a job's layout of tasks would become a step's request.
const TASK_LAYOUT: [&str; 10] = [
    "SLURM_GPU",
    "SLURM_NTASKS",
    "SLURM_NPROCS",
    "SLURM_CPUS_PER",
    "SRUN_CPUS_PER",
    "SLURM_CPU_BIND",
    "SLURM_MEM_BIND",
    "SLURM_MEM_PER",
    "SLURM_TRES",
    "SLURM_DISTRIBUTION",
];

/// These would change or divert the agent's stdio.
const STDIO_SETTINGS: [&str; 5] =
    ["SLURM_LABELIO", "SLURM_UNBUFFEREDIO", "SLURM_STDINMODE", "SLURM_STDOUTMODE", "SLURM_STDERRMODE"];

/// The name and comment by which a study knows its jobs. A copy of the study has another path, so another tag.
pub fn tag(study_dir: &Path) -> String {
    let path = study_dir.canonicalize().unwrap_or_else(|_| study_dir.to_owned());
    format!("tune-{}", super::local::hex(&Sha256::digest(path.as_os_str().as_bytes())[..6]))
}

/// A shell in a new job, which reads a script from its input. Of two values `srun` keeps the later.
pub fn job_shell(slurm: &Slurm, tag: &str, excluded: &[String]) -> Command {
    let mut command = srun();
    if std::env::var_os("SLURM_JOB_ID").is_some() {
        remove_variables(&mut command, |name| name.starts_with("SLURM_") && !USER_SETTINGS.contains(&name));
    }
    command.args([format!("--job-name={tag}"), format!("--comment={tag}")]);
    if slurm.gpus_per_job > 0 && !names_gpus(&slurm.options) {
        command.arg(format!("--gres=gpu:{}", slurm.gpus_per_job));
    }
    command.args(slurm.time.map(|time| format!("--time={}", time.as_secs().div_ceil(60).max(1))));
    command.args(&slurm.options);
    if !excluded.is_empty() {
        let nodes: Vec<&str> =
            own_exclusion(&slurm.options).into_iter().chain(excluded.iter().map(|node| &**node)).collect();
        command.arg(format!("--exclude={}", nodes.join(",")));
    }
    command.args(["-N1", "-n1"]).args(shell_words());
    command
}

/// A shell with all that our own job holds on `node`. Without a count, a job that asked for `--gpus` or
/// `--gpus-per-task` gives the step too many cards or too few.
pub fn node_shell(node: &str, gpus: u32) -> Command {
    let mut command = srun();
    remove_variables(&mut command, |name| TASK_LAYOUT.iter().any(|start| name.starts_with(start)));
    command.args(["-N1", "-n1", "--overlap", "--whole", "--job-name=tune"]).arg(format!("--nodelist={node}"));
    command.args((gpus > 0).then(|| format!("--gpus={gpus}"))).args(shell_words());
    command
}

/// `squeue`, `scancel` or `scontrol`, without the user's default filters, which could hide our jobs.
pub fn tool(name: &str) -> Command {
    let mut command = Command::new(name);
    remove_variables(&mut command, |name| name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_"));
    command
}

fn srun() -> Command {
    let mut command = Command::new("srun");
    remove_variables(&mut command, |name| STDIO_SETTINGS.contains(&name));
    command.args(["--export=ALL", "--mpi=none"]);
    leave_queue_with_us(&mut command);
    command
}

/// If `tune` is killed, SIGALRM makes a queued `srun` withdraw its job. One that is running lets it pass, so its agent
/// still gives the attempts their grace; after SIGINT, SIGTERM or SIGHUP they would be killed at once.
#[cfg(target_os = "linux")]
fn leave_queue_with_us(command: &mut Command) {
    use rustix::process::{Signal, set_parent_process_death_signal};
    use std::os::unix::process::CommandExt;
    // SAFETY: it is one system call, which allocates nothing and takes no lock.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::ALARM))?)) };
}

#[cfg(not(target_os = "linux"))]
fn leave_queue_with_us(_command: &mut Command) {}

fn remove_variables(command: &mut Command, unwanted: impl Fn(&str) -> bool) {
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(&unwanted)) {
        command.env_remove(name);
    }
}

/// Slurm refuses `--gres=gpu` beside some of these. A later `--gres` simply replaces ours.
fn names_gpus(options: &[String]) -> bool {
    options.iter().any(|option| option.starts_with("--gpus") || option.starts_with("-G"))
}

/// The nodes that the user's options exclude, which a later `--exclude` must repeat.
fn own_exclusion(options: &[String]) -> Option<&str> {
    options.iter().enumerate().rev().find_map(|(index, option)| match option.as_str() {
        "--exclude" | "-x" => options.get(index + 1).map(String::as_str),
        option => option.strip_prefix("--exclude=").or_else(|| option.strip_prefix("-x")),
    })
}
