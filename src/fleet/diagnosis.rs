//! Why a handshake failed: the cause in plain words, and whether trying again may help.

use std::time::Duration;

use super::events::ConnectionEnd;
use super::events::EndReason::{Broken, Refused, Unreachable};
use super::host::{HostPlan, Route};
use super::transport::TransportExit;
use crate::launch::{Mark, PASSWORD_WANTED};
use crate::wire;

/// What `srun` says when asking again later may help.
const TRANSIENT_SRUN_ERRORS: [&str; 13] = [
    "queued and waiting",
    "has been cancelled",
    "has been revoked",
    "already completing or completed",
    "Unable to contact slurm controller",
    "timed out",
    "Zero Bytes were transmitted",
    "temporarily",
    "SubmitJob",
    "inactive or drain",
    "down, drained or reserved",
    "submissions disabled",
    "nodes are busy",
];

pub fn check_version(version: u64) -> Result<(), ConnectionEnd> {
    if version == u64::from(wire::VERSION) {
        return Ok(());
    }
    Err(Broken.because(format!(
        "its `tune` is another release (wire version {version}, not {}); install the same one on both machines",
        wire::VERSION
    )))
}

pub fn check_system(system: &str) -> Result<(), ConnectionEnd> {
    let own = rustix::system::uname();
    let own = format!(
        "{} {}",
        own.sysname().to_string_lossy(),
        own.machine().to_string_lossy()
    );
    if system == own {
        return Ok(());
    }
    Err(Broken.because(format!(
        "it cannot run this binary: it is {system} and this machine is {own}; install `tune` there and set `[ssh] program`"
    )))
}

pub fn explain_timeout(step: Option<&Mark>, limit: Duration) -> ConnectionEnd {
    let what = match step {
        None => "no shell answered",
        Some(Mark::SetupLine(number)) => &format!("line {number} of `setup` did not end"),
        Some(Mark::Agent) => "the agent did not answer",
        Some(_) => "its file system did not answer",
    };
    Unreachable.because(format!("{what} in {}", humantime::format_duration(limit)))
}

/// Why a transport ended in `step`, before any hello.
pub fn explain_exit(host: &HostPlan, step: Option<&Mark>, exit: &TransportExit) -> ConnectionEnd {
    let words = exit.to_string();
    let over_ssh = matches!(host.route, Route::Ssh { .. });
    Broken.because(match step {
        None if over_ssh => return explain_login(exit),
        None if !host.is_local() => return explain_srun(exit),
        Some(_) if over_ssh && exit.is_link_failure() => {
            return Unreachable.because(format!("the connection broke ({words})"));
        }
        None => format!("its agent ended at once ({words})"),
        Some(Mark::Folder(_)) => {
            let hint = if over_ssh {
                "code is not copied, so put it there or set `workdir`"
            } else {
                "it must be on a shared file system"
            };
            let reason = exit.errors.first().and_then(|line| line.rsplit(": ").next()).unwrap_or(&words);
            format!("cannot enter the folder {} ({reason}); {hint}", host.workdir)
        }
        Some(Mark::Setup { .. }) => format!("its shell ended ({words})"),
        Some(Mark::SetupLine(number)) => {
            let line = host.setup.iter().flat_map(|setup| setup.lines()).nth(number.saturating_sub(1));
            format!("`setup` failed at line {number}, `{:.100}` ({words})", line.unwrap_or_default().trim())
        }
        Some(Mark::Cache | Mark::Upload { .. }) => format!("cannot store the `tune` binary there ({words})"),
        Some(Mark::Agent) if exit.mentions(&["GLIBC_"]) => {
            let first = exit.errors.first().unwrap_or(&words);
            format!("cannot run the `tune` binary: its glibc is too old ({first}); docs/slurm.md shows a build for it")
        }
        Some(Mark::Agent) => format!("cannot run the `tune` binary ({words})"),
    })
}

/// Why `ssh` ended before its shell ran.
fn explain_login(exit: &TransportExit) -> ConnectionEnd {
    let refusals = [
        "Permission denied (",
        "Too many authentication failures",
        PASSWORD_WANTED,
    ];
    if !exit.is_link_failure() {
        Broken.because(format!("its login shell ended ({exit})"))
    } else if exit.mentions(&["Host key verification failed"]) {
        Refused
            .because("its host key is unknown or has changed; log in once with `ssh` to check it")
    } else if let Some(line) = exit
        .errors
        .iter()
        .rfind(|line| refusals.iter().any(|phrase| line.contains(phrase)))
    {
        Refused.because(format!(
            "it wants a password or another key, and `tune` never asks for one ({line})"
        ))
    } else {
        let reason = exit.errors.iter().rfind(|line| line.starts_with("ssh: "));
        Unreachable.because(format!(
            "cannot connect ({})",
            reason.cloned().unwrap_or_else(|| exit.to_string())
        ))
    }
}

/// Why `srun` ended before its shell ran.
pub fn explain_srun(exit: &TransportExit) -> ConnectionEnd {
    let words = exit
        .to_string()
        .replace("srun: error: ", "")
        .replace("srun: ", "");
    if exit.mentions(&TRANSIENT_SRUN_ERRORS) {
        Unreachable.because(format!("Slurm did not start the job ({words})"))
    } else {
        Refused.because(format!("Slurm refused the request: {words}"))
    }
}
