//! Paths as text.

use std::path::{Component, Path, PathBuf};

/// The path without `.` and `..`. It may be on another host, so the file system is not asked and no link is followed.
pub fn normalized(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    plain
}
