//! Every report of every run, in a file per run, so that opening a study does not read them.
//!
//! A line is `[step, reward]` or `[step, reward, metrics]`. An empty line separates attempts.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::JournalError;
use crate::primitives::{Report, RunId};

pub fn path(dir: &Path, run: RunId) -> PathBuf {
    dir.join(format!("curves/{}.jsonl", run.0))
}

/// A run's curve by ascending step. It is empty for a run that has not reported.
pub fn read(dir: &Path, run: RunId) -> Result<Vec<Report>, JournalError> {
    let path = path(dir, run);
    match File::open(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        opened => opened.and_then(|file| parse(BufReader::new(file))).map_err(JournalError::io("read", &path)),
    }
}

/// Lines that a crash tore are skipped.
pub fn parse(mut input: impl BufRead) -> std::io::Result<Vec<Report>> {
    let (mut curve, mut attempt, mut line) = (Vec::new(), Vec::new(), Vec::new());
    while input.read_until(b'\n', &mut line)? > 0 {
        if line == b"\n" {
            overlay(&mut curve, std::mem::take(&mut attempt));
        } else if let Ok(report) = serde_json::from_slice(&line) {
            attempt.push(report);
        }
        line.clear();
    }
    overlay(&mut curve, attempt);
    Ok(curve)
}

/// An attempt replaces the curve from its first step on. Within it, a repeated step keeps its first value.
fn overlay(curve: &mut Vec<Report>, mut attempt: Vec<Report>) {
    attempt.sort_by_key(|report| report.0);
    attempt.dedup_by_key(|report| report.0);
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
    file.read_exact_at(&mut tail, length.saturating_sub(TAIL)).ok()?;
    tail.rsplit(|byte| *byte == b'\n').find_map(|line| serde_json::from_slice(line).ok())
}

/// Appends one attempt's reports.
pub struct CurveWriter {
    path: PathBuf,
    file: Option<File>,
    pending: Vec<u8>,
    follows_another_attempt: bool,
}

impl CurveWriter {
    pub fn new(dir: &Path, run: RunId) -> Self {
        Self { path: path(dir, run), file: None, pending: Vec::new(), follows_another_attempt: true }
    }

    /// Held in memory until `flush`. Returns the bytes that are held.
    pub fn push(&mut self, reports: &[Report]) -> usize {
        for report in reports {
            serde_json::to_writer(&mut self.pending, report).expect("reports have only string keys");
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
        self.append().map_err(JournalError::io("write", &self.path))?;
        self.pending = Vec::new();
        Ok(())
    }

    fn append(&mut self) -> std::io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            closed => closed.insert(super::open_to_append(&self.path)?),
        };
        if std::mem::take(&mut self.follows_another_attempt) && file.metadata()?.len() > 0 {
            // The first newline ends a line that a crash may have torn.
            file.write_all(b"\n\n")?;
        }
        file.write_all(&self.pending)
    }
}
