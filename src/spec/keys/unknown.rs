//! Finds keys that no declaration knows, and guesses what was meant.

use super::key::{Declaration, Keys};
use super::study::StudyKeys;
use crate::spec::document::{Node, Parsed, short};
use crate::spec::suggestions::{listed, nearest};

/// Checks this table and all declared tables inside it.
pub fn check_nested_names(table: &Node, declared: &[Declaration]) -> Parsed<()> {
    check_names(table, declared)?;
    for key in declared.iter().filter(|key| !key.keys.is_empty()) {
        let inner_tables = table.get(key.name).map_or(&[][..], Node::one_or_many);
        inner_tables.iter().try_for_each(|inner| check_nested_names(inner, key.keys))?;
    }
    Ok(())
}

pub fn check_names(table: &Node, declared: &[Declaration]) -> Parsed<()> {
    let known = || declared.iter().map(|key| key.name);
    let Some((key, node)) = table.entries().find(|(key, _)| !known().any(|name| name == *key)) else { return Ok(()) };
    let home = StudyKeys::declared().iter().find(|other| other.keys.iter().any(|inner| inner.name == key));
    let nearest = nearest(key, known());
    let is_typo = nearest.is_some_and(|nearest| strsim::damerau_levenshtein(key, nearest) <= 1);
    let hint = match (nearest, home) {
        _ if StudyKeys::names().any(|name| name == key) && !is_typo => format!("`{key}` belongs above the first table"),
        (_, Some(home)) if !is_typo => format!("`{key}` belongs in `[{}]`", home.name),
        (Some(nearest), _) => format!("did you mean `{nearest}`?"),
        (None, _) => format!("expected {}", listed(known())),
    };
    let within = if table.name().is_empty() { String::new() } else { format!(" in `{}`", table.name()) };
    Err(node.key_fault(format!("unknown key `{}`{within}", short(key))).hint(hint))
}
