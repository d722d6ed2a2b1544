//! Finds the files that a source reads under a run's folder, and tells what an earlier attempt left in them.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::primitives::run_folder;
use crate::wire::ReportSource;

/// This holds the time in an event file's first record, and some rows of a log.
const SAMPLE_BYTES: usize = 256;

pub enum FileSet {
    EventFiles,
    Glob(glob::Pattern),
}

impl FileSet {
    pub fn glob(glob: &str) -> Result<Self, String> {
        let pattern = glob::Pattern::new(glob.trim_start_matches("./"));
        pattern
            .map(Self::Glob)
            .map_err(|error| format!("`metric.file` is not a glob: {error}"))
    }

    /// The paths are relative to `folder`. Links to folders are not followed, since they may lead in a circle or to
    /// other runs.
    pub fn find(&self, folder: &Path) -> Vec<PathBuf> {
        let (mut files, mut folders) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(parent) = folders.pop() {
            for entry in std::fs::read_dir(folder.join(&parent))
                .into_iter()
                .flatten()
                .flatten()
            {
                let path = parent.join(entry.file_name());
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    if path != Path::new(&run_folder::config("")) {
                        folders.push(path);
                    }
                } else if self.includes(&path) && entry.path().is_file() {
                    files.push(path);
                }
            }
        }
        files
    }

    fn includes(&self, path: &Path) -> bool {
        match self {
            Self::EventFiles => path
                .file_name()
                .is_some_and(|name| name.to_string_lossy().contains("tfevents")),
            Self::Glob(pattern) => {
                let options = glob::MatchOptions {
                    require_literal_separator: true,
                    ..glob::MatchOptions::new()
                };
                pattern.matches_path_with(path, options)
            }
        }
    }
}

/// Recognises the first `length` bytes of a file by their two ends, and so tells a file that has grown from one that
/// was written anew.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FilePrefix {
    pub length: u64,
    head: Vec<u8>,
    tail: Vec<u8>,
}

impl FilePrefix {
    pub(super) fn read(path: &Path, length: u64) -> Option<Self> {
        Self::of(&File::open(path).ok()?, length)
    }

    fn of(file: &File, length: u64) -> Option<Self> {
        let size = length.min(SAMPLE_BYTES as u64);
        let sample = |offset| {
            let mut bytes = vec![0; size as usize];
            file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
        };
        Some(Self {
            length,
            head: sample(0)?,
            tail: sample(length - size)?,
        })
    }

    pub fn is_in(&self, path: &Path) -> bool {
        self.length == 0 || Self::read(path, self.length).as_ref() == Some(self)
    }

    pub fn is_in_file(&self, file: &File) -> bool {
        self.length == 0 || Self::of(file, self.length).as_ref() == Some(self)
    }

    pub fn extend(&mut self, bytes: &[u8]) {
        self.length += bytes.len() as u64;
        self.head
            .extend(bytes.iter().take(SAMPLE_BYTES - self.head.len()));
        self.tail
            .extend(&bytes[bytes.len().saturating_sub(SAMPLE_BYTES)..]);
        self.tail
            .drain(..self.tail.len().saturating_sub(SAMPLE_BYTES));
    }
}

/// What was in a run's folder before the command started, and so is not its output.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Baseline {
    pub log_offset: u64,
    /// An earlier attempt left the folder, and this one goes on from it.
    pub resumed: bool,
    files: Vec<(String, FilePrefix)>,
}

impl Baseline {
    pub fn record(folder: &Path, log_offset: u64, resumed: bool, source: &ReportSource) -> Self {
        let set = match source {
            ReportSource::Socket | ReportSource::Pattern { .. } => None,
            ReportSource::Tensorboard(_) => Some(FileSet::EventFiles),
            ReportSource::File { glob, .. } => FileSet::glob(glob).ok(),
        };
        let describe = |relative: PathBuf| {
            let path = folder.join(&relative);
            Some((
                relative.to_string_lossy().into_owned(),
                FilePrefix::read(&path, path.metadata().ok()?.len())?,
            ))
        };
        Self {
            log_offset,
            resumed,
            files: set
                .iter()
                .flat_map(|set| set.find(folder))
                .filter_map(describe)
                .collect(),
        }
    }

    pub(super) fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    /// What the file held, which is nothing for a new one.
    pub(super) fn of(&self, relative: &Path) -> FilePrefix {
        let known = self
            .files
            .iter()
            .find(|(path, _)| *path == relative.to_string_lossy());
        known.map(|(_, prefix)| prefix.clone()).unwrap_or_default()
    }
}
