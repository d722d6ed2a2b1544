//! Applies one `--set KEY=VALUE` to the tree.

use indexmap::IndexMap;
use toml::de::DeValue;

use super::fault::{Fault, Parsed, Place};
use super::node::{Node, NodeKind};
use super::syntax::too_deep;
use crate::spec::limits;

pub fn apply(root: &mut Node, setting: &str, place: Place) -> Parsed<()> {
    let fault = |cause: String| Fault::new(place.clone(), cause);
    let Some((path, text)) = split(setting) else {
        return Err(
            fault("`--set` takes KEY=VALUE".into()).hint("for example, --set pruner.kind=asha")
        );
    };
    if path.len() > limits::NESTING {
        return Err(too_deep(place));
    }
    let value = match DeValue::parse(text.trim()) {
        Ok(value) => value.into_inner(),
        Err(error) if is_meant_as_toml(text.trim()) => {
            let hint = "text in a list or a table needs quotes, and so does the whole for your shell: 'key=[\"a\"]'";
            return Err(
                fault(format!("the value is not valid TOML: {}", error.message())).hint(hint),
            );
        }
        Err(_) => DeValue::String(text.into()),
    };
    let (mut node, mut path) = (root, &path[..]);
    loop {
        let NodeKind::Table(entries) = &mut node.kind else {
            return Err(fault(format!(
                "`{}` is not a table, so it has no keys to set",
                node.location.name
            )));
        };
        // `space.optim.lr` finds an existing "optim.lr", whose quotes a shell would have eaten.
        let taken = (2..=path.len())
            .rfind(|count| entries.contains_key(&path[..*count].join(".")))
            .unwrap_or(1);
        let key = path[..taken].join(".");
        let location = node.location.child(&key, place.clone());
        path = &path[taken..];
        if path.is_empty() {
            entries.insert(key, Node::new(&value, location)?);
            return Ok(());
        }
        node = entries.entry(key).or_insert(Node {
            kind: NodeKind::Table(IndexMap::new()),
            location,
        });
    }
}

/// The dotted key's parts, and the text after it.
fn split(setting: &str) -> Option<(Vec<String>, &str)> {
    let (mut path, mut part, mut quote) = (Vec::new(), String::new(), None);
    for (at, character) in setting.char_indices() {
        match (quote, character) {
            (None, '"' | '\'') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None, '.' | '=') => {
                path.push(
                    Some(std::mem::take(&mut part).trim().to_owned())
                        .filter(|part| !part.is_empty())?,
                );
                if character == '=' {
                    return Some((path, &setting[at + 1..]));
                }
            }
            _ => part.push(character),
        }
    }
    None
}

/// A list or an inline table, as opposed to text that starts with a placeholder or a regex class.
fn is_meant_as_toml(text: &str) -> bool {
    let is_list = text.starts_with('[') && (text.ends_with(']') || !text.contains(']'));
    is_list
        || (text.starts_with('{')
            && text
                .split('}')
                .next()
                .is_some_and(|inside| inside.contains('=')))
}
