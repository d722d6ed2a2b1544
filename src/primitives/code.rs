//! The identity of the code that an attempt ran.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A copy of the code that runs start from, as `[code] snapshot` asks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CodeSnapshot {
    /// Of the files' paths and contents. It names the archive and the folder that it is unpacked in.
    pub digest: String,
    /// The path of the study file's folder within the archive.
    pub root: String,

    pub commit: Option<String>,
    pub dirty: Option<bool>,
}

impl CodeSnapshot {
    pub fn archive(&self, study_dir: &Path) -> PathBuf {
        self.folder(study_dir).with_extension("tar")
    }

    pub fn folder(&self, study_dir: &Path) -> PathBuf {
        study_dir.join("code").join(&self.digest)
    }

    /// What stands for the study file's folder in a run.
    pub fn unpacked_root(&self, study_dir: &Path) -> PathBuf {
        self.folder(study_dir)
            .join(&self.root)
            .components()
            .collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Code {
    /// The commit that is checked out; `None` outside a git repository.
    pub commit: Option<String>,
    /// Whether tracked files differ from that commit.
    pub dirty: Option<bool>,
    /// A digest of each file that the attempt loaded from the project, by its path from the study
    /// file's folder. A file that lies far from there, or outside the snapshot, has its whole path.
    pub files: BTreeMap<String, String>,
    /// The files that look like code, but that the attempt wrote over. No change to one is an edit.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub outputs: BTreeSet<String>,
}
