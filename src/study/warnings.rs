//! The lasting warnings: all that casts doubt on a score that the study still holds.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use super::metrics::named_metrics;
use super::{Run, RunId, Study, TrialId, Warning};

/// A longer list of edits ends with a count.
const MOST_EDITS_NAMED: usize = 6;

impl Study {
    /// Each names its cause, an example, and what settles it. Its text may hold anything that a run printed.
    pub fn warnings(&self) -> Vec<String> {
        let of_edits = [self.warning_of_edits(), self.warning_of_metrics()];
        self.stored_warnings()
            .into_iter()
            .chain(of_edits.into_iter().flatten())
            .collect()
    }

    /// A run that lacks a metric fails, so these completed before an edit named it.
    fn warning_of_metrics(&self) -> Option<String> {
        let rules = &self.spec.metric;
        let runs: Vec<&Run> = self
            .unmeasured_runs(rules)
            .filter(|run| run.is_current(&self.spec))
            .collect();
        let example = runs.first()?;
        let name =
            named_metrics(rules).find(|name| self.last_metrics(example).get(name).is_none())?;
        let (key, consequence) = match rules
            .require
            .iter()
            .any(|condition| condition.names().contains(name))
        {
            true => ("require", "cannot be the best"),
            false => ("also", "may be missing from the Pareto front"),
        };
        Some(format!(
            "trials with a run that gave no value for `{name}` before `[metric] {key}` named it {consequence}: {} in all, \
             such as trial {}; `--fresh` starts the study again",
            runs.iter()
                .map(|run| run.trial)
                .collect::<BTreeSet<_>>()
                .len(),
            example.trial
        ))
    }

    /// A warning lapses with the attempt that caused it, so that correcting a script and running it again clears it.
    fn stored_warnings(&self) -> Vec<String> {
        let mut by_topic: IndexMap<&str, (TrialId, &Warning, u64, BTreeSet<RunId>)> =
            IndexMap::new();
        for run in self.runs.iter().filter(|run| run.is_current(&self.spec)) {
            for warning in self
                .scoring_attempts(run)
                .flat_map(|attempt| &attempt.warnings)
            {
                let (_, _, dropped, runs) = by_topic.entry(&warning.topic).or_insert((
                    run.trial,
                    warning,
                    0,
                    BTreeSet::new(),
                ));
                *dropped = dropped.saturating_add(warning.dropped);
                runs.insert(run.id);
            }
        }
        let worded = |(trial, first, dropped, runs): (TrialId, &Warning, u64, BTreeSet<RunId>)| {
            let extent = match (dropped, runs.len()) {
                (0, 1) => String::new(),
                (0, runs) => format!(" (in {runs} runs)"),
                (1, _) => " (1 report dropped)".to_owned(),
                (_, 1) => format!(" ({dropped} reports dropped)"),
                (_, runs) => format!(" ({dropped} reports dropped in {runs} runs)"),
            };
            format!("trial {trial}: {}{extent}", first.text)
        };
        by_topic.into_values().map(worded).collect()
    }

    fn warning_of_edits(&self) -> Option<String> {
        let results = || {
            self.runs
                .iter()
                .filter(|run| run.is_current(&self.spec) && run.state.ended_well())
        };
        let (mut edits, mut outdated): (IndexSet<String>, Vec<&Run>) = Default::default();
        for run in results() {
            let since = self.edits_since(run);
            outdated.extend((!since.is_empty()).then_some(run));
            edits.extend(since);
        }
        let (example, all) = (outdated.first()?.trial, results().count());
        let mut named: Vec<String> = edits.iter().take(MOST_EDITS_NAMED).cloned().collect();
        named.extend(
            (edits.len() > MOST_EDITS_NAMED)
                .then(|| format!("{} more", edits.len() - MOST_EDITS_NAMED)),
        );
        let consequence = match outdated.len() == all {
            true => "so a run started today may score differently",
            false => {
                "and are ranked beside the later ones, also at rungs, although they may not be comparable"
            }
        };
        Some(format!(
            "{} of {all} results, such as trial {example}'s, are from before a change to {}, {consequence}; `--fresh` \
             starts the study again",
            outdated.len(),
            named.join(", ")
        ))
    }
}
