//! Further seeds for leaders, baselines, and confirmations of named trials.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tune::engine::StudyRequest;
use tune::spec::Confirm;
use tune::study::{Closing, Purpose, Spared, State, TrialId};

use crate::answer::Answer;
use crate::scenarios::{ASHA, SPACE, again, finished};
use crate::world::{Script, Start, request};

fn x(start: &Start) -> f64 {
    start.study.trial(TrialId(start.trial)).params["x"]
        .as_f64()
        .unwrap()
}

fn falling(start: Start) -> Script {
    Script::flat(-f64::from(start.trial))
}

#[test]
fn leaders_earn_seeds_of_their_own_with_at_most_a_quarter_of_the_steps() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let text = format!("trials = 30\n{SPACE}{ASHA}[seeds]\ncount = \"auto\"\n");
    let (world, closing) = finished(&text, 3, |start| {
        Script::flat(x(&start) + random.random_range(-0.5..0.5))
    });
    let study = world.study();
    assert_eq!((closing, study.trials.len()), (Closing::Done, 30));
    let steps = |extra| -> f64 {
        study
            .runs
            .iter()
            .filter(|run| run.extra == extra)
            .map(|run| run.progress.unwrap().step.as_f64())
            .sum()
    };
    assert!(
        steps(true) > 0.0 && 3.0 * steps(true) <= steps(false),
        "{} and {}",
        steps(true),
        steps(false)
    );
    assert!(
        study
            .runs
            .iter()
            .all(|run| !run.extra || (run.verdicts.is_empty() && run.state == State::Completed))
    );
    assert_eq!(
        study
            .runs
            .iter()
            .map(|run| run.seed)
            .collect::<std::collections::BTreeSet<_>>()
            .len(),
        study.runs.len()
    );
    let estimates: Vec<f64> = study
        .ranking()
        .iter()
        .map(|trial| study.estimates.of(*trial).unwrap().score.mean)
        .collect();
    assert!(estimates.is_sorted_by(|a, b| a >= b));
}

#[test]
fn a_baseline_is_never_pruned_and_is_confirmed() {
    let starts = "[[start]]\nx = 0.5\n[[start]]\nx = 0.25\n";
    let text = format!(
        "trials = 6\n{SPACE}{ASHA}{starts}[confirm]\ntop = 1\nseeds = 2\nbaseline = true\n"
    );
    let (world, _) = finished(&text, 1, falling);
    let study = world.study();
    assert_eq!(
        (study.runs[1].state, study.runs[1].verdicts[0].spared),
        (State::Completed, Some(Spared::Baseline))
    );
    let confirmed: Vec<_> = study
        .trials
        .iter()
        .map(|trial| study.confirmation_runs(trial).count())
        .collect();
    assert_eq!(
        (confirmed, world.count(State::Pruned)),
        (vec![2, 2, 0, 0, 0, 0], 4)
    );
}

#[test]
fn a_named_trial_is_confirmed_although_pruned_and_wins_only_on_its_merits() {
    let text = format!("trials = 4\n{SPACE}{ASHA}");
    for (confirmed, best) in [(-5.0, 0), (5.0, 3)] {
        let confirm = Some(Confirm {
            top: 0,
            seeds: 2,
            ..Confirm::default()
        });
        let named = StudyRequest {
            confirm,
            confirm_trials: vec![TrialId(3)],
            ..request(&text)
        };
        let world = again(finished(&text, 1, falling).0, &named, |_| {
            Script::flat(confirmed)
        });
        let study = world.study();
        assert_eq!(study.trial_state(&study.trials[3]), State::Pruned);
        assert_eq!(
            study
                .runs
                .iter()
                .filter(|run| run.purpose == Purpose::Confirm)
                .count(),
            2
        );
        assert_eq!(
            (study.ranking()[0], study.ranking().len()),
            (TrialId(best), 2)
        );
    }
}
