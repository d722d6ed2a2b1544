//! What the page calls the number that runs report, and how it explains the value that a rung compares.

use std::sync::LazyLock;

use regex::Regex;

use crate::spec::Direction;
use crate::study::{Run, Study};
use crate::view::{results, text};
use crate::wire::ReportSource;

pub fn name(study: &Study) -> String {
    let printed = match &study.spec.metric.source {
        ReportSource::Pattern { pattern, .. } => label_in(pattern),
        _ => None,
    };
    let unnamed = if study.spec.direction == Direction::Maximize {
        "reward"
    } else {
        "score"
    };
    text::printable(
        results::metric_name(study)
            .or(printed.as_deref())
            .unwrap_or(unnamed),
    )
}

/// The word that a pattern expects just before the reward, such as `val_loss` in `val_loss: (?<reward>\S+)`.
pub(super) fn label_in(pattern: &str) -> Option<String> {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\[A-Za-z][*+?]?").expect("a valid regex"));
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"([A-Za-z][\w/@-]*\w)[ '"=:|\\*+?]*\(\?P?<reward>"#).expect("a valid regex")
    });
    Some(LABEL.captures(&ESCAPE.replace_all(pattern, " "))?[1].to_owned())
}

/// Words that say what a run's value at a rung is. The rule is that of `Scorer::rung_value`.
pub fn rung_rule(study: &Study, run: &Run) -> Option<String> {
    Some(
        match (study.ladder_of(run)?.tail_share, study.spec.metric.window) {
            (Some(share), _) => format!(
                "the mean of the last {:.0}% of its reports up to there",
                100.0 * share
            ),
            (None, Some(window @ 2..)) => {
                format!("the mean of its latest {window} reports (`[metric] window`)")
            }
            (None, _) => "its first report at or past the rung".to_owned(),
        },
    )
}
