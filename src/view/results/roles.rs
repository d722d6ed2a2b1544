//! What the finalists of a study are called, in a table or a figure that compares them.

use indexmap::IndexMap;

use crate::assessment::{Assessment, Row};
use crate::study::{Origin, Trial, TrialId};

/// Without a confirmation, this many leaders stand for the finalists.
const LEADERS: usize = 3;

/// `best`, then `baseline`, then the other finalists by rank, such as `trial 7`.
pub fn of(assessment: &Assessment) -> IndexMap<TrialId, String> {
    let study = assessment.study;
    let is_start = |trial: &&Trial| trial.origin == Origin::Start && !trial.superseded;
    let starts = Vec::from_iter(study.trials.iter().filter(is_start).map(|trial| trial.id));
    let baselines = starts.iter().map(|trial| assessment.row_of(*trial));
    let ranked = assessment.ranked();
    let is_confirmed = |row: &&Row| row.confirmed.is_some();
    let mut finalists = Vec::from_iter(ranked.iter().filter(is_confirmed));
    if finalists.is_empty() {
        finalists.extend(ranked.iter().take(LEADERS));
    }
    let label = |row: &Row| {
        let is_best = row.rank().is_some() && row.trial.id == ranked[0].trial.id;
        let is_baseline = starts.contains(&row.trial.id);
        match (is_best, is_baseline, starts.len()) {
            (true, true, _) => "best (baseline)".to_owned(),
            (true, false, _) => "best".to_owned(),
            (false, true, 1) => "baseline".to_owned(),
            (false, true, _) => format!("baseline (trial {})", row.trial.id),
            (false, false, _) => format!("trial {}", row.trial.id),
        }
    };
    let mut roles = IndexMap::new();
    for row in ranked.first().into_iter().chain(baselines).chain(finalists) {
        roles.extend(row.trials.iter().map(|trial| (trial.id, label(row))));
    }
    roles
}
