//! Finds and reads what the user named as `STUDY`.

use std::path::{Path, PathBuf};

use crate::spec::{Source, Spec};

pub struct StudyFile {
    pub source: Source,
    pub spec: Spec,
    /// The study file's folder, absolute.
    pub root: PathBuf,
    /// The study directory, absolute. It may not exist yet.
    pub dir: PathBuf,
    /// What to type as `STUDY` in other commands, not yet quoted for a shell.
    pub argument: String,
}

/// Reads a study file, or the one stored in a study directory, and matches its globs.
pub fn study_file(_study: &Path, _overrides: &[String]) -> anyhow::Result<StudyFile> {
    todo!()
}

/// The absolute study directory, for commands that only read. A study file may have errors in other keys than `dir`.
pub fn study_dir(_study: &Path) -> anyhow::Result<PathBuf> {
    todo!()
}
