//! The code of an attempt: its git commit, and a digest of each file that it loads from the project.
//!
//! Scripts and configs are found before the start, from the command (`named`). What Python
//! imports or opens is noted as it is `loaded`.

mod git;
mod hydra;
mod imports;
mod loaded;
mod named;
mod roles;
#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use sha2::{Digest, Sha256};

use crate::primitives::normalized;
use crate::wire::{Code, CodeSnapshot};
use git::Repositories;
pub use loaded::{LoadedCode, install};
pub use named::{Invocation, input_files};

/// A larger file is data or a build product, and reading it would hold up the start of a run.
const LARGEST_FILE: u64 = 16 << 20;
/// A larger file is not searched for the names of others.
const LARGEST_TEXT: usize = 256 << 10;
/// A file is named from the study file's folder if it lies within this many folders above that.
const LEVELS_ABOVE: usize = 2;
const STUDY_FOLDERS: [&str; 2] = ["runs", "client"];

/// Remembers what it has read, so that the start of an attempt usually costs a few `stat` calls.
pub struct CodeIdentifier {
    root: PathBuf,
    /// `root` without links, as Python spells a script's folder.
    real_root: PathBuf,
    study_dir: PathBuf,
    real_study_dir: PathBuf,
    /// `None` marks a file that did not exist when a command first named it, which makes it an
    /// output of the runs.
    files: RefCell<HashMap<PathBuf, Option<Rc<KnownFile>>>>,
    /// A file has changed since git was last asked.
    was_edited: Cell<bool>,
    /// The names of the files that runs have loaded.
    loaded: RefCell<HashSet<String>>,
    repositories: Repositories,
    /// `root` is inside this copy of the code.
    snapshot: Option<CodeSnapshot>,
}

struct KnownFile {
    stamp: FileStamp,
    sha256: String,
    text: Option<Rc<str>>,
}

/// The digest that `Code::files` has for these contents.
pub fn digest(contents: &[u8]) -> String {
    let bytes = Sha256::digest(contents);
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The size and the times of last modification and of last change. Copying tools can set the first time, but not the
/// second.
type FileStamp = (u64, [i64; 4]);

impl CodeIdentifier {
    /// Both folders are absolute.
    pub fn new(root: &Path, study_dir: &Path, snapshot: Option<CodeSnapshot>) -> Self {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| normalized(path));
        Self {
            root: normalized(root),
            real_root: real(root),
            study_dir: normalized(study_dir),
            real_study_dir: real(study_dir),
            files: RefCell::default(),
            was_edited: Cell::new(false),
            loaded: RefCell::default(),
            repositories: Repositories::default(),
            snapshot,
        }
    }

    /// The code of a command that is about to start. It waits for git for a second at most.
    pub async fn identify(&self, invocation: &Invocation<'_>) -> Code {
        let mut files = BTreeMap::new();
        for input in named::input_files(invocation, &|path| self.text(path)) {
            let name = if input.is_in_command {
                self.name(&input.path)
            } else {
                self.name_in_project(&input.path)
            };
            if let Some(name) = name
                && let Some(file) = self.read(&input.path)
            {
                files.insert(name, file.sha256.clone());
            }
        }
        let (commit, dirty) = match &self.snapshot {
            Some(snapshot) => (snapshot.commit.clone(), snapshot.dirty),
            None => {
                self.repositories
                    .state(&[invocation.workdir, &self.root], self.was_edited.take())
                    .await
            }
        };
        Code {
            commit,
            dirty,
            files,
            outputs: BTreeSet::new(),
        }
    }

    /// The file's path in `Code::files`. What is in the study directory has none, but for the
    /// snapshot, since `tune` or a run wrote it.
    fn name(&self, path: &Path) -> Option<String> {
        let path = normalized(path);
        let is_as_written = path.starts_with(&self.root) || path.starts_with(&self.study_dir);
        let (root, study_dir) = if is_as_written {
            (&self.root, &self.study_dir)
        } else {
            (&self.real_root, &self.real_study_dir)
        };
        let is_copied = |snapshot: &CodeSnapshot| path.starts_with(snapshot.folder(study_dir));
        let is_written_by_tune = || {
            let mut folders = STUDY_FOLDERS.iter().map(|folder| study_dir.join(folder));
            folders.any(|folder| path.starts_with(folder))
        };
        let is_near = match &self.snapshot {
            Some(snapshot) if is_copied(snapshot) => true,
            // With `dir = "."` the project itself lies in the study directory.
            None if root == study_dir && !is_written_by_tune() => true,
            _ if path.starts_with(study_dir) => return None,
            // The live code keeps its whole path, which tells it from its copy.
            Some(_) => false,
            None => root
                .ancestors()
                .take(1 + LEVELS_ABOVE)
                .any(|top| path.starts_with(top)),
        };
        let name = if is_near {
            pathdiff::diff_paths(&path, root)?
        } else {
            path
        };
        Some(name.display().to_string())
    }

    /// As `name`, for a file that the user did not name. Hidden folders hold caches, environments
    /// and settings, and no code of the project's.
    fn name_in_project(&self, path: &Path) -> Option<String> {
        let is_hidden = |part: &std::ffi::OsStr| {
            part.as_encoded_bytes().starts_with(b".")
                && !self
                    .root
                    .iter()
                    .chain(&self.real_root)
                    .any(|own| own == part)
        };
        if normalized(path).iter().any(is_hidden) {
            return None;
        }
        self.name(path)
    }

    fn text(&self, path: &Path) -> Option<Rc<str>> {
        self.name(path)?;
        self.read(path)?.text.clone()
    }

    fn read(&self, path: &Path) -> Option<Rc<KnownFile>> {
        let mut files = self.files.borrow_mut();
        let known = match files.get(path) {
            Some(output_or_known) => Some(output_or_known.clone()?),
            None => None,
        };
        let Some(stamp) = path.metadata().ok().as_ref().and_then(stamp) else {
            files.entry(path.to_owned()).or_insert(None);
            return None;
        };
        match known {
            Some(known) if known.stamp == stamp => return Some(known),
            Some(_) => self.was_edited.set(true),
            None => {}
        }
        let contents = std::fs::read(path).ok()?;
        let file = Rc::new(KnownFile {
            stamp,
            sha256: digest(&contents),
            text: (contents.len() <= LARGEST_TEXT)
                .then(|| String::from_utf8_lossy(&contents).into()),
        });
        files.insert(path.to_owned(), Some(Rc::clone(&file)));
        Some(file)
    }
}

/// `None` unless this is a regular file that is small enough to read.
fn stamp(file: &Metadata) -> Option<FileStamp> {
    let times = [
        file.mtime(),
        file.mtime_nsec(),
        file.ctime(),
        file.ctime_nsec(),
    ];
    (file.is_file() && file.len() <= LARGEST_FILE).then_some((file.len(), times))
}
