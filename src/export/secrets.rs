//! The secrets that runs inherit from the environment. A page may be made later, in a shell that
//! lacks them, so the study keeps their fingerprints. It never keeps the secrets themselves.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use crate::primitives::Secrets;

const FILE: &str = "fingerprints";

fn of_this_process() -> Secrets {
    let variables = std::env::vars_os();
    Secrets::new(
        variables.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())),
    )
}

fn stored(dir: &Path) -> String {
    std::fs::read_to_string(dir.join(FILE)).unwrap_or_default()
}

/// The `tune` that starts runs calls this.
pub fn remember_inherited(dir: &Path) -> io::Result<()> {
    let known = stored(dir);
    let new: String = of_this_process()
        .fingerprints()
        .filter(|fingerprint| !known.contains(fingerprint))
        .map(|fingerprint| fingerprint + "\n")
        .collect();
    if new.is_empty() {
        return Ok(());
    }
    let mut file = OpenOptions::new()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(dir.join(FILE))?;
    file.write_all(new.as_bytes())
}

/// Those of this process, and those of every start of the study.
pub fn inherited(dir: &Path) -> Secrets {
    let mut secrets = of_this_process();
    stored(dir)
        .lines()
        .for_each(|line| secrets.add_fingerprint(line));
    secrets
}
