//! The lasting warnings, which every display of a study shows.

use super::text;
use crate::study::{Run, State, Study, Trial, TrialId};

pub fn warnings(study: &Study) -> Vec<String> {
    let identical = identical_curves(study);
    let warning = || {
        let trials = text::trials(&identical);
        format!(
            "different seeds gave identical curves in {trials}, so the script may ignore its seed, and a spread of 0 \
             then means nothing. Check that it reads its seed argument or TUNE_SEED."
        )
    };
    (!identical.is_empty()).then(warning).into_iter().collect()
}

/// The trials whose seeds all gave one curve. Two equal curves among different ones are taken for chance.
pub(super) fn identical_curves(study: &Study) -> Vec<TrialId> {
    let is_repetitive = |trial: &&Trial| {
        let all = trial.runs.iter().map(|id| study.run(*id));
        is_one_curve(all) || is_one_curve(study.own_runs(trial)) || is_one_curve(study.confirmation_runs(trial))
    };
    study.trials.iter().filter(is_repetitive).map(|trial| trial.id).collect()
}

fn is_one_curve<'a>(runs: impl Iterator<Item = &'a Run>) -> bool {
    let completed = runs.filter(|run| run.state == State::Completed);
    let mut curves = completed.filter_map(|run| run.progress).map(|progress| (progress.fingerprint, progress.score));
    let (first, second) = (curves.next(), curves.next());
    first.is_some() && first == second && curves.all(|curve| Some(curve) == first)
}
