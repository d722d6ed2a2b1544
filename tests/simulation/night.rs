//! Failures that are a card's, the study's or a run's own, and runs that hang.

use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tune::study::{Closing, Ending, Millis, Reason, State, TrialId};
use tune::wire::Exit;

use crate::world::{Script, Start, World, request};

const MINUTE: Millis = 60_000;

fn search(trials: u32, seed: u64) -> String {
    format!(
        "trials = {trials}\nstudy_seed = {seed}\nsampler.kind = 'random'\n[space]\n\
         x = {{ uniform = [0, 1] }}\ny = {{ uniform = [0, 1] }}\nz = {{ uniform = [0, 1] }}\n"
    )
}

fn value(start: &Start, name: &str) -> f64 {
    let params = &start.study.trial(TrialId(start.trial)).params;
    params[name].as_f64().unwrap()
}

/// About an hour, with a report every six minutes.
fn long(start: &Start) -> Script {
    Script {
        between_reports: 6 * MINUTE + 997 * u64::from(start.trial % 7),
        ..Script::flat(value(start, "x"))
    }
}

fn on_cards<'a>(text: &str, scripts: impl FnMut(Start) -> Script + 'a) -> World<'a> {
    let mut world = World::new(text, scripts);
    world.has_cards = true;
    world.join(0, "local", 4);
    world
}

#[test]
fn a_prune_does_not_excuse_a_crash_at_the_end() {
    let text = search(40, 1) + "[pruner]\nkind = 'asha'\nmin_step = 2\nmax_step = 10\n";
    let mut world = on_cards(&text, |start| Script {
        exit: Some(Exit::Code(1)),
        ..long(&start)
    });
    assert_eq!(world.finish(), Closing::Aborted);
    assert!(world.count(State::Pruned) > 0 && world.count(State::Failed) <= 8);
}

#[test]
fn like_failures_halt_a_study_that_has_worked_and_only_they_run_again() {
    for seed in 0..10 {
        let text = search(60, seed);
        let mut world = on_cards(&text, |start| match start.trial {
            1 => Script::flat(f64::NAN),
            ..6 => long(&start),
            _ => Script::crash(),
        });
        assert_eq!(world.finish(), Closing::Aborted, "{seed}");
        assert!(world.study().trials.len() < 30, "{seed}");
        let mut world = World::resume(world.journal, &request(&text), |start| long(&start));
        assert_eq!(world.join(0, "local", 4).finish(), Closing::Done);
        let counts = [State::Completed, State::Failed].map(|state| world.count(state));
        assert_eq!(counts, [59, 1], "{seed}");
    }
}

#[test]
fn a_search_goes_on_where_a_region_crashes_or_runs_crash_by_chance() {
    let regions: [fn(f64, f64, f64) -> bool; 4] = [
        |x, _, _| x > 0.5,
        |x, _, _| !(0.2..0.8).contains(&x),
        |x, y, _| x + y > 1.1,
        |_, _, chance| chance < 0.3,
    ];
    for (number, crashes) in regions.into_iter().enumerate() {
        for seed in 0..8 {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            let mut world = on_cards(&search(60, seed), |start| {
                if crashes(value(&start, "x"), value(&start, "y"), random.random()) {
                    Script::crash()
                } else {
                    long(&start)
                }
            });
            assert_eq!(world.finish(), Closing::Done, "{number}, {seed}");
            // No card has stood idle for long.
            let busy = world.count(State::Completed) as u64 * 61 * MINUTE;
            assert!(world.now < busy / 4 + 90 * MINUTE, "{number}, {seed}");
        }
    }
}

#[test]
fn sick_cards_cost_no_trial_whenever_they_fall_sick() {
    for (sick, from_trial) in [(1, 0), (1, 10), (2, 0), (3, 10)] {
        let mut world = on_cards(&search(24, 1), |start| {
            if start.card < Some(sick) && start.trial >= from_trial {
                Script::crash()
            } else {
                long(&start)
            }
        });
        assert_eq!(world.finish(), Closing::Done, "{sick}, {from_trial}");
        assert_eq!(world.count(State::Completed), 24, "{sick}, {from_trial}");
        let named = world
            .warnings()
            .into_iter()
            .filter(|text| text.starts_with("GPU "));
        assert_eq!(named.count(), sick as usize);
    }
}

#[test]
fn a_card_that_has_healed_is_used_again() {
    let mut world = on_cards(&search(24, 1), |start| {
        if start.card == Some(0) && start.study.now < 20 * MINUTE {
            Script::crash()
        } else {
            long(&start)
        }
    });
    assert_eq!(world.finish(), Closing::Done);
    let attempts = world.study().runs.iter().flat_map(|run| &run.attempts);
    let completed =
        attempts.filter(|attempt| matches!(attempt.ended, Some((_, Ending::Completed))));
    let cards = Vec::from_iter(completed.map(|attempt| attempt.place.gpus[0].as_str()));
    assert_eq!(cards.len(), 24);
    assert!(cards.iter().filter(|card| **card == "0").count() >= 4);
}

#[test]
fn an_idle_run_has_stalled_only_long_after_any_completed_one_was_idle() {
    let minutes = |count: u64| Duration::from_secs(60 * count);
    for (completed_run_idled, harmless, fatal) in [(1, 29, 30), (20, 99, 100)] {
        let mut world = on_cards(&search(2, 1), |start| match start.trial {
            0 => long(&start),
            _ => Script {
                exit: None,
                ..Script::flat(1.0)
            },
        });
        world.run_for(30 * MINUTE);
        world.idle(0, minutes(completed_run_idled));
        // Nothing shows yet what is usual for this script.
        world.idle(1, minutes(600));
        world.run_for(60 * MINUTE);
        world.idle(1, minutes(harmless));
        assert_eq!(world.run_for(MINUTE), None);
        world.idle(1, minutes(fatal));
        assert_eq!(world.finish(), Closing::Done);
        let failure = world.study().runs[1].failure().unwrap();
        assert_eq!(failure.reason, Reason::Stalled);
    }
}
