//! Recognises what `tune` and Python have written, which is never code.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// An export is mostly saved by the shell, so only its first bytes tell what it is: JSON, CSV or
/// the dashboard's page.
const EXPORTS: [(&str, &[&str]); 3] = [
    ("json", &["{\"direction\":", "\"study_seed\":"]),
    ("csv", &["trial,run,seed,purpose,state,"]),
    ("html", &["<!doctype html>", "<title>tune</title>"]),
];
const HEAD_BYTES: u64 = 1024;

pub fn is_study_directory(folder: &Path) -> bool {
    head(&folder.join("journal.jsonl")).starts_with("{\"format\":")
}

fn head(path: &Path) -> String {
    let mut bytes = Vec::new();
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut bytes));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

pub struct Outputs<'a> {
    root: &'a Path,
    /// It has no journal yet at a study's first start.
    study_dir: &'a Path,
    study_directories: RefCell<HashMap<PathBuf, bool>>,
}

impl<'a> Outputs<'a> {
    pub fn new(root: &'a Path, study_dir: &'a Path) -> Self {
        Self {
            root,
            study_dir,
            study_directories: RefCell::default(),
        }
    }

    pub fn contains(&self, path: &Path) -> bool {
        let mut known = self.study_directories.borrow_mut();
        let mut folders = path
            .ancestors()
            .take_while(|folder| !self.root.starts_with(folder));
        let is_in_study = folders.any(|folder| {
            *known
                .entry(folder.to_owned())
                .or_insert_with(|| is_study_directory(folder))
        });
        is_in_study
            || path.starts_with(self.study_dir)
            || path.iter().any(|part| part == "__pycache__")
            || is_export(path)
    }
}

fn is_export(path: &Path) -> bool {
    let has_extension =
        |(wanted, _): &&(&str, _)| path.extension().is_some_and(|own| own == *wanted);
    let Some((_, marks)) = EXPORTS.iter().find(has_extension) else {
        return false;
    };
    let head = head(path);
    head.starts_with(marks[0]) && marks.iter().all(|mark| head.contains(mark))
}
