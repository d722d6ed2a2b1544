//! Extensions, forks and populations: every model is the one that its schedule in the journal makes.

use std::cell::RefCell;
use std::collections::HashMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tune::engine::{Continuation, Engine, Input, StudyRequest};
use tune::space::Value;
use tune::study::{Closing, Event, Run, State, Study, TrialId};
use tune::wire::{Exit, Param, Step};

use crate::answer::Answer;
use crate::faults::join_unsteady_hosts;
use crate::scenarios::{ASHA, SPACE, again, finished};
use crate::world::{Script, Start, World, journal_bytes, request};

const PBT: &str = "mode = 'pbt'\nstudy_seed = 1\n[space]\nx = { uniform = [0, 1] }\n\
                   [run]\ncheckpoints = true\nabort_after = 0\n[pbt]\npopulation = 4\ninterval = 6\nmax_step = 30\n";

/// By folder and attempt, the step and the weight that it saved. Each step adds `x` to the weight.
type Checkpoints = RefCell<HashMap<(String, u32), (u64, f64)>>;

/// Trains from the checkpoint that its agent is told of, to its stop step.
fn train(start: &Start, checkpoints: &Checkpoints) -> Script {
    let mut checkpoints = checkpoints.borrow_mut();
    let (from, weight) = match &start.inheritance {
        Some(source) => checkpoints[&(source.folder.clone(), source.attempt)],
        None => (0, 0.0),
    };
    let Param::Json(x) = &start.launch.params["x"] else {
        panic!("x is no number")
    };
    let weight_at = |step: u64| weight + (step - from) as f64 * x.as_f64().unwrap();
    let stop: u64 = start.launch.env["TUNE_STOP_STEP"]
        .as_literal()
        .unwrap()
        .parse()
        .unwrap();
    checkpoints.insert(
        (start.launch.folder.clone(), start.attempt.number),
        (stop, weight_at(stop)),
    );
    Script {
        reports: (from + 1..=stop)
            .map(|step| (step, weight_at(step)))
            .collect(),
        ..Script::flat(0.0)
    }
}

/// The weight that the journal's schedule gives at the run's last step.
fn scheduled_weight(study: &Study, run: &Run) -> f64 {
    let trial = study.trial(run.trial);
    let mut phases: Vec<_> = study
        .schedule(trial)
        .iter()
        .map(|phase| (phase.step, phase.params))
        .collect();
    if phases.is_empty() {
        phases.push((Step::ZERO, &trial.params));
    }
    let ends = phases
        .iter()
        .skip(1)
        .map(|phase| phase.0)
        .chain([run.progress.unwrap().step]);
    let gains = phases
        .iter()
        .zip(ends)
        .map(|((from, params), to)| (to.as_f64() - from.as_f64()) * params["x"].as_f64().unwrap());
    gains.sum()
}

fn check_models(study: &Study) {
    for run in study
        .runs
        .iter()
        .filter(|run| run.state == State::Completed)
    {
        let weight = run.progress.unwrap().score.0;
        assert!(
            (weight - scheduled_weight(study, run)).abs() < 1e-9,
            "{run:?}"
        );
    }
}

#[test]
fn no_member_goes_on_from_another_folder_than_the_journal_names() {
    let mut forks = 0;
    for seed in 0..60 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let text = format!(
            "{}[confirm]\ntop = 1\nseeds = 2\n",
            PBT.replace("= 1\n", &format!("= {seed}\n"))
        );
        let (checkpoints, mut journal, mut closing) = (Checkpoints::default(), Vec::new(), None);
        while closing != Some(Closing::Done) {
            let mut luck = ChaCha8Rng::seed_from_u64(random.random());
            let kept = journal.len();
            let mut world = World::resume(journal, &request(&text), |start| {
                let script = Script {
                    between_reports: luck.random_range(100..2000),
                    ..train(&start, &checkpoints)
                };
                let exit = Some(Exit::Code(luck.random_bool(0.03).into()));
                Script { exit, ..script }
            });
            join_unsteady_hosts(&mut world, &mut random);
            if random.random_bool(0.3) {
                world.input(random.random_range(0..60_000), Input::Interrupt);
            }
            closing = world.run_for(random.random_range(0..200_000));
            assert_eq!(
                tune::journal::fold(&journal_bytes(&world.journal))
                    .unwrap()
                    .as_ref(),
                Some(world.study())
            );
            journal = world.journal;
            if closing.is_none() {
                journal.truncate(
                    journal
                        .len()
                        .saturating_sub(random.random_range(0..3))
                        .max(kept.max(1)),
                );
            }
        }
        let study = crate::world::fold(&journal).unwrap();
        check_models(&study);
        assert_eq!(study.search_ranking().len(), 4, "schedule {seed}");

        // The janitor deletes a saved copy once it is not needed, so no later fork may name one.
        let mut replayed = crate::world::fold(&journal[..1]).unwrap();
        for record in &journal[1..] {
            if let Event::Forked { sources, .. } = &record.1 {
                assert!(
                    replayed.needed_checkpoints().contains(&sources[0])
                        || sources[0].attempt as usize
                            == replayed.run(sources[0].run).attempts.len(),
                    "schedule {seed}"
                );
                forks += 1;
            }
            replayed.apply(record.clone()).unwrap();
        }
    }
    assert!(forks > 100, "only {forks} forks");
}

#[test]
fn a_slow_member_keeps_no_slot_waiting() {
    let checkpoints = Checkpoints::default();
    let mut world = World::new(PBT, |start| {
        let between_reports = if start.trial == 0 { 1_000_000 } else { 1000 };
        Script {
            between_reports,
            ..train(&start, &checkpoints)
        }
    });
    world.join(0, "local", 2).run_for(500_000);
    assert_eq!(
        (world.count(State::Completed), world.count(State::Running)),
        (3, 1)
    );
}

#[test]
fn one_lucky_report_replaces_nobody() {
    let text = PBT
        .replace("interval = 6", "interval = 1")
        .replace("max_step = 30", "max_step = 4");
    let checkpoints = Checkpoints::default();
    let (world, _) = finished(&text, 1, |start| {
        let step = train(&start, &checkpoints).reports[0].0;
        let reward = if (start.trial, step) == (2, 2) {
            100.0
        } else {
            1.0
        };
        Script {
            reports: vec![(step, reward)],
            ..Script::flat(0.0)
        }
    });
    assert_eq!(
        (world.study().trials.len(), world.count(State::Completed)),
        (4, 4)
    );
}

#[test]
fn a_population_whose_script_begins_again_stops_at_the_first_such_report() {
    let (world, closing) = finished(PBT, 1, |_| Script::flat(1.0));
    assert!(
        matches!(closing, Closing::Stuck(cause) if cause.contains("from step 6, but reported step 1"))
    );
    assert_eq!(
        world
            .study()
            .runs
            .iter()
            .map(|run| run.attempts.len())
            .sum::<usize>(),
        5
    );
}

fn continuing(text: &str, continuation: Continuation) -> StudyRequest {
    StudyRequest {
        continuation: Some(continuation),
        ..request(text)
    }
}

#[test]
fn longer_trials_rank_first_and_a_failed_extension_loses_nothing() {
    let text = format!(
        "trials = 4\n{SPACE}[pruner]\nkind = 'none'\nmax_step = 10\n[run]\ncheckpoints = true\n"
    );
    let checkpoints = Checkpoints::default();
    let script = |start: Start| train(&start, &checkpoints);
    let (world, _) = finished(&text, 2, script);
    let before = world.study().ranking();
    let extend = |trial| Continuation::Extend {
        max_step: Step::whole(11),
        top: 0,
        trials: vec![trial],
    };

    let world = again(world, &continuing(&text, extend(before[0])), |_| {
        Script::crash()
    });
    assert_eq!(
        (world.study().ranking(), world.count(State::Completed)),
        (before.clone(), 4)
    );

    let world = again(world, &continuing(&text, extend(before[3])), script);
    assert_eq!(
        world.study().ranking(),
        [before[3], before[0], before[1], before[2]]
    );
    assert_eq!(
        world
            .disk
            .curve(world.study().trial(before[3]).runs[0])
            .len(),
        11
    );

    let fork = |trial| Continuation::Fork {
        trial,
        values: [("x".to_owned(), Value::Float(1.0))].into_iter().collect(),
        max_step: Some(Step::whole(11)),
    };
    let of_unknown_step = Engine::open(
        Some(world.study().clone()),
        &continuing(&text, fork(before[0])),
    );
    assert!(
        of_unknown_step.is_err_and(|error| error.to_string().contains("extension that failed"))
    );
    let world = again(world, &continuing(&text, fork(before[1])), script);
    assert_eq!(world.study().ranking()[..2], [TrialId(4), before[3]]);
    check_models(world.study());
}

#[test]
fn a_pruned_trial_is_revived_past_every_rung_whatever_the_budget_says() {
    let text = format!("trials = 3\n{SPACE}{ASHA}[run]\ncheckpoints = true\n");
    let (world, _) = finished(&text, 1, |start| Script::flat(-f64::from(start.trial)));
    assert_eq!(world.study().runs[2].state, State::Pruned);
    let revive = Continuation::Extend {
        max_step: Step::whole(10),
        top: 0,
        trials: vec![TrialId(2)],
    };
    let world = again(world, &continuing(&text, revive), |_| Script::flat(-1.0));
    assert_eq!(world.study().ranking(), [TrialId(0), TrialId(2)]);
}
