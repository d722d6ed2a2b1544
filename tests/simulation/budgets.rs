//! `time_limit`, the time that is left, `trials = "auto"`, and the recommendation that ends a search.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tune::study::{Closing, Millis, Origin, Purpose, State, Study, TrialId};

use crate::scenarios::finished;
use crate::world::{Script, Start, World};

const PLANE: &str = "[seeds]\n[space]\nx = { uniform = [0, 1] }\ny = { uniform = [0, 1] }\n";
const RUN: Millis = 10_000;

fn value(study: &Study, trial: TrialId, name: &str) -> f64 {
    study.trial(trial).params[name].as_f64().unwrap()
}

fn height(study: &Study, trial: TrialId) -> f64 {
    -(value(study, trial, "x") - 0.3).powi(2) - (value(study, trial, "y") - 0.6).powi(2)
}

fn noisy_hill(noise: f64) -> impl FnMut(Start) -> Script {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    move |start| {
        let luck = noise * random.random_range(-1.0..1.0);
        Script::flat(height(start.study, TrialId(start.trial)) + luck)
    }
}

fn assert_nothing_was_cut_off(study: &Study) {
    for run in study.runs.iter().filter(|run| !run.attempts.is_empty()) {
        assert_eq!(run.state, State::Completed, "{run:?}");
    }
}

#[test]
fn the_time_limit_covers_the_confirmation_and_cuts_no_run_off() {
    let text = format!("time_limit = 200\n{PLANE}[confirm]\ntop = 2\nseeds = 4\n");
    let (world, closing) = finished(&text, 2, noisy_hill(0.1));
    let study = world.study();
    assert_eq!(closing, Closing::TimeLimit);
    assert!((160_000..=200_000).contains(&study.now), "{}", study.now);
    assert_nothing_was_cut_off(study);
    let confirmations = study
        .runs
        .iter()
        .filter(|run| run.purpose == Purpose::Confirm);
    let states = Vec::from_iter(confirmations.map(|run| run.state));
    assert!(states.len() >= 8 && states.iter().all(|state| *state == State::Completed));
}

#[test]
fn a_confirmation_that_cannot_fit_gets_half_of_the_time() {
    let text = format!("time_limit = 100\n{PLANE}[confirm]\ntop = 2\nseeds = 50\n");
    let (world, closing) = finished(&text, 1, noisy_hill(0.1));
    let study = world.study();
    assert!(closing == Closing::TimeLimit && study.now <= 100_000);
    assert_nothing_was_cut_off(study);
    let completed = study
        .runs
        .iter()
        .filter(|run| run.state == State::Completed);
    let confirmed = completed.filter(|run| run.purpose == Purpose::Confirm);
    assert!((5..=6).contains(&confirmed.count()));
}

#[test]
fn a_grid_starts_no_cell_that_cannot_finish() {
    let text = "mode = 'grid'\ntime_limit = 35\n[space]\nx = { int = [1, 1000] }\n";
    let (world, closing) = finished(text, 1, |_| Script::flat(1.0));
    assert_eq!(closing, Closing::TimeLimit);
    assert_eq!(world.count(State::Completed), 3);
    assert_nothing_was_cut_off(world.study());
}

#[test]
fn under_a_time_limit_cheap_values_are_preferred_where_they_score_alike() {
    // A run takes from 1 to 100 seconds by `y`, which does nothing for the score.
    let script = |start: Start| {
        let [x, y] = ["x", "y"].map(|name| value(start.study, TrialId(start.trial), name));
        Script {
            between_reports: (100.0 * 100f64.powf(y)) as Millis,
            ..Script::flat(-(x - 0.3).powi(2))
        }
    };
    let mean_y = |budget: &str| {
        let (world, _) = finished(&format!("{budget}\n{PLANE}"), 1, script);
        let study = world.study();
        assert_nothing_was_cut_off(study);
        let ys = study.trials[8..24].iter();
        ys.map(|trial| value(study, trial.id, "y")).sum::<f64>() / 16.0
    };
    let (timed, counted) = (
        mean_y("trials = 24\ntime_limit = 600"),
        mean_y("trials = 24"),
    );
    assert!(timed < 0.3 && timed < counted, "{timed} against {counted}");
}

#[test]
fn the_time_left_is_about_right_with_repeats_and_a_confirmation() {
    let text = format!("trials = 30\n{PLANE}[confirm]\ntop = 2\nseeds = 4\n");
    let mut world = World::new(&text, noisy_hill(0.1));
    world.join(0, "local", 2).run_for(RUN / 2);
    assert_eq!(world.engine.status(world.now).remaining, None);
    let mut forecasts = Vec::new();
    while world.run_for(4 * RUN).is_none() {
        forecasts.push(world.now + world.engine.status(world.now).remaining.unwrap());
    }
    let end = world.study().now;
    assert!(forecasts.len() >= 4);
    for forecast in forecasts {
        assert!(forecast.abs_diff(end) < end / 6, "{forecast} for {end}");
    }
}

#[test]
fn an_automatic_search_converges_and_stays_so() {
    let text = format!("trials = 'auto'\n{PLANE}");
    let (world, closing) = finished(&text, 2, noisy_hill(0.02));
    let trials = world.study().trials.len();
    let best = world.study().estimates.recommended.as_ref().unwrap().trial;
    assert!(closing == Closing::Converged && trials < 80, "{trials}");
    assert!(height(world.study(), best.unwrap()) > -0.01);
    let request = crate::world::request(&text);
    let world = crate::scenarios::again(world, &request, noisy_hill(0.02));
    assert_eq!(world.study().closing, Some(Closing::Converged));
    assert_eq!(world.study().trials.len(), trials);
}

#[test]
fn an_automatic_search_also_ends_where_the_model_can_explain_nothing() {
    let rough = |start: Start| {
        let x = value(start.study, TrialId(start.trial), "x");
        Script::flat(ChaCha8Rng::seed_from_u64(x.to_bits()).random())
    };
    let text = format!("trials = 'auto'\ntime_limit = '1000s'\n{PLANE}");
    let (world, closing) = finished(&text, 2, rough);
    assert_eq!(
        closing,
        Closing::Converged,
        "{}",
        world.study().trials.len()
    );
}

#[test]
fn the_recommendation_is_the_last_trial_and_a_finalist() {
    let mut recommendations = 0;
    for seed in 0..4 {
        let keys = format!("trials = 16\nstudy_seed = {seed}\n{PLANE}");
        let text = format!("{keys}[confirm]\ntop = 1\nseeds = 1\n");
        let (world, _) = finished(&text, 2, noisy_hill(0.1));
        let study = world.study();
        assert_eq!(study.trials.len(), 16);
        assert!(
            study
                .estimates
                .recommended
                .as_ref()
                .unwrap()
                .trial
                .is_some()
        );
        for trial in &study.trials {
            if trial.origin == Origin::Recommended {
                recommendations += 1;
                assert_eq!(trial.id, TrialId(15));
                assert_eq!(study.confirmation_runs(trial).count(), 1);
            }
        }
    }
    assert!(recommendations > 0);
}
