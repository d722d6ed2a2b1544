//! Decides which snapshot of the code a start goes on with, and reports changed code like an edit of the study file.

use anyhow::{Context, bail};

use super::Flags;
use crate::cli::Usage;
use crate::cli::load::{self, StudyFile};
use crate::primitives::CodeSnapshot;
use crate::snapshot::{self, Difference};
use crate::spec::Snapshot;
use crate::study::Study;
use crate::terminal::progress::Line;
use crate::view::text;

const MOST_NAMED: usize = 20;

/// A new snapshot, unless the study needs none or the stored one stands. A dry run stores nothing.
pub fn take(
    file: &StudyFile,
    study: Option<&Study>,
    flags: &Flags,
    notes: &mut Vec<Line>,
) -> anyhow::Result<Option<CodeSnapshot>> {
    let is_kept = flags.keeps_code
        && study.is_some_and(|study| {
            study.snapshot().is_some() && study.spec.snapshot == file.spec.snapshot
        });
    if file.spec.snapshot == Snapshot::Off || is_kept {
        return Ok(None);
    }
    let study_file = load::path_of(&file.source, &file.root);
    let contents = snapshot::read(&file.spec.snapshot, &file.root, &file.dir, &study_file);
    let contents = contents.map_err(|error| Usage(format!("{error:#}")))?;
    let mut taken = contents.snapshot.clone();
    if let Some((study, old)) = study.and_then(|study| Some((study, study.last_snapshot()?))) {
        let differences = contents
            .differences_from(old, &file.dir)
            .unwrap_or_else(|_| {
                let description = "the earlier snapshot is gone, and cannot be compared".to_owned();
                vec![Difference {
                    description,
                    breaking: old.digest != taken.digest,
                }]
            });
        if differences.is_empty() {
            return Ok(None);
        }
        let breaking = Vec::from_iter(differences.iter().filter(|difference| difference.breaking));
        if !breaking.is_empty() && !flags.accept_changes && study.has_results() {
            let dir = text::shell_word(&crate::terminal::path(&file.dir));
            bail!(Usage(format!(
                "the code has changed since its snapshot, so new scores cannot be compared with those in {dir}:\n    {}\n  \
                 = hint: `tune {dir}` goes on with the code as it was; `--accept-changes` goes on with today's code and \
                 marks the old results; `--fresh` starts again",
                named(&breaking).join("\n    ")
            )));
        }
        notes.extend(
            named(&Vec::from_iter(&differences))
                .iter()
                .map(|line| Line::plain("Changed", line)),
        );
        taken.revision = old.revision + u32::from(!breaking.is_empty());
    }
    if !flags.dry_run {
        contents
            .store(&file.dir)
            .with_context(|| format!("cannot write {}", taken.archive(&file.dir).display()))?;
    }
    notes.push(Line::plain(
        "Snapshot",
        &format!(
            "of {}, which runs start from",
            text::count(contents.files(), "file")
        ),
    ));
    Ok(Some(taken))
}

fn named(differences: &[&Difference]) -> Vec<String> {
    let more = differences
        .len()
        .checked_sub(MOST_NAMED)
        .filter(|more| *more > 0)
        .map(|more| format!("and {more} more"));
    differences
        .iter()
        .take(MOST_NAMED)
        .map(|difference| difference.description.clone())
        .chain(more)
        .collect()
}
