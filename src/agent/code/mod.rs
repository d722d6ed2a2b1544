//! The identity of the code that an attempt runs: its git commit, and a digest of each file that its command names.

mod git;
mod named;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::primitives::normalized;
use crate::wire::{Code, CodeSnapshot};
use git::Repositories;

/// A larger file is data or a build product, and reading it would hold up the start of a run.
const LARGEST_FILE: u64 = 16 << 20;

/// Remembers what it has read, so that the start of an attempt usually costs a few `stat` calls.
pub struct CodeIdentifier {
    root: PathBuf,
    study_dir: PathBuf,
    /// `None` marks a file that did not exist when a command first named it, which makes it an output of the runs.
    digests: RefCell<HashMap<PathBuf, Option<FileDigest>>>,
    repositories: Repositories,
    /// `root` is inside this copy of the code.
    snapshot: Option<CodeSnapshot>,
}

struct FileDigest {
    stamp: FileStamp,
    sha256: String,
}

/// The size and the times of last modification and of last change. Copying tools can set the first time, but not the
/// second.
type FileStamp = (u64, [i64; 4]);

impl CodeIdentifier {
    /// Both folders are absolute.
    pub fn new(root: &Path, study_dir: &Path, snapshot: Option<CodeSnapshot>) -> Self {
        let (digests, repositories) = Default::default();
        Self {
            root: root.to_owned(),
            study_dir: normalized(study_dir),
            digests,
            repositories,
            snapshot,
        }
    }

    /// The code of a command that is about to start in `workdir`, with `env` added to this process's environment. It
    /// waits for git for a second at most.
    pub async fn identify(
        &self,
        argv: &[String],
        env: &[(String, String)],
        workdir: &Path,
    ) -> Code {
        let own_python_path = env
            .iter()
            .rfind(|(name, _)| name == "PYTHONPATH")
            .map(|(_, value)| value.clone());
        let python_path = own_python_path
            .or_else(|| std::env::var("PYTHONPATH").ok())
            .unwrap_or_default();
        let (mut files, mut was_edited) = (BTreeMap::new(), false);
        for path in named::input_files(argv, workdir, &python_path) {
            let plain = normalized(&path);
            // Whatever is in the study directory was written by tune or by a run, but for the snapshot.
            let is_copied = self
                .snapshot
                .as_ref()
                .is_some_and(|copy| plain.starts_with(copy.folder(&self.study_dir)));
            if (is_copied || !plain.starts_with(&self.study_dir))
                && let Some(sha256) = self.digest(&path, &mut was_edited)
            {
                let from_root = pathdiff::diff_paths(&plain, normalized(&self.root))
                    .filter(|_| path.starts_with(&self.root));
                files.insert(from_root.unwrap_or(plain).display().to_string(), sha256);
            }
        }
        let (commit, dirty) = match &self.snapshot {
            Some(snapshot) => (snapshot.commit.clone(), snapshot.dirty),
            None => {
                self.repositories
                    .state(&[workdir, &self.root], was_edited)
                    .await
            }
        };
        Code {
            commit,
            dirty,
            files,
        }
    }

    fn digest(&self, path: &Path, was_edited: &mut bool) -> Option<String> {
        let mut digests = self.digests.borrow_mut();
        let known = match digests.get(path) {
            Some(output_or_known) => Some(output_or_known.as_ref()?),
            None => None,
        };
        let Some(stamp) = path.metadata().ok().as_ref().and_then(stamp) else {
            digests.entry(path.to_owned()).or_insert(None);
            return None;
        };
        if let Some(known) = known.filter(|known| known.stamp == stamp) {
            return Some(known.sha256.clone());
        }
        *was_edited |= known.is_some();
        let sha256: String = Sha256::digest(std::fs::read(path).ok()?)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        digests.insert(
            path.to_owned(),
            Some(FileDigest {
                stamp,
                sha256: sha256.clone(),
            }),
        );
        Some(sha256)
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
