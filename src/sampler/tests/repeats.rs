//! Repeats and estimates together, in searches with `count = "auto"`.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::assessment;
use crate::pruner::testing::TestStudy;
use crate::sampler::cube::Rng;
use crate::sampler::{Observation, Sampler};
use crate::space::{Params, Value};
use crate::study::{ExpectedScore, Study, TrialId};

const LINE: &str = "[space]\nx = { uniform = [0, 1] }\n[sampler]\nkind = 'random'\n";
const AUTO: &str = "[seeds]\ncount = 'auto'\n";

fn x(study: &Study, trial: TrialId) -> f64 {
    study.trial(trial).params["x"].as_f64().unwrap()
}

fn ranking(study: &Study) -> Vec<TrialId> {
    assessment::Assessment::of(study).ranking()
}

fn estimates(study: &Study) -> BTreeMap<TrialId, ExpectedScore> {
    study
        .estimates
        .trials
        .iter()
        .map(|each| (each.trial, each.score))
        .collect()
}

fn hill(x: f64) -> f64 {
    100.0 - 100.0 * (x - 0.7).powi(2)
}

/// Makes this many runs, one at a time, and offers every fourth to a repeat. The script gets `x`
/// and a normal draw.
fn search(file: &str, seed: u64, runs: usize, script: impl Fn(f64, f64) -> f64) -> Study {
    let (mut tuning, mut rng) = (TestStudy::new(file, seed), Rng::seed_from_u64(!seed));
    let mut sampler = Sampler::new(&tuning.study);
    for run in 0..runs {
        let repeat = (tuning.study.spec.seeds.auto && run % 4 == 3)
            .then(|| sampler.repeat())
            .flatten();
        let trial = repeat.unwrap_or(TrialId(tuning.study.trials.len() as u32));
        let training = match repeat {
            Some(trial) => tuning.start_seed(trial),
            None => tuning.start(sampler.propose(trial, &Params::new())),
        };
        let reward = script(x(&tuning.study, trial), rng.sample(StandardNormal));
        tuning.train(training, &[reward]);
        sampler.observe(Observation::of(&tuning.study, trial));
    }
    tuning.concluded()
}

/// A study of trials with these values of `x`, each with these scores.
fn recorded(trials: &[(f64, Vec<f64>)]) -> TestStudy {
    let mut tuning = TestStudy::new(&format!("{LINE}{AUTO}"), 0);
    for (id, (x, scores)) in (0..).map(TrialId).zip(trials) {
        let first = tuning.start(Params::from([("x".to_owned(), Value::Float(*x))]));
        tuning.train(first, &scores[..1]);
        for score in &scores[1..] {
            let repeat = tuning.start_seed(id);
            tuning.train(repeat, &[*score]);
        }
    }
    tuning
}

fn top_scorer(study: &Study) -> TrialId {
    let score = |trial: &TrialId| {
        study
            .spec
            .direction
            .upward(assessment::trial_score(study, study.trial(*trial)).unwrap())
    };
    study
        .trials
        .iter()
        .map(|trial| trial.id)
        .max_by(|a, b| score(a).total_cmp(&score(b)))
        .unwrap()
}

fn repeats(study: &Study) -> usize {
    study.runs.len() - study.trials.len()
}

#[test]
fn the_estimates_name_a_better_winner_than_the_top_score_and_their_intervals_hold() {
    let (mut by_estimate, mut by_score, mut held, mut intervals) = (0.0, 0.0, 0, 0);
    for (seed, (direction, sign)) in
        (0..8).zip([("maximize", 1.0), ("minimize", -1.0)].into_iter().cycle())
    {
        let script = |x, draw: f64| sign * (hill(x) + 12.0 * draw);
        let study = search(
            &format!("direction = '{direction}'\n{LINE}{AUTO}"),
            seed,
            40,
            script,
        );
        let plain = search(
            &format!("direction = '{direction}'\n{LINE}[seeds]\ncount = 1\ndistinct = true"),
            seed,
            40,
            script,
        );
        assert!(repeats(&study) >= 8 && estimates(&plain).is_empty());
        by_estimate += 100.0 - hill(x(&study, ranking(&study)[0]));
        by_score += 100.0 - hill(x(&plain, ranking(&plain)[0]));
        for (trial, estimate) in estimates(&study).iter() {
            let [low, high] = estimate.interval;
            held += usize::from((low..=high).contains(&(sign * hill(x(&study, *trial)))));
            intervals += 1;
        }
        let [low, high] = estimates(&study)[&ranking(&study)[0]].interval;
        assert!(
            high - low < 40.0,
            "{low} to {high}, where one seed alone gives a width of 47"
        );
    }
    assert!(
        by_estimate < 0.6 * by_score,
        "{by_estimate} against {by_score}"
    );
    assert!(held * 100 >= intervals * 93, "{held} of {intervals}");
}

#[test]
fn a_script_that_ignores_its_seed_is_soon_left_alone_and_its_top_score_wins() {
    let study = search(&format!("{LINE}{AUTO}"), 0, 60, |x, _| {
        hill(x) + 20.0 * (1e5 * x).sin()
    });
    assert_eq!(
        (repeats(&study), ranking(&study)[0]),
        (1, top_scorer(&study))
    );
    for (trial, estimate) in estimates(&study).iter() {
        let score = assessment::trial_score(&study, study.trial(*trial)).unwrap();
        assert_eq!((estimate.mean, estimate.interval), (score, [score; 2]));
    }
}

#[test]
fn one_tie_at_a_ceiling_does_not_end_the_repeats() {
    for seed in 0..8 {
        let study = search(&format!("{LINE}{AUTO}"), seed, 60, |x, draw| {
            if draw < 2.0 * x - 1.0 { 500.0 } else { 100.0 }
        });
        assert!(repeats(&study) >= 6, "{} with seed {seed}", repeats(&study));
    }
}

#[test]
fn a_rough_surface_with_a_trace_of_noise_is_not_smoothed_away() {
    let study = search(&format!("{LINE}{AUTO}"), 0, 60, |x, draw| {
        hill(x) + 20.0 * (1e5 * x).sin() + 1e-3 * draw
    });
    assert_eq!(ranking(&study)[0], top_scorer(&study));
    assert!(repeats(&study) <= 5, "{}", repeats(&study));
}

#[test]
fn a_steady_trial_beats_a_lucky_one_and_one_that_collapses() {
    let mut trials: Vec<_> = (0..12)
        .map(|at| {
            (
                f64::from(at) / 12.0,
                vec![400.0 + f64::from(at * 7 % 5) * 10.0],
            )
        })
        .collect();
    trials.extend([
        (0.1, vec![500.0]),
        (0.5, vec![500.0, 500.0, 20.0]),
        (0.8, vec![490.0, 470.0, 495.0, 480.0, 485.0]),
    ]);
    assert_eq!(ranking(&recorded(&trials).concluded())[0], TrialId(14));
}

/// Thirty trials with little noise. The best few have a second seed, and that of trial 19 has this
/// curve.
fn with_one_odd_repeat(curve: &[f64]) -> Study {
    let (mut tuning, mut rng) = (
        TestStudy::new(&format!("{LINE}{AUTO}"), 0),
        Rng::seed_from_u64(0),
    );
    let mut usual = |x| [hill(x) + 0.05 * rng.sample::<f64, _>(StandardNormal); 10];
    for x in (0..30).map(|at| f64::from(at) / 30.0) {
        let first = tuning.start(Params::from([("x".to_owned(), Value::Float(x))]));
        tuning.train(first, &usual(x));
    }
    for trial in (17..25).map(TrialId) {
        let (repeat, usual) = (tuning.start_seed(trial), usual(x(&tuning.study, trial)));
        tuning.train(repeat, if trial.0 == 19 { curve } else { &usual });
    }
    tuning.concluded()
}

#[test]
fn one_repeat_that_blows_up_costs_only_its_own_trial() {
    for depth in [-1e3, -1e6, -1e300] {
        let study = with_one_odd_repeat(&[depth; 10]);
        let winner = hill(x(&study, ranking(&study)[0]));
        assert!(
            winner > 98.0 && ranking(&study).last() == Some(&TrialId(19)),
            "{winner} after {depth}"
        );
        for (trial, estimate) in estimates(&study).iter().filter(|(trial, _)| trial.0 != 19) {
            let truth = hill(x(&study, *trial));
            assert!(
                (estimate.mean - truth).abs() < 10.0,
                "{estimate:?} for {truth} after {depth}"
            );
        }
    }
}

#[test]
fn a_spike_inside_one_curve_moves_no_estimate() {
    let mut curve = [hill(19.0 / 30.0); 10];
    let calm = with_one_odd_repeat(&curve);
    curve[8] = -1e6;
    for (calm, spiked) in estimates(&calm)
        .values()
        .zip(estimates(&with_one_odd_repeat(&curve)).values())
    {
        assert!(
            (calm.mean - spiked.mean).abs() < 0.01,
            "{calm:?} became {spiked:?}"
        );
    }
}

#[test]
fn estimates_are_finite_whatever_the_scores() {
    for scores in [
        [0.0; 3],
        [f64::MAX, f64::MIN, 0.0],
        [1e-320, 2e-320, 0.0],
        [-1e300, 1.0, 2.0],
        [f64::MAX; 3],
    ] {
        let seeds = |at: usize| {
            (0..=at % 3)
                .map(|seed| scores[(at / 2 + seed) % 3])
                .collect()
        };
        let study = recorded(
            &(0..9)
                .map(|at| (at as f64 / 9.0, seeds(at)))
                .collect::<Vec<_>>(),
        )
        .concluded();
        assert_eq!(estimates(&study).len(), 9);
        for estimate in estimates(&study).values() {
            let [low, high] = estimate.interval;
            assert!(
                f64::MIN <= low
                    && low <= estimate.mean
                    && estimate.mean <= high
                    && high <= f64::MAX,
                "{estimate:?}"
            );
        }
    }
}

#[test]
fn a_long_study_has_an_estimate_for_every_trial_inside_an_edited_range() {
    let mut rng = Rng::seed_from_u64(0);
    let mut trial = |at: u32| {
        let (x, seeds) = (
            rng.random::<f64>(),
            if at.is_multiple_of(100) { 3 } else { 1 },
        );
        (
            x,
            (0..seeds)
                .map(|_| hill(x) + 12.0 * rng.sample::<f64, _>(StandardNormal))
                .collect(),
        )
    };
    let mut tuning = recorded(&(0..1000).map(&mut trial).collect::<Vec<_>>());
    let winner = ranking(&tuning.concluded())[0];
    assert!(
        hill(x(&tuning.study, winner)) > 96.0,
        "{}",
        x(&tuning.study, winner)
    );
    tuning.edit(&format!("{}{AUTO}", LINE.replace("[0, 1]", "[0.5, 1]")));
    let inside = tuning
        .study
        .trials
        .iter()
        .filter(|trial| x(&tuning.study, trial.id) >= 0.5);
    assert_eq!(estimates(&tuning.concluded()).len(), inside.count());
}
