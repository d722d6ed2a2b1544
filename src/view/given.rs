//! What a run was given: its values, with placeholders such as `run-{lr}` filled as they were for it.
//! Secrets among them are hidden.

use std::path::{Path, PathBuf};

use super::stored::StoredStudy;
use crate::assessment;
use crate::primitives::normalized;
use crate::space::Params;
use crate::study::{Attempt, Run, Study, Trial};
use crate::wire::{Hole, HoleValues, Launch, device_name};

/// What the run's latest attempt got, its task's values included. For a run that has not started, what it will get.
pub fn given_params(stored: StoredStudy, run: &Run) -> Params {
    let given = filled(stored, run, &stored.study.run_params(run), false);
    stored.study.spec.shown_params(&given)
}

/// A trial's own values, as the run that represents it had them. A constant that is only the placeholder of a number, a
/// boolean or a list has that type here.
pub fn trial_params(stored: StoredStudy, trial: &Trial) -> Params {
    stored
        .study
        .spec
        .shown_params(&trial_params_with_secrets(stored, trial))
}

/// For a file that the script is to load.
pub fn trial_params_with_secrets(stored: StoredStudy, trial: &Trial) -> Params {
    let Some(run) = assessment::representative_run(stored.study, trial) else {
        return trial.params.clone();
    };
    filled(stored, run, params_to_repeat(stored.study, run), true)
}

/// The words of the run's latest attempt.
pub fn given_command(study: &Study, run: &Run) -> Option<Vec<String>> {
    let words = &run.attempts.last()?.place.command;
    Some(study.spec_of(run).secrets().hide_in_words(words))
}

/// A run that has no result is repeated with its trial's values, which an edit may have corrected since.
pub fn params_to_repeat<'a>(study: &'a Study, run: &'a Run) -> &'a Params {
    if run.state.ended_well() {
        study.params_without_task(run)
    } else {
        &study.trial(run.trial).params
    }
}

fn filled(stored: StoredStudy, run: &Run, params: &Params, keeps_types: bool) -> Params {
    let filling = |hole| match hole {
        // The port that a run had is not recorded, and any number here would pass for it.
        Hole::Port => "{tune.port}".to_owned(),
        _ => recorded_holes(stored, run).get(hole),
    };
    stored
        .study
        .spec_of(run)
        .filled_params(run.facts(&run.folder(), params), &filling, keeps_types)
}

/// How today's study file would start this run with these values, in this folder.
pub fn launch(study: &Study, run: &Run, folder: &str, params: &Params) -> Launch {
    study.spec.launch(run.facts(folder, params))
}

/// The paths and cards of the run's latest attempt, on its host. A run that has not started gets this machine's paths.
pub fn recorded_holes(stored: StoredStudy, run: &Run) -> HoleValues {
    let study = stored.study;
    let Some(Attempt { host, place, .. }) = run.attempts.last() else {
        return HoleValues::new(
            code_root(study, run, stored.dir),
            stored.dir.join(run.folder()),
        );
    };
    let root = match launch(study, run, "", &study.trial(run.trial).params).workdir {
        None => PathBuf::from(&place.workdir),
        Some(_) => code_root(study, run, &Path::new(&place.dir).join("../..")),
    };
    let is_masked = study.spec.resources.mask;
    let device = match &place.device {
        Some(stored) if !is_masked => stored.clone(),
        _ => device(&place.gpus, is_masked),
    };
    let gpus = place.gpus.clone();
    HoleValues {
        device,
        gpus,
        host: host.clone(),
        attempt: run.attempts.len() as u32,
        ..HoleValues::new(root, place.dir.clone().into())
    }
}

/// What `{tune.root}` holds for the run, on a host that has the study directory at this path.
pub fn code_root(study: &Study, run: &Run, study_dir: &Path) -> PathBuf {
    let copied = study
        .snapshot_of(run)
        .map(|snapshot| snapshot.unpacked_root(study_dir));
    normalized(&copied.unwrap_or_else(|| study_dir.join(&study.root)))
}

/// `{tune.device}` for a run that is given these cards, and inherits no mask.
fn device(gpus: &[String], is_masked: bool) -> String {
    let index = |gpu: &String| {
        if is_masked {
            0
        } else {
            gpu.parse().unwrap_or(0)
        }
    };
    device_name(&gpus.iter().map(index).collect::<Vec<_>>())
}
