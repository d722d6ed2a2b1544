//! Takes a study directory, and checks that its results still fit the study file and the code.

use std::collections::BTreeMap;

use anyhow::Context;

use super::{Flags, code};
use crate::cli::Usage;
use crate::cli::load::StudyFile;
use crate::cli::reading;
use crate::engine::{self, StudyRequest};
use crate::journal::{self, Journal, Lock};
use crate::primitives::CodeSnapshot;
use crate::spec::Spec;
use crate::study::Study;
use crate::terminal;
use crate::terminal::progress::Line;

pub struct Opened {
    pub lock: Lock,
    pub journal: Journal,
    pub study: Option<Study>,
    /// A new snapshot of the code, which is stored but not yet recorded.
    pub snapshot: Option<CodeSnapshot>,
    /// Today's digests of the files that runs have loaded.
    pub code: BTreeMap<String, String>,
    pub notes: Vec<Line>,
}

pub fn open(file: &StudyFile, flags: &Flags) -> anyhow::Result<Opened> {
    let mut notes = Vec::new();
    if Lock::hooks_are_running(&file.dir) && journal::owner(&file.dir).is_none() {
        reading::note(&Line::plain("Waiting", "for the hooks of the last start").to_string());
    }
    let mut lock = take(file)?;
    let mut todays_code = None;
    if flags.fresh && journal::path(&file.dir).exists() {
        // Code that cannot be copied must be refused while the study is still in its place.
        todays_code = Some(code::read(file, None, flags)?);
        notes.push(move_aside(file)?);
        lock = take(file)?;
    }
    if !lock.enforced {
        notes.push(Line::caution(
            "Warning",
            "this file system has no locks, so only the owner's heartbeat keeps a second tune off this study",
        ));
    }
    let opening = Journal::open(&file.dir, &lock, flags.repair)?;
    notes.extend(opening.damaged_copy.map(|copy| {
        Line::caution(
            "Repaired",
            &format!(
                "the journal ends before its damage; the whole is in {}",
                terminal::path(&copy)
            ),
        )
    }));
    let spec = match &opening.study {
        Some(study) => &Spec::parse(&study.with_own_defaults(file.source.clone()))?,
        None => &file.spec,
    };
    let was_private = opening
        .study
        .as_ref()
        .is_some_and(|study| study.spec.private);
    journal::set_privacy(&file.dir, was_private, spec.private)?;
    let todays_code = match todays_code {
        Some(code) => code,
        None => code::read(file, opening.study.as_ref(), flags)?,
    };
    let snapshot = todays_code.store(file, opening.study.as_ref(), flags, &mut notes)?;
    Ok(Opened {
        lock,
        journal: opening.journal,
        study: opening.study,
        snapshot,
        code: todays_code.digests,
        notes,
    })
}

fn take(file: &StudyFile) -> anyhow::Result<Lock> {
    journal::create_dir(&file.dir, file.spec.private)?;
    Ok(Lock::take(&file.dir)?)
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

/// The edits since the study last ran, or a refusal if they would mix scores that cannot be compared.
pub fn review_edits(stored: &Study, request: &StudyRequest) -> Result<Vec<Line>, Usage> {
    let changes = engine::review_edits(stored, request).map_err(Usage)?;
    Ok(changes
        .iter()
        .map(|change| Line::plain("Changed", change))
        .collect())
}
