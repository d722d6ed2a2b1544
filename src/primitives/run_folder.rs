//! The names inside and beside a run's folder, which the agent, the journal and `tune logs` must agree on.

use std::path::{Path, PathBuf};

pub const LOG: &str = "output.log";
pub const PARAMS: &str = "params.json";
/// Says which study and which attempt the folder belongs to.
pub const STAMP: &str = ".tune-attempt";
/// The reports of a run that keeps checkpoints, for the attempt that resumes it.
pub const REPORTS: &str = ".tune-reports";

/// The run's copy of the config file with this name. It has a folder to itself, since many scripts save a `config.yaml`
/// of their own, and some refuse to start if there is one.
pub fn config(name: &str) -> String {
    format!("tune-config/{name}")
}

/// Where the folder that `attempt` left is kept once a later attempt needs its place. Attempt 0 stands for another
/// study.
pub fn kept_as(folder: &Path, attempt: u32) -> PathBuf {
    suffixed(folder, &format!(".attempt-{attempt}"))
}

/// `kept_as`, or a numbered form of it if that is taken. An attempt that was cut off before the journal knew of it
/// leaves a folder under a number that is used again.
pub fn free_name(folder: &Path, attempt: u32, is_taken: impl Fn(&Path) -> bool) -> PathBuf {
    let first = kept_as(folder, attempt);
    let copies = (2..u32::MAX).map(|copy| suffixed(&first, &format!(".{copy}")));
    std::iter::once(first.clone())
        .chain(copies)
        .find(|name| !is_taken(name))
        .unwrap_or(first)
}

fn suffixed(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Where the folder as `attempt` left it is kept for forks, while its run goes on.
pub fn saved(folder: &Path, attempt: u32) -> PathBuf {
    suffixed(folder, &format!(".saved-{attempt}"))
}

/// Where the checkpoint is put that this attempt of the run is to go on from. One that was left
/// unused must not pass for a later attempt's.
pub fn incoming(folder: &Path, attempt: u32) -> PathBuf {
    suffixed(folder, &format!(".incoming-{attempt}"))
}

/// Where a copy is made, so that one that breaks off never passes for a whole one.
pub fn partial(copy: &Path) -> PathBuf {
    suffixed(copy, ".part")
}
