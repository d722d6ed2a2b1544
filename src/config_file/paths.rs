//! Dotted paths into a file: `optim.lr`, and `layers.0.width` for an item of a list.

use indexmap::IndexMap;

use super::tree::{ConfigFile, Content, ItemId};

/// Listing a file's paths stops at this many bytes, since aliases can multiply them without bound.
const LISTED_BYTES: usize = 4 << 20;

/// The keys and indices that lead to a value. A key may itself hold dots.
pub type KeyPath = Vec<String>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PathError {
    Missing,
    /// It names a table that has entries, all of which a single value would remove.
    IsTable,
}

impl ConfigFile {
    pub fn find(&self, dotted: &str) -> Result<KeyPath, PathError> {
        let (mut path, mut id, mut rest) = (KeyPath::new(), self.root, dotted);
        loop {
            // The longest key that the path can go on with is taken.
            let dots = rest.rmatch_indices('.').map(|(at, _)| at);
            let (key, child) = std::iter::once(rest.len())
                .chain(dots)
                .find_map(|end| Some((&rest[..end], self.child(id, &rest[..end])?)))
                .ok_or(PathError::Missing)?;
            let after = rest.get(key.len() + 1..);
            path.push(key.to_owned());
            match (after, self.content(child)) {
                (Some(after), _) => (id, rest) = (child, after),
                (None, Content::Table(entries)) if !entries.is_empty() => {
                    return Err(PathError::IsTable);
                }
                (None, _) => return Ok(path),
            }
        }
    }

    /// The dotted paths of its values, the shallowest first.
    pub fn paths(&self) -> Vec<String> {
        let (mut found, mut next, mut bytes) = (vec![(String::new(), self.root)], 0, 0);
        while let Some((path, id)) = found.get(next).filter(|_| bytes < LISTED_BYTES).cloned() {
            for (key, child) in self.children(id) {
                bytes += path.len() + key.len() + size_of::<(String, ItemId)>();
                found.extend((bytes < LISTED_BYTES).then(|| (joined(&path, &key), child)));
            }
            next += 1;
        }
        found
            .into_iter()
            .filter(|(_, id)| !matches!(self.content(*id), Content::Table(_)))
            .map(|(path, _)| path)
            .collect()
    }

    /// Each scalar and alias with its dotted path, in one spelling. Two files that differ only in their comments and
    /// their layout have the same.
    pub fn written_values(&self) -> IndexMap<String, String> {
        let (mut values, mut open) = (IndexMap::new(), vec![(String::new(), self.root)]);
        while let Some((path, id)) = open.pop() {
            let item = &self.items[id];
            let (own, children) = match &item.content {
                Content::Scalar {
                    text,
                    is_plain: true,
                } => (text.clone(), vec![]),
                Content::Scalar { text, .. } => (format!("{text:?}"), vec![]),
                Content::Alias(target) => (
                    format!(
                        "*{}",
                        self.items[*target].anchor.as_deref().unwrap_or_default()
                    ),
                    vec![],
                ),
                Content::List(items) => (
                    if items.is_empty() { "[]" } else { "" }.to_owned(),
                    self.children(id),
                ),
                Content::Table(entries) => {
                    let named = entries
                        .iter()
                        .map(|(key, value)| (self.text_of(*key).unwrap_or("?").to_owned(), *value));
                    (
                        if entries.is_empty() { "{}" } else { "" }.to_owned(),
                        named.collect(),
                    )
                }
            };
            let anchor = item.anchor.iter().map(|name| format!("&{name} "));
            let spelled: String = anchor
                .chain(item.tag.iter().map(|tag| format!("{tag} ")))
                .chain([own])
                .collect();
            open.extend(
                children
                    .iter()
                    .rev()
                    .map(|(key, child)| (joined(&path, key), *child)),
            );
            if children.is_empty() || !spelled.is_empty() {
                values.insert(path, spelled);
            }
        }
        values
    }

    pub(super) fn children(&self, id: ItemId) -> Vec<(String, ItemId)> {
        match self.content(id) {
            Content::List(items) => items
                .iter()
                .enumerate()
                .map(|(index, item)| (index.to_string(), *item))
                .collect(),
            _ => self
                .entries(id)
                .into_iter()
                .map(|(key, value)| (key.to_owned(), value))
                .collect(),
        }
    }

    pub(super) fn child(&self, id: ItemId, key: &str) -> Option<ItemId> {
        match self.content(id) {
            // `01` must not be a second name of item 1.
            Content::List(items) => match key.parse::<usize>() {
                Ok(index) if index.to_string() == key => items.get(index).copied(),
                _ => None,
            },
            _ => Some(self.entry(id, key)?.value),
        }
    }
}

fn joined(path: &str, key: &str) -> String {
    if path.is_empty() {
        key.to_owned()
    } else {
        format!("{path}.{key}")
    }
}
