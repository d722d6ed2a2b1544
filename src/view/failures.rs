//! Failed runs, grouped by what went wrong.

use indexmap::IndexMap;

use crate::study::{Failure, Reason, Run, Study};

#[derive(Clone, Debug)]
pub struct FailureGroup<'a> {
    /// The failure of the first run, which stands for the group.
    pub failure: &'a Failure,
    /// The type of the exception that ended its runs, such as `KeyError`.
    pub exception: Option<&'a str>,
    /// Never empty, and in order of creation.
    pub runs: Vec<&'a Run>,
}

/// The largest group first. Each exit code, exception and signal is a group of its own.
pub fn failures(study: &Study) -> Vec<FailureGroup<'_>> {
    let mut groups = IndexMap::new();
    for (run, failure) in study
        .runs
        .iter()
        .filter_map(|run| Some((run, run.failure()?)))
    {
        let cause = matches!(failure.reason, Reason::ExitCode | Reason::Signal)
            .then_some(failure.detail.as_str());
        let exception = exception(&failure.tail).filter(|_| failure.reason == Reason::ExitCode);
        let empty = FailureGroup {
            failure,
            exception,
            runs: Vec::new(),
        };
        groups
            .entry((failure.reason, cause, exception))
            .or_insert(empty)
            .runs
            .push(run);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.runs.len()));
    groups
}

/// Python exits with 1 for every exception, so the exit code cannot tell them apart. It names the type at the start of
/// a line.
fn exception(tail: &str) -> Option<&str> {
    let is_type = |word: &&str| {
        (word.ends_with("Error") || word.ends_with("Exception"))
            && word
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || "._".contains(letter))
    };
    tail.lines()
        .rev()
        .filter_map(|line| line.split(':').next())
        .find(is_type)
}
