//! Many hosts: lost, broken, rented, and by the hundred.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tune::study::{Closing, Ending, Millis, State};
use tune::wire::Dismissal;

use crate::world::{Script, Start, World};

const SPACE: &str = "[space]\nx = { uniform = [0, 1] }\n[sampler]\nkind = \"random\"\n";

fn healthy(_: Start) -> Script {
    Script::flat(1.0)
}

#[test]
fn runs_spread_over_the_hosts() {
    let mut world = World::new(&format!("trials = 3\n{SPACE}"), healthy);
    world
        .join(0, "a", 4)
        .join(0, "b", 4)
        .join(0, "c", 4)
        .finish();
    assert_eq!(
        world
            .study()
            .runs
            .iter()
            .map(|run| &run.attempts[0].host)
            .collect::<Vec<_>>(),
        ["a", "b", "c"]
    );
}

#[test]
fn a_lost_hosts_runs_are_requeued_without_blame() {
    let mut world = World::new(&format!("trials = 4\n{SPACE}"), healthy);
    world
        .join(0, "a", 2)
        .join(0, "b", 2)
        .lose(3000, "b", 30_000)
        .finish();
    assert_eq!(world.count(State::Completed), 4);
    let moved = world
        .study()
        .runs
        .iter()
        .filter(|run| run.attempts.len() == 2 && run.attempts[1].started >= 33_000);
    assert_eq!(moved.count(), 2);
}

#[test]
fn a_host_that_fails_everything_is_set_aside_even_if_it_connects_first() {
    for head_start in [0, 5000] {
        let text = format!("trials = 12\n{SPACE}[ssh]\nhosts = [\"bad\", \"good\"]\n");
        let mut world = World::new(&text, |start| {
            if start.host == "bad" {
                Script::crash()
            } else {
                healthy(start)
            }
        });
        assert_eq!(
            world.join(0, "bad", 4).join(head_start, "good", 2).finish(),
            Closing::Done
        );
        assert_eq!(world.count(State::Completed), 12);
        assert_eq!(world.dismissals, [("bad".to_owned(), Dismissal::SetAside)]);
    }
}

#[test]
fn a_host_that_breaks_after_a_success_is_set_aside_and_costs_no_trial() {
    let scripts = |start: Start| {
        if start.host == "bad" && start.trial > 1 {
            Script::crash()
        } else {
            healthy(start)
        }
    };
    let mut world = World::new(&format!("trials = 40\n{SPACE}"), scripts);
    assert_eq!(
        world.join(0, "bad", 1).join(0, "good", 1).finish(),
        Closing::Done
    );
    assert_eq!(world.count(State::Completed), 40);
    assert_eq!(world.dismissals, [("bad".to_owned(), Dismissal::SetAside)]);
}

#[test]
fn a_long_row_of_cells_that_fail_anywhere_blames_no_host_and_is_tried_at_most_twice() {
    let scripts = |start: Start| {
        if (10..50).contains(&start.trial) {
            Script::crash()
        } else {
            healthy(start)
        }
    };
    let mut world = World::new(
        &format!("mode = 'grid'\nspace.x = {:?}", Vec::from_iter(0..70)),
        scripts,
    );
    assert_eq!(
        world.join(0, "a", 1).join(0, "b", 3).finish(),
        Closing::Done
    );
    assert_eq!(
        (world.count(State::Failed), world.dismissals.len()),
        (40, 0)
    );
    assert!(world.study().runs.iter().all(|run| run.attempts.len() <= 2));
}

#[test]
fn a_host_is_not_blamed_for_parameters_that_fail_anywhere() {
    let scripts = |start: Start| {
        if (1..=3).contains(&start.trial) {
            Script::crash()
        } else {
            healthy(start)
        }
    };
    let mut world = World::new(&format!("trials = 12\n{SPACE}"), scripts);
    world.join(0, "a", 1).join(0, "b", 1).finish();
    assert_eq!((world.count(State::Failed), world.dismissals.len()), (3, 0));
    assert!(
        world
            .study()
            .runs
            .iter()
            .any(|run| run.state == State::Completed && run.attempts[0].host == "b")
    );
}

#[test]
fn a_typo_aborts_on_many_hosts_too() {
    let mut world = World::new(
        &format!("trials = 99\n{SPACE}[ssh]\nhosts = [\"a\", \"b\", \"down\"]\n"),
        |_| Script::crash(),
    );
    assert_eq!(
        world.join(0, "a", 2).join(900, "b", 2).finish(),
        Closing::Aborted
    );
    assert!(world.study().trials.len() < 15);
}

#[test]
fn no_run_starts_that_cannot_finish_and_idle_allocations_are_released() {
    let mut world = World::new(&format!("trials = 4\n{SPACE}"), healthy);
    world
        .rent(0, "n1", 1, 25_000)
        .rent(40_000, "n2", 1, 100_000)
        .rent(40_000, "n3", 1, 100_000)
        .rent(41_000, "n4", 1, 100_000)
        .finish();
    assert!(
        world
            .study()
            .runs
            .iter()
            .all(|run| matches!(run.attempts[..], [ref only] if matches!(only.ended, Some((_, Ending::Completed)))))
    );
    assert_eq!(
        world.dismissals,
        ["n1", "n4"].map(|name| (name.to_owned(), Dismissal::Release))
    );
}

#[test]
fn a_run_that_outlasts_every_allocation_is_an_error_and_no_loop() {
    let mut world = World::new(&format!("trials = 1\n{SPACE}"), healthy);
    (0..5).for_each(|job| _ = world.rent(job * 10_000, "n1", 1, 8000));
    assert!(matches!(world.finish(), Closing::Stuck(cause) if cause.contains("outlasted")));
}

#[test]
fn five_hundred_and_twelve_slots_stay_busy() {
    const LENGTH: Millis = 30 * 60_000;
    let text = format!(
        "trials = 'unlimited'\n{SPACE}[pruner]\nkind = \"asha\"\nmin_step = 1\nmax_step = 10\n"
    );
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut world = World::new(&text, |_| Script {
        between_reports: random.random_range(30_000..90_000),
        ..Script::flat(random.random())
    });
    // Each proposal and each start takes 20 ms, and a pruned run takes a second to go.
    world.latency = 20;
    (0..64).for_each(|node| _ = world.join(0, &format!("n{node}"), 8));
    assert_eq!(world.run_for(LENGTH), None);
    let attempts = world.study().runs.iter().flat_map(|run| &run.attempts);
    let busy: Millis = attempts
        .map(|attempt| {
            let end = attempt.ended.as_ref().map_or(LENGTH, |(at, _)| *at);
            end.saturating_sub(attempt.started)
        })
        .sum();
    let share = busy as f64 / (512 * LENGTH) as f64;
    println!(
        "{} trials kept the slots {:.1}% busy",
        world.study().trials.len(),
        100.0 * share
    );
    assert!(share > 0.95 && world.count(State::Pruned) > 3000, "{share}");
}
