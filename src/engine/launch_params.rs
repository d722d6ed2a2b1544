//! The values that a trial from before an edit is launched with.

use crate::engine::recorder::Recorder;
use crate::space::Params;
use crate::spec::Mode;
use crate::study::{Event, TrialId};

/// A trial with no result yet follows the edit, so that correcting a range or a name corrects the runs that failed on
/// it. One with a result, a verdict or a live attempt keeps its values, and takes only today's constants.
pub fn params_for_launch(recorder: &mut Recorder, id: TrialId, is_under_way: bool) -> Params {
    let (study, trial) = (&recorder.study, recorder.study.trial(id));
    // The runs of a task that was taken out count too, since it may be put back.
    let mut runs = trial.runs.iter().map(|run| study.run(*run));
    let has_result = runs.clone().any(|run| run.state.ended_well());
    if has_result || is_under_way {
        return study.with_todays_constants(trial);
    }
    let is_redrawn = study.spec.mode == Mode::Search && runs.all(|run| run.verdicts.is_empty());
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
