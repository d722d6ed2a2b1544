use serde_json::json;

use super::testing::{SEARCH, StudyBuilder};
use super::*;
use crate::study::{Purpose, Reason, TrialId};

fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-5, "{found} is not {expected}");
}

fn order(built: &StudyBuilder) -> Vec<u32> {
    leaderboard(&built.study).iter().map(|entry| entry.trial.id.0).collect()
}

#[test]
fn an_interval_uses_students_t() {
    let sample = Sample::of([1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
    assert_close(sample.std.unwrap(), 2.5f64.sqrt());
    // The tabulated quantiles for 4 degrees of freedom, and for 1.
    assert_close(sample.interval().unwrap().margin, 2.776445 * 0.5f64.sqrt());
    assert_close(Sample::of([0.0, 2.0]).unwrap().interval().unwrap().margin, 12.706205);
    assert_eq!(Sample::of([3.0]).unwrap().interval(), None);
}

#[test]
fn equal_values_have_no_spread_and_huge_ones_stay_finite() {
    assert_eq!(Sample::of([0.1; 7]), Some(Sample { mean: 0.1, std: Some(0.0), n: 7 }));
    let huge = Sample::of([1.0e308, 1.2e308]).unwrap();
    assert!(huge.mean.is_finite() && huge.std.unwrap().is_finite());
}

#[test]
fn welchs_interval_has_the_freedom_of_both_samples() {
    let (low, high) = (Sample::of([1.0, 2.0, 3.0]).unwrap(), Sample::of([4.0, 5.0, 6.0]).unwrap());
    assert_close(high.minus(&low).unwrap().margin, 2.776445 * (2.0f64 / 3.0).sqrt());
}

#[test]
fn pairing_tells_apart_leaders_whose_intervals_overlap() {
    let built = StudyBuilder::confirmed(SEARCH, &[(9.0, &[10.0, 50.0, 90.0]), (5.0, &[12.0, 52.5, 92.0])]);
    let comparison = compare_leaders(&built.study).unwrap();
    assert_eq!((comparison.best, comparison.basis), (TrialId(1), Basis::Confirmation));
    assert!(comparison.gaps[0].paired && comparison.gaps[0].is_clear());
}

#[test]
fn noise_and_ties_are_not_clear_leads() {
    for rival in [&[12.0, 47.0, 90.0], &[10.0, 50.0, 90.0]] {
        let built = StudyBuilder::confirmed(SEARCH, &[(9.0, &[10.0, 50.0, 90.0]), (5.0, rival)]);
        assert!(!compare_leaders(&built.study).unwrap().gaps[0].is_clear());
    }
}

#[test]
fn a_lead_is_positive_when_minimizing() {
    let text = format!("direction = \"minimize\"\n{SEARCH}");
    let built = StudyBuilder::confirmed(&text, &[(1.0, &[5.0, 6.0]), (2.0, &[1.0, 2.0])]);
    let comparison = compare_leaders(&built.study).unwrap();
    assert_eq!((comparison.best, comparison.gaps[0].lead.value), (TrialId(1), 4.0));
}

#[test]
fn one_seed_each_allows_no_comparison() {
    assert_eq!(compare_leaders(&StudyBuilder::confirmed(SEARCH, &[(1.0, &[]), (2.0, &[])]).study), None);
}

#[test]
fn only_seeds_that_all_agree_are_called_identical() {
    let built =
        StudyBuilder::confirmed(SEARCH, &[(1.0, &[2.0, 2.0, 2.0]), (1.0, &[2.0, 2.0, 3.0]), (1.0, &[]), (4.0, &[4.0])]);
    assert_eq!(warnings::identical_curves(&built.study), [TrialId(0), TrialId(3)]);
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
    let groups: Vec<_> = failures(&built.study).iter().map(|group| (group.failure.reason, group.runs.len())).collect();
    assert_eq!(groups, [(Reason::Timeout, 2), (Reason::ExitCode, 1), (Reason::ExitCode, 1)]);
}

#[test]
fn one_exit_code_is_split_by_exception() {
    let mut built = StudyBuilder::new(SEARCH);
    for tail in ["KeyError: 'a'", "ValueError: b\nwandb: syncing", "  raise KeyError\nKeyError", "no Error: here"] {
        let trial = built.trial(json!({"lr": 0.1, "optimizer": "sgd"}));
        let run = built.start(trial, 0, Purpose::Search);
        built.fail(run, Reason::ExitCode, "exit code 1", tail);
    }
    let groups: Vec<_> = failures(&built.study).iter().map(|group| (group.exception, group.runs.len())).collect();
    assert_eq!(groups, [(Some("KeyError"), 2), (Some("ValueError"), 1), (None, 1)]);
}

#[test]
fn cells_that_an_edit_removed_are_not_counted() {
    let grid = |values: &str| format!("command = \"train\"\nmode = \"grid\"\n[space]\nwidth = {values}\ndepth = 2");
    let mut built = StudyBuilder::new(&grid("[1, 2, 3]"));
    let trials = [1, 2, 3].map(|width| built.trial(json!({"width": width, "depth": 2})));
    built.complete(trials[0], Purpose::Grid, 0, &[1.0]);
    built.edit(&grid("[1, 3, 4, 5]"));
    let tally = Tally::of_trials(&built.study);
    assert_eq!((tally.planned, tally.completed, tally.waiting), (Some(4), 1, 1));
    assert_eq!(varying_names(&built.study), ["width"]);
}
