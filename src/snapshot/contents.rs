//! A snapshot's files in memory: their digest, their archive, and how they differ from an archive's.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::Context;
use sha2::{Digest, Sha256};

use super::listing::Listing;
use crate::primitives::CodeSnapshot;

/// The archive's paths start this many folders above the code, so that `../data` can be linked beside it.
const LEVELS_ABOVE: usize = 2;
/// No script reads these to decide what to do.
const NOT_CODE: [&str; 5] = ["md", "rst", "log", "out", "err"];

pub struct Contents {
    /// Its `revision` is 0.
    pub snapshot: CodeSnapshot,
    /// By path within the archive.
    entries: BTreeMap<PathBuf, Entry>,
}

struct Entry {
    /// A link's are the path that it holds.
    bytes: Vec<u8>,
    is_link: bool,
    is_executable: bool,
    modified: u64,
}

/// A file that differs between two snapshots.
pub struct Difference {
    /// Such as `train.py: edited`, with the path from the study file's folder.
    pub description: String,
    /// Scores from before and after cannot be compared. A new file can matter only through an edit of another.
    pub breaking: bool,
}

impl Contents {
    pub(super) fn read(
        Listing {
            top,
            files,
            commit,
            dirty,
        }: Listing,
        root: &Path,
    ) -> anyhow::Result<Self> {
        let base = top
            .ancestors()
            .take(1 + LEVELS_ABOVE)
            .last()
            .unwrap_or(&top);
        let (mut entries, mut hasher) = (BTreeMap::new(), Sha256::new());
        let root = root.strip_prefix(base)?.to_string_lossy().into_owned();
        hasher.update(&root);
        for (path, found) in files {
            let is_link = found.is_symlink();
            let bytes = if is_link {
                fs::read_link(&path).map(|to| to.into_os_string().into_vec())
            } else {
                fs::read(&path)
            };
            let bytes = bytes
                .with_context(|| format!("cannot read {} for the snapshot", path.display()))?;
            let (path, is_executable) = (
                path.strip_prefix(base)?.to_owned(),
                found.mode() & 0o100 != 0,
            );
            hasher.update(format!(
                "{path:?} {is_link} {is_executable} {}\n",
                bytes.len()
            ));
            hasher.update(&bytes);
            entries.insert(
                path,
                Entry {
                    bytes,
                    is_link,
                    is_executable,
                    modified: found.mtime().max(0) as u64,
                },
            );
        }
        let digest = hasher.finalize()[..8]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        Ok(Self {
            snapshot: CodeSnapshot {
                digest,
                root,
                revision: 0,
                commit,
                dirty,
            },
            entries,
        })
    }

    pub fn files(&self) -> usize {
        self.entries.len()
    }

    /// The folder is private, since a file that git would track may hold a token.
    pub fn store(&self, study_dir: &Path) -> io::Result<()> {
        let path = self.snapshot.archive(study_dir);
        let folder = path.parent().unwrap_or(study_dir);
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)?;
        let file = tempfile::NamedTempFile::new_in(folder)?;
        let mut archive = tar::Builder::new(BufWriter::new(file.as_file()));
        for (
            path,
            Entry {
                bytes,
                is_link,
                is_executable,
                modified,
            },
        ) in &self.entries
        {
            let mut header = tar::Header::new_gnu();
            header.set_mode(if *is_executable { 0o755 } else { 0o644 });
            header.set_mtime(*modified);
            header.set_size(if *is_link { 0 } else { bytes.len() as u64 });
            if *is_link {
                header.set_entry_type(tar::EntryType::Symlink);
                archive.append_link(&mut header, path, std::ffi::OsStr::from_bytes(bytes))?;
            } else {
                archive.append_data(&mut header, path, bytes.as_slice())?;
            }
        }
        archive.into_inner()?.flush()?;
        // The journal is about to name it.
        file.as_file().sync_data()?;
        file.persist(&path).map(drop).map_err(|error| error.error)
    }

    pub fn differences_from(
        &self,
        old: &CodeSnapshot,
        study_dir: &Path,
    ) -> io::Result<Vec<Difference>> {
        let from_root =
            |path: &Path, root: &str| pathdiff::diff_paths(path, root).unwrap_or_default();
        let mut today: BTreeMap<_, _> = self
            .entries
            .iter()
            .map(|(path, entry)| (from_root(path, &self.snapshot.root), entry))
            .collect();
        let mut differences = Vec::new();
        let mut note = |path: &Path, what: &str, may_matter: bool| {
            let is_code = !path
                .extension()
                .is_some_and(|extension| NOT_CODE.iter().any(|other| extension == *other));
            differences.push(Difference {
                description: format!("{}: {what}", path.display()),
                breaking: may_matter && is_code,
            });
        };
        for entry in
            tar::Archive::new(BufReader::new(File::open(old.archive(study_dir))?)).entries()?
        {
            let mut entry = entry?;
            let path = from_root(&entry.path()?, &old.root);
            let mut bytes = entry.link_name_bytes().unwrap_or_default().into_owned();
            entry.read_to_end(&mut bytes)?;
            let was_executable = entry.header().mode()? & 0o100 != 0;
            match today.remove(&path) {
                None => note(&path, "removed", true),
                Some(now) if now.bytes != bytes => note(&path, "edited", true),
                Some(now) if now.is_executable != was_executable => {
                    note(&path, "permissions changed", false)
                }
                Some(_) => {}
            }
        }
        today.keys().for_each(|path| note(path, "added", false));
        Ok(differences)
    }
}
