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
        inner_tables
            .iter()
            .try_for_each(|inner| check_nested_names(inner, key.keys))?;
    }
    Ok(())
}

pub fn check_names(table: &Node, declared: &[Declaration]) -> Parsed<()> {
    let known = || declared.iter().map(|key| key.name);
    let Some((key, node)) = table
        .entries()
        .find(|(key, _)| !known().any(|name| name == *key))
    else {
        return Ok(());
    };
    let nearest = nearest(key, known());
    let is_typo = nearest.is_some_and(|nearest| strsim::damerau_levenshtein(key, nearest) <= 1);
    let hint = match (nearest, home_of(key).filter(|_| !is_typo)) {
        (Some(nearest), Some(home)) => {
            format!("`{key}` belongs {home}; or did you mean `{nearest}`?")
        }
        (None, Some(home)) => format!("`{key}` belongs {home}"),
        (Some(nearest), None) => format!("did you mean `{nearest}`?"),
        (None, None) => format!("expected {}", listed(known())),
    };
    let within = if table.name().is_empty() {
        String::new()
    } else {
        format!(" in `{}`", table.name())
    };
    Err(node
        .key_fault(format!("unknown key `{}`{within}", short(key)))
        .hint(hint))
}

/// Where a key with this name can stand, in words that follow "belongs".
fn home_of(key: &str) -> Option<String> {
    if StudyKeys::names().any(|name| name == key) {
        return Some("above the first table".to_owned());
    }
    let homes = StudyKeys::declared()
        .iter()
        .filter(|table| table.keys.iter().any(|inner| inner.name == key));
    let headers: Vec<_> = homes.map(|table| format!("[{}]", table.name)).collect();
    (!headers.is_empty()).then(|| format!("in {}", listed(headers.iter().map(String::as_str))))
}
