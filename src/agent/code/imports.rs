//! Finds a script's local imports from its text.
//!
//! This stands in where Python does not tell what it loads: under `-S`, `-I` or `-E`, or in a
//! wrapper that replaces `PYTHONPATH`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::CodeIdentifier;
use crate::wire::Code;

static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    let statement = r"(?m-u)^[ \t]*(?:from +([\w.]+) +)?import +(\([\w\s,]*|[\w., ]*)";
    Regex::new(statement).expect("this regex is valid")
});

pub fn guess(
    identifier: &CodeIdentifier,
    named: &Code,
    workdir: &Path,
) -> BTreeMap<String, String> {
    let scripts = named.files.keys().filter(|name| name.ends_with(".py"));
    let mut unread = Vec::from_iter(scripts.map(|name| identifier.root.join(name)));
    let mut folders = Vec::from_iter(
        unread
            .iter()
            .flat_map(|path| path.parent())
            .map(PathBuf::from),
    );
    folders.extend([workdir.to_owned(), workdir.join("src")]);
    folders.dedup();
    let mut found = BTreeMap::new();
    while let Some(path) = unread.pop() {
        let text = identifier.text(&path).unwrap_or_default();
        for candidate in candidates(&text, &path, &folders) {
            if candidate.is_file()
                && let Some(name) = identifier.name_in_project(&candidate)
                && !found.contains_key(&name)
                && let Some(file) = identifier.read(&candidate)
            {
                found.insert(name, file.sha256.clone());
                unread.push(candidate);
            }
        }
    }
    found
}

/// Every file that the imports in this text could load.
fn candidates(text: &str, importer: &Path, folders: &[PathBuf]) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for statement in IMPORT.captures_iter(text) {
        let package = statement.get(1).map_or("", |package| package.as_str());
        let levels_up = package.len() - package.trim_start_matches('.').len();
        let starts: Vec<&Path> = match levels_up {
            0 => folders.iter().map(PathBuf::as_path).collect(),
            _ => importer.ancestors().nth(levels_up).into_iter().collect(),
        };
        for item in statement[2].trim_start_matches('(').split(',') {
            let name = item.split_whitespace().next().unwrap_or_default();
            let parts = package.split('.').chain(name.split('.'));
            for start in &starts {
                let mut module = start.to_path_buf();
                for part in parts.clone().filter(|part| !part.is_empty()) {
                    module.push(part);
                    paths.extend([module.with_extension("py"), module.join("__init__.py")]);
                }
            }
        }
    }
    paths.sort();
    paths.dedup();
    paths
}
