//! A log or an event file that is kept open, so that it can be read to its end after its script
//! has renamed, packed or deleted it.

use std::cell::RefCell;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::files::FilePrefix;

pub struct FollowedFile {
    path: PathBuf,
    file: RefCell<File>,
    /// The files that had the path before and now have another name, as rotated logs do.
    rotated: RefCell<Vec<Metadata>>,
}

impl FollowedFile {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        Ok(Self {
            file: RefCell::new(File::open(&path)?),
            path,
            rotated: RefCell::default(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn length(&self) -> u64 {
        self.file.borrow().metadata().map_or(0, |facts| facts.len())
    }

    pub fn read(&self, offset: u64, most: u64) -> Vec<u8> {
        let mut bytes = vec![0; self.length().saturating_sub(offset).min(most) as usize];
        let length = self.file.borrow().read_at(&mut bytes, offset).unwrap_or(0);
        bytes.truncate(length);
        bytes
    }

    pub fn begins_with(&self, prefix: &FilePrefix) -> bool {
        prefix.is_in_file(&self.file.borrow())
    }

    /// Whether a file that was found under another name is this one, or once was.
    pub fn is(&self, found: &Metadata) -> bool {
        // A file that is not open may have been deleted, and its inode given to another.
        let is_unchanged = |former: &Metadata| {
            is_same_inode(former, found) && former.modified().ok() == found.modified().ok()
        };
        let held = self.file.borrow().metadata();
        held.is_ok_and(|held| is_same_inode(&held, found))
            || self.rotated.borrow().iter().any(is_unchanged)
    }

    /// The other file that has taken the path. Opening it also makes NFS look at the file anew.
    pub fn successor(&self) -> Option<File> {
        let file = File::open(&self.path).ok()?;
        let held = self.file.borrow().metadata().ok()?;
        (!is_same_inode(&held, &file.metadata().ok()?)).then_some(file)
    }

    pub fn go_on_with(&self, successor: File) {
        if let Ok(former) = self.file.replace(successor).metadata()
            && former.nlink() > 0
        {
            self.rotated.borrow_mut().push(former);
        }
    }
}

fn is_same_inode(first: &Metadata, second: &Metadata) -> bool {
    (first.dev(), first.ino()) == (second.dev(), second.ino())
}
