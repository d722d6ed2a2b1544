//! Failed runs, grouped by what went wrong.

use indexmap::IndexMap;

use crate::study::{Failure, Reason, Run, Study};

#[derive(Clone, Debug)]
pub struct FailureGroup<'a> {
    /// That of the first run.
    pub failure: &'a Failure,
    /// Never empty, and in order of creation.
    pub runs: Vec<&'a Run>,
}

/// The largest group first. Each exit code and each signal is a group of its own.
pub fn failures(study: &Study) -> Vec<FailureGroup<'_>> {
    let mut groups: IndexMap<(Reason, Option<&str>), FailureGroup> = IndexMap::new();
    for (run, failure) in study.runs.iter().filter_map(|run| Some((run, run.failure()?))) {
        let cause = matches!(failure.reason, Reason::ExitCode | Reason::Signal).then_some(failure.detail.as_str());
        groups.entry((failure.reason, cause)).or_insert(FailureGroup { failure, runs: Vec::new() }).runs.push(run);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.runs.len()));
    groups
}
