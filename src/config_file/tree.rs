//! A file's values as a tree whose items know where they are written.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;

/// An index into a file's items.
pub type ItemId = usize;

#[derive(Clone, Debug, PartialEq)]
pub struct ConfigFile {
    pub(super) text: String,
    pub(super) items: Vec<Item>,
    pub(super) root: ItemId,
    /// Finds a key without a look at every other. Small tables have none, and are searched.
    pub(super) indices: HashMap<ItemId, Arc<TableIndex>>,
}

const LARGEST_TABLE_WITHOUT_INDEX: usize = 16;

/// Positions among a table's entries.
#[derive(Debug, Default, PartialEq)]
pub(super) struct TableIndex {
    keys: HashMap<String, usize>,
    merges: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub key: ItemId,
    pub value: ItemId,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Item {
    pub content: Content,
    /// The bytes that a new value replaces, with the anchor and the tag. It is `None` if there is no such place.
    pub place: Option<Range<usize>>,
    pub anchor: Option<String>,
    /// As it is written.
    pub tag: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// Only plain text can be a number, a boolean or null.
    Scalar {
        text: String,
        is_plain: bool,
    },
    List(Vec<ItemId>),
    /// Each key with its value, as written, so with YAML's merge key `<<`.
    Table(Vec<(ItemId, ItemId)>),
    /// It never leads back to itself.
    Alias(ItemId),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct SyntaxError {
    pub line: usize,
    pub cause: String,
}

impl From<Content> for Item {
    fn from(content: Content) -> Self {
        Self {
            content,
            place: None,
            anchor: None,
            tag: None,
        }
    }
}

impl ConfigFile {
    pub(super) fn new(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            items: Vec::new(),
            root: 0,
            indices: HashMap::new(),
        }
    }

    pub(super) fn add(&mut self, item: impl Into<Item>) -> ItemId {
        self.items.push(item.into());
        let id = self.items.len() - 1;
        if matches!(&self.items[id].content, Content::Table(entries) if entries.len() > LARGEST_TABLE_WITHOUT_INDEX)
        {
            self.indices.insert(id, Arc::new(self.index_of(id)));
        }
        id
    }

    fn index_of(&self, table: ItemId) -> TableIndex {
        let mut index = TableIndex::default();
        for (position, (key, _)) in self.written_entries(table).iter().enumerate() {
            if self.is_merge_key(*key) {
                index.merges.push(position);
            } else if let Some(text) = self.text_of(*key) {
                index.keys.insert(text.to_owned(), position);
            }
        }
        index
    }

    pub fn root(&self) -> ItemId {
        self.root
    }

    /// The item itself, or the one that it is an alias of.
    pub(super) fn resolved(&self, mut id: ItemId) -> ItemId {
        while let Content::Alias(target) = self.items[id].content {
            id = target;
        }
        id
    }

    /// It is never an alias.
    pub fn content(&self, id: ItemId) -> &Content {
        &self.items[self.resolved(id)].content
    }

    pub fn tag_of(&self, id: ItemId) -> Option<&str> {
        self.items[self.resolved(id)].tag.as_deref()
    }

    pub fn text_of(&self, id: ItemId) -> Option<&str> {
        if let Content::Scalar { text, .. } = self.content(id) {
            Some(text)
        } else {
            None
        }
    }

    pub(super) fn is_merge_key(&self, id: ItemId) -> bool {
        matches!(self.content(id), Content::Scalar { text, is_plain: true } if text == "<<")
    }

    fn written_entries(&self, table: ItemId) -> &[(ItemId, ItemId)] {
        match self.content(table) {
            Content::Table(entries) => entries,
            _ => &[],
        }
    }

    /// The entry that a table has itself, and not through a merge. Of two, the later counts.
    pub(super) fn own_entry(&self, table: ItemId, wanted: &str) -> Option<Entry> {
        let entries = self.written_entries(table);
        let position = match self.indices.get(&self.resolved(table)) {
            Some(index) => *index.keys.get(wanted)?,
            None => entries.iter().rposition(|(key, _)| {
                self.text_of(*key) == Some(wanted) && !self.is_merge_key(*key)
            })?,
        };
        let (key, value) = entries[position];
        Some(Entry { key, value })
    }

    /// The values of a table's `<<` keys.
    pub(super) fn merges(&self, table: ItemId) -> Vec<ItemId> {
        let entries = self.written_entries(table);
        if let Some(index) = self.indices.get(&self.resolved(table)) {
            return index.merges.iter().map(|at| entries[*at].1).collect();
        }
        let merges = entries.iter().filter(|(key, _)| self.is_merge_key(*key));
        merges.map(|(_, value)| *value).collect()
    }

    /// A table and those that it merges in, in the order in which PyYAML lets their entries win.
    fn sources(&self, table: ItemId) -> Vec<ItemId> {
        let (mut sources, mut seen, mut open) = (Vec::new(), HashSet::new(), vec![table]);
        while let Some(source) = open.pop() {
            if !seen.insert(self.resolved(source)) {
                continue;
            }
            match self.content(source) {
                Content::List(merged) if source != table => open.extend(merged.iter().rev()),
                _ => sources.push(source),
            }
            open.extend(self.merges(source));
        }
        sources
    }

    /// The entry that a table has itself or through a merge.
    pub(super) fn entry(&self, table: ItemId, key: &str) -> Option<Entry> {
        self.sources(table)
            .into_iter()
            .find_map(|source| self.own_entry(source, key))
    }

    /// A table's entries with those that it merges in.
    pub fn entries(&self, table: ItemId) -> IndexMap<&str, ItemId> {
        let mut entries = IndexMap::new();
        for source in self.sources(table) {
            let own: IndexMap<&str, ItemId> = self
                .written_entries(source)
                .iter()
                .filter(|(key, _)| !self.is_merge_key(*key))
                .filter_map(|(key, value)| Some((self.text_of(*key)?, *value)))
                .collect();
            for (key, value) in own {
                entries.entry(key).or_insert(value);
            }
        }
        entries
    }

    /// Every scalar, keys too.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.items.iter().filter_map(|item| match &item.content {
            Content::Scalar { text, .. } => Some(text.as_str()),
            _ => None,
        })
    }

    /// Each key that has a scalar, with that scalar, at any depth.
    pub fn named_texts(&self) -> impl Iterator<Item = (&str, &str)> {
        let tables = self.items.iter().filter_map(|item| match &item.content {
            Content::Table(entries) => Some(entries),
            _ => None,
        });
        tables
            .flatten()
            .filter_map(|(key, value)| self.text_of(*key).zip(self.text_of(*value)))
    }
}
