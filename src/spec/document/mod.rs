//! A study file's text and its `--set` overrides as one tree, with errors that point back to either.

mod fault;
mod node;
mod overrides;
mod scalars;
mod syntax;
mod text;

pub use fault::{Fault, Parsed, short};
pub use node::{Node, NodeKind};
pub use text::decode;

use super::limits;
use super::source::{Source, SpecError};
use fault::Place;
use toml::de::DeTable;

/// Sets one `KEY=VALUE` that the user never typed, so an error points to the start of the file.
pub fn set_default(root: &mut Node, setting: &str) -> Parsed<()> {
    overrides::apply(root, setting, Place::File(0..0))
}

pub struct Document<'a> {
    source: &'a Source,
    /// The text after `tidy`, which keeps every line where it was so that errors can name it.
    text: String,
}

impl<'a> Document<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self {
            source,
            text: text::tidy(&source.text),
        }
    }

    pub fn read<T>(&self, reader: impl FnOnce(&Node) -> Parsed<T>) -> Result<T, SpecError> {
        self.tree()
            .and_then(|root| reader(&root))
            .map_err(|fault| fault.render(self.source, &self.text))
    }

    /// The key `dir`. Syntax errors are passed over, unless they hide it or leave nothing of a study.
    pub fn dir(&self) -> Result<Option<String>, SpecError> {
        let reader = |root: &Node| root.get("dir").map(Node::filled_text).transpose();
        let (table, errors) = DeTable::parse_recoverable(&self.text);
        let mut table = table.into_inner();
        let line = self.text.lines().find(|line| {
            line.split('=')
                .next()
                .is_some_and(|key| key.trim() == "dir")
        });
        let is_hidden = line.is_some_and(|line| DeTable::parse(line).is_err());
        if !errors.is_empty() && (is_hidden || !table.contains_key("command")) {
            return self.read(reader);
        }
        let table: DeTable = table.remove_entry("dir").into_iter().collect();
        Node::root(&table)
            .and_then(|root| reader(&root))
            .map_err(|fault| fault.render(self.source, &self.text))
    }

    fn tree(&self) -> Parsed<Node> {
        if self.source.text.len() > limits::FILE_BYTES {
            return Err(text::too_large(&self.source.name));
        }
        syntax::check_encoding(&self.text)?;
        let table = DeTable::parse(&self.text)
            .map_err(|error| syntax::explain(&error, &self.source.name, &self.text))?;
        let mut root = Node::root(table.get_ref())?;
        for (index, setting) in self.source.overrides.iter().enumerate() {
            overrides::apply(&mut root, setting, Place::Override(index))?;
        }
        Ok(root)
    }
}
