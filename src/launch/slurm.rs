//! The `srun` command lines: for a job of our own, and for one node of the job that `tune` runs in.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use sha2::{Digest, Sha256};

use super::local::shell_words;
use crate::spec::Slurm;

/// What a user may have exported for every job. The other `SLURM_` variables inside a job describe that job.
const USER_SETTINGS: [&str; 11] = [
    "SLURM_CONF",
    "SLURM_CONF_SERVER",
    "SLURM_JWT",
    "SLURM_CLUSTERS",
    "SLURM_ACCOUNT",
    "SLURM_PARTITION",
    "SLURM_QOS",
    "SLURM_RESERVATION",
    "SLURM_CONSTRAINT",
    "SLURM_TIMELIMIT",
    "SLURM_WCKEY",
];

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

/// Those of them by which programs size themselves. They are hidden from `srun`, but the runs see the job's values.
const JOB_SIZES: [&str; 5] = [
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_PER_GPU",
    "SLURM_MEM_PER_CPU",
    "SLURM_MEM_PER_GPU",
    "SLURM_MEM_PER_NODE",
];

/// These would change or divert the agent's stdio.
const STDIO_SETTINGS: [&str; 5] = [
    "SLURM_LABELIO",
    "SLURM_UNBUFFEREDIO",
    "SLURM_STDINMODE",
    "SLURM_STDOUTMODE",
    "SLURM_STDERRMODE",
];

/// Runs a program as an orphan, waits for it, and exits with its status. Where Slurm ends a job by
/// signalling its whole process tree, an `srun` in that tree would kill its own job's runs at once,
/// and `tune` could not give them their grace. This `srun` still ends when its input does.
const OUT_OF_OUR_PROCESS_TREE: &str =
    r#"trap '' TERM ALRM; exec 3<&0 4>&1; exit $({ "$@" <&3 >&4 3<&- 4>&-; echo $?; } &)"#;

/// Prints the name of each signal that it gets, until its input ends.
const PRINT_SIGNALS: &str = r#"for name in TERM USR1 USR2; do trap "echo $name; heard=1" $name; done
while heard=; read -r line || [ "$heard" ]; do :; done"#;

/// The name and comment by which a study knows its jobs. A copy of the study has another path, so another tag.
pub fn tag(study_dir: &Path) -> String {
    let path = study_dir
        .canonicalize()
        .unwrap_or_else(|_| study_dir.to_owned());
    format!(
        "tune-{}",
        super::local::hex(&Sha256::digest(path.as_os_str().as_bytes())[..6])
    )
}

/// A shell in a new job, which reads a script from its input. Of two values `srun` keeps the later.
pub fn job_shell(slurm: &Slurm, tag: &str, excluded: &[String]) -> Command {
    let is_in_job = std::env::var_os("SLURM_JOB_ID").is_some();
    let mut command = if is_in_job {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", OUT_OF_OUR_PROCESS_TREE, "sh", "srun"]);
        with_srun_basics(shell)
    } else {
        with_srun_basics(Command::new("srun"))
    };
    leave_own_job(&mut command);
    command.args([format!("--job-name={tag}"), format!("--comment={tag}")]);
    // A site may bind each task to one core. As a variable, this yields to a binding or a `--hint` in `options`.
    if !["SLURM_CPU_BIND", "SLURM_HINT"]
        .iter()
        .any(|name| !is_in_job && std::env::var_os(name).is_some())
    {
        command.env("SLURM_CPU_BIND", "none");
    }
    command.args(
        slurm
            .time
            .map(|time| format!("--time={}", time.as_secs().div_ceil(60).max(1))),
    );
    command
        .args(&slurm.options)
        .args(gres_with_gpus(slurm).map(|list| format!("--gres={list}")));
    if !excluded.is_empty() {
        let own = last_value(&slurm.options, &["--exclude", "-x"]);
        let nodes: Vec<&str> = own
            .into_iter()
            .chain(excluded.iter().map(|node| &**node))
            .collect();
        command.arg(format!("--exclude={}", nodes.join(",")));
    }
    command.args(["-N1", "-n1"]).args(shell_words());
    command
}

/// A shell with all that our own job holds on `node`. Without a count, a job that asked for `--gpus` or
/// `--gpus-per-task` gives the step too many cards or too few.
pub fn node_shell(node: &str, gpus: u32) -> Command {
    let mut command = step_in_own_job();
    // Without `--cpu-bind=none` a site's default binding would put all of the node's runs on one core.
    command.args(["--whole", "--cpu-bind=none"]);
    command
        .arg(format!("--nodelist={node}"))
        .args((gpus > 0).then(|| format!("--gpus={gpus}")));
    let restored = JOB_SIZES
        .iter()
        .filter_map(|name| Some(format!("{name}={}", std::env::var(name).ok()?)));
    command
        .arg("/usr/bin/env")
        .args(restored)
        .args(shell_words());
    command
}

/// A step in our own job that prints `TERM`, `USR1` or `USR2` when Slurm sends it that signal.
pub fn listening_step() -> Command {
    let mut command = step_in_own_job();
    command.args(["--gres=none", "/bin/sh", "-c", PRINT_SIGNALS]);
    command
}

fn step_in_own_job() -> Command {
    let mut command = with_srun_basics(Command::new("srun"));
    remove_variables(&mut command, |name| {
        TASK_LAYOUT.iter().any(|start| name.starts_with(start))
    });
    command.args(["-N1", "-n1", "--overlap", "--job-name=tune"]);
    command
}

/// Submits a batch job that runs `script`, and prints its id. Of two values `sbatch` keeps the later.
pub fn sbatch(
    tag: &str,
    options: &[String],
    log: &Path,
    after: Option<&str>,
    script: &str,
) -> Command {
    let mut command = Command::new("sbatch");
    leave_own_job(&mut command);
    command.args([format!("--job-name={tag}"), format!("--comment={tag}")]);
    command.args([
        format!("--output={}", output_pattern(log)),
        "--open-mode=append".to_owned(),
    ]);
    // The successor already stands in for a job that is preempted, and a requeued one would submit a second.
    command.args(options).args(["--parsable", "--no-requeue"]);
    command
        .args(after.map(|job| format!("--dependency=afterany:{job}")))
        .arg(format!("--wrap={script}"));
    command
}

/// Slurm expands `%` in a file's name, unless the name has a backslash, which it takes for an escape.
fn output_pattern(log: &Path) -> String {
    let name = log.to_string_lossy();
    if name.contains('\\') {
        name.replace('\\', r"\\")
    } else {
        name.replace('%', "%%")
    }
}

/// Inside a job, its variables would become the request of a new one.
fn leave_own_job(command: &mut Command) {
    if std::env::var_os("SLURM_JOB_ID").is_some() {
        remove_variables(command, |name| {
            name.starts_with("SLURM_") && !USER_SETTINGS.contains(&name)
        });
    }
}

/// The clusters that the user's options send jobs to. Slurm's other tools ask the local one unless they are told.
pub fn clusters(slurm: &Slurm) -> Option<&str> {
    clusters_in(&slurm.options)
}

pub fn clusters_in(options: &[String]) -> Option<&str> {
    last_value(options, &["--clusters", "--cluster", "-M"])
}

/// `squeue`, `scancel` or `scontrol`, without the user's default filters, which could hide our jobs.
pub fn tool(name: &str) -> Command {
    let mut command = Command::new(name);
    remove_variables(&mut command, |name| {
        name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_")
    });
    command
}

/// Adds what every `srun` of ours is given.
fn with_srun_basics(mut command: Command) -> Command {
    remove_variables(&mut command, |name| STDIO_SETTINGS.contains(&name));
    command.args(["--export=ALL", "--mpi=none"]);
    command
}

/// A process that sends the process group of `srun` one SIGALRM when its input ends, as it does if `tune` is killed.
///
/// SIGALRM makes a queued `srun` withdraw its job. One that is running lets it pass, so its agent still gives the
/// attempts their grace; after SIGINT, SIGTERM or SIGHUP they would be killed at once. The kernel's parent-death signal
/// will not do: it can come once for each of our threads, and a second signal breaks off the withdrawal.
pub fn watchdog(srun_pid: i32) -> Command {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", r#"read -r line; kill -s ALRM -- "-$0""#])
        .arg(srun_pid.to_string());
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0);
    command
}

fn remove_variables(command: &mut Command, unwanted: impl Fn(&str) -> bool) {
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(&unwanted)) {
        command.env_remove(name);
    }
}

/// The `--gres` list that adds `gpus_per_job` to the user's own, or `None` if the options already say what cards a
/// job gets. Slurm keeps only the last list, and refuses `gpu` in it beside some of the other ways to ask for cards.
fn gres_with_gpus(slurm: &Slurm) -> Option<String> {
    let is_about_gpus = |list: &str| {
        let mut names = list
            .split(',')
            .filter_map(|entry| entry.split([':', '/', '=']).find(|part| *part != "gres"));
        names.any(|name| matches!(name, "gpu" | "mps" | "shard" | "none"))
    };
    let own = last_value(&slurm.options, &["--gres"]).filter(|list| !list.is_empty());
    let is_said = slurm
        .options
        .iter()
        .any(|option| option.starts_with("--gpus") || option.starts_with("-G"))
        || [own, last_value(&slurm.options, &["--tres-per-task"])]
            .into_iter()
            .flatten()
            .any(is_about_gpus);
    let others = own.map(|list| format!("{list},")).unwrap_or_default();
    (slurm.gpus_per_job > 0 && !is_said).then(|| format!("{others}gpu:{}", slurm.gpus_per_job))
}

/// The value that `srun` would take for the option with these names, from `--name=x`, `--name x`, `-nx` or `-n x`.
fn last_value<'a>(options: &'a [String], names: &[&str]) -> Option<&'a str> {
    let value = |index: usize, name: &str| match options[index].strip_prefix(name)? {
        "" => options.get(index + 1).map(String::as_str),
        rest if name.starts_with("--") => rest.strip_prefix('='),
        rest => Some(rest),
    };
    (0..options.len())
        .rev()
        .find_map(|index| names.iter().find_map(|name| value(index, name)))
}
