//! A file's values as a tree whose items know where they are written.

use std::collections::HashSet;
use std::ops::Range;

/// An index into a file's items.
pub type ItemId = usize;

#[derive(Clone, Debug, PartialEq)]
pub struct ConfigFile {
    pub(super) text: String,
    pub(super) items: Vec<Item>,
    pub(super) root: ItemId,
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
        }
    }

    pub(super) fn add(&mut self, item: impl Into<Item>) -> ItemId {
        self.items.push(item.into());
        self.items.len() - 1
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

    /// The entries that a table has itself, and not through a merge.
    pub(super) fn own_entries(
        &self,
        table: ItemId,
    ) -> impl DoubleEndedIterator<Item = (&str, ItemId)> {
        let entries = if let Content::Table(entries) = self.content(table) {
            &entries[..]
        } else {
            &[]
        };
        entries
            .iter()
            .filter(|(key, _)| !self.is_merge_key(*key))
            .filter_map(|(key, value)| Some((self.text_of(*key)?, *value)))
    }

    /// The values of a table's `<<` keys.
    pub(super) fn merges(&self, table: ItemId) -> impl DoubleEndedIterator<Item = ItemId> {
        let entries = if let Content::Table(entries) = self.content(table) {
            &entries[..]
        } else {
            &[]
        };
        entries
            .iter()
            .filter(|(key, _)| self.is_merge_key(*key))
            .map(|(_, value)| *value)
    }

    /// A table's entries with those that it merges in, by PyYAML's rules: its own win, then the first of a merged list.
    pub fn entries(&self, table: ItemId) -> indexmap::IndexMap<&str, ItemId> {
        let (mut entries, mut seen, mut open) =
            (indexmap::IndexMap::new(), HashSet::new(), vec![table]);
        while let Some(source) = open.pop() {
            if !seen.insert(self.resolved(source)) {
                continue;
            }
            if let Content::List(sources) = self.content(source) {
                open.extend(sources.iter().rev().filter(|_| source != table));
            }
            // Of two entries with one key, the later counts.
            for (key, value) in self
                .own_entries(source)
                .collect::<indexmap::IndexMap<_, _>>()
            {
                entries.entry(key).or_insert(value);
            }
            open.extend(self.merges(source));
        }
        entries
    }
}
