//! Reports from a script that knows nothing of `tune`: read from its output, its TensorBoard files or its log file.
//!
//! Whatever looks like a report is passed on in order, or is counted in a `Doubt` that shows an example.

mod drawings;
mod events;
mod files;
mod findings;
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

use std::path::Path;

use super::logs::PollInterval;
use super::reports::Reports;
use crate::primitives::run_folder;
use crate::wire::{Decision, ReportSource};
use files::FileSet;
use findings::ReportReader;
use log_file::LogFiles;
use merge::FolderReader;
use output::OutputReader;
use tensorboard::EventFiles;

/// A `ReportSource` other than the socket, ready for use.
pub struct ReportFollower(SourceKind);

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
        Ok(Some(Self(match source.clone() {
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
        })))
    }

    /// Returns once the attempt is pruned or cannot be read, or is over and all that it wrote has been read. The value
    /// says why there was no report.
    pub async fn follow(
        &self,
        folder: &Path,
        baseline: Baseline,
        reports: &Reports,
        poll: PollInterval,
    ) -> Option<String> {
        let hint = match &self.0 {
            SourceKind::Pattern(pattern) => {
                follow(
                    OutputReader::new(pattern, folder.join(run_folder::LOG), &baseline),
                    reports,
                    poll,
                )
                .await
            }
            SourceKind::Tensorboard(tag) => {
                follow(
                    FolderReader::new(EventFiles::new(tag), &FileSet::EventFiles, folder, baseline),
                    reports,
                    poll,
                )
                .await
            }
            SourceKind::File {
                glob,
                files,
                columns,
            } => {
                follow(
                    FolderReader::new(LogFiles { glob, columns }, files, folder, baseline),
                    reports,
                    poll,
                )
                .await
            }
        };
        reports.flush_doubts();
        hint
    }
}

async fn follow(
    mut reader: impl ReportReader,
    reports: &Reports,
    mut poll: PollInterval,
) -> Option<String> {
    let mut first_doubt = None;
    let (mut is_last, mut found_more) = (poll.is_over(), false);
    loop {
        let mut found = Findings::default();
        let has_read = reader.read(is_last, &mut found);
        if !has_read && !is_last {
            reader.idle(reports.next_check(), &mut found);
        }
        for doubt in found.doubts {
            first_doubt.get_or_insert_with(|| doubt.text.clone());
            reports.doubt(doubt);
        }
        if let Some(cause) = found.unreadable {
            reports.fail(cause);
            return None;
        }
        if !found.reports.is_empty() {
            let mut turn = reports.turn().await;
            for report in found.reports {
                if turn.pass_on(report).await != Decision::Continue {
                    return None;
                }
            }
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
