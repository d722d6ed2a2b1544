//! Reports from a script that knows nothing of `tune`: read from its output, its TensorBoard files or its log file.
//!
//! Whatever looks like a report is passed on in order, or is counted in a `Doubt` that shows an example.

mod drawings;
mod events;
mod files;
mod findings;
mod followed_file;
mod history;
mod json_text;
mod log_file;
mod matcher;
mod merge;
mod numbers;
mod output;
mod pattern;
mod redraws;
mod rows;
mod tensorboard;
#[cfg(test)]
mod tests;

pub use events::{Stopped, read_records, tagged_values};
pub use files::Baseline;
pub use findings::Findings;
pub use matcher::Matcher;
pub use pattern::Pattern;
pub use rows::{LogColumns, RowParser};

use std::cell::Cell;
use std::path::Path;
use std::time::{Duration, Instant};

use super::logs::PollInterval;
use super::reports::Reports;
use crate::primitives::run_folder;
use crate::wire::{Addendum, Decision, Metrics, Report, ReportSource};
use files::FileSet;
use findings::ReportReader;
use log_file::LogFiles;
use merge::FolderReader;
use output::OutputReader;
use tensorboard::EventFiles;

/// A run that has given no report in this many lines or scalars, and in this time, is told of.
const MANY_LINES: usize = 50;
const QUIET_START: Duration = Duration::from_secs(2);

/// A `ReportSource` other than the socket, ready for use.
pub struct ReportFollower {
    source: SourceKind,
    /// The source has given no run a report, and the user has not been told so.
    is_unproven: Cell<bool>,
}

enum SourceKind {
    Pattern(Pattern),
    Tensorboard(String),
    File {
        glob: String,
        files: FileSet,
        columns: LogColumns,
    },
}

impl ReportFollower {
    pub fn new(source: &ReportSource) -> Result<Option<Self>, String> {
        let source = match source.clone() {
            ReportSource::Socket => return Ok(None),
            ReportSource::Pattern {
                pattern,
                step_pattern,
            } => SourceKind::Pattern(Pattern::new(&pattern, step_pattern.as_deref())?),
            ReportSource::Tensorboard(tag) => SourceKind::Tensorboard(tag),
            ReportSource::File { glob, reward, step } => SourceKind::File {
                files: FileSet::glob(&glob)?,
                glob,
                columns: LogColumns { reward, step },
            },
        };
        Ok(Some(Self {
            source,
            is_unproven: Cell::new(true),
        }))
    }

    fn reader<'a>(&'a self, folder: &'a Path, baseline: Baseline) -> Box<dyn ReportReader + 'a> {
        match &self.source {
            SourceKind::Pattern(pattern) => {
                let log = folder.join(run_folder::LOG);
                Box::new(OutputReader::new(pattern, log, &baseline))
            }
            SourceKind::Tensorboard(tag) => {
                let format = EventFiles::new(tag);
                Box::new(FolderReader::new(
                    format,
                    &FileSet::EventFiles,
                    folder,
                    baseline,
                ))
            }
            SourceKind::File {
                glob,
                files,
                columns,
            } => {
                let format = LogFiles { glob, columns };
                Box::new(FolderReader::new(format, files, folder, baseline))
            }
        }
    }

    /// All that an attempt that has ended printed or logged in its folder.
    pub fn read_stored(&self, folder: &Path, baseline: Baseline) -> Findings {
        let mut reader = self.reader(folder, baseline);
        let mut found = Findings::default();
        while found.unreadable.is_none() && reader.read(true, &mut found) {}
        found
    }

    /// Returns once the attempt is pruned or cannot be read, or is over and all that it wrote has
    /// been read. The value says why there was no report.
    pub async fn follow(
        &self,
        folder: &Path,
        baseline: Baseline,
        reports: &Reports,
        poll: PollInterval,
    ) -> Option<String> {
        let mut reader = self.reader(folder, baseline);
        let hint = self.pass_on(reader.as_mut(), reports, poll).await;
        reports.flush_doubts();
        hint
    }

    async fn pass_on(
        &self,
        reader: &mut dyn ReportReader,
        reports: &Reports,
        mut poll: PollInterval,
    ) -> Option<String> {
        let (began, mut searched) = (Instant::now(), 0);
        let mut first_doubt = None;
        let (mut is_last, mut found_more) = (poll.is_over(), false);
        loop {
            let mut found = Findings::default();
            let has_read = reader.read(is_last, &mut found);
            if !has_read && !is_last {
                reader.idle(reports.next_check(), &mut found);
            }
            first_doubt = first_doubt.or(found.start_up);
            for doubt in found.doubts {
                first_doubt.get_or_insert_with(|| doubt.text.clone());
                reports.doubt(doubt);
            }
            if let Some(cause) = found.unreadable {
                reports.fail(cause);
                return None;
            }
            if pass_on_reports(found.reports, &found.metrics, reports).await != Decision::Continue {
                return None;
            }
            searched += found.searched;
            if reports.any() {
                self.is_unproven.set(false);
            } else if searched >= MANY_LINES
                && began.elapsed() >= QUIET_START
                && self.is_unproven.replace(false)
            {
                reports.tell(Addendum::NothingRead(reader.hint()));
            }
            if has_read {
                found_more = true;
                tokio::task::yield_now().await;
            } else if is_last {
                return (!reports.any()).then(|| first_doubt.unwrap_or_else(|| reader.hint()));
            } else {
                poll.rest(std::mem::take(&mut found_more)).await;
                is_last = poll.is_over();
            }
        }
    }
}

/// The metrics go first, for a verdict on these reports, and again last, since they are the latest.
async fn pass_on_reports(found: Vec<Report>, metrics: &Metrics, reports: &Reports) -> Decision {
    if found.is_empty() && metrics.is_empty() {
        return Decision::Continue;
    }
    let mut turn = reports.turn().await;
    if !found.is_empty() {
        turn.measure(metrics);
    }
    for report in found {
        if turn.pass_on(report).await == Decision::Prune {
            return Decision::Prune;
        }
    }
    turn.measure(metrics);
    Decision::Continue
}
