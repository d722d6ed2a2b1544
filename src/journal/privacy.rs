//! Who may open a study directory. It holds the study file with its `[env]`, copies of config files,
//! and whatever runs print, so by default only its owner may.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

use super::JournalError;

const OTHERS: u32 = 0o077;

/// The folders above it are made as the umask says, since other studies may go there.
pub fn create_dir(dir: &Path, is_private: bool) -> Result<(), JournalError> {
    let create = || {
        fs::create_dir_all(dir.parent().unwrap_or(dir))?;
        let mode = if is_private { 0o777 & !OTHERS } else { 0o777 };
        DirBuilder::new().recursive(true).mode(mode).create(dir)
    };
    create().map_err(JournalError::io("create the study directory", dir))
}

/// A directory that is not private, and was not, keeps whatever permissions its owner gave it.
pub fn set_privacy(dir: &Path, was_private: bool, is_private: bool) -> Result<(), JournalError> {
    let set = || -> io::Result<()> {
        let mode = dir.metadata()?.mode();
        let wanted = if is_private {
            mode & !OTHERS
        } else if was_private {
            // A new folder shows what the umask allows.
            let probe = tempfile::Builder::new()
                .permissions(Permissions::from_mode(0o777))
                .tempdir_in(dir)?;
            mode | (probe.path().metadata()?.mode() & OTHERS)
        } else {
            mode
        };
        if wanted != mode {
            fs::set_permissions(dir, Permissions::from_mode(wanted))?;
        }
        Ok(())
    };
    match set() {
        // Only its owner can change a directory, and some file systems have no permissions at all.
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::PermissionDenied | io::ErrorKind::Unsupported
            ) =>
        {
            Ok(())
        }
        outcome => outcome.map_err(JournalError::io("set the permissions of", dir)),
    }
}
