//! Failed runs, grouped by what went wrong.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::study::{Failure, Reason, Run, Study};

#[derive(Clone, Debug)]
pub struct FailureGroup<'a> {
    /// The failure of the first run, which stands for the group.
    pub failure: &'a Failure,
    /// The type of the exception that ended its runs, such as `KeyError`. The start of its message
    /// follows where another group has the same type.
    pub exception: Option<&'a str>,
    /// Never empty, and in order of creation.
    pub runs: Vec<&'a Run>,
}

/// The largest group first. Each exit code, signal, and exception with its wording is a group.
pub fn failures(study: &Study) -> Vec<FailureGroup<'_>> {
    let mut groups = IndexMap::new();
    for run in &study.runs {
        let Some(failure) = run.failure() else {
            continue;
        };
        let cause = matches!(failure.reason, Reason::ExitCode | Reason::Signal)
            .then_some(failure.detail.as_str());
        // Python exits with 1 for every exception, so the exit code cannot tell them apart.
        let exception = match failure.reason {
            Reason::ExitCode => FailureGroup::exception_line(&failure.tail),
            _ => None,
        };
        let empty = FailureGroup {
            failure,
            exception,
            runs: Vec::new(),
        };
        let key = (failure.reason, cause, exception.map(wording));
        groups.entry(key).or_insert(empty).runs.push(run);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    let mut groups_of_type: HashMap<&str, usize> = HashMap::new();
    for line in groups.iter().filter_map(|group| group.exception) {
        *groups_of_type.entry(type_in(line)).or_default() += 1;
    }
    for group in &mut groups {
        group.exception = group
            .exception
            .map(|line| match groups_of_type[type_in(line)] {
                1 => type_in(line),
                _ => start_of(line),
            });
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.runs.len()));
    groups
}

impl FailureGroup<'_> {
    /// The last line that begins with the type of an exception, as Python ends a traceback.
    pub fn exception_line(tail: &str) -> Option<&str> {
        tail.lines().rfind(|line| {
            let name = type_in(line);
            let is_name = |letter: char| letter.is_ascii_alphanumeric() || "._".contains(letter);
            (name.ends_with("Error") || name.ends_with("Exception")) && name.chars().all(is_name)
        })
    }
}

fn type_in(line: &str) -> &str {
    line.split(':').next().unwrap_or(line)
}

/// The type, and the words of the message that hold no number, path or quoted value. Those differ
/// between the runs of one fault.
fn wording(line: &str) -> Vec<&str> {
    let name = type_in(line);
    let is_value = |letter: char| letter.is_ascii_digit() || "/'\"".contains(letter);
    let words = line[name.len()..].split([' ', ':']);
    let fixed = words.filter(|word| !word.is_empty() && !word.contains(is_value));
    [name].into_iter().chain(fixed).collect()
}

/// As many whole words as suit a headline.
fn start_of(line: &str) -> &str {
    const MOST_BYTES: usize = 70;
    let line = line.split(char::is_control).next().unwrap_or(line);
    if line.len() <= MOST_BYTES {
        return line;
    }
    let mut spaces = line.rmatch_indices(' ').map(|(place, _)| place);
    spaces
        .find(|place| *place <= MOST_BYTES)
        .map_or(type_in(line), |end| &line[..end])
}
