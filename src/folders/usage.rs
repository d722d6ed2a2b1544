//! How much disk a study directory takes.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use walkdir::WalkDir;

/// `tune status` must stay quick on a network file system, and among a million runs.
const PATIENCE: Duration = Duration::from_millis(200);
const BLOCK_BYTES: u64 = 512;

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct DiskUse {
    pub bytes: u64,
    /// Otherwise there was no time to count it all.
    pub complete: bool,
}

impl DiskUse {
    pub fn of(dir: &Path) -> Self {
        let began = Instant::now();
        let mut bytes = 0;
        for entry in WalkDir::new(dir).into_iter().flatten() {
            if began.elapsed() > PATIENCE {
                return Self {
                    bytes,
                    complete: false,
                };
            }
            bytes += entry
                .path()
                .symlink_metadata()
                .map_or(0, |found| found.blocks() * BLOCK_BYTES);
        }
        Self {
            bytes,
            complete: true,
        }
    }
}
