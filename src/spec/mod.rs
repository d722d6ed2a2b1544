//! From a study file's text to a validated `Spec`, and from a `Spec` to a run's command.
//!
//! `document` turns text into a tree whose nodes know their line, and `keys` declares what may stand in that tree.
//! `tables` checks the keys against each other and builds the `Spec`. `invocation` reads all that shapes a run's
//! command, and `launch` fills it in for one run.

mod changes;
mod defaults;
mod document;
pub mod hydra;
mod invocation;
mod keys;
mod keywords;
mod launch;
pub mod limits;
mod model;
mod source;
mod suggestions;
mod tables;
#[cfg(test)]
mod tests;

pub use changes::{Change, Effect};
use document::Document;
pub use document::decode;
pub use invocation::template::without_placeholders;
pub use keys::{Confirm, Keep, Pbt, RunRules, Slurm, Snapshot, json_schema, run_glob};
pub use keywords::{Aggregate, Direction, Mode, PrunerKind, Restarts, SamplerKind, Score};
pub use launch::{OwnSteps, RunFacts};
pub use model::{Hosts, Metric, Pruner, Seeds, Spec, Ssh, SshHost, Task, Tasks};
pub use source::{Defaults, Source, SpecError};
pub use suggestions::{listed, nearest};

impl Source {
    /// The patterns that need an entry in `globs`.
    pub fn glob_patterns(&self) -> Result<Vec<String>, SpecError> {
        Document::new(self).read(|root| {
            let entries = root
                .get("space")
                .into_iter()
                .flat_map(|space| space.entries());
            Ok(entries
                .filter_map(|(_, entry)| entry.get("glob")?.text().ok())
                .collect())
        })
    }

    /// The path of the file whose text belongs in `base_config`.
    pub fn base_config_path(&self) -> Result<Option<String>, SpecError> {
        Document::new(self).read(|root| {
            Ok(root
                .get("args")
                .and_then(|args| args.get("config")?.get("base")?.text().ok()))
        })
    }

    /// Reads the key `dir` even if other keys have errors, so that results can be read while the file is being edited.
    pub fn dir(&self) -> Result<Option<String>, SpecError> {
        Document::new(self).dir()
    }
}

impl Spec {
    /// Reads the `NAME=VALUE` words of `tune add` by the rules of a `[[start]]` table, with values as `--set` takes them.
    pub fn values_to_try(&self, words: &[String]) -> Result<crate::space::Params, String> {
        let mut overrides = Vec::<String>::new();
        for word in words {
            let (name, value) = word
                .split_once('=')
                .ok_or_else(|| format!("`{word}` is not NAME=VALUE"))?;
            let key = format!("'{name}'=");
            if overrides.iter().any(|earlier| earlier.starts_with(&key)) {
                return Err(format!("`{name}` is given twice"));
            }
            overrides.push(key + value);
        }
        let source = Source {
            overrides,
            ..Source::default()
        };
        let values = Document::new(&source)
            .read(|root| Ok(tables::values_to_try(root, &self.space, "value")));
        let without_place = |SpecError(message)| {
            let lines = message
                .trim_start_matches("error: ")
                .lines()
                .filter(|line| !line.starts_with("--> --set"));
            Vec::from_iter(lines).join("\n")
        };
        values
            .map_err(without_place)?
            .map_err(document::Fault::plain)
    }

    pub fn parse(source: &Source) -> Result<Self, SpecError> {
        Document::new(source).read(|root| tables::study(root, source))
    }

    /// As `parse`, and also refuses a study whose runs could not be started. A stored study is never held to that, so
    /// that it can still be read.
    pub fn parse_to_run(source: &Source) -> Result<Self, SpecError> {
        Document::new(source).read(|root| {
            let spec = tables::study(root, source)?;
            tables::check_runnable(root, &spec).map(|()| spec)
        })
    }
}
