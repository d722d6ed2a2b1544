//! Copies a run's folder, so that the two share no file that either could write.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;

use walkdir::WalkDir;

use crate::primitives::run_folder;

/// Replaces `to`, which appears whole or not at all. `fs::copy` clones the blocks where the file
/// system can.
pub fn copy_folder(from: &Path, to: &Path, left_out: &[&str]) -> io::Result<()> {
    let partial = run_folder::partial(to);
    for stale in [partial.as_path(), to]
        .into_iter()
        .filter(|stale| stale.exists())
    {
        fs::remove_dir_all(stale)?;
    }
    // Folders come after their contents, since filling one changes its time.
    for entry in WalkDir::new(from).contents_first(true) {
        let entry = entry?;
        let inside = entry.path().strip_prefix(from).unwrap_or(entry.path());
        if left_out.iter().any(|name| inside == Path::new(name)) {
            continue;
        }
        let (copy, kind) = (partial.join(inside), entry.file_type());
        fs::create_dir_all(if kind.is_dir() {
            &copy
        } else {
            copy.parent().unwrap_or(&partial)
        })?;
        if kind.is_symlink() {
            symlink(fs::read_link(entry.path())?, &copy)?;
        } else if kind.is_file() {
            fs::copy(entry.path(), &copy)?;
        }
        // Scripts find their latest checkpoint by its time.
        if kind.is_file() || kind.is_dir() {
            File::open(&copy)?.set_modified(entry.metadata()?.modified()?)?;
        }
    }
    fs::rename(partial, to)
}

/// Makes the links that lead into `original` lead to the same place in its copy.
pub fn keep_links_inside(copy: &Path, original: &Path) -> io::Result<()> {
    for entry in WalkDir::new(copy) {
        let entry = entry?;
        if !entry.file_type().is_symlink() {
            continue;
        }
        let (link, target) = (entry.path(), fs::read_link(entry.path())?);
        if let Ok(inside) = target.strip_prefix(original)
            && let Some(relative) =
                pathdiff::diff_paths(copy.join(inside), link.parent().unwrap_or(copy))
        {
            fs::remove_file(link)?;
            symlink(Path::new(".").join(relative), link)?;
        }
    }
    Ok(())
}
