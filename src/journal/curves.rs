//! Every report of every run, in a file per run, so that opening a study does not read them.
//!
//! A line is `[step, reward]` or `[step, reward, metrics]`. An empty line separates attempts, and an attempt may
//! begin with a `CurveHeader`.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::JournalError;
use crate::primitives::{CurveHeader, Repeats, Report, RunId};

pub fn path(dir: &Path, run: RunId) -> PathBuf {
    dir.join(format!("curves/{}.jsonl", run.0))
}

/// A run's curve by ascending step. It is empty for a run that has not reported.
pub fn read(dir: &Path, run: RunId) -> Result<Vec<Report>, JournalError> {
    let path = path(dir, run);
    match File::open(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        opened => opened
            .and_then(|file| parse(BufReader::new(file)))
            .map_err(JournalError::io("read", &path)),
    }
}

/// Lines that a crash tore are skipped.
pub fn parse(mut input: impl BufRead) -> std::io::Result<Vec<Report>> {
    let (mut curve, mut attempt, mut line) = (Vec::new(), Vec::new(), Vec::new());
    let mut repeats = Repeats::First;
    while input.read_until(b'\n', &mut line)? > 0 {
        if line == b"\n" {
            overlay(
                &mut curve,
                std::mem::take(&mut attempt),
                std::mem::take(&mut repeats),
            );
        } else if let Some(header) = header(&line) {
            repeats = header.repeats;
            curve.retain(|_| !header.fresh);
        } else if let Ok(report) = serde_json::from_slice(&line) {
            attempt.push(report);
        }
        line.clear();
    }
    overlay(&mut curve, attempt, repeats);
    Ok(curve)
}

fn header(line: &[u8]) -> Option<CurveHeader> {
    line.starts_with(b"{")
        .then(|| serde_json::from_slice(line).ok())
        .flatten()
}

/// An attempt that resumed replaces the curve from its first step on.
fn overlay(curve: &mut Vec<Report>, mut attempt: Vec<Report>, repeats: Repeats) {
    if repeats == Repeats::Last {
        attempt.reverse();
    }
    attempt.sort_by_key(|report| report.0);
    if repeats != Repeats::All {
        attempt.dedup_by(|again, kept| {
            let is_repeat = again.0 == kept.0;
            // A script may report a step again to add the metrics that it lacked.
            for (name, value) in again
                .2
                .take_if(|_| is_repeat)
                .into_iter()
                .flat_map(|metrics| *metrics)
            {
                kept.2.get_or_insert_default().entry(name).or_insert(value);
            }
            is_repeat
        });
    }
    if let Some(first) = attempt.first() {
        curve.truncate(curve.partition_point(|report| report.0 < first.0));
    }
    curve.append(&mut attempt);
}

/// The report that was stored last, found without reading the rest.
pub fn latest(dir: &Path, run: RunId) -> Option<Report> {
    const TAIL: u64 = 1 << 16;
    let file = File::open(path(dir, run)).ok()?;
    let length = file.metadata().ok()?.len();
    let mut tail = vec![0; length.min(TAIL) as usize];
    file.read_exact_at(&mut tail, length.saturating_sub(TAIL))
        .ok()?;
    let mut own = tail
        .rsplit(|byte| *byte == b'\n')
        .take_while(|line| header(line).is_none_or(|header| !header.fresh));
    own.find_map(|line| serde_json::from_slice(line).ok())
}

/// Appends one attempt's reports.
pub struct CurveWriter {
    dir: PathBuf,
    path: PathBuf,
    file: Option<File>,
    pending: Vec<u8>,
    follows_another_attempt: bool,
}

impl CurveWriter {
    pub fn new(dir: &Path, run: RunId) -> Self {
        Self {
            dir: dir.to_owned(),
            path: path(dir, run),
            file: None,
            pending: Vec::new(),
            follows_another_attempt: true,
        }
    }

    /// Held in memory until `flush`. Returns the bytes that are held.
    pub fn push(&mut self, lines: &[impl serde::Serialize]) -> usize {
        for line in lines {
            serde_json::to_writer(&mut self.pending, line)
                .expect("reports and headers have only string keys");
            self.pending.push(b'\n');
        }
        self.pending.len()
    }

    /// Leaves the file closed, so that any number of live runs needs one descriptor.
    pub fn flush(&mut self) -> Result<(), JournalError> {
        let flushed = self.flush_and_stay_open();
        self.file = None;
        flushed
    }

    pub fn flush_and_stay_open(&mut self) -> Result<(), JournalError> {
        if self.pending.is_empty() {
            return Ok(());
        }
        self.append()
            .map_err(JournalError::io("write", &self.path))?;
        self.pending = Vec::new();
        Ok(())
    }

    fn append(&mut self) -> std::io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            closed => closed.insert(super::open_to_append(&self.dir, &self.path)?),
        };
        if std::mem::take(&mut self.follows_another_attempt) && file.metadata()?.len() > 0 {
            // The first newline ends a line that a crash may have torn.
            file.write_all(b"\n\n")?;
        }
        file.write_all(&self.pending)
    }
}
