//! Completes a folder's kept reports from its output or files, before an attempt resumes it.

use std::fs::File;
use std::io;
use std::path::Path;

use super::follow::ReportFollower;
use super::report_log::{ReportLog, read_attempts};
use crate::primitives::run_folder::REPORTS;
use crate::wire::Report;

/// Adds what the last attempt printed or logged after its agent had died. This must come before
/// the next attempt starts, which may write those files anew.
pub fn catch_up(folder: &Path) -> io::Result<()> {
    let attempts = File::open(folder.join(REPORTS)).map(read_attempts);
    let Some(last) = attempts.unwrap_or_default().pop() else {
        return Ok(());
    };
    if last.is_all_read {
        return Ok(());
    }
    let Ok(Some(follower)) = ReportFollower::new(&last.source) else {
        return Ok(());
    };
    let found = follower.read_stored(folder, last.baseline).reports;
    let known = match last.reports.last() {
        None => 0,
        Some(&Report(step, ..)) => {
            let before = found.iter().take_while(|report| report.0 < step).count();
            let found_at_step = found[before..].iter().take_while(|report| report.0 == step);
            let logged_at_step = last.reports.iter().filter(|report| report.0 == step);
            before + found_at_step.count().min(logged_at_step.count())
        }
    };
    let mut log = ReportLog::open(folder)?;
    for report in &found[known..] {
        log.add(report);
    }
    log.mark_all_read();
    log.write()
}
