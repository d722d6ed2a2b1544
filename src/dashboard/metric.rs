//! What the page calls the number that runs report, and how it explains the value that a rung
//! compares.

use crate::spec::Direction;
use crate::study::{Run, Study};
use crate::view::{results, text};

pub fn name(study: &Study) -> String {
    let unnamed = if study.spec.direction == Direction::Maximize {
        "reward"
    } else {
        "score"
    };
    text::printable(results::metric_name(study).unwrap_or(unnamed))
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
