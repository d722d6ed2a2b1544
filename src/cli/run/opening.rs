//! Takes a study directory, and checks that its results still fit the study file.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Context;

use super::Flags;
use crate::cli::Usage;
use crate::cli::load::{self, StudyFile};
use crate::journal::{self, Journal, Lock};
use crate::primitives::CodeSnapshot;
use crate::study::Study;
use crate::terminal;
use crate::terminal::progress::Line;

pub struct Opened {
    pub lock: Lock,
    pub journal: Journal,
    pub study: Option<Study>,
    /// A new snapshot of the code, which is stored but not yet recorded.
    pub snapshot: Option<CodeSnapshot>,
    pub notes: Vec<Line>,
}

pub fn open(file: &StudyFile, flags: &Flags) -> anyhow::Result<Opened> {
    let mut notes = Vec::new();
    let mut lock = take(&file.dir)?;
    if flags.fresh && journal::path(&file.dir).exists() {
        notes.push(move_aside(file)?);
        lock = take(&file.dir)?;
    }
    if !lock.enforced {
        notes.push(Line::caution(
            "Warning",
            "this file system has no locks, so only the owner's heartbeat keeps a second tune off this study",
        ));
    }
    let opening = Journal::open(&file.dir, &lock, journal_mode(file), flags.repair)?;
    notes.extend(opening.damaged_copy.map(|copy| {
        Line::caution(
            "Repaired",
            &format!(
                "the journal ends before its damage; the whole is in {}",
                terminal::path(&copy)
            ),
        )
    }));
    if let Some(study) = &opening.study {
        notes.extend(changes(file, study, flags)?);
    }
    let snapshot = super::code::take(file, opening.study.as_ref(), flags, &mut notes)?;
    Ok(Opened {
        lock,
        journal: opening.journal,
        study: opening.study,
        snapshot,
        notes,
    })
}

fn take(dir: &Path) -> anyhow::Result<Lock> {
    std::fs::create_dir_all(dir)
        .with_context(|| format!("cannot create the study directory {}", dir.display()))?;
    Ok(Lock::take(dir)?)
}

fn move_aside(file: &StudyFile) -> anyhow::Result<Line> {
    if file.root.starts_with(&file.dir) {
        let message = "`--fresh` would move the study file's own folder aside\n  = hint: set `dir` to a new folder instead";
        return Err(Usage(message.to_owned()).into());
    }
    let old = journal::unused_name(&file.dir, "old");
    std::fs::rename(&file.dir, &old)
        .with_context(|| format!("cannot move {} aside", file.dir.display()))?;
    Ok(Line::plain(
        "Moved",
        &format!("the earlier results to {}", terminal::path(&old)),
    ))
}

/// The journal holds the study file, `[env]` included, so it is no easier to read than that file.
pub fn journal_mode(file: &StudyFile) -> u32 {
    let path = load::path_of(&file.source, &file.root);
    let Some(facts) = path.metadata().ok().filter(|facts| facts.is_file()) else {
        return 0o666;
    };
    // What the study file allows its group, the journal must not allow another group.
    let has_same_group = file
        .dir
        .metadata()
        .is_ok_and(|dir| dir.gid() == facts.gid());
    let others = facts.mode() & 0o006;
    0o600
        | others
        | if has_same_group {
            facts.mode() & 0o060
        } else {
            facts.mode() & others << 3
        }
}

/// The edits since the study last ran, or a refusal if they would mix scores that cannot be compared.
pub fn changes(file: &StudyFile, study: &Study, flags: &Flags) -> Result<Vec<Line>, Usage> {
    let changes = file.spec.changes_from(&study.spec);
    let breaking: String = changes
        .iter()
        .filter(|change| change.breaking)
        .map(|change| format!("\n    {}", change.description))
        .collect();
    if !breaking.is_empty() && !flags.accept_changes && study.has_results() {
        return Err(Usage(format!(
            "the study has changed so that new scores cannot be compared with those in {}:{breaking}\n  = hint: \
             `--fresh` moves the old results aside and starts again; `--accept-changes` keeps them and goes on",
            terminal::path(&file.dir)
        )));
    }
    Ok(changes
        .iter()
        .map(|change| Line::plain("Changed", &change.description))
        .collect())
}
