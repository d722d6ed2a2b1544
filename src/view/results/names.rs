//! What a study and its metric are called in a table, a figure or a page.

use std::path::Path;

use crate::study::Study;
use crate::wire::ReportSource;

/// The name of the study directory, or of the folder around it when that says more, as for `cartpole/study.tune`.
pub fn study_name(dir: &Path) -> String {
    let stem = dir.file_stem().unwrap_or_default();
    let folder = dir
        .parent()
        .and_then(Path::file_name)
        .filter(|_| stem == "study");
    folder.unwrap_or(stem).to_string_lossy().into_owned()
}

/// The name under which the script logs its reward, if the study file gives one.
pub fn metric_name(study: &Study) -> Option<&str> {
    match &study.spec.metric.source {
        ReportSource::Tensorboard(name) | ReportSource::File { reward: name, .. } => Some(name),
        _ => None,
    }
}
