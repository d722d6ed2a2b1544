//! Expands a glob without looking into the copies of the code that study directories hold.

use std::collections::{HashSet, VecDeque};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern, PatternError};

use super::outputs::is_study_directory;

/// The matches of a pattern from this folder. `*` and `**` skip hidden files.
///
/// The `glob` crate cannot be kept out of a folder, so `**` is walked here. A copy of the code has links to all that lies
/// around it, other studies too, and following those takes exponential time.
pub fn matches(
    folder: &Path,
    pattern: &Path,
) -> Result<Box<dyn Iterator<Item = PathBuf>>, PatternError> {
    Pattern::new(&pattern.to_string_lossy())?;
    let mut parts = pattern.components();
    let head: PathBuf = parts
        .by_ref()
        .take_while(|part| part.as_os_str() != "**")
        .collect();
    if !pattern.iter().any(|part| part == "**") {
        return Ok(Box::new(without_descent(folder, pattern)?));
    }
    // Joining nothing adds a slash, which keeps a pattern to folders.
    let ends_in_slash = pattern.as_os_str().as_encoded_bytes().ends_with(b"/");
    let rest = if ends_in_slash {
        parts.as_path().join("")
    } else {
        parts.as_path().to_owned()
    };
    let tops: Vec<PathBuf> = match head.as_os_str().is_empty() {
        true => vec![folder.to_owned()],
        false => without_descent(folder, &head)?
            .filter(|top| top.is_dir())
            .collect(),
    };
    // At the end of a pattern, `**` matches the folders below.
    if rest.as_os_str().is_empty() {
        return Ok(Box::new(
            tops.into_iter().flat_map(|top| folders_from(top).skip(1)),
        ));
    }
    let inside = move |folder: PathBuf| matches(&folder, &rest).into_iter().flatten();
    Ok(Box::new(
        tops.into_iter().flat_map(folders_from).flat_map(inside),
    ))
}

fn without_descent(
    folder: &Path,
    pattern: &Path,
) -> Result<impl Iterator<Item = PathBuf> + use<>, PatternError> {
    let full = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let options = MatchOptions {
        require_literal_leading_dot: true,
        ..MatchOptions::new()
    };
    Ok(glob::glob_with(&full.to_string_lossy(), options)?.flatten())
}

/// The folder and all below it, each once. Links are followed last, so that a folder that also has
/// a plain path goes by that.
fn folders_from(top: PathBuf) -> impl Iterator<Item = PathBuf> {
    let (mut waiting, mut seen) = (VecDeque::from([top]), HashSet::new());
    std::iter::from_fn(move || {
        let folder = loop {
            let next = waiting.pop_front()?;
            let is_new = |facts: std::fs::Metadata| seen.insert((facts.dev(), facts.ino()));
            if next.metadata().is_ok_and(is_new) {
                break next;
            }
        };
        let is_study = is_study_directory(&folder);
        for entry in std::fs::read_dir(&folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            if name.as_encoded_bytes().starts_with(b".") || (is_study && name == "code") {
                continue;
            }
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => waiting.push_front(entry.path()),
                Ok(kind) if kind.is_symlink() && entry.path().is_dir() => {
                    waiting.push_back(entry.path());
                }
                _ => {}
            }
        }
        Some(folder)
    })
}
