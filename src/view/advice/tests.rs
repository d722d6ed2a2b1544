//! Advice on studies whose right answer is known.

mod rates;

use std::f64::consts::PI;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, StandardNormal};

use super::{Advice, Finding, Side};
use crate::pruner;
use crate::sampler::{Observation, Sampler};
use crate::space::{Params, Value};
use crate::spec::{Source, Spec};
use crate::study::Placement;
use crate::study::{Ending, Event, Progress, Purpose, Record, RunId, Study, TrialId, Verdict};
use crate::wire::{Decision, Reward};

const RANDOM: &str = "[sampler]\nkind = 'random'\n";
const ASHA: &str = "[pruner]\nkind = 'asha'\nmin_step = 1\nmax_step = 9\n";
const CUBE: &str =
    "[space]\nx = { uniform = [0, 1] }\ny = { uniform = [0, 1] }\nz = { uniform = [0, 1] }\n";
const LAST_STEP: u64 = 9;

/// What a reward may depend on.
struct At<'a> {
    params: &'a Params,
    step: u64,
    /// Standard normal, and new for each report.
    noise: f64,
}

impl At<'_> {
    /// 0 for a parameter that is absent.
    fn get(&self, name: &str) -> f64 {
        self.params.get(name).and_then(Value::as_f64).unwrap_or(0.0)
    }

    fn is(&self, name: &str, choice: &str) -> bool {
        self.params[name].to_string() == choice
    }
}

fn configured(tables: &str, seed: u64) -> Record {
    let source = Source {
        text: format!("command = 'train'\ntrials = 1\n{tables}"),
        ..Source::default()
    };
    let ladder = pruner::ladder(&Spec::parse(&source).unwrap());
    Record(
        0,
        Event::Configured {
            source: Box::new(source),
            root: String::new(),
            seed,
            ladder,
            task_ladders: Default::default(),
        },
    )
}

/// Runs trials one after another, with the study's own sampler and rungs.
fn search(tables: &str, trials: u32, seed: u64, reward: impl Fn(&At) -> f64) -> Study {
    let mut study = Study::begin(configured(tables, seed)).unwrap();
    let (mut sampler, mut random) = (Sampler::new(&study), ChaCha8Rng::seed_from_u64(!seed));
    for (trial, run) in (0..trials).map(|number| (TrialId(number), RunId(number))) {
        let params = sampler.propose(trial, &Params::new());
        let bracket = study
            .ladder
            .as_ref()
            .map(|ladder| trial.0 % ladder.brackets.len() as u32);
        let mut report = |step| {
            let score = Reward(reward(&At {
                params: &params,
                step,
                noise: StandardNormal.sample(&mut random),
            }));
            Progress {
                reports: step,
                step: step.into(),
                score,
                smoothed: score,
                fingerprint: trial.0,
                shape: Default::default(),
            }
        };
        let mut events = vec![
            Event::TrialCreated {
                trial,
                params: params.clone(),
                bracket,
                origin: crate::study::Origin::Sampled,
            },
            Event::RunCreated {
                run,
                trial,
                seed: 0,
                replicate: 0,
                purpose: Purpose::Search,
                task: None,
                extra: false,
            },
            Event::AttemptStarted {
                run,
                host: String::new(),
                place: Placement::default(),
            },
        ];
        for event in events.drain(..) {
            study.apply(Record(0, event)).unwrap();
        }
        let (mut ending, mut progress) = (Ending::Completed, report(LAST_STEP));
        let rungs = study
            .ladder
            .iter()
            .zip(bracket)
            .flat_map(|(ladder, bracket)| &ladder.brackets[bracket as usize]);
        for &rung in rungs {
            let (now, pool) = (
                report(rung.as_whole().unwrap()),
                study.pool_of(study.run(run), rung),
            );
            let (better, of) = (
                pool.strictly_better_than(now.score.0, study.spec.direction),
                pool.ascending().len() + 1,
            );
            let decision = if better < (of / 3).max(1) {
                Decision::Continue
            } else {
                Decision::Prune
            };
            let (rank, of) = (better as u32 + 1, of as u32);
            let verdict = Verdict {
                rung,
                step: rung,
                value: now.score,
                rank,
                of,
                cutoff: None,
                decision,
                spared: None,
            };
            events.push(Event::Judged {
                run,
                verdict,
                progress: now,
            });
            if decision == Decision::Prune {
                (ending, progress) = (Ending::Pruned, now);
                break;
            }
        }
        events.push(Event::AttemptEnded {
            run,
            ending,
            progress: Some(progress),
            retry: false,
        });
        events
            .into_iter()
            .for_each(|event| study.apply(Record(0, event)).unwrap());
        sampler.observe(Observation::of(&study, trial));
    }
    study
}

fn advise(tables: &str, trials: u32, reward: impl Fn(&At) -> f64) -> Advice {
    super::of(&crate::assessment::Assessment::of(&search(
        &format!("{tables}\n{RANDOM}"),
        trials,
        1,
        reward,
    )))
}

fn assert_shares(advice: &Advice, expected: &[(&str, f64)], tolerance: f64) {
    for (name, expected) in expected {
        let found = advice
            .importance
            .iter()
            .find(|importance| importance.name == *name);
        assert!(
            found.is_some_and(|found| (found.share - expected).abs() < tolerance),
            "{name}: {advice:?}"
        );
    }
}

#[test]
fn a_sum_is_shared_by_the_squares_of_its_weights() {
    let advice = advise(CUBE, 400, |at| 2.0 * at.get("x") + at.get("y"));
    assert_shares(&advice, &[("x", 0.8), ("y", 0.2), ("z", 0.0)], 0.05);
}

#[test]
fn the_ishigami_function_has_its_known_main_effects() {
    let advice = advise(CUBE, 1000, |at| {
        let [x, y, z] = ["x", "y", "z"].map(|name| (2.0 * at.get(name) - 1.0) * PI);
        x.sin() + 7.0 * y.sin().powi(2) + 0.1 * z.powi(4) * x.sin()
    });
    // The variances of the main effects, from the function's terms.
    let (x, y) = ((1.0 + 0.1 * PI.powi(4) / 5.0).powi(2) / 2.0, 49.0 / 8.0);
    assert_shares(
        &advice,
        &[("x", x / (x + y)), ("y", y / (x + y)), ("z", 0.0)],
        0.1,
    );
}

#[test]
fn pruned_trials_count_though_their_rewards_have_another_scale() {
    let tables = format!(
        "direction = 'minimize'\n{CUBE}{}",
        ASHA.replace("asha", "hyperband")
    );
    let advice = advise(&tables, 300, |at| {
        (2.0 * at.get("x") + at.get("y")) * 10f64.powi(at.step as i32)
    });
    assert_shares(&advice, &[("x", 0.8), ("y", 0.2), ("z", 0.0)], 0.08);
}

#[test]
fn a_choice_and_not_its_idle_child_gets_the_credit() {
    let space = "[space]\noptimizer = ['adam', 'sgd', 'lion']\nactivation = ['relu', 'tanh']\n\
                 momentum = { uniform = [0, 1], when = { optimizer = 'sgd' } }";
    let advice = advise(space, 150, |at| {
        f64::from(at.is("optimizer", "sgd")) + 0.1 * at.noise
    });
    assert_shares(
        &advice,
        &[("optimizer", 1.0), ("momentum", 0.0), ("activation", 0.0)],
        0.1,
    );
    let advice = advise(space, 150, |at| {
        if at.is("optimizer", "sgd") {
            at.get("momentum") - 0.5
        } else {
            0.0
        }
    });
    assert_eq!(advice.importance[0].name, "momentum");
}

#[test]
fn a_small_bad_region_shows_through_noise() {
    let advice = advise(
        CUBE,
        100,
        |at| if at.get("x") < 0.1 { -9.0 } else { at.noise },
    );
    assert_eq!(advice.importance[0].name, "x");
}

#[test]
fn one_huge_score_does_not_decide_the_shares() {
    let advice = advise(CUBE, 200, |at| {
        if at.get("z") > 0.99 {
            -1e300
        } else {
            at.get("x")
        }
    });
    assert_shares(&advice, &[("x", 1.0)], 0.05);
}

#[test]
fn it_is_silent_without_evidence() {
    assert_eq!(advise(CUBE, 0, |at| at.get("x")), Advice::default());
    assert_eq!(advise(CUBE, 8, |at| at.get("x")), Advice::default());
    assert_eq!(advise(CUBE, 100, |_| 500.0), Advice::default());
    assert_eq!(advise(CUBE, 100, |at| at.noise), Advice::default());
    assert_eq!(advise(CUBE, 100, |_| f64::NAN), Advice::default());
    assert_eq!(
        advise(CUBE, 400, |at| (at.get("x") - 0.5) * (at.get("y") - 0.5)),
        Advice::default()
    );
}

#[test]
fn trials_outside_an_edited_range_are_left_out() {
    let mut study = search(&format!("{CUBE}{RANDOM}"), 200, 1, |at| {
        if at.get("x") > 0.5 { -9.0 } else { at.get("y") }
    });
    study
        .apply(configured(&CUBE.replacen("[0, 1]", "[0, 0.5]", 1), 1))
        .unwrap();
    assert_shares(
        &super::of(&crate::assessment::Assessment::of(&study)),
        &[("y", 1.0)],
        0.02,
    );
}

#[test]
fn a_crowded_edge_names_the_range_to_try() {
    let cases = [
        (
            "{ log_uniform = [1e-4, 1e-2] }",
            Side::High,
            Some("0.0001 to 0.1"),
        ),
        (
            "{ log_uniform = [1e-4, 1e-2] }",
            Side::Low,
            Some("0.00001 to 0.01"),
        ),
        (
            "{ uniform = [0.8, 0.99] }",
            Side::High,
            Some("0.8 to 0.999"),
        ),
        ("{ uniform = [0.1, 0.4] }", Side::Low, Some("0.01 to 0.4")),
        ("{ uniform = [-5, 0] }", Side::Low, Some("-10.0 to 0.0")),
        (
            "{ uniform = [0.1, 0.4], step = 0.1 }",
            Side::High,
            Some("0.1 to 0.7"),
        ),
        ("{ int = [5, 40], step = 5 }", Side::High, Some("5 to 75")),
        ("{ log_int = [32, 256] }", Side::Low, Some("4 to 256")),
        ("[256, 16, 64]", Side::High, Some("16 to 2560")),
        ("{ int = [1, 16] }", Side::Low, None),
        ("{ choice = [1, 2] }", Side::High, None),
    ];
    for (domain, side, expected) in cases {
        let direction = if side == Side::Low {
            "minimize"
        } else {
            "maximize"
        };
        let advice = advise(
            &format!("direction = '{direction}'\n[space]\nx = {domain}"),
            60,
            |at| at.get("x"),
        );
        let ranges: Vec<_> = advice
            .notes
            .iter()
            .map(|note| note.text.split(" try ").last().unwrap())
            .collect();
        assert_eq!(
            ranges,
            Vec::from_iter(expected.map(|range| format!("{range}."))),
            "{domain}"
        );
        assert!(advice.importance.is_empty());
    }
}

#[test]
fn a_peak_or_a_plateau_inside_the_range_is_no_edge() {
    assert_eq!(
        advise(CUBE, 100, |at| -(at.get("x") - 0.75).abs()).notes,
        []
    );
    assert_eq!(advise(CUBE, 100, |at| at.get("x").min(0.5)).notes, []);
}

#[test]
fn the_last_misleading_rung_is_named() {
    let rungs = |reward: &dyn Fn(&At) -> f64| -> Vec<u64> {
        let rung = |note: super::Note| {
            if let Finding::Rung { rung, .. } = note.finding {
                Some(rung)
            } else {
                None
            }
        };
        advise(&format!("{CUBE}{ASHA}"), 200, reward)
            .notes
            .into_iter()
            .filter_map(rung)
            .filter_map(|rung| rung.as_whole())
            .collect()
    };
    assert_eq!(
        rungs(&|at| if at.step == 1 {
            at.get("y")
        } else {
            at.get("x")
        }),
        [1]
    );
    assert_eq!(
        rungs(&|at| if at.step < LAST_STEP {
            -at.get("x")
        } else {
            at.get("x")
        }),
        [3]
    );
    assert_eq!(
        rungs(&|at| at.get("x") * at.step as f64 + 0.03 * at.noise),
        [0u64; 0]
    );
}

#[test]
fn the_model_of_a_search_gives_the_shares_of_the_space_and_not_of_its_favourite_corner() {
    let study = search(CUBE, 40, 1, |at| 2.0 * at.get("x") + at.get("y"));
    assert!(crate::sampler::Landscape::of(&study).is_some());
    let advice = super::of(&crate::assessment::Assessment::of(&study));
    assert_shares(&advice, &[("x", 0.8), ("y", 0.2), ("z", 0.0)], 0.1);
}
