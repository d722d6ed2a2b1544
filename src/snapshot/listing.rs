//! Which files a snapshot holds: those that git tracks or would track, or the matches of globs.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};

use crate::primitives::normalized;

pub const MOST_FILES: usize = 50_000;

pub struct Listing {
    /// A folder that holds every file, and the study file's folder.
    pub top: PathBuf,
    /// Files and symbolic links, by absolute path. It stops growing just past the limit.
    pub files: BTreeMap<PathBuf, Metadata>,
    pub commit: Option<String>,
    pub dirty: Option<bool>,
}

type Filter<'a> = &'a dyn Fn(&Path) -> bool;

impl Listing {
    fn new(top: PathBuf, root: &Path) -> Self {
        let text = |arguments| {
            git(root, arguments)
                .ok()
                .map(|output| String::from_utf8_lossy(&output).trim().to_owned())
        };
        let commit = text(&["rev-parse", "--verify", "HEAD"]);
        let changes = commit
            .as_ref()
            .and_then(|_| text(&["status", "--porcelain", "--untracked-files=no"]));
        Self {
            top,
            files: BTreeMap::new(),
            commit,
            dirty: changes.map(|changes| !changes.is_empty()),
        }
    }

    /// The whole repository, since a script in one folder imports from another.
    pub fn of_git(root: &Path, is_left_out: Filter) -> anyhow::Result<Self> {
        let hint = "run `git init`, or list the files: snapshot = [\"**/*.py\", \"configs/**\"]";
        let top = match git(root, &["rev-parse", "--show-toplevel"]) {
            Ok(line) => Path::new(OsStr::from_bytes(line.strip_suffix(b"\n").unwrap_or(&line)))
                .canonicalize()?,
            Err(cause) => bail!(
                "`snapshot = true` copies what git would track, but {cause:#}\n  = hint: {hint}"
            ),
        };
        let mut listing = Self::new(top.clone(), root);
        listing.add_repository(&top, is_left_out)?;
        let is_ignored = git(root, &["check-ignore", "--quiet", "."]).is_ok();
        ensure!(
            !is_ignored || listing.files.keys().any(|path| path.starts_with(root)),
            "git ignores the study file's folder, so `snapshot = true` would copy none of it\n  = hint: {hint}"
        );
        Ok(listing)
    }

    fn add_repository(&mut self, top: &Path, is_left_out: Filter) -> anyhow::Result<()> {
        let listed = git(
            top,
            &[
                "ls-files",
                "-z",
                "--cached",
                "--others",
                "--exclude-standard",
            ],
        )?;
        let names = listed
            .split(|byte| *byte == 0)
            .filter(|name| !name.is_empty());
        for path in names
            .map(|name| top.join(OsStr::from_bytes(name)))
            .filter(|path| !is_left_out(path))
        {
            match path.symlink_metadata() {
                // Git lists a submodule, or a repository inside this one, as one entry.
                Ok(found) if found.is_dir() && path.join(".git").exists() => {
                    self.add_repository(&path, is_left_out)?
                }
                Ok(found) => self.add(path, found),
                // A tracked file may have been deleted.
                Err(_) => {}
            }
        }
        Ok(())
    }

    pub fn of_globs(root: &Path, globs: &[String], is_left_out: Filter) -> anyhow::Result<Self> {
        let levels_up = |glob: &String| {
            Path::new(glob)
                .components()
                .filter(|part| *part == Component::ParentDir)
                .count()
        };
        let top = root
            .ancestors()
            .take(1 + globs.iter().map(levels_up).max().unwrap_or(0))
            .last()
            .unwrap_or(root);
        let mut listing = Self::new(top.to_owned(), root);
        for written in globs {
            // `**` alone matches only folders, and a folder stands for all that it holds.
            let pattern = if written.ends_with("**") {
                format!("{}/*", written)
            } else {
                written.clone()
            };
            let mut has_matched = false;
            for path in super::globs::matches(root, Path::new(&pattern))? {
                let path = normalized(&path);
                has_matched |= !is_left_out(&path);
                listing.add_tree(path, is_left_out)?;
            }
            ensure!(
                has_matched,
                "`{written}` in `[code] snapshot` matches no code in {}",
                root.display()
            );
        }
        Ok(listing)
    }

    /// What a glob names is copied even if it is behind a link, or runs would see it change.
    fn add_tree(&mut self, path: PathBuf, is_left_out: Filter) -> anyhow::Result<()> {
        let is_wanted =
            !is_left_out(&path) && !path.ends_with(".git") && self.files.len() <= MOST_FILES;
        match path.metadata().ok().filter(|_| is_wanted) {
            Some(found) if found.is_dir() => {
                let entries = fs::read_dir(&path)
                    .with_context(|| format!("cannot read {}", path.display()))?;
                let is_link_to_folder = |path: &PathBuf| path.is_symlink() && path.is_dir();
                let mut paths = entries
                    .flatten()
                    .map(|entry| entry.path())
                    .filter(|path| !is_link_to_folder(path));
                paths.try_for_each(|path| self.add_tree(path, is_left_out))?;
            }
            Some(found) => self.add(path, found),
            None => {}
        }
        Ok(())
    }

    fn add(&mut self, path: PathBuf, found: Metadata) {
        if (found.is_file() || found.is_symlink()) && self.files.len() <= MOST_FILES {
            self.files.insert(path, found);
        }
    }
}

fn git(folder: &Path, arguments: &[&str]) -> anyhow::Result<Vec<u8>> {
    let mut command = Command::new("git");
    command
        .args(arguments)
        .env("GIT_OPTIONAL_LOCKS", "0")
        .current_dir(folder)
        .stdin(Stdio::null());
    let output = command.output().context("git cannot be run")?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "git says: {}",
        said.lines().next().unwrap_or_default()
    );
    Ok(output.stdout)
}
