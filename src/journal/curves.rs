//! Every report of every run, in a file per run, so that opening a study does not read them.
//!
//! A line is `[step, reward]` or `[step, reward, metrics]`. An empty line separates attempts, and an attempt may
//! begin with a `CurveHeader`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::JournalError;
use crate::primitives::{CurveHeader, Repeats, Report, Reward, RunId, Step};

pub fn path(dir: &Path, run: RunId) -> PathBuf {
    dir.join(format!("curves/{}.jsonl", run.0))
}

/// A report with its metrics takes ten times its line, so a larger file is not held in memory.
const MOST_BYTES_HELD: u64 = 2 << 20;

/// A run's curve by ascending step, whole in memory. It is empty for a run that has not reported.
pub fn read(dir: &Path, run: RunId) -> Result<Vec<Report>, JournalError> {
    let path = path(dir, run);
    match File::open(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        opened => opened
            .and_then(|file| parse(BufReader::new(file)))
            .map_err(JournalError::io("read", &path)),
    }
}

pub fn parse(input: impl BufRead) -> io::Result<Vec<Report>> {
    let mut curve: Vec<Report> = Vec::new();
    for row in rows(input, |report, _| report)? {
        match curve.last_mut() {
            Some(kept) if row.is_repeat => add_missing_metrics(kept, row.content),
            _ => curve.push(row.content),
        }
    }
    Ok(curve)
}

/// A run's curve by ascending step, of any length. Of a long one only the order is in memory.
pub struct Curve(Storage);

enum Storage {
    Held(Vec<Report>),
    OnDisk {
        path: PathBuf,
        /// Of each line that counts, in the curve's order.
        offsets: Vec<u64>,
        /// For each of those, whether it is a `Row::is_repeat`.
        repeats: Vec<bool>,
    },
}

impl Curve {
    pub fn open(dir: &Path, run: RunId) -> Result<Self, JournalError> {
        let path = path(dir, run);
        if path
            .metadata()
            .is_ok_and(|file| file.len() > MOST_BYTES_HELD)
        {
            return Self::on_disk(path);
        }
        Ok(Self(Storage::Held(read(dir, run)?)))
    }

    fn on_disk(path: PathBuf) -> Result<Self, JournalError> {
        let rows = File::open(&path)
            .and_then(|file| rows(BufReader::new(file), |_, offset| offset))
            .map_err(JournalError::io("read", &path))?;
        Ok(Self(Storage::OnDisk {
            path,
            offsets: rows.iter().map(|row| row.content).collect(),
            repeats: rows.iter().map(|row| row.is_repeat).collect(),
        }))
    }

    /// Shows `visit` each report in turn, until it fails.
    pub fn try_for_each<E: From<JournalError>>(
        &self,
        mut visit: impl FnMut(&Report) -> Result<(), E>,
    ) -> Result<(), E> {
        let (path, mut lines) = match &self.0 {
            Storage::Held(reports) => return reports.iter().try_for_each(visit),
            Storage::OnDisk {
                path,
                offsets,
                repeats,
            } => (path, offsets.iter().zip(repeats).peekable()),
        };
        let mut file = LineReader::open(path).map_err(JournalError::io("read", path))?;
        let mut report_at = |offset| {
            file.report_at(offset)
                .map_err(JournalError::io("read", path))
        };
        while let Some((offset, _)) = lines.next() {
            let mut report = report_at(*offset)?;
            while let Some((offset, _)) = lines.next_if(|(_, is_repeat)| **is_repeat) {
                add_missing_metrics(&mut report, report_at(*offset)?);
            }
            visit(&report)?;
        }
        Ok(())
    }

    pub fn for_each(&self, mut visit: impl FnMut(&Report)) -> Result<(), JournalError> {
        self.try_for_each(|report| {
            visit(report);
            Ok(())
        })
    }

    /// The reports without their metrics. With a `metric`, that one stands in for the reward.
    pub fn series(&self, metric: Option<&str>) -> Result<Vec<Report>, JournalError> {
        let mut series = Vec::new();
        self.for_each(|Report(step, reward, metrics)| {
            let value = match metric {
                Some(name) => metrics.as_ref().and_then(|metrics| metrics.get(name)),
                None => Some(reward),
            };
            series.extend(value.map(|value| Report(*step, *value, None)));
        })?;
        Ok(series)
    }

    /// Each metric's last value, in the order in which they were first reported.
    pub fn last_metrics(&self) -> Result<IndexMap<String, Reward>, JournalError> {
        let mut last = IndexMap::new();
        self.for_each(|report| {
            for (name, value) in report.2.iter().flat_map(|metrics| metrics.iter()) {
                match last.get_mut(name) {
                    Some(known) => *known = *value,
                    None => _ = last.insert(name.clone(), *value),
                }
            }
        })?;
        Ok(last)
    }
}

/// Reads lines by their offsets, and seeks only where they do not follow each other.
struct LineReader {
    file: BufReader<File>,
    position: u64,
    line: Vec<u8>,
}

impl LineReader {
    fn open(path: &Path) -> io::Result<Self> {
        Ok(Self {
            file: BufReader::new(File::open(path)?),
            position: 0,
            line: Vec::new(),
        })
    }

    fn report_at(&mut self, offset: u64) -> io::Result<Report> {
        self.file
            .seek_relative(offset.wrapping_sub(self.position).cast_signed())?;
        self.line.clear();
        self.position = offset + self.file.read_until(b'\n', &mut self.line)? as u64;
        Ok(serde_json::from_slice(&self.line)?)
    }
}

/// One line that counts.
struct Row<T> {
    step: Step,
    /// It only adds metrics to the row before it, which has the same step.
    is_repeat: bool,
    content: T,
}

/// The rows by ascending step, with what `keep` makes of each one's report and offset. Lines that
/// a crash tore are skipped.
fn rows<T>(mut input: impl BufRead, keep: impl Fn(Report, u64) -> T) -> io::Result<Vec<Row<T>>> {
    let mut rows = Vec::new();
    let mut line = Vec::new();
    let mut offset = 0;
    let mut attempt_start = 0;
    let mut repeats = Repeats::First;
    while input.read_until(b'\n', &mut line)? > 0 {
        if line == b"\n" {
            overlay(&mut rows, attempt_start, std::mem::take(&mut repeats));
            attempt_start = rows.len();
        } else if let Some(header) = header(&line) {
            repeats = header.repeats;
            if header.fresh {
                rows.drain(..std::mem::take(&mut attempt_start));
            }
        } else if let Ok(report) = serde_json::from_slice::<Report>(&line) {
            rows.push(Row {
                step: report.0,
                is_repeat: false,
                content: keep(report, offset),
            });
        }
        offset += line.len() as u64;
        line.clear();
    }
    overlay(&mut rows, attempt_start, repeats);
    Ok(rows)
}

fn header(line: &[u8]) -> Option<CurveHeader> {
    line.starts_with(b"{")
        .then(|| serde_json::from_slice(line).ok())
        .flatten()
}

/// An attempt that resumed replaces the curve from its first step on. Its rows are the last ones.
fn overlay<T>(rows: &mut Vec<Row<T>>, attempt_start: usize, repeats: Repeats) {
    let (curve, attempt) = rows.split_at_mut(attempt_start);
    if repeats == Repeats::Last {
        attempt.reverse();
    }
    attempt.sort_by_key(|row| row.step);
    if repeats != Repeats::All {
        for at_one_step in attempt.chunk_by_mut(|one, next| one.step == next.step) {
            at_one_step[1..]
                .iter_mut()
                .for_each(|row| row.is_repeat = true);
        }
    }
    if let Some(first) = attempt.first() {
        let replaced = curve.partition_point(|row| row.step < first.step);
        rows.drain(replaced..attempt_start);
    }
}

/// A script may report a step again to add the metrics that it lacked.
fn add_missing_metrics(kept: &mut Report, again: Report) {
    for (name, value) in again.2.into_iter().flat_map(|metrics| *metrics) {
        kept.2.get_or_insert_default().entry(name).or_insert(value);
    }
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

    fn append(&mut self) -> io::Result<()> {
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::space::tests::seeded;

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn a_curve_on_disk_reads_as_a_held_one(
            lines in prop::collection::vec(
                r#"\[[0-5],[0-9](,\{"[ab]":[0-9]\})?\]|\[[0-5],[0-9]\]|\[3,||\{"fresh":(true|false),"repeats":"(first|last|all)"\}"#,
                0..30,
            )
        ) {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, lines.join("\n")).unwrap();
            let mut streamed = Vec::new();
            let curve = Curve::on_disk(file.path().to_owned()).unwrap();
            curve.for_each(|report| streamed.push(report.clone())).unwrap();
            prop_assert_eq!(streamed, parse(lines.join("\n").as_bytes()).unwrap());
        }
    }
}
