//! What a start or a reload reads from disk for the engine: the studies of `warm_start`, and the metrics that an edit asks of runs
//! that have already ended.

use std::path::{Path, PathBuf};

use anyhow::anyhow;

use crate::cli::{Usage, load};
use crate::engine::{ControlRequest, EarlierResults};
use crate::journal::{self, curves};
use crate::sampler::EarlierStudy;
use crate::spec::{Mode, SamplerKind, Spec};
use crate::study::{LatestMetrics, Study};
use crate::terminal::progress::Line;
use crate::view::{normalized, text};

/// Also returns what there is to say of them. `root` is the study file's folder, and `stored` the study in `dir` so far.
pub fn read(
    spec: &Spec,
    root: &Path,
    dir: &Path,
    stored: Option<&Study>,
) -> anyhow::Result<(EarlierResults, Vec<Line>)> {
    let mut metrics = Vec::new();
    for (study, run) in stored.into_iter().flat_map(|study| {
        study
            .unmeasured_runs(&spec.metric)
            .map(move |run| (study, run))
    }) {
        let found = LatestMetrics::recovered(study, run, &spec.metric, &curves::read(dir, run.id)?);
        metrics.extend(found.map(|values| (run.id, values)));
    }
    let (studies, lines) = warm_start(spec, root, dir, stored)?;
    Ok((
        EarlierResults {
            studies,
            metrics,
            ..EarlierResults::default()
        },
        lines,
    ))
}

/// Completes a request to reload.
pub fn add_to(request: &mut ControlRequest, study: &Study, dir: &Path) -> Result<(), String> {
    if let ControlRequest::Reload {
        source, earlier, ..
    } = request
    {
        let spec = Spec::parse(source).map_err(|error| error.to_string())?;
        *earlier = read(&spec, &normalized(&dir.join(&study.root)), dir, Some(study))
            .map_err(|error| error.to_string())?
            .0;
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
