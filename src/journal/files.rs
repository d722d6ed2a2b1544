//! The names and the format version of a study directory's files.

use std::fs::{File, OpenOptions};
use std::path::{Path, PathBuf};

/// The version of the study directory's format, in the journal's first line.
pub const FORMAT: u32 = 3;

pub fn path(dir: &Path) -> PathBuf {
    dir.join("journal.jsonl")
}

/// The first of `PATH.LABEL-1`, `PATH.LABEL-2`, … that does not exist.
pub fn unused_name(path: &Path, label: &str) -> PathBuf {
    let name = |number: u64| {
        let mut name = path.as_os_str().to_owned();
        name.push(format!(".{label}-{number}"));
        PathBuf::from(name)
    };
    name(
        (1..)
            .find(|number| name(*number).symlink_metadata().is_err())
            .unwrap_or_default(),
    )
}

/// Creates the file and its folders if need be, but never the study directory `dir`, which must have been removed.
pub(super) fn open_to_append(dir: &Path, path: &Path) -> std::io::Result<File> {
    let open = || OpenOptions::new().append(true).create(true).open(path);
    match (open(), path.parent()) {
        (Err(error), Some(folder))
            if error.kind() == std::io::ErrorKind::NotFound && dir.exists() =>
        {
            std::fs::create_dir_all(folder).and_then(|()| open())
        }
        (opened, _) => opened,
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct Header {
    pub format: u32,
}
