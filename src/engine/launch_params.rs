//! The values that a trial from before an edit is launched with.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::engine::recorder::Recorder;
use crate::space::{Domain, Params};
use crate::spec::Mode;
use crate::study::{Event, State, Study, Trial, TrialId};

/// A trial with no result yet follows the edit, so that correcting a range or a name corrects the runs that failed on
/// it. One with a result or a live attempt keeps its values, and takes only today's constants.
pub fn params_for_launch(recorder: &mut Recorder, id: TrialId, is_under_way: bool) -> Params {
    let (study, trial) = (&recorder.study, recorder.study.trial(id));
    // The runs of a task that was taken out count too, since it may be put back.
    let mut runs = trial.runs.iter().map(|run| study.run(*run));
    let has_result = runs.any(|run| run.state == State::Completed || !run.verdicts.is_empty());
    if has_result || is_under_way {
        return with_todays_constants(study, trial);
    }
    let params = match study.spec.mode {
        Mode::Search => redrawn_where_invalid(study, trial),
        Mode::Grid => with_todays_constants(study, trial),
    };
    if params != trial.params {
        recorder.record(Event::TrialRevised { trial: id, params: params.clone() });
    }
    params
}

fn with_todays_constants(study: &Study, trial: &Trial) -> Params {
    let mut today = study.spec.space.decode(&drawn_point(study, trial), &axis_values(study, trial));
    today.retain(|name, _| !study.varied.contains(name) || trial.params.contains_key(name));
    let varied = trial.params.iter().filter(|(name, _)| study.varied.contains(*name));
    today.extend(varied.map(|(name, value)| (name.clone(), value.clone())));
    // A value that is outside today's range is back now, and what is worked out from it must follow.
    let space = &study.spec.space;
    space.derive(&mut today, |name| !study.varied.contains(name) || !trial.params.contains_key(name));
    today
}

/// If the values that are left break one of today's constraints, all are drawn again.
fn redrawn_where_invalid(study: &Study, trial: &Trial) -> Params {
    let space = &study.spec.space;
    let mended = space.decode(&drawn_point(study, trial), &axis_values(study, trial));
    if space.allows(&mended) {
        return mended;
    }
    let mut random = random_numbers(study, trial);
    let point = space.draw_allowed(&mut || random.random(), &Params::new());
    point.map_or(mended, |point| space.decode(&point, &Params::new()))
}

/// The trial's values that today's file still allows.
fn axis_values(study: &Study, trial: &Trial) -> Params {
    let allows = |name: &String, domain: &Domain| {
        let value = trial.params.get(name)?;
        let is_a_start = || study.spec.starts.iter().any(|start| start.get(name) == Some(value));
        (domain.encode(value).is_some() || is_a_start()).then(|| (name.clone(), value.clone()))
    };
    study.spec.space.axes().filter_map(|axis| allows(&axis.name, &axis.domain)).collect()
}

fn drawn_point(study: &Study, trial: &Trial) -> Vec<f64> {
    let mut random = random_numbers(study, trial);
    study.spec.space.draw(&mut || random.random())
}

fn random_numbers(study: &Study, trial: &Trial) -> ChaCha8Rng {
    let mut random = ChaCha8Rng::seed_from_u64(!study.seed);
    random.set_stream(trial.id.0.into());
    random
}
