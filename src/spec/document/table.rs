//! A table whose keys are known, and the error for one that is not.

use super::fault::{Fault, Read, short};
use super::node::Node;
use crate::spec::keys::{self, Keys};

/// A table that may be absent, and then has no keys.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub node: Option<&'a Node>,
}

impl<'a> Table<'a> {
    pub fn get(self, key: &str) -> Option<&'a Node> {
        self.node?.get(key)
    }

    pub fn read<T>(self, key: &str, reader: impl FnOnce(&'a Node) -> Read<T>) -> Read<Option<T>> {
        self.get(key).map(reader).transpose()
    }

    pub fn table(self, key: &str, known: Keys) -> Read<Self> {
        self.get(key).map_or(Ok(Self { node: None }), |node| node.table(known))
    }

    /// The entries of a table whose keys the user chooses.
    pub fn entries_of(self, key: &str) -> Read<Vec<(&'a str, &'a Node)>> {
        Ok(self.read(key, Node::named_entries)?.unwrap_or_default())
    }

    pub fn refuse_both(self, one: &str, other: &str) -> Read<()> {
        match (self.get(one), self.get(other)) {
            (Some(one), Some(other)) => {
                Err(other.key_fault(format!("give `{}` or `{}`, not both", one.name(), other.name())))
            }
            _ => Ok(()),
        }
    }
}

impl Node {
    pub fn table(&self, known: &[&str]) -> Read<Table<'_>> {
        if !self.is_table() {
            let hint = format!("write `[{}]` on a line of its own, then {}", self.name(), keys::listed(known.to_vec()));
            return Err(self.must_be("a table").hint(hint));
        }
        match self.entries().find(|(key, _)| !known.contains(key)) {
            Some((key, node)) => Err(self.unknown_key(key, node, known)),
            None => Ok(Table { node: Some(self) }),
        }
    }

    pub fn named_entries(&self) -> Read<Vec<(&str, &Self)>> {
        if self.is_table() { Ok(self.entries().collect()) } else { Err(self.must_be("a table")) }
    }

    fn unknown_key(&self, key: &str, node: &Self, known: &[&str]) -> Fault {
        let home = keys::TABLES.iter().find(|(_, keys)| keys.contains(&key)).map(|(table, _)| table);
        let nearest = keys::nearest(key, known.iter().copied());
        let is_slip = nearest.is_some_and(|nearest| strsim::damerau_levenshtein(key, nearest) <= 1);
        let hint = match (nearest, home) {
            _ if keys::STUDY.contains(&key) && !is_slip => format!("`{key}` belongs above the first table"),
            (_, Some(table)) if !is_slip => format!("`{key}` belongs in `[{table}]`"),
            (Some(nearest), _) => format!("did you mean `{nearest}`?"),
            (None, _) => format!("expected {}", keys::listed(known.iter().copied())),
        };
        let within = if self.name().is_empty() { String::new() } else { format!(" in `{}`", self.name()) };
        node.key_fault(format!("unknown key `{}`{within}", short(key))).hint(hint)
    }
}
