//! The values that a run is launched with, where they are not simply its trial's.

use crate::engine::recorder::Recorder;
use crate::space::{Params, Value};
use crate::spec::Mode;
use crate::study::{Event, Purpose, Run, Study, TrialId};

/// A trial with no result yet follows the edit, so that correcting a range or a name corrects the runs that failed on
/// it. One with a result, a verdict or a live attempt keeps its values, and takes only today's constants.
pub fn params_for_launch(recorder: &mut Recorder, id: TrialId, is_under_way: bool) -> Params {
    let study = &recorder.study;
    let trial = recorder.study.trial(id);
    // The runs of a task that was taken out count too, since it may be put back.
    let mut runs = trial.runs.iter().map(|run| study.run(*run));
    let has_result = runs
        .clone()
        .any(|run| run.state.ended_well() || run.goes_on_from().is_some());
    if has_result || is_under_way {
        return study.with_todays_constants(trial);
    }
    let is_redrawn = study.spec.mode != Mode::Grid && runs.all(|run| run.verdicts.is_empty());
    let params = if is_redrawn {
        study.redrawn_where_invalid(trial)
    } else {
        study.with_todays_constants(trial)
    };
    if params != trial.params {
        if study.cell_key(&params) != study.cell_key(&trial.params) {
            recorder.inform(format!(
                "trial {id} has no result yet, and gets new values that fit the edited space"
            ));
        }
        recorder.record(Event::TrialRevised {
            trial: id,
            params: params.clone(),
        });
    }
    params
}

/// Where the space has a seed parameter, a confirmation or a further seed gives that its own seed,
/// or it would only repeat the trial's. `revised` holds the values if they are not the trial's.
pub fn with_own_seed(study: &Study, run: &Run, revised: Option<Params>) -> Option<Params> {
    let is_new_seed = run.purpose == Purpose::Confirm || run.extra;
    let mut seed_axes = study.spec.space.seed_axes().peekable();
    if !is_new_seed || !study.spec.seed_name().is_empty() || seed_axes.peek().is_none() {
        return revised;
    }
    let mut params = revised.unwrap_or_else(|| study.trial(run.trial).params.clone());
    for axis in seed_axes {
        if let Some(value) = params.get_mut(&axis.name) {
            *value = Value::Int(run.seed as i64);
        }
    }
    study.spec.space.derive(&mut params, |_| true);
    Some(params)
}
