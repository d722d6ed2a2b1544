//! From a study file's text to a validated `Spec`, and from a `Spec` to a run's command.
//!
//! `document` turns text into a tree whose nodes know their line, `tables` reads each table of that tree, and
//! `invocation` holds all that shapes a run's command.

mod changes;
mod document;
mod invocation;
mod keys;
pub mod limits;
mod model;
mod tables;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use changes::Change;
use document::Document;
pub use document::decode;
pub use invocation::RunFacts;
pub use model::{
    Aggregate, Confirm, Direction, Hosts, Metric, Mode, Pruner, PrunerKind, RunRules, SamplerKind, Score, Seeds, Slurm,
    Spec, Ssh, SshHost, Task, Tasks,
};

/// All that a `Spec` is read from. The journal stores this, since study files stay readable for good.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// The file's name, for messages.
    pub name: String,
    pub text: String,
    /// Each `KEY=VALUE` of `--set`.
    pub overrides: Vec<String>,
    /// The sorted matches of each `glob`.
    pub globs: BTreeMap<String, Vec<String>>,
}

impl Source {
    /// The patterns that need an entry in `globs`.
    pub fn glob_patterns(&self) -> Result<Vec<String>, SpecError> {
        Document::new(self).read(|root| {
            let entries = root.get("space").into_iter().flat_map(|space| space.entries());
            Ok(entries.filter_map(|(_, entry)| entry.get("glob")?.text().ok()).collect())
        })
    }

    /// The key `dir`, whatever is wrong with the others.
    pub fn dir(&self) -> Result<Option<String>, SpecError> {
        Document::new(self).dir()
    }
}

/// Displays as the whole message, from `error:` to the hint.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct SpecError(String);

impl Spec {
    pub fn parse(source: &Source) -> Result<Self, SpecError> {
        Document::new(source).read(|root| tables::study(root, &source.globs))
    }
}
