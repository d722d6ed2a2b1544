//! What a start or a reload reads from disk for the engine: the studies of `warm_start`, and what
//! an edit of `[metric]` makes of the runs that have ended.

use std::path::{Path, PathBuf};

use anyhow::anyhow;

use super::code;
use super::opening::Opened;
use crate::agent::follow::{Baseline, ReportFollower};
use crate::cli::load::StudyFile;
use crate::cli::{Usage, load};
use crate::engine::{ControlRequest, EarlierResults, Reread, Rescorer, Rescoring};
use crate::journal::{self, curves};
use crate::sampler::EarlierStudy;
use crate::spec::{Mode, SamplerKind, Source, Spec};
use crate::study::Study;
use crate::terminal::progress::Line;
use crate::view::{normalized, text};

/// Also returns what there is to say of them. `root` is the study file's folder, and `stored` the study in `dir` so far.
pub fn read(
    spec: &Spec,
    source: &Source,
    root: &Path,
    dir: &Path,
    stored: Option<&Study>,
) -> anyhow::Result<(EarlierResults, Vec<Line>)> {
    let (studies, mut lines) = warm_start(spec, root, dir, stored)?;
    let rescored = match stored {
        Some(study) => rescore(study, source, dir)?,
        None => Vec::new(),
    };
    let changed = rescored.iter().filter(|run| run.result.is_some()).count();
    if changed > 0 {
        let runs = text::count(changed, "run");
        lines.push(Line::plain(
            "Scoring",
            &format!("{runs} again by today's `[metric]`"),
        ));
    }
    let earlier = EarlierResults {
        studies,
        rescored,
        ..EarlierResults::default()
    };
    Ok((earlier, lines))
}

/// As `read`, with the code that a start has found.
pub fn at_start(file: &StudyFile, opened: &Opened) -> anyhow::Result<(EarlierResults, Vec<Line>)> {
    let stored = opened.study.as_ref();
    let (mut earlier, lines) = read(&file.spec, &file.source, &file.root, &file.dir, stored)?;
    earlier.code.clone_from(&opened.code);
    Ok((earlier, lines))
}

/// What the study file in `source` makes of the runs that have ended.
fn rescore(study: &Study, source: &Source, dir: &Path) -> anyhow::Result<Vec<Rescoring>> {
    let Some(rescorer) = Rescorer::new(study, source)? else {
        return Ok(Vec::new());
    };
    let follower = ReportFollower::new(&rescorer.rules().source).map_err(Usage)?;
    let mut rescored = Vec::new();
    for run in rescorer.runs() {
        let reread = || {
            let folder = dir.join(run.folder());
            let found = follower
                .as_ref()
                .map(|each| each.read_stored(&folder, Baseline::default()));
            match found {
                Some(found) if found.unreadable.is_none() => Reread {
                    reports: found.reports,
                    metrics: found.metrics,
                    doubts: found.doubts,
                },
                _ => Reread::default(),
            }
        };
        rescored.extend(rescorer.rescore(run, curves::read(dir, run.id)?, reread));
    }
    Ok(rescored)
}

/// Completes a request to reload.
pub fn add_to(request: &mut ControlRequest, study: &Study, dir: &Path) -> Result<(), String> {
    let ControlRequest::Reload {
        source,
        earlier,
        settlement,
    } = request
    else {
        return Ok(());
    };
    let spec = Spec::parse(source).map_err(|error| error.to_string())?;
    let root = normalized(&dir.join(&study.root));
    (*earlier, _) =
        read(&spec, source, &root, dir, Some(study)).map_err(|error| error.to_string())?;
    // The user's word also covers an edit that no run has met yet.
    if settlement.is_some() {
        let root = study
            .snapshot()
            .map_or(root, |kept| kept.unpacked_root(dir));
        earlier.code = code::digests(study, &root, dir, None);
    }
    Ok(())
}

fn warm_start(
    spec: &Spec,
    root: &Path,
    dir: &Path,
    stored: Option<&Study>,
) -> Result<(Vec<EarlierStudy>, Vec<Line>), Usage> {
    if !spec.warm_start.is_empty()
        && (spec.mode == Mode::Grid || spec.sampler == SamplerKind::Random)
    {
        let line = Line::caution(
            "Warning",
            "`warm_start` has no effect on a grid or on the random sampler",
        );
        return Ok((Vec::new(), vec![line]));
    }
    let (mut studies, mut lines, mut seen) = (Vec::new(), Vec::new(), Vec::new());
    for path in &spec.warm_start {
        let name = text::printable(path);
        match earlier_study(spec, load::resolve(root, Path::new(path)), dir, &mut seen) {
            Ok(Some(study)) => {
                let unvaried = (!study.unvaried.is_empty()).then(|| study.unvaried.join("`, `"));
                let unvaried = unvaried
                    .map(|names| format!(", which did not vary `{names}`"))
                    .unwrap_or_default();
                let trials = text::count(study.trials, "trial");
                lines.push(Line::plain(
                    "Learning",
                    &text::printable(&format!("from {trials} of {name}{unvaried}")),
                ));
                studies.push(study);
            }
            Ok(None) => {}
            // An old study that has since been deleted must not keep this one from going on.
            Err(cause)
                if stored.is_some_and(|study| {
                    !study.trials.is_empty() && study.spec.warm_start.contains(path)
                }) =>
            {
                let cause = cause.to_string();
                let cause = cause.lines().next().unwrap_or_default();
                lines.push(Line::caution(
                    "Warning",
                    &format!("going on without {name} of `warm_start`: {cause}"),
                ));
            }
            Err(cause) => {
                return Err(Usage(format!(
                    "`warm_start` cannot learn from {name}: {cause}"
                )));
            }
        }
    }
    Ok((studies, lines))
}

/// `None` for a study that was named before.
fn earlier_study(
    spec: &Spec,
    path: PathBuf,
    own: &Path,
    seen: &mut Vec<PathBuf>,
) -> anyhow::Result<Option<EarlierStudy>> {
    if !path.exists() {
        return Err(anyhow!(
            "there is no {}\n  = hint: a path starts from the study file's folder",
            path.display()
        ));
    }
    let dir = if path == own {
        path
    } else {
        load::study_dir(&path)?
    };
    if dir == own {
        return Err(anyhow!(
            "it is this study itself\n  = hint: give the new study another name or another `dir`"
        ));
    }
    if seen.contains(&dir) {
        return Ok(None);
    }
    let study = EarlierStudy::of(&journal::read(&dir)?, &spec.space)?;
    seen.push(dir);
    Ok(Some(study))
}
