//! A study together with where it is stored.

use std::path::{Path, PathBuf};

use crate::study::{Run, Study};
use crate::view::text;

/// A study, where it is stored, and what the user calls it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub study: &'a Study,
    /// The study directory, absolute.
    pub dir: &'a Path,
    /// What the user types as `STUDY`.
    pub argument: &'a str,
}

impl Subject<'_> {
    /// `` `tune show study.toml 3` ``, for use in a sentence.
    pub fn suggest(&self, command: &str, rest: &str) -> String {
        format!("`{}`", format!("tune {command} {} {rest}", text::shell_word(self.argument)).trim_end())
    }

    /// The output of a run's latest attempt.
    pub fn log(&self, run: &Run) -> PathBuf {
        self.dir.join(run.folder()).join("output.log")
    }
}
