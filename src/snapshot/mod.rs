//! Takes the copy of the code that `[code] snapshot` asks for. It decides nothing about edits: as
//! without a copy, those are told by the files that runs have loaded.

mod contents;
pub mod globs;
mod listing;
mod outputs;

use std::path::Path;

use anyhow::bail;

use crate::spec::Snapshot;
pub use contents::Contents;
use listing::{Listing, MOST_FILES};
use outputs::Outputs;

const MOST_BYTES: u64 = 100 << 20;
const LARGEST_NAMED: usize = 5;

/// Reads the files as they are now. All paths are absolute. The study file is left out, as the journal has it.
pub fn read(
    wanted: &Snapshot,
    root: &Path,
    study_dir: &Path,
    study_file: &Path,
) -> anyhow::Result<Contents> {
    let outputs = Outputs::new(root, study_dir);
    let is_output = |path: &Path| path == study_file || outputs.contains(path);
    let listing = match wanted {
        Snapshot::Globs(globs) => Listing::of_globs(root, globs, &is_output)?,
        Snapshot::Git | Snapshot::Off => Listing::of_git(root, &is_output)?,
    };
    check_size(&listing, root)?;
    Contents::read(listing, root)
}

fn check_size(listing: &Listing, root: &Path) -> anyhow::Result<()> {
    let (files, bytes) = (
        listing.files.len(),
        listing.files.values().map(|file| file.len()).sum::<u64>(),
    );
    if files <= MOST_FILES && bytes <= MOST_BYTES {
        return Ok(());
    }
    let mebibytes = |bytes: u64| format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20));
    let mut largest = Vec::from_iter(listing.files.iter().map(|(path, file)| (file.len(), path)));
    largest.sort_unstable_by(|a, b| b.cmp(a));
    let line = |(bytes, path): &(u64, &std::path::PathBuf)| {
        format!(
            "\n    {:>10}  {}",
            mebibytes(*bytes),
            pathdiff::diff_paths(path, root)
                .unwrap_or_default()
                .display()
        )
    };
    bail!(
        "the snapshot would hold {}{files} files with {}, and the limit is {MOST_FILES} files and {} MiB; the largest \
         are:{}\n  = hint: have git ignore what is not code, or give `[code] snapshot` a list of globs; runs still \
         reach the files that are left out",
        if files > MOST_FILES { "at least " } else { "" },
        mebibytes(bytes),
        MOST_BYTES >> 20,
        largest
            .iter()
            .take(LARGEST_NAMED)
            .map(line)
            .collect::<String>()
    )
}
