//! One trial in full, as the page shows it when a row is opened.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde_json::{Value, json};

use super::compute;
use super::secrets::{Secrets, SpecHistory};
use super::thin::ThinnedCurve;
use crate::export::command::Pasteable;
use crate::study::{Attempt, Ending, Run, Study, Trial, Verdict};
use crate::view::{self, StoredStudy, seconds, text};

/// How much of a log's end is shown.
#[derive(Clone, Copy)]
pub struct LogExcerpt {
    lines: usize,
    line_length: usize,
}

impl LogExcerpt {
    pub const LONG: Self = Self { lines: 60, line_length: 500 };
    pub const SHORT: Self = Self { lines: 5, line_length: 200 };
}

/// `curves` holds the curve of each of the trial's runs, in their order.
pub fn of(
    stored: StoredStudy,
    specs: &SpecHistory,
    trial: &Trial,
    curves: &[ThinnedCurve],
    excerpt: LogExcerpt,
) -> Value {
    let study = stored.study;
    let run = |(run, curve): (&Run, &ThinnedCurve)| {
        let secrets = specs.secrets(study, run);
        let verdict = |verdict: &Verdict| {
            let spared = verdict.spared.map(|spared| format!("; {}", text::spared(spared))).unwrap_or_default();
            json!({"text": text::verdict(verdict) + &spared, "rung": verdict.rung, "value": verdict.value.finite()})
        };
        json!({
            "seed": run.seed.to_string(),
            "task": run.task.as_deref().map(text::printable),
            "edits": study.edits_since(run).iter().map(|edit| text::printable(edit)).collect::<Vec<_>>(),
            "purpose": run.purpose,
            "state": run.state,
            "score": run.score(),
            "verdicts": run.verdicts.iter().map(verdict).collect::<Vec<_>>(),
            "attempts": run.attempts.iter().map(|one| attempt(study, one, &secrets)).collect::<Vec<_>>(),
            "command": Pasteable::new(study, stored.dir, run).without_env().line(),
            "log": log(stored, run, &secrets, excerpt),
            "curve": curve,
        })
    };
    let given = view::trial_params(stored, trial);
    let params = given.iter().map(|(name, value)| [text::printable(name), text::printable(&value.to_string())]);
    json!({
        "id": trial.id,
        "state": study.trial_state(trial),
        "dropped": trial.dropped.as_deref().map(text::printable),
        "params": params.collect::<Vec<_>>(),
        "runs": trial.runs.iter().map(|id| study.run(*id)).zip(curves).map(run).collect::<Vec<_>>(),
    })
}

fn attempt(study: &Study, attempt: &Attempt, secrets: &Secrets) -> Value {
    let cause = match &attempt.ended {
        Some((_, Ending::Failed(failure))) => Some(text::failure(failure)),
        Some((_, Ending::Interrupted(cause))) => Some(text::printable(cause)),
        _ => None,
    };
    json!({
        "host": text::printable(&attempt.host),
        "gpus": attempt.place.gpus,
        "outcome": compute::outcome(attempt),
        "cause": cause.map(|cause| secrets.hide(&cause)),
        "seconds": seconds(compute::end(study, attempt) - attempt.started),
    })
}

fn log(stored: StoredStudy, run: &Run, secrets: &Secrets, excerpt: LogExcerpt) -> Vec<String> {
    let recorded = || run.failure().map(|failure| failure.tail.clone());
    let end = end_of(&stored.log(run), 2 * excerpt.lines * excerpt.line_length).or_else(recorded).unwrap_or_default();
    // Hiding comes first, or a cut could leave half a value that no longer matches.
    let shown = |line: String| {
        let line = secrets.hide(&line);
        let cut = line.char_indices().nth_back(excerpt.line_length);
        cut.map(|(at, _)| format!("…{}", &line[at..])).unwrap_or(line)
    };
    text::last_lines(&end, excerpt.lines).into_iter().map(shown).collect()
}

/// At most `most` bytes from the end of a file. They begin at the start of a line, unless one line fills them all.
fn end_of(path: &Path, most: usize) -> Option<String> {
    let length = path.metadata().ok().filter(|found| found.is_file())?.len();
    let (start, mut bytes) = (length.saturating_sub(most as u64), vec![0; length.min(most as u64) as usize]);
    File::open(path).and_then(|file| file.read_exact_at(&mut bytes, start)).ok()?;
    let first_break = memchr::memchr2(b'\n', b'\r', bytes.trim_ascii_end()).filter(|_| start > 0);
    Some(String::from_utf8_lossy(&bytes[first_break.unwrap_or(0)..]).into_owned())
}
