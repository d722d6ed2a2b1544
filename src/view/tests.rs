use serde_json::json;

use super::testing::{SEARCH, StudyBuilder};
use super::*;
use crate::assessment::{Assessment, Basis, Doubt};
use crate::study::{Purpose, Reason, TrialId};

fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-5, "{found} is not {expected}");
}

fn order(built: &StudyBuilder) -> Vec<u32> {
    Assessment::of(&built.study)
        .leaderboard()
        .iter()
        .map(|entry| entry.trial.id.0)
        .collect()
}

#[test]
fn pairing_tells_apart_leaders_whose_intervals_overlap() {
    let built = StudyBuilder::confirmed(
        SEARCH,
        &[(9.0, &[10.0, 50.0, 90.0]), (5.0, &[12.0, 52.5, 92.0])],
    );
    let comparison = Assessment::of(&built.study).comparison().unwrap();
    assert_eq!(
        (comparison.best, comparison.basis),
        (TrialId(1), Basis::Confirmation)
    );
    assert!(comparison.gaps[0].paired && comparison.gaps[0].is_clear());
}

#[test]
fn noise_and_ties_are_not_clear_leads() {
    for rival in [&[12.0, 47.0, 90.0], &[10.0, 50.0, 90.0]] {
        let built = StudyBuilder::confirmed(SEARCH, &[(9.0, &[10.0, 50.0, 90.0]), (5.0, rival)]);
        assert!(!Assessment::of(&built.study).comparison().unwrap().gaps[0].is_clear());
    }
}

#[test]
fn a_lead_is_positive_when_minimizing() {
    let text = format!("direction = \"minimize\"\n{SEARCH}");
    let built = StudyBuilder::confirmed(&text, &[(1.0, &[5.0, 6.0]), (2.0, &[1.0, 2.0])]);
    let comparison = Assessment::of(&built.study).comparison().unwrap();
    assert_eq!(
        (comparison.best, comparison.gaps[0].lead.value),
        (TrialId(1), 4.0)
    );
}

#[test]
fn one_seed_each_allows_no_comparison() {
    assert_eq!(
        Assessment::of(&StudyBuilder::confirmed(SEARCH, &[(1.0, &[]), (2.0, &[])]).study)
            .comparison(),
        None
    );
}

#[test]
fn identical_curves_are_one_sample_and_a_doubt_only_where_no_seed_matters() {
    let built =
        StudyBuilder::confirmed(SEARCH, &[(1.0, &[2.0, 2.0, 2.0]), (1.0, &[1.0, 1.0, 1.0])]);
    let assessment = Assessment::of(&built.study);
    assert_eq!(assessment.best().unwrap().confirmed.unwrap().n, 1);
    assert_eq!(assessment.comparison(), None);
    assert!(matches!(&assessment.doubts()[..], [Doubt::IgnoredSeed(trials)] if trials.len() == 2));

    let built =
        StudyBuilder::confirmed(SEARCH, &[(1.0, &[2.0, 2.0, 2.0]), (1.0, &[2.0, 2.0, 3.0])]);
    assert!(Assessment::of(&built.study).doubts().is_empty());
}

#[test]
fn pruned_and_failed_trials_follow_the_completed_ones_whatever_their_score() {
    let mut built = StudyBuilder::confirmed(SEARCH, &[(1.0, &[]), (2.0, &[])]);
    for (step, value) in [(100, 900.0), (300, 50.0), (100, 950.0)] {
        let trial = built.trial(json!({"lr": 0.1, "optimizer": "sgd"}));
        let run = built.start(trial, 0, Purpose::Search);
        built.prune(run, step, value);
    }
    let trial = built.trial(json!({"lr": 0.1, "optimizer": "sgd"}));
    let run = built.start(trial, 0, Purpose::Search);
    built.fail(run, Reason::ExitCode, "exit code 1", "");
    assert_eq!(order(&built), [1, 0, 3, 4, 2, 5]);
}

#[test]
fn failures_are_grouped_by_cause_with_the_largest_group_first() {
    let mut built = StudyBuilder::new(SEARCH);
    let causes = [
        (Reason::ExitCode, "exit code 1"),
        (Reason::ExitCode, "exit code 2"),
        (Reason::Timeout, "a"),
        (Reason::Timeout, "b"),
    ];
    for (reason, detail) in causes {
        let trial = built.trial(json!({"lr": 0.1, "optimizer": "sgd"}));
        let run = built.start(trial, 0, Purpose::Search);
        built.fail(run, reason, detail, "");
    }
    let groups: Vec<_> = failures(&built.study)
        .iter()
        .map(|group| (group.failure.reason, group.runs.len()))
        .collect();
    assert_eq!(
        groups,
        [
            (Reason::Timeout, 2),
            (Reason::ExitCode, 1),
            (Reason::ExitCode, 1)
        ]
    );
}

#[test]
fn one_exit_code_is_split_by_exception() {
    let mut built = StudyBuilder::new(SEARCH);
    for tail in [
        "KeyError: 'a'",
        "ValueError: b\nwandb: syncing",
        "  raise KeyError\nKeyError",
        "no Error: here",
    ] {
        let trial = built.trial(json!({"lr": 0.1, "optimizer": "sgd"}));
        let run = built.start(trial, 0, Purpose::Search);
        built.fail(run, Reason::ExitCode, "exit code 1", tail);
    }
    let groups: Vec<_> = failures(&built.study)
        .iter()
        .map(|group| (group.exception, group.runs.len()))
        .collect();
    assert_eq!(
        groups,
        [(Some("KeyError"), 2), (Some("ValueError"), 1), (None, 1)]
    );
}

#[test]
fn cells_that_an_edit_removed_are_not_counted() {
    let grid = |values: &str| {
        format!("command = \"train\"\nmode = \"grid\"\n[space]\nwidth = {values}\ndepth = 2")
    };
    let mut built = StudyBuilder::new(&grid("[1, 2, 3]"));
    let trials = [1, 2, 3].map(|width| built.trial(json!({"width": width, "depth": 2})));
    built.complete(trials[0], Purpose::Grid, 0, &[1.0]);
    built.edit(&grid("[1, 3, 4, 5]"));
    let tally = Tally::of_trials(&built.study);
    assert_eq!(
        (tally.planned, tally.completed, tally.waiting),
        (Some(4), 1, 1)
    );
    assert_eq!(varying_names(&built.study), ["width"]);
}

#[test]
fn pruned_trials_go_by_their_rung_and_not_by_the_step_that_crossed_it() {
    let mut built = StudyBuilder::new(SEARCH);
    for (rung, step, value) in [(10, 12, 1.0), (10, 10, 5.0), (30, 30, 0.5)] {
        let trial = built.trial(json!({"lr": 0.1, "optimizer": "sgd"}));
        let run = built.start(trial, 0, Purpose::Search);
        built.prune_past(run, rung, step, value);
    }
    assert_eq!(order(&built), [2, 1, 0]);
}

#[test]
fn close_scores_get_the_digits_that_tell_them_apart() {
    let column = |values: &[f64]| {
        text::aligned_rewards(&values.iter().copied().map(Some).collect::<Vec<_>>())
    };
    assert_eq!(
        column(&[0.912341, 0.912338, 0.5]),
        ["0.912341", "0.912338", "0.500000"]
    );
    assert_eq!(
        column(&[1.00001e-9, 1.00002e-9]),
        ["1.00001e-9", "1.00002e-9"]
    );
    assert_eq!(column(&[3e9 + 1.0, 3e9]), ["3.000000001e9", "3e9"]);
    assert_eq!(
        column(&[0.1 + 0.2, 0.3, 0.3, 0.0, -0.0]),
        ["0.3000", "0.3000", "0.3000", "0.0000", "0.0000"]
    );
    assert_eq!(
        [Some(250.00001), Some(250.00004), None].map(|rival| text::score(250.00004, rival)),
        ["250.00004", "250", "250"]
    );
    assert_eq!(text::beside(41.2, Some(41.199)), "41.2");
    assert_eq!(text::beside(41.199, Some(41.2)), "41.199");
}

#[test]
fn the_noise_is_the_spread_between_seeds() {
    let noise = |spread: f64| {
        let confirmations = [100.0 - spread, 100.0, 100.0 + spread];
        Assessment::of(
            &StudyBuilder::confirmed(SEARCH, &[(100.0, &confirmations), (50.0, &[]), (0.0, &[])])
                .study,
        )
        .seed_noise()
    };
    assert_eq!(noise(0.0), None);
    assert_close(noise(20.0).unwrap(), 20.0);
}

#[test]
fn a_lead_over_the_baseline_is_positive_when_minimizing_and_admits_noise() {
    let start = "[[start]]\nlr = 0.00123456789\noptimizer = 'adam'\n[confirm]\nbaseline = true";
    let text = format!("direction = 'minimize'\n{SEARCH}{start}");
    let remark = |baseline: &[f64]| {
        let built = StudyBuilder::confirmed(&text, &[(9.0, baseline), (2.0, &[1.0, 2.0])]);
        let stored = StoredStudy {
            study: &built.study,
            dir: "/lab".as_ref(),
            argument: "study.toml",
        };
        conclusion(stored, &Assessment::of(&built.study))
            .pop()
            .unwrap()
            .text
    };
    let beats = "Trial 1 beats the baseline, trial 0, by";
    assert_eq!(
        remark(&[5.0, 6.0]),
        format!("{beats} 4 on unseen seeds (95% interval 4 to 4, paired by seed).")
    );
    assert!(
        remark(&[8.0, 3.0]).starts_with(&format!("{beats} 4 on unseen seeds, which may be noise"))
    );
    assert_eq!(
        remark(&[]),
        format!("{beats} 7 in the search, on too few seeds for an interval.")
    );
}
