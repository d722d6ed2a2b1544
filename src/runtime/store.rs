//! Everything that the coordinator writes to the study directory, in an order that a crash cannot spoil.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::engine::Output;
use crate::journal::curves::{self, CurveWriter};
use crate::journal::{Journal, JournalError, RemoteLog};
use crate::study::{Event, Record, RunId, Study};
use crate::wire::{AttemptId, Report};

const HELD_PER_CURVE: usize = 32 << 10;
/// Opening a file is a tenth of a verdict's cost, so this many may stay open until the next `write_back`.
const MOST_OPEN_CURVES: usize = 8;
const BETWEEN_SYNCS: Duration = Duration::from_secs(1);

pub struct Store {
    dir: PathBuf,
    journal: Journal,
    curves: HashMap<RunId, CurveWriter>,
    logs: HashMap<RunId, RemoteLog>,
    syncing: Option<JoinHandle<Result<(), JournalError>>>,
    last_sync: Instant,
}

impl Store {
    pub fn new(dir: &Path, journal: Journal) -> Self {
        let (curves, logs) = Default::default();
        Self {
            dir: dir.to_owned(),
            journal,
            curves,
            logs,
            syncing: None,
            last_sync: Instant::now(),
        }
    }

    pub(super) fn dir(&self) -> &Path {
        &self.dir
    }

    /// A run's reports reach the disk before a record that rests on them.
    pub fn write(&mut self, outputs: &[Output]) -> Result<(), JournalError> {
        for output in outputs {
            match output {
                Output::Store(run, reports) => {
                    let curve = self.writer(*run);
                    if curve.push(reports) > HELD_PER_CURVE {
                        curve.flush()?;
                    }
                }
                Output::BeginCurve(run, header) => {
                    // A new writer begins a new part of the curve.
                    if let Some(mut earlier) = self.curves.remove(run) {
                        earlier.flush()?;
                    }
                    self.writer(*run).push(&[header]);
                    if header.fresh {
                        self.writer(*run).flush()?;
                    }
                }
                Output::Record(record) => self.push(record)?,
                _ => {}
            }
        }
        self.journal.flush()
    }

    fn writer(&mut self, run: RunId) -> &mut CurveWriter {
        self.curves
            .entry(run)
            .or_insert_with(|| CurveWriter::new(&self.dir, run))
    }

    fn push(&mut self, record: &Record) -> Result<(), JournalError> {
        match &record.1 {
            Event::Judged { run, .. } => {
                let few = self.curves.len() <= MOST_OPEN_CURVES;
                let flush = if few {
                    CurveWriter::flush_and_stay_open
                } else {
                    CurveWriter::flush
                };
                self.curves.get_mut(run).map_or(Ok(()), flush)?;
            }
            Event::AttemptEnded { run, .. } => {
                // A run that failed because its folder went away must not be blamed for it.
                self.journal.check_in_place()?;
                self.logs.remove(run);
                self.curves
                    .remove(run)
                    .as_mut()
                    .map_or(Ok(()), CurveWriter::flush)?;
            }
            Event::Rescored { run, .. } => {
                if let Some(mut curve) = self.curves.remove(run) {
                    curve.flush()?;
                }
            }
            _ => {}
        }
        self.journal.push(record);
        Ok(())
    }

    pub(super) fn curve(&self, run: RunId) -> Result<Vec<Report>, JournalError> {
        curves::read(&self.dir, run)
    }

    pub(super) fn append_log(
        &mut self,
        study: &Study,
        attempt: AttemptId,
        chunk: &str,
    ) -> Result<(), JournalError> {
        let Some(run) = study
            .runs
            .get(attempt.run.0 as usize)
            .filter(|run| run.live_attempt().is_some())
        else {
            return Ok(());
        };
        let log = self
            .logs
            .entry(run.id)
            .or_insert_with(|| RemoteLog::new(&self.dir, run));
        log.append(chunk)
    }

    /// Writes the reports that are held, and syncs the journal on another thread.
    pub(super) fn write_back(&mut self) -> Result<(), JournalError> {
        self.journal.check_in_place()?;
        self.curves.values_mut().try_for_each(CurveWriter::flush)?;
        if self.syncing.as_ref().is_none_or(JoinHandle::is_finished)
            && self.last_sync.elapsed() >= BETWEEN_SYNCS
        {
            self.await_sync()?;
            // With no thread to be had, the next record asks for a sync again.
            self.syncing = self
                .journal
                .sync_job()
                .and_then(|job| std::thread::Builder::new().spawn(job).ok());
            self.last_sync = Instant::now();
        }
        Ok(())
    }

    fn await_sync(&mut self) -> Result<(), JournalError> {
        self.syncing
            .take()
            .and_then(|thread| thread.join().ok())
            .unwrap_or(Ok(()))
    }

    pub fn close(&mut self) -> Result<(), JournalError> {
        self.journal.check_in_place()?;
        self.await_sync()?;
        self.journal.sync_job().map_or(Ok(()), |job| job())
    }
}
