//! Makes a snapshot of the code ready on this host: fetches its archive, unpacks it, and links what lies around it.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::sync::mpsc::UnboundedReceiver;

use super::context::find_folders;
use super::outbox::Outbox;
use crate::primitives::normalized;
use crate::wire::{CodeSnapshot, FromAgent, Setup};

/// Through these a run would reach today's code or history, and not the snapshot's.
const NEVER_LINKED: [&str; 2] = [".git", "__pycache__"];
/// A folder above the project with more entries than this is the likes of `/tmp` or `/home`, and is not linked.
const MOST_LINKS_ABOVE: usize = 2_000;

/// `parts` brings the answers to `WantsSnapshot`.
pub async fn prepare(
    setup: &Setup,
    outbox: &Outbox,
    parts: UnboundedReceiver<String>,
) -> Result<(), String> {
    let Some(snapshot) = setup.snapshot.clone() else {
        return Ok(());
    };
    let (root, study_dir) = find_folders(setup)?;
    let (folder, archive) = (snapshot.folder(&study_dir), snapshot.archive(&study_dir));
    let prepare = async {
        if !folder.is_dir() && !archive.is_file() {
            download(&archive, outbox, parts).await?;
        }
        // The lease is kept up on this thread meanwhile.
        tokio::task::spawn_blocking(move || {
            install(&snapshot, &root.canonicalize()?, &study_dir.canonicalize()?)
        })
        .await?
    };
    prepare.await.map_err(|error| {
        format!(
            "cannot put the code's snapshot in {}: {error}",
            folder.display()
        )
    })
}

async fn download(
    archive: &Path,
    outbox: &Outbox,
    mut parts: UnboundedReceiver<String>,
) -> io::Result<()> {
    let parent = archive.parent().unwrap_or(archive);
    parent.parent().map_or(Ok(()), fs::create_dir_all)?;
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(parent)?;
    let (mut file, mut length) = (tempfile::NamedTempFile::new_in(parent)?, 0);
    loop {
        outbox.send(&FromAgent::WantsSnapshot(length));
        let part = parts.recv().await.ok_or(io::ErrorKind::UnexpectedEof)?;
        let bytes = BASE64_STANDARD.decode(part).map_err(io::Error::other)?;
        if bytes.is_empty() {
            outbox.trace(format!("received a snapshot of {length} bytes"));
            return file.persist(archive).map(drop).map_err(|error| error.error);
        }
        file.write_all(&bytes)?;
        length += bytes.len() as u64;
    }
}

fn install(snapshot: &CodeSnapshot, root: &Path, study_dir: &Path) -> io::Result<()> {
    let folder = snapshot.folder(study_dir);
    let linker = |is_new| Linker {
        snapshot,
        root,
        study_dir,
        is_new,
    };
    if folder.is_dir() {
        return linker(false).link(&folder, Path::new(""));
    }
    // Other hosts may share this folder, so it appears whole or not at all, and the first one to finish is kept.
    let unpacked = tempfile::tempdir_in(folder.parent().unwrap_or(study_dir))?;
    tar::Archive::new(File::open(snapshot.archive(study_dir))?).unpack(unpacked.path())?;
    fs::create_dir_all(unpacked.path().join(&snapshot.root))?;
    linker(true).link(unpacked.path(), Path::new(""))?;
    fs::rename(unpacked.path(), &folder)
        .or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })
}

/// Links each file and folder that the snapshot lacks to the real one, so that relative paths to data still work.
struct Linker<'a> {
    snapshot: &'a CodeSnapshot,
    root: &'a Path,
    study_dir: &'a Path,
    is_new: bool,
}

impl Linker<'_> {
    /// `inside` is a folder's path within `top`, where the archive is unpacked.
    fn link(&self, top: &Path, inside: &Path) -> io::Result<()> {
        let from_root = pathdiff::diff_paths(inside, &self.snapshot.root).unwrap_or_default();
        let copy = top.join(inside);
        if let Ok(real) = self.root.join(from_root).canonicalize() {
            let names = Vec::from_iter(
                fs::read_dir(&real)
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|entry| entry.file_name()),
            );
            let is_above = real != self.root && self.root.starts_with(&real);
            for name in names
                .iter()
                .filter(|_| !is_above || names.len() <= MOST_LINKS_ABOVE)
            {
                self.link_one(top, &real.join(name), &copy.join(name))?;
            }
        } else if !Path::new(&self.snapshot.root).starts_with(inside) {
            return Ok(());
        }
        for entry in fs::read_dir(&copy)? {
            let entry = entry?;
            if entry.file_type()?.is_dir()
                && !NEVER_LINKED.iter().any(|name| entry.file_name() == *name)
            {
                self.link(top, &inside.join(entry.file_name()))?;
            }
        }
        Ok(())
    }

    /// A module that is newer than the snapshot, or has the name of one in it, is today's code.
    fn could_hide_a_module(&self, real: &Path, link: &Path) -> bool {
        let is_module = || {
            real.extension().is_some_and(|extension| extension == "py")
                || real.join("__init__.py").exists()
        };
        let is_copied = |path: &Path| path.symlink_metadata().is_ok_and(|found| found.is_file());
        (!self.is_new || is_copied(&link.with_extension("py"))) && is_module()
    }

    /// For a link to something that was copied, the way to that copy.
    fn copy_behind(&self, top: &Path, real: &Path, link: &Path) -> Option<PathBuf> {
        if !real.is_symlink() {
            return None;
        }
        let from_root = pathdiff::diff_paths(real.canonicalize().ok()?, self.root)?;
        let copy = normalized(&top.join(&self.snapshot.root).join(from_root));
        if !copy.starts_with(top) || !copy.exists() {
            return None;
        }
        Some(Path::new(".").join(pathdiff::diff_paths(copy, link.parent()?)?))
    }

    fn link_one(&self, top: &Path, real: &Path, link: &Path) -> io::Result<()> {
        if real == self.study_dir
            || self.could_hide_a_module(real, link)
            || NEVER_LINKED.iter().any(|name| real.ends_with(name))
        {
            return Ok(());
        }
        let made = if let Some(copy) = self.copy_behind(top, real, link) {
            std::os::unix::fs::symlink(copy, link)
        } else if !self.study_dir.starts_with(real) {
            // A relative link still holds when the project is moved with its study directory.
            let target = link
                .parent()
                .and_then(|folder| pathdiff::diff_paths(real, folder));
            std::os::unix::fs::symlink(target.as_deref().unwrap_or(real), link)
        } else if self.root.starts_with(real) {
            Ok(())
        } else {
            // A link to a folder that holds the study directory would make a circle, so its entries are linked.
            fs::create_dir(link)
        };
        made.or_else(|error| {
            if error.kind() == io::ErrorKind::AlreadyExists {
                Ok(())
            } else {
                Err(error)
            }
        })
    }
}
