//! Every version of the study file and of the code that a study has run, and how each differs from
//! today's.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::lazy::Lazy;
use crate::primitives::Code;
use crate::space::{Domain, Value};
use crate::spec::{Effect, Spec};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Versions {
    /// Oldest first.
    specs: Vec<Arc<Spec>>,
    /// One for each of `specs`. They are compared with today's, and not with the next one, so that
    /// undoing an edit makes the results from before it current again.
    differences: Lazy<Vec<Lazy<Difference>>>,
    /// The digest that each file had when it was last seen.
    digests: BTreeMap<String, String>,
    /// The files that some run has written over.
    outputs: BTreeSet<String>,
    has_edited_files: bool,
    latest_code: Arc<Code>,
    /// The moment of the last `--accept-changes`.
    pub accepted: Option<Moment>,
    /// The moment at which the study was migrated from an older format.
    pub carried_over: Option<Moment>,
}

/// How today's study file differs from an earlier one, as far as that bears on scores.
#[derive(Clone, Debug)]
pub struct Difference {
    /// The keys that change what runs are given.
    pub given: Vec<String>,
    /// The keys that change how reports are scored.
    pub reading: Vec<String>,
    /// Each choice of sets, with a set whose members differ.
    pub sets: Vec<(String, Value)>,
}

/// The study file and the code at one point of a study, and the attempts that came before it.
#[derive(Clone, Debug, PartialEq)]
pub struct Moment {
    pub version: usize,
    pub digests: BTreeMap<String, String>,
    pub attempts: usize,
}

impl Versions {
    pub fn push(&mut self, today: &Arc<Spec>) {
        self.specs.push(Arc::clone(today));
        self.differences.take();
    }

    pub fn latest(&self) -> usize {
        self.specs.len() - 1
    }

    pub fn spec(&self, version: usize) -> &Spec {
        &self.specs[version]
    }

    /// Whether the study file or a file of the code has ever changed.
    pub fn has_edits(&self) -> bool {
        self.specs.len() > 1 || self.has_edited_files
    }

    pub fn difference(&self, version: usize) -> &Difference {
        let all = self
            .differences
            .get(|| vec![Lazy::default(); self.specs.len()]);
        all[version].get(|| Difference::between(self.spec(version), self.spec(self.latest())))
    }

    pub fn digests(&self) -> &BTreeMap<String, String> {
        &self.digests
    }

    pub fn is_output(&self, path: &str) -> bool {
        self.outputs.contains(path)
    }

    /// Returns whether one of them had been taken for code.
    pub fn note_outputs(&mut self, outputs: &BTreeSet<String>) -> bool {
        let mut was_code = false;
        for path in outputs {
            was_code |= self.digests.remove(path).is_some();
            self.outputs.insert(path.clone());
        }
        was_code
    }

    /// Returns whether a file that was seen before has other contents now.
    pub fn note_digests(&mut self, digests: &BTreeMap<String, String>) -> bool {
        let mut has_changed = false;
        for (path, digest) in digests {
            if self.digests.get(path) != Some(digest) && !self.is_output(path) {
                has_changed |= self.digests.insert(path.clone(), digest.clone()).is_some();
            }
        }
        self.has_edited_files |= has_changed;
        has_changed
    }

    /// Most attempts run the same code as the one before, and share its record to save memory.
    pub fn share(&mut self, code: &mut Arc<Code>) {
        if *code == self.latest_code {
            *code = Arc::clone(&self.latest_code);
        } else {
            self.latest_code = Arc::clone(code);
        }
    }

    pub fn accept(&mut self, attempts: usize) {
        self.accepted = Some(self.moment(attempts));
    }

    pub fn carry_over(&mut self, attempts: usize) {
        self.carried_over = Some(self.moment(attempts));
    }

    fn moment(&self, attempts: usize) -> Moment {
        Moment {
            version: self.latest(),
            digests: self.digests.clone(),
            attempts,
        }
    }
}

impl Difference {
    fn between(old: &Spec, today: &Spec) -> Self {
        let changes = today.changes_from(old);
        let keys_with = |effect: Effect| {
            let chosen = changes.iter().filter(|change| change.effect == effect);
            chosen.map(|change| change.key.clone()).collect()
        };
        Self {
            given: keys_with(Effect::Scores),
            reading: keys_with(Effect::Reading),
            sets: edited_sets(old, today),
        }
    }
}

fn edited_sets(old: &Spec, today: &Spec) -> Vec<(String, Value)> {
    let mut edited = Vec::new();
    for axis in old.space.axes() {
        let now = today
            .space
            .parameter(&axis.name)
            .map(|parameter| &parameter.domain);
        let (Domain::Sets(before), Some(Domain::Sets(now))) = (&axis.domain, now) else {
            continue;
        };
        for (name, members) in before {
            if now.get(name).is_some_and(|now| now != members) {
                edited.push((axis.name.clone(), Value::Text(name.clone())));
            }
        }
    }
    edited
}
