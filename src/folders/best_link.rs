//! The link `best` in a study directory.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::assessment::{Assessment, representative_run};

const NAME: &str = "best";

/// The link is relative, so that it moves with the study. It is only a convenience, so a file system
/// without links is no error, and anything else of that name is left alone.
pub fn update(dir: &Path, assessment: &Assessment) {
    let run = assessment
        .best()
        .and_then(|best| representative_run(assessment.study, best.trial));
    let target = run.map(|run| PathBuf::from(run.folder()));
    let link = dir.join(NAME);
    let former = fs::read_link(&link).ok();
    if former == target || (former.is_none() && link.exists()) {
        return;
    }
    let fresh = dir.join(".best");
    let _ = fs::remove_file(&fresh);
    let _ = match target {
        Some(target) => symlink(target, &fresh).and_then(|()| fs::rename(&fresh, &link)),
        None => fs::remove_file(&link),
    };
}
