//! A study together with where it is stored.

use std::path::{Path, PathBuf};

use super::text;
use crate::primitives::run_folder;
use crate::study::{Run, Study};

/// A study, where it is stored, and what the user calls it.
#[derive(Clone, Copy)]
pub struct StoredStudy<'a> {
    pub study: &'a Study,
    /// The study directory, absolute.
    pub dir: &'a Path,
    /// What the user types as `STUDY`.
    pub argument: &'a str,
}

impl StoredStudy<'_> {
    /// `` `tune show study.toml 3` ``, for use in a sentence.
    pub fn suggest(&self, command: &str, rest: &str) -> String {
        format!(
            "`{}`",
            format!("tune {command} {} {rest}", text::shell_word(self.argument)).trim_end()
        )
    }

    /// The output of a run's latest attempt.
    pub fn log(&self, run: &Run) -> PathBuf {
        self.dir.join(run.folder()).join(run_folder::LOG)
    }
}
