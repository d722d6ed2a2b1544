//! The part of a run's log that the page shows: its end, and for a failed run the error from its
//! start.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::secrets::Secrets;
use crate::study::Run;
use crate::view::{StoredStudy, text};

/// A line that begins a crash of Python, Rust or C++.
static CRASH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"Traceback \(most recent call last\)|panicked at|terminate called")
        .expect("a valid regex")
});
/// A line that tells of an error, which a script may well survive.
static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[\w.]*(Error|Exception)\b|^(?i:error|fatal)\b").expect("a valid regex")
});
/// A run that printed this many ordinary lines after an error had survived it. A launcher or a
/// logger prints fewer between a script's error and its own.
const LINES_OF_RECOVERY: usize = 60;
/// An error that began further from the end than this did not end the run.
const SEARCHED_LINES: usize = 2000;

#[derive(Clone, Copy)]
pub struct LogLimits {
    /// How much of the log's end is read.
    bytes: usize,
    lines: usize,
    line_length: usize,
}

impl LogLimits {
    const LONG: Self = Self {
        bytes: 60_000,
        lines: 60,
        line_length: 500,
    };
    const SHORT: Self = Self {
        bytes: 2000,
        lines: 5,
        line_length: 200,
    };
    pub(super) const LONG_ERROR: Self = Self {
        bytes: 1 << 20,
        lines: 400,
        line_length: 20_000,
    };
    const SHORT_ERROR: Self = Self {
        bytes: 16_000,
        lines: 10,
        line_length: 200,
    };
}

pub struct LogExcerpt {
    pub lines: Vec<String>,
    /// The line at which a failed run's error begins.
    pub error_at: Option<usize>,
}

impl LogExcerpt {
    pub fn read(stored: StoredStudy, run: &Run, secrets: &Secrets, is_long: bool) -> Self {
        let failure = run.failure();
        let limits = match (failure, is_long) {
            (Some(_), true) => LogLimits::LONG_ERROR,
            (Some(_), false) => LogLimits::SHORT_ERROR,
            (None, true) => LogLimits::LONG,
            (None, false) => LogLimits::SHORT,
        };
        let end = end_of(&stored.log(run), limits.bytes)
            .or_else(|| Some(failure?.tail.clone()))
            .unwrap_or_default();
        let mut excerpt = match failure {
            Some(_) => Self::of_error(&end, limits),
            None => Self {
                lines: text::last_lines(&end, limits.lines),
                error_at: None,
            },
        };
        // Hiding comes first, or a cut could leave half a value that no longer matches.
        excerpt
            .lines
            .iter_mut()
            .for_each(|line| *line = shortened(secrets.hide(line), limits.line_length));
        excerpt
    }

    /// An error with too many lines loses its middle.
    pub(super) fn of_error(output: &str, limits: LogLimits) -> Self {
        let mut lines = text::last_lines(output, SEARCHED_LINES);
        let start = fatal_error_start(&lines).unwrap_or(lines.len().saturating_sub(1));
        let first = start.min(lines.len().saturating_sub(limits.lines));
        lines.drain(..first);
        if lines.len() > limits.lines + 1 {
            let middle = limits.lines / 2..lines.len() - limits.lines / 2;
            let gap = format!("… {} left out …", text::count(middle.len(), "line"));
            lines.splice(middle, [gap]);
        }
        Self {
            error_at: (!lines.is_empty()).then_some(start - first),
            lines,
        }
    }
}

/// The first crash among the errors that the run did not survive, or else the first of those.
fn fatal_error_start(lines: &[String]) -> Option<usize> {
    let (mut crash, mut complaint) = (None, None);
    let mut ordinary_lines = 0;
    for (place, line) in lines.iter().enumerate() {
        let is_crash = CRASH.is_match(line);
        if !is_crash && !COMPLAINT.is_match(line) {
            // The frames of a traceback are indented.
            ordinary_lines += usize::from(!line.starts_with(' '));
            continue;
        }
        if ordinary_lines >= LINES_OF_RECOVERY {
            (crash, complaint) = (None, None);
        }
        ordinary_lines = 0;
        if is_crash {
            crash.get_or_insert(place);
        } else {
            complaint.get_or_insert(place);
        }
    }
    crash.or(complaint)
}

/// A line that is too long keeps its start and its end.
pub(super) fn shortened(line: String, most: usize) -> String {
    let head = line.char_indices().nth(most - most / 4).map(|(at, _)| at);
    let tail = line
        .char_indices()
        .rev()
        .take(most / 4)
        .last()
        .map(|(at, _)| at);
    match head.zip(tail) {
        Some((head, tail)) if head < tail => format!("{} … {}", &line[..head], &line[tail..]),
        _ => line,
    }
}

/// At most `most` bytes from the end of a file. They begin at the start of a line, unless one line
/// fills them all.
fn end_of(path: &Path, most: usize) -> Option<String> {
    let length = path.metadata().ok().filter(|found| found.is_file())?.len();
    let (start, mut bytes) = (
        length.saturating_sub(most as u64),
        vec![0; length.min(most as u64) as usize],
    );
    File::open(path)
        .and_then(|file| file.read_exact_at(&mut bytes, start))
        .ok()?;
    let first_break = memchr::memchr2(b'\n', b'\r', bytes.trim_ascii_end()).filter(|_| start > 0);
    Some(String::from_utf8_lossy(&bytes[first_break.unwrap_or(0)..]).into_owned())
}
