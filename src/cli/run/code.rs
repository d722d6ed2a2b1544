//! Today's code as a start finds it: the digests of the files that runs have loaded, and the
//! snapshot that further runs start from.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Component, Path};

use anyhow::Context;

use super::Flags;
use crate::agent::code::digest;
use crate::cli::Usage;
use crate::cli::load::{self, StudyFile};
use crate::primitives::{CodeSnapshot, run_folder};
use crate::snapshot::{self, Contents};
use crate::spec::Snapshot;
use crate::study::{Run, Study};
use crate::terminal::progress::Line;
use crate::view::text;

/// Stands for the digest of a file that is gone.
const REMOVED: &str = "removed";

pub struct TodaysCode {
    /// What a run that starts now would find in each file of an earlier attempt's `Code::files`.
    /// A file that only its own host can see is left out.
    pub digests: BTreeMap<String, String>,
    /// `None` if the study needs no snapshot, or goes on with the one that it has.
    copy: Option<Contents>,
}

/// Changes nothing on disk, so a refusal that follows leaves the study as it was.
pub fn read(file: &StudyFile, study: Option<&Study>, flags: &Flags) -> Result<TodaysCode, Usage> {
    let kept = match study {
        Some(study) if flags.keeps_code && study.spec.snapshot == file.spec.snapshot => {
            study.snapshot()
        }
        _ => None,
    };
    let mut copy = None;
    if file.spec.snapshot != Snapshot::Off && kept.is_none() {
        let study_file = load::path_of(&file.source, &file.root);
        let contents = snapshot::read(&file.spec.snapshot, &file.root, &file.dir, &study_file);
        copy = Some(contents.map_err(|error| Usage(format!("{error:#}")))?);
    }
    let root = kept.map_or_else(|| file.root.clone(), |kept| kept.unpacked_root(&file.dir));
    let digests = study.map(|study| digests(study, &root, &file.dir, copy.as_ref()));
    Ok(TodaysCode {
        digests: digests.unwrap_or_default(),
        copy,
    })
}

/// As `TodaysCode::digests`, for runs that start from `root`, or from a new `copy` of it.
pub fn digests(
    study: &Study,
    root: &Path,
    dir: &Path,
    copy: Option<&Contents>,
) -> BTreeMap<String, String> {
    let mut loaded_here = BTreeSet::new();
    // A snapshot that only ssh hosts have run is not unpacked here.
    if root.is_dir() {
        for run in study
            .runs
            .iter()
            .filter(|run| saw_our_files(study, run, dir))
        {
            let codes = run.attempts.iter().flat_map(|attempt| &attempt.place.code);
            loaded_here.extend(codes.flat_map(|code| code.files.keys()));
        }
    }
    let mut digests = BTreeMap::new();
    for path in study.code_digests().keys() {
        let today = match copy.and_then(|copy| copy.file(Path::new(path))) {
            Some(contents) => Some(digest(contents)),
            None if loaded_here.contains(path) => digest_on_disk(root, Path::new(path)),
            None => None,
        };
        digests.extend(today.map(|today| (path.clone(), today)));
    }
    digests
}

/// An ssh host may have a copy of the project of its own, of which this machine knows nothing.
fn saw_our_files(study: &Study, run: &Run, dir: &Path) -> bool {
    let Some((_, host)) = study.ssh_host_of(run) else {
        return true;
    };
    host.workdir.is_none() && dir.join(run.folder()).join(run_folder::STAMP).exists()
}

fn digest_on_disk(root: &Path, path: &Path) -> Option<String> {
    // A file outside the project's folder may only be on another node, or the project has moved.
    let is_inside = matches!(path.components().next(), Some(Component::Normal(_)));
    match std::fs::read(root.join(path)) {
        Ok(contents) => Some(digest(&contents)),
        Err(error) if error.kind() == ErrorKind::NotFound && is_inside => Some(REMOVED.to_owned()),
        Err(_) => None,
    }
}

impl TodaysCode {
    /// Stores the snapshot, and returns it unless it is the study's last one. A dry run stores nothing.
    pub fn store(
        &self,
        file: &StudyFile,
        study: Option<&Study>,
        flags: &Flags,
        notes: &mut Vec<Line>,
    ) -> anyhow::Result<Option<CodeSnapshot>> {
        let Some(copy) = &self.copy else {
            return Ok(None);
        };
        let archive = copy.snapshot.archive(&file.dir);
        if !flags.dry_run && !archive.is_file() {
            copy.store(&file.dir)
                .with_context(|| format!("cannot write {}", archive.display()))?;
        }
        let last = study.and_then(Study::last_snapshot);
        if last.is_some_and(|last| last.digest == copy.snapshot.digest) {
            return Ok(None);
        }
        let files = text::count(copy.files(), "file");
        notes.push(Line::plain(
            "Snapshot",
            &format!("of {files}, which runs start from"),
        ));
        Ok(Some(copy.snapshot.clone()))
    }
}
