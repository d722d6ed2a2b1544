//! Every version of the study file and of the code that a study has run, and how each differs from today's.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::primitives::Code;
use crate::space::{Domain, Value};
use crate::spec::{Change, Score, Spec};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Versions {
    /// Oldest first.
    specs: Vec<SpecVersion>,
    /// The digest that each file had when an attempt last named it.
    digests: BTreeMap<String, String>,
    latest_code: Arc<Code>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SpecVersion {
    pub spec: Arc<Spec>,
    /// The keys that differ today and bear on every run's score.
    pub edited_keys: Vec<String>,
    /// One of those edits needed `--accept-changes`, or changed a value of the base config, which is like a constant.
    pub is_incomparable: bool,
    /// Each choice of sets, with a set whose members differ today.
    pub edited_sets: Vec<(String, Value)>,
}

impl Versions {
    /// Every earlier version is compared anew, so that undoing an edit makes its results current again.
    pub fn push(&mut self, today: &Arc<Spec>) {
        for version in &mut self.specs {
            let mut changes = today.changes_from(&version.spec);
            // The best report of a curve depends on which way is better.
            let takes_best = version.spec.metric.score == Score::Best;
            changes.retain(|change| {
                bears_on_scores(change) || (takes_best && change.key == "direction")
            });
            version.is_incomparable = changes
                .iter()
                .any(|change| change.breaking || change.key.starts_with("args.config "));
            version.edited_keys = changes.into_iter().map(|change| change.key).collect();
            version.edited_sets = edited_sets(&version.spec, today);
        }
        let (edited_keys, edited_sets) = Default::default();
        self.specs.push(SpecVersion {
            spec: Arc::clone(today),
            edited_keys,
            is_incomparable: false,
            edited_sets,
        });
    }

    pub fn latest(&self) -> usize {
        self.specs.len() - 1
    }

    pub fn was_edited(&self) -> bool {
        self.specs.len() > 1
    }

    /// Unless there is such a version, all have today's constants.
    pub fn has_incomparable(&self) -> bool {
        self.specs.iter().any(|version| version.is_incomparable)
    }

    pub fn get(&self, version: usize) -> &SpecVersion {
        &self.specs[version]
    }

    /// Most attempts run the same code as the one before, and are made to share its record to save memory.
    pub fn note_code(&mut self, code: &mut Arc<Code>) {
        if *code == self.latest_code {
            *code = Arc::clone(&self.latest_code);
            return;
        }
        self.digests.extend(
            code.files
                .iter()
                .map(|(path, digest)| (path.clone(), digest.clone())),
        );
        self.latest_code = Arc::clone(code);
    }

    /// The files of this code that a later attempt found with other contents.
    pub fn edited_files<'a>(&'a self, code: &'a Code) -> impl Iterator<Item = &'a str> {
        let edited = code
            .files
            .iter()
            .filter(|(path, digest)| self.digests.get(*path) != Some(*digest));
        edited.map(|(path, _)| path.as_str())
    }
}

/// A completed run scores the same however trials are pruned or ordered. It may not with another environment or
/// other arguments, although those edits need no flag.
fn bears_on_scores(change: &Change) -> bool {
    const NEUTRAL: [&str; 5] = [
        "mode",
        "direction",
        "pruner.kind",
        "pruner.min_step",
        "pruner.reduction_factor",
    ];
    const GIVEN_TO_RUNS: [&str; 4] = ["env.", "arg", "run.workdir", "run.prepare"];
    let is_given_to_runs = GIVEN_TO_RUNS
        .iter()
        .any(|start| change.key.starts_with(start));
    is_given_to_runs || (change.breaking && !NEUTRAL.contains(&change.key.as_str()))
}

fn edited_sets(old: &Spec, today: &Spec) -> Vec<(String, Value)> {
    let mut edited = Vec::new();
    for axis in old.space.axes() {
        let now = today
            .space
            .parameter(&axis.name)
            .map(|parameter| &parameter.domain);
        if let (Domain::Sets(before), Some(Domain::Sets(now))) = (&axis.domain, now) {
            let differing = before
                .iter()
                .filter(|(name, members)| now.get(*name).is_some_and(|now| now != *members));
            edited
                .extend(differing.map(|(name, _)| (axis.name.clone(), Value::Text(name.clone()))));
        }
    }
    edited
}
