//! A snapshot's files in memory: their digest and their archive.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::io::{self, BufWriter, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::Context;
use sha2::{Digest, Sha256};

use super::listing::Listing;
use crate::primitives::{CodeSnapshot, normalized};

/// The archive's paths start this many folders above the code, so that `../data` can be linked beside it.
const LEVELS_ABOVE: usize = 2;

pub struct Contents {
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
                let Some(target) = target_in_copy(&path, &top, base) else {
                    continue;
                };
                Ok(target.into_os_string().into_vec())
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

    /// The contents of a file that was copied, by its path from the study file's folder.
    pub fn file(&self, path: &Path) -> Option<&[u8]> {
        let entry = self
            .entries
            .get(&normalized(&Path::new(&self.snapshot.root).join(path)))?;
        (!entry.is_link).then_some(&entry.bytes)
    }
}

/// What a link must hold in the copy. One into the repository leads to the copy of its target,
/// however it was written. One that would climb out of the archive has none: it is left out, and
/// runs reach it like any other file that was not copied.
fn target_in_copy(link: &Path, top: &Path, base: &Path) -> Option<PathBuf> {
    let (written, folder) = (fs::read_link(link).ok()?, link.parent()?);
    let target = match link.canonicalize() {
        Ok(real) if real.starts_with(top) => real,
        _ if written.is_absolute() => return Some(written),
        _ => normalized(&folder.join(written)),
    };
    if !target.starts_with(base) {
        return None;
    }
    // A link to its own folder needs the dot.
    Some(Path::new(".").join(pathdiff::diff_paths(target, folder)?))
}
