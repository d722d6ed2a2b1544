use proptest::prelude::*;

use super::*;

const NAN: f64 = f64::NAN;

fn fed(
    direction: Direction,
    score: Score,
    window: u32,
    tail_share: Option<f64>,
    rewards: &[f64],
) -> Scorer {
    let metric = Metric {
        score,
        window: Some(window),
        ..Metric::default()
    };
    let mut scorer = Scorer::with_rules(direction, &metric, tail_share);
    for (step, reward) in rewards.iter().enumerate() {
        assert!(scorer.push((step as u64).into(), *reward));
    }
    scorer
}

fn score(score: Score, window: u32, rewards: &[f64]) -> Reward {
    fed(Direction::Maximize, score, window, None, rewards)
        .progress()
        .unwrap()
        .score
}

fn tail(rewards: &[f64]) -> f64 {
    fed(Direction::Maximize, Score::Last, 1, Some(0.3), rewards).rung_value()
}

#[test]
fn a_curve_that_peaks_and_collapses_has_each_documented_score() {
    let curve = [1.0, 9.0, 7.0, 2.0, 0.0];
    assert_eq!(score(Score::Last, 1, &curve), Reward(0.0));
    assert_eq!(score(Score::Best, 1, &curve), Reward(9.0));
    assert_eq!(score(Score::Last, 3, &curve), Reward(3.0));
    assert_eq!(score(Score::Best, 2, &curve), Reward(8.0));
    assert_eq!(
        fed(Direction::Minimize, Score::Best, 2, None, &curve)
            .progress()
            .unwrap()
            .score,
        Reward(1.0)
    );
}

#[test]
fn best_ignores_short_windows_unless_there_is_no_other() {
    assert_eq!(score(Score::Best, 2, &[100.0, 0.0, 2.0]), Reward(50.0));
    assert_eq!(score(Score::Best, 2, &[NAN, 100.0, 0.0]), Reward(50.0));
    assert_eq!(score(Score::Best, 5, &[100.0, 0.0]), Reward(50.0));
}

#[test]
fn a_non_finite_reward_counts_only_while_it_is_the_latest() {
    assert_eq!(score(Score::Last, 3, &[2.0, NAN, 4.0]), Reward(3.0));
    assert_eq!(
        score(Score::Last, 3, &[2.0, 4.0, f64::INFINITY]),
        Reward(f64::INFINITY)
    );
    assert_eq!(score(Score::Best, 1, &[2.0, f64::INFINITY]), Reward(2.0));
    assert_eq!(score(Score::Best, 1, &[NAN]), Reward(NAN));
    assert!(tail(&[1.0, 2.0, NAN]).is_nan());
}

#[test]
fn finish_wins_and_needs_no_report() {
    for rewards in [&[][..], &[9.0]] {
        let mut scorer = fed(Direction::Maximize, Score::Best, 1, None, rewards);
        assert_eq!(scorer.progress().is_some(), !rewards.is_empty());
        scorer.finish(3.0);
        assert_eq!(scorer.progress().unwrap().score, Reward(3.0));
    }
}

#[test]
fn a_repeated_or_earlier_step_changes_nothing() {
    let mut scorer = fed(Direction::Maximize, Score::Last, 1, None, &[1.0, 2.0]);
    let before = scorer.progress();
    assert!(!scorer.push(1.into(), 5.0) && !scorer.push(0.into(), 5.0));
    assert_eq!(scorer.progress(), before);
}

#[test]
fn means_keep_ties_and_survive_huge_rewards() {
    assert!((1..200).all(|count| tail(&vec![0.1; count]) == 0.1));
    assert_eq!(score(Score::Last, 2, &[1e300, 1.0, 2.0]), Reward(1.5));
    assert_eq!(
        score(Score::Last, 4, &[f64::MAX, f64::MAX, f64::MIN, f64::MIN]),
        Reward(0.0)
    );
}

#[test]
fn the_tail_of_a_long_curve_is_close_to_its_share() {
    let ramp: Vec<f64> = (0..100_000).map(f64::from).collect();
    assert!((83_000.0..=85_000.0).contains(&tail(&ramp)));
    assert_eq!(tail(&ramp[..10]), 8.0);
}

#[test]
fn fingerprints_tell_curves_apart() {
    let of = |rewards: &[f64]| {
        fed(Direction::Maximize, Score::Last, 1, None, rewards)
            .progress()
            .unwrap()
            .fingerprint
    };
    assert_eq!(of(&[1.0, NAN]), of(&[1.0, -NAN]));
    let prints = [
        &[1.0, 2.0][..],
        &[2.0, 1.0],
        &[-1.0, -2.0],
        &[0.0],
        &[0.0, 0.0],
    ]
    .map(of);
    assert_eq!(std::collections::BTreeSet::from(prints).len(), prints.len());
}

proptest! {
    #[test]
    fn windows_match_the_plain_definition(rewards in prop::collection::vec(-99..99, 8..60), window in 1..8usize) {
        let rewards: Vec<f64> = rewards.into_iter().map(f64::from).collect();
        let means: Vec<f64> = rewards.windows(window).map(|part| part.iter().sum::<f64>() / window as f64).collect();
        prop_assert_eq!(score(Score::Last, window as u32, &rewards).0, means[means.len() - 1]);
        prop_assert_eq!(score(Score::Best, window as u32, &rewards).0, means.iter().copied().fold(f64::MIN, f64::max));
    }
}

#[test]
fn repeats_choose_which_reports_at_one_step_count() {
    let scored = |repeats| {
        let metric = Metric {
            window: Some(4),
            repeats,
            ..Metric::default()
        };
        let mut scorer = Scorer::with_rules(Direction::Maximize, &metric, None);
        for (step, reward) in [(8, 10.0), (8, 20.0), (16, 30.0), (16, 70.0), (3, 999.0)] {
            scorer.push(Step::whole(step), reward);
        }
        assert_eq!(scorer.rung_value(), scorer.progress().unwrap().score.0);
        scorer
            .progress()
            .map(|progress| (progress.reports, progress.score.0))
            .unwrap()
    };
    assert_eq!(
        [Repeats::First, Repeats::Last, Repeats::All].map(scored),
        [(2, 20.0), (2, 45.0), (4, 32.5)]
    );
}
