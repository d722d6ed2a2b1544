//! What a study and its metric are called in a table, a figure or a page.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::study::Study;
use crate::wire::ReportSource;

/// The name of the study directory, or of the folder around it when that says more, as for `cartpole/study.tune`.
pub fn study_name(dir: &Path) -> String {
    let stem = dir.file_stem().unwrap_or_default();
    let name = match dir.parent().and_then(Path::file_name) {
        Some(folder) if stem == "study" => folder,
        _ => stem,
    };
    name.to_string_lossy().into_owned()
}

/// The name under which the script prints or logs its reward, if the study file shows one.
pub fn metric_name(study: &Study) -> Option<&str> {
    match &study.spec.metric.source {
        ReportSource::Tensorboard(name) | ReportSource::File { reward: name, .. } => Some(name),
        ReportSource::Pattern { pattern, .. } => label_in(pattern),
        ReportSource::Socket => None,
    }
}

/// The word that a pattern expects just before the reward: `val_loss` in `val_loss: (?<reward>\S+)`.
fn label_in(pattern: &str) -> Option<&str> {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        let escape = r"\\[A-Za-z]";
        let name = r"[A-Za-z][\w/@-]*\w";
        let between = format!(r#"(?:{escape}|[ '"=:|\\*+?\[])*"#);
        Regex::new(&format!(r"(?:{escape})?({name}){between}\(\?P?<reward>"))
            .expect("a valid regex")
    });
    Some(LABEL.captures(pattern)?.get(1)?.as_str())
}
