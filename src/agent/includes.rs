//! Copies the files that a base config includes to where the run's copy of it will look for them.
//!
//! Every loader has its own key for an include, so any word counts that names a config file beside
//! the file that it stands in. They are copies and not links, so that a run cannot write through them.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::primitives::normalized;
use crate::wire::ConfigCopy;

const MOST_FILES: usize = 5000;
const LARGEST_FILE: u64 = 1 << 20;
const DEEPEST_GROUP: usize = 5;

#[derive(Clone)]
struct Mirrored {
    original: PathBuf,
    copy: PathBuf,
}

/// `copy` has been written, and nothing is put outside `top`. A file that cannot be copied is left
/// for the script to miss, since most words that look like includes are none.
pub fn copy_around(base: &Path, copy: &Path, top: &Path) {
    let first = Mirrored {
        original: base.to_owned(),
        copy: normalized(copy),
    };
    let top = normalized(top);
    let mut seen = HashSet::from([first.copy.clone()]);
    let mut open = vec![first.clone()];
    if fs::read_to_string(copy).is_ok_and(|text| has_defaults_list(&text)) {
        let options = group_options(base.parent().unwrap_or(base));
        open.extend(options.filter_map(|option| first.copy_beside(&option, &top, &mut seen)));
    }
    while let Some(file) = open.pop() {
        let text = fs::read_to_string(&file.copy).unwrap_or_default();
        let is_separator = |sign: char| sign.is_whitespace() || "\"',:=[](){}".contains(sign);
        let words = text.split(is_separator).map(Path::new);
        let named = words.filter(|word| word.is_relative() && ConfigCopy::could_include(word));
        open.extend(named.filter_map(|name| file.copy_beside(name, &top, &mut seen)));
    }
}

impl Mirrored {
    fn copy_beside(&self, name: &Path, top: &Path, seen: &mut HashSet<PathBuf>) -> Option<Self> {
        let original = self.original.parent()?.join(name);
        let copy = normalized(&self.copy.parent()?.join(name));
        if !copy.starts_with(top) || seen.len() >= MOST_FILES || !seen.insert(copy.clone()) {
            return None;
        }
        let facts = original.metadata().ok()?;
        if !facts.is_file() || facts.len() > LARGEST_FILE {
            return None;
        }
        fs::create_dir_all(copy.parent()?).ok()?;
        fs::copy(&original, &copy).ok()?;
        Some(Self { original, copy })
    }
}

/// Hydra's defaults list names options without their extension, and an override may choose others.
fn has_defaults_list(text: &str) -> bool {
    text.lines().any(|line| line.starts_with("defaults:"))
        && !text.lines().any(|line| line.starts_with("defaults: &"))
}

/// The YAML files below a folder, relative to it.
fn group_options(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let holds_configs = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_study = || entry.path().join("journal.jsonl").exists();
        entry.depth() == 0 || !(is_hidden || (entry.file_type().is_dir() && is_study()))
    };
    let walk = walkdir::WalkDir::new(folder)
        .follow_links(true)
        .max_depth(DEEPEST_GROUP);
    let entries = walk.into_iter().filter_entry(holds_configs).flatten();
    entries.take(MOST_FILES).filter_map(move |entry| {
        let is_yaml = entry.path().extension()? == "yaml";
        let inside = entry.path().strip_prefix(folder).ok()?;
        is_yaml.then(|| inside.to_owned())
    })
}
