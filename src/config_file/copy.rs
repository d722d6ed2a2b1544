//! Writes a copy of a file with new values at some paths, as a careful person would edit it.
//!
//! A value that is set where it is written keeps its anchor, so its aliases follow it. One that is reached through an
//! alias or a merge gets an entry of its own there, and the anchor's other users keep theirs.

use std::collections::{BTreeSet, HashMap};

use super::format::Format;
use super::paths::KeyPath;
use super::tree::{ConfigFile, Content, Entry, Item, ItemId};
use crate::space::Value;
use crate::wire::Text;

/// Writing out what aliases stand for can multiply it, so that stops at this many bytes or levels.
const MOST_BYTES: usize = 16 << 20;
const MOST_LEVELS: usize = 256;

#[derive(Clone, Debug)]
pub enum NewValue {
    Value(Value),
    Text(Text),
    /// Text that is a number once its holes are filled.
    Number(Text),
}

struct Editor<'a> {
    file: ConfigFile,
    values: HashMap<ItemId, &'a NewValue>,
    changed: BTreeSet<ItemId>,
    /// For a table, the one that has been put first among its merges, to hold the entries that override the others'.
    overrides: HashMap<ItemId, ItemId>,
    written_bytes: usize,
}

impl ConfigFile {
    /// It is `None` if one of these values is written in a way that leaves no place for another.
    pub fn copy_with(&self, settings: &[(&KeyPath, NewValue)]) -> Option<Text> {
        let (values, changed, overrides) = Default::default();
        let mut editor = Editor {
            file: self.clone(),
            values,
            changed,
            overrides,
            written_bytes: 0,
        };
        settings
            .iter()
            .try_for_each(|(path, value)| editor.set(path, value))?;
        let in_the_text = editor.changed.iter().filter(|id| **id < self.items.len());
        let mut places = in_the_text
            .map(|id| Some((self.items[*id].place.clone()?, *id)))
            .collect::<Option<Vec<_>>>()?;
        places.sort_by_key(|(place, _)| place.start);
        let (mut copy, mut copied) = (Text::default(), 0);
        for (place, id) in places {
            let before = self.text.get(copied..place.start)?;
            let space = if before.ends_with(':') { " " } else { "" };
            let anchor = self.items[id]
                .anchor
                .as_ref()
                .map(|name| format!("&{name} "))
                .unwrap_or_default();
            copy.append(Text::literal(format!("{before}{space}{anchor}")));
            editor.write(id, 0, &mut copy)?;
            copied = place.end;
        }
        copy.append(Text::literal(self.text.get(copied..)?));
        Some(copy)
    }

    /// Whether a copy with values at all these paths reads back with them there. That rules out the rare layouts that
    /// splicing would break, such as a replaced list that holds an anchor.
    pub fn can_set(&self, paths: &[&KeyPath], format: Format) -> bool {
        let marker = |index: usize| format!("value {index}");
        let marked = |(index, path)| (path, NewValue::Value(Value::Text(marker(index))));
        let copy = self.copy_with(
            &paths
                .iter()
                .copied()
                .enumerate()
                .map(marked)
                .collect::<Vec<_>>(),
        );
        let Some(copy) = copy.and_then(|copy| format.parse(copy.as_literal()?).ok()) else {
            return false;
        };
        let found = |path: &KeyPath| {
            copy.text_of(
                path.iter()
                    .try_fold(copy.root, |id, key| copy.child(id, key))?,
            )
        };
        paths
            .iter()
            .enumerate()
            .all(|(index, path)| found(path) == Some(&marker(index)))
    }
}

impl<'a> Editor<'a> {
    fn set(&mut self, path: &KeyPath, value: &'a NewValue) -> Option<()> {
        let mut id = self.file.root;
        for key in path {
            if self.file.resolved(id) != id {
                self.write_out_alias(id);
            }
            id = match (self.own_entry(id, key), self.file.content(id)) {
                (Some(child), _) => child,
                (None, Content::List(_)) => self.file.child(id, key)?,
                (None, _) => self.override_merged_entry(id, key)?,
            };
        }
        self.values.insert(id, value);
        self.changed.insert(id);
        Some(())
    }

    fn own_entry(&self, table: ItemId, key: &str) -> Option<ItemId> {
        Some(self.file.own_entry(table, key)?.value)
    }

    fn alias_of(&mut self, id: ItemId) -> ItemId {
        self.file.add(Content::Alias(id))
    }

    /// Puts a list or table of aliases in place of an alias of one, so that its entries can be changed one by one.
    fn write_out_alias(&mut self, id: ItemId) {
        let target = self.file.resolved(id);
        let Item { content, tag, .. } = self.file.items[target].clone();
        if let Some(index) = self.file.indices.get(&target).cloned() {
            self.file.indices.insert(id, index);
        }
        self.file.items[id].content = match content {
            Content::List(items) => {
                Content::List(items.into_iter().map(|item| self.alias_of(item)).collect())
            }
            Content::Table(entries) => Content::Table(
                entries
                    .into_iter()
                    .map(|(key, value)| (key, self.alias_of(value)))
                    .collect(),
            ),
            other => other,
        };
        self.file.items[id].tag = tag;
        self.changed.insert(id);
    }

    /// Turns `<<: *base` into `<<: [{key: …}, *base]`, which needs no new line in the file.
    fn override_merged_entry(&mut self, table: ItemId, key: &str) -> Option<ItemId> {
        if let Some(earlier) = self
            .overrides
            .get(&table)
            .and_then(|overrides| self.own_entry(*overrides, key))
        {
            return Some(earlier);
        }
        // The key stays as the merged table writes it, since `1` and `"1"` are different keys.
        let Entry { key, value } = self.file.entry(table, key)?;
        let value = self.alias_of(value);
        if !self.overrides.contains_key(&table) {
            let merge = self
                .file
                .merges(table)
                .pop()
                .filter(|merge| self.file.items[*merge].anchor.is_none())?;
            let mut sources = match self.file.content(merge).clone() {
                Content::List(sources) => sources,
                _ => vec![self.file.add(self.file.items[merge].clone())],
            };
            sources.insert(0, self.file.add(Content::Table(Vec::new())));
            self.overrides.insert(table, sources[0]);
            self.file.items[merge].content = Content::List(sources);
            self.file.indices.remove(&merge);
            self.changed.insert(merge);
        }
        if let Content::Table(entries) = &mut self.file.items[self.overrides[&table]].content {
            entries.push((key, value));
        }
        Some(value)
    }

    /// Writes an item on one line, in YAML's flow style. Inside it, whatever has an anchor is written as an alias.
    fn write(&mut self, id: ItemId, level: usize, output: &mut Text) -> Option<()> {
        let Item {
            content,
            anchor,
            tag,
            ..
        } = self.file.items[id].clone();
        self.written_bytes += 16
            + if let Content::Scalar { text, .. } = &content {
                text.len()
            } else {
                0
            };
        if level > MOST_LEVELS || self.written_bytes > MOST_BYTES {
            return None;
        }
        let literal = |output: &mut Text, text: &str| output.append(Text::literal(text));
        if let Some(name) = anchor.filter(|_| level > 0) {
            literal(output, &format!("*{name} "));
            return Some(());
        }
        let value = self.values.get(&id);
        if let Some(tag) = tag
            .as_ref()
            .filter(|tag| value.is_none_or(|value| keeps_tag(tag, &content, value)))
        {
            literal(output, &format!("{tag} "));
        }
        let (brackets, entries): (_, Vec<_>) = match (value, content) {
            (Some(value), _) => {
                output.append(spelled(value));
                return Some(());
            }
            (_, Content::Alias(target)) => return self.write(target, level + 1, output),
            (_, Content::Scalar { text, is_plain }) => {
                output.append(in_flow(&text, is_plain, tag.is_some()));
                return Some(());
            }
            (_, Content::List(items)) => (
                ["[", "]"],
                items.into_iter().map(|item| (None, item)).collect(),
            ),
            (_, Content::Table(entries)) => (
                ["{", "}"],
                entries
                    .into_iter()
                    .map(|(key, value)| (Some(key), value))
                    .collect(),
            ),
        };
        literal(output, brackets[0]);
        for (position, (key, value)) in entries.into_iter().enumerate() {
            literal(output, if position == 0 { "" } else { ", " });
            if let Some(key) = key {
                self.write(key, level + 1, output)?;
                literal(output, ": ");
            }
            self.write(value, level + 1, output)?;
        }
        literal(output, brackets[1]);
        Some(())
    }
}

/// `!!python/tuple` suits another list and `!include` another text, but `!!float` may not suit the new value.
/// A tag with nothing after it, such as `!PLACEHOLDER`, is itself the value that is replaced.
fn keeps_tag(tag: &str, old: &Content, new: &NewValue) -> bool {
    match (old, new) {
        (Content::List(_), NewValue::Value(Value::List(_))) => true,
        (Content::Scalar { text, .. }, NewValue::Text(_) | NewValue::Value(Value::Text(_))) => {
            !tag.starts_with("!!") && !text.is_empty()
        }
        _ => false,
    }
}

/// Plain text that has a sign of the flow style in it can only be a string, so quotes do not change what it means.
fn in_flow(text: &str, is_plain: bool, has_tag: bool) -> Text {
    match text {
        "" if is_plain && !has_tag => Text::literal("null"),
        _ if is_plain
            && !text.is_empty()
            && !text.starts_with(':')
            && !text.contains([',', '[', ']', '{', '}', '?', '\n']) =>
        {
            Text::literal(text)
        }
        _ => Text::literal(text).double_quoted(),
    }
}

/// YAML, JSON and TOML all read these spellings, but for TOML's lack of a null.
fn spelled(value: &NewValue) -> Text {
    match value {
        NewValue::Number(text) => text.clone(),
        NewValue::Text(text) => text.clone().double_quoted(),
        NewValue::Value(Value::Text(text)) => Text::literal(text).double_quoted(),
        NewValue::Value(Value::List(items)) => {
            let item =
                |item: &Value| spelled(&NewValue::Value(item.clone())).fill(&|_| String::new());
            Text::literal(format!(
                "[{}]",
                items.iter().map(item).collect::<Vec<_>>().join(", ")
            ))
        }
        NewValue::Value(other) => Text::literal(other.to_string()),
    }
}
