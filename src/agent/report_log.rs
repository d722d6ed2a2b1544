//! The reports of a run that keeps checkpoints, kept in its folder beside them.
//!
//! A checkpoint may be ahead of what the coordinator has heard, as after a cut link or a SIGKILL.
//! So an attempt that resumes first hands over all that the attempts before it reported.
//!
//! A line is a report as `[step, reward]`, a request of the run protocol, or a `Mark`. Clients
//! append their request themselves when the socket is dead.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::follow::Baseline;
use super::protocol::{self, RawLine, RunRequest};
use crate::primitives::run_folder::REPORTS;
use crate::wire::{Report, ReportSource, Reward};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mark {
    /// An attempt's reports follow. It says how to read them again from its output or files.
    Began {
        source: ReportSource,
        baseline: Baseline,
    },
    /// The attempt's output and files have been read to their end.
    AllRead,
}

/// Appends one attempt's reports.
pub struct ReportLog {
    path: PathBuf,
    file: File,
    unwritten: Vec<u8>,
}

impl ReportLog {
    pub fn begin(folder: &Path, source: &ReportSource, baseline: &Baseline) -> io::Result<Self> {
        let mut log = Self::open(folder)?;
        log.push(&Mark::Began {
            source: source.clone(),
            baseline: baseline.clone(),
        });
        log.write()?;
        Ok(log)
    }

    pub fn open(folder: &Path) -> io::Result<Self> {
        let path = folder.join(REPORTS);
        Ok(Self {
            file: open_to_append(&path)?,
            path,
            // This ends a line that a crash may have torn.
            unwritten: b"\n".to_vec(),
        })
    }

    fn push(&mut self, line: &impl Serialize) {
        serde_json::to_writer(&mut self.unwritten, line).expect("a line has only string keys");
        self.unwritten.push(b'\n');
    }

    pub fn add(&mut self, report: &Report) {
        self.push(report);
    }

    pub fn add_finish(&mut self, reward: Reward) {
        self.push(&serde_json::json!({"type": "finish", "reward": reward}));
    }

    pub fn mark_all_read(&mut self) {
        self.push(&Mark::AllRead);
    }

    pub fn write(&mut self) -> io::Result<()> {
        if self.unwritten.is_empty() {
            return Ok(());
        }
        // Some scripts empty their output folder before they write to it.
        if self.file.metadata()?.nlink() == 0
            && let Ok(mut restored) = open_to_append(&self.path)
        {
            self.file.rewind()?;
            io::copy(&mut self.file, &mut restored)?;
            self.file = restored;
        }
        let written = self.file.write_all(&self.unwritten);
        self.unwritten.clear();
        written
    }
}

fn open_to_append(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .read(true)
        .append(true)
        .create(true)
        .open(path)
}

/// What one attempt left in the log.
pub struct LoggedAttempt {
    pub source: ReportSource,
    pub baseline: Baseline,
    pub reports: Vec<Report>,
    pub finish: Option<Reward>,
    pub is_all_read: bool,
}

/// Lines that a crash tore are skipped.
pub fn read_attempts(log: impl Read) -> Vec<LoggedAttempt> {
    let mut attempts: Vec<LoggedAttempt> = Vec::new();
    for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
        let is_report = line.starts_with(b"[");
        let mark = if is_report {
            None
        } else {
            serde_json::from_slice(&line).ok()
        };
        match (mark, attempts.last_mut()) {
            (Some(Mark::Began { source, baseline }), _) => attempts.push(LoggedAttempt {
                source,
                baseline,
                reports: Vec::new(),
                finish: None,
                is_all_read: false,
            }),
            (Some(Mark::AllRead), Some(attempt)) => attempt.is_all_read = true,
            (None, Some(attempt)) if is_report => {
                attempt.reports.extend(serde_json::from_slice(&line).ok());
            }
            (None, Some(attempt)) => {
                match protocol::parse(RawLine::Whole(&line)).map(|parsed| parsed.request) {
                    Some(Ok(RunRequest::Report(report))) => attempt.reports.push(report),
                    Some(Ok(RunRequest::Finish(reward))) => attempt.finish = Some(reward),
                    Some(Err(_)) | None => {}
                }
            }
            (_, None) => {}
        }
    }
    attempts
}

/// All that the attempts in a folder have reported.
#[derive(Debug, Default, PartialEq)]
pub struct EarlierReports {
    /// Each attempt has replaced the curve from its first step on.
    pub curve: Vec<Report>,
    pub finish: Option<Reward>,
}

impl EarlierReports {
    pub fn read(folder: &Path, source: &ReportSource) -> Self {
        let log = File::open(folder.join(REPORTS));
        log.map(|log| Self::parse(log, source)).unwrap_or_default()
    }

    /// Attempts that were read with another `source` measured something else, and are left out.
    pub fn parse(log: impl Read, source: &ReportSource) -> Self {
        let mut earlier = Self::default();
        for attempt in read_attempts(log) {
            if attempt.source != *source {
                earlier = Self::default();
                continue;
            }
            if let Some(first) = attempt.reports.iter().map(|report| report.0).min() {
                earlier.curve.retain(|report| report.0 < first);
                earlier.finish = None;
            }
            earlier.curve.extend(attempt.reports);
            earlier.finish = attempt.finish.or(earlier.finish);
        }
        earlier
    }
}
