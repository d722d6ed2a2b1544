//! Reports from a script that knows nothing of `tune`: read from its output, or from its TensorBoard event files.

mod events;
mod pattern;
mod tensorboard;
#[cfg(test)]
mod tests;

pub use events::{Scalars, Stopped};
pub use pattern::{Matcher, Pattern};
pub use tensorboard::{OldFile, old_files};

use std::path::Path;

use super::logs::{self, Growing, Pace};
use super::reports::{Hears, Reports};
use super::supervisor::Beginning;
use crate::wire::{Decision, Report, ReportSource};

/// As much of a file as one run gets through before the others have a turn.
const TURN_BYTES: usize = 64 * 1024;

/// A `ReportSource` other than the socket, ready for use.
pub enum Source {
    Pattern(Pattern),
    Tensorboard(String),
}

trait Reader {
    /// Reads a little further, and returns whether there was anything to read. `is_last` says that no more will come.
    fn read(&mut self, is_last: bool, found: &mut Vec<Report>) -> bool;

    /// Why nothing was found.
    fn hint(&self) -> String;
}

impl Source {
    pub fn new(source: &ReportSource) -> Result<Option<Self>, String> {
        Ok(match source {
            ReportSource::Socket | ReportSource::File { .. } => None,
            ReportSource::Pattern { pattern, .. } => Some(Self::Pattern(Pattern::new(pattern)?)),
            ReportSource::Tensorboard(tag) => Some(Self::Tensorboard(tag.clone())),
        })
    }

    /// Returns once the attempt is pruned, or is over and all that it wrote has been read. The value is a hint.
    pub async fn follow(&self, folder: &Path, beginning: Beginning, reports: &Reports, pace: Pace) -> Option<String> {
        match self {
            Self::Pattern(pattern) => {
                let log = Growing { path: folder.join(logs::NAME), offset: beginning.log_offset };
                follow(pattern::LogReader::new(pattern, log), reports, pace).await
            }
            Self::Tensorboard(tag) => {
                follow(tensorboard::FolderReader::new(tag, folder, beginning.event_files), reports, pace).await
            }
        }
    }
}

async fn follow(mut reader: impl Reader, reports: &Reports, mut pace: Pace) -> Option<String> {
    let mut found = Vec::new();
    let mut last_step = None;
    loop {
        let (is_last, mut found_more) = (pace.is_over(), false);
        while reader.read(is_last, &mut found) {
            found_more = true;
            let mut turn = reports.turn().await;
            // A progress bar shows one step many times, and only its first value counts.
            for report in found.drain(..).filter(|report| last_step.replace(report.0) != Some(report.0)) {
                if turn.report(report, Hears::No).await.decision != Decision::Continue {
                    return None;
                }
            }
            drop(turn);
            tokio::task::yield_now().await;
        }
        if is_last {
            return (!reports.any()).then(|| reader.hint());
        }
        pace.rest(found_more).await;
    }
}
