//! The dashboard's arithmetic and guards. The page itself is tested in a browser, from `tests/e2e`.

use proptest::prelude::*;

use super::extra_metrics::turning_points;
use super::log::{LogExcerpt, LogLimits, shortened};
use super::pace::Finishers;
use super::server::is_loopback;
use super::thin::ThinnedCurve;
use super::{metric, page};
use crate::primitives::{Report, Reward};
use crate::view::testing::StudyBuilder;

fn reports(rewards: impl IntoIterator<Item = f64>) -> Vec<Report> {
    rewards
        .into_iter()
        .zip(0u64..)
        .map(|(reward, step)| Report(step.into(), Reward(reward), None))
        .collect()
}

proptest! {
    #[test]
    fn thinning_keeps_the_ends_and_the_extremes(rewards in prop::collection::vec(-9999..9999, 1..600), most in 4..80usize) {
        let curve = ThinnedCurve::of(&reports(rewards.iter().copied().map(f64::from)), most);
        prop_assert!(curve.raw.x.len() <= most);
        for wanted in [rewards.iter().min(), rewards.iter().max()] {
            prop_assert!(curve.raw.y.contains(&f64::from(*wanted.unwrap())));
        }
        for line in [&curve.raw, curve.smooth.as_ref().unwrap_or(&curve.raw)] {
            prop_assert!(line.x.is_sorted_by(|a, b| a < b));
            prop_assert_eq!((line.x[0], line.x[line.x.len() - 1]), (0.0, rewards.len() as f64 - 1.0));
        }
    }
}

#[test]
fn rewards_that_are_not_finite_are_counted_and_not_drawn() {
    let curve = ThinnedCurve::of(&reports([f64::NAN, 1.0, f64::INFINITY, f64::MAX]), 32);
    assert_eq!(
        (curve.raw.x, curve.reports, curve.not_finite),
        (vec![1.0, 3.0], 4, 2)
    );
    assert!(curve.raw.y.iter().all(|reward| reward.is_finite()));
}

#[test]
fn smoothing_leaves_a_straight_line_straight() {
    let line = ThinnedCurve::of(&reports((0..60).map(f64::from)), 1024)
        .smooth
        .unwrap();
    assert!(
        line.x
            .iter()
            .zip(&line.y)
            .all(|(x, y)| (x - y).abs() < 0.01),
        "{line:?}"
    );
}

#[test]
fn rounding_leaves_close_values_apart() {
    let close = [0.999_999_91, 0.999_999_93, 0.999_999_92];
    assert_eq!(ThinnedCurve::of(&reports(close), 32).raw.y, close);
    let rising = ThinnedCurve::of(&reports([0.0, 1.0 / 3.0, 0.999_999_91]), 32);
    assert_eq!(rising.raw.y, [0.0, 0.333_333, 0.999_999_91]);
}

#[test]
fn a_pattern_names_its_metric() {
    for (pattern, name) in [
        (r"epoch (?<step>\d+) val_loss=(?P<reward>\S+)", "val_loss"),
        (r"\beval/acc@1:\s*(?<reward>\S+)", "eval/acc@1"),
        (r"'eval_loss': (?<reward>[^,]+)", "eval_loss"),
        (r"\|\s+ep_rew_mean\s+\|\s+(?<reward>\S+)", "ep_rew_mean"),
        (r"r=(?<reward>\S+)", "score"),
        (r"(?<step>\d+) (?<reward>\S+)", "score"),
        (r"[a-z]+ (?<reward>\S+)", "score"),
    ] {
        let built = StudyBuilder::new(&format!(
            "command = 'train'\nmode = 'grid'\ndirection = 'minimize'\nspace.x = [1]\n\
             metric.pattern = {pattern:?}"
        ));
        assert_eq!(metric::name(&built.study), name, "{pattern}");
    }
}

proptest! {
    #[test]
    fn an_error_keeps_its_first_and_its_last_line(before in 0..900usize, length in 0..900usize) {
        let output = "epoch\n".repeat(before) + "Traceback (most recent call last):\n" + &"  File\n".repeat(length) + "end";
        let LogExcerpt { lines, error_at } = LogExcerpt::of_error(&output, LogLimits::LONG_ERROR);
        prop_assert!(lines[error_at.unwrap()].starts_with("Traceback"));
        prop_assert_eq!(lines.last().unwrap(), "end");
        prop_assert!(lines.len() <= 401);
    }

    #[test]
    fn a_long_line_keeps_both_ends(middle in "[aé]{0,60}") {
        let line = format!("start{middle}end");
        let short = shortened(line.clone(), 20);
        prop_assert!(short.starts_with("start") && short.ends_with("end") && short.chars().count() <= 23);
        prop_assert_eq!(short == line, line.chars().count() <= 20);
    }
}

#[test]
fn a_log_opens_at_the_error_that_ended_the_run() {
    let traceback = |name: &str| {
        format!("{name} Traceback (most recent call last):\n  File\nValueError: {name}\n")
    };
    let (fatal, other) = (traceback("fatal"), traceback("other"));
    let (few, many) = ("step\n".repeat(40), "step\n".repeat(400));
    for output in [
        format!("Error: no display\n{many}{fatal}"),
        format!("Error: no display\n{fatal}"),
        format!("{other}{many}{fatal}"),
        format!("{fatal}During handling of the above exception\n{other}"),
        format!("{fatal}{few}error: cannot sync\n"),
        format!("{other}{many}fatal: no such file\nerror: giving up\n"),
    ] {
        let LogExcerpt { lines, error_at } = LogExcerpt::of_error(&output, LogLimits::LONG_ERROR);
        assert!(lines[error_at.unwrap()].starts_with("fatal"), "{output}");
    }
}

#[test]
fn a_pruned_trial_is_placed_among_those_that_finished() {
    let finishers = Finishers {
        values: vec![5.0, 35.0],
        scores: vec![15.0, 105.0],
    };
    let scores = [1.0, 5.0, 20.0, 35.0, 99.0].map(|value| finishers.score_for(value));
    assert_eq!(scores, [11.0, 15.0, 60.0, 105.0, 105.0]);
}

#[test]
fn a_limit_is_found_however_its_condition_is_written() {
    let rounded = |points: Vec<f64>| Vec::from_iter(points.iter().map(|point| *point as f32));
    assert_eq!(rounded(turning_points(|loss| 0.05 > loss, &[])), [0.05]);
    assert_eq!(
        rounded(turning_points(|loss| loss * 100.0 <= -7.0, &[3.0])),
        [-0.07]
    );
    assert_eq!(
        rounded(turning_points(|x| 2.0 < x && x < 4.0, &[3.0])),
        [2.0, 4.0]
    );
}

#[test]
fn only_loopback_names_are_local() {
    for host in [
        "localhost",
        "LOCALHOST:80",
        "127.0.0.1:9000",
        "[::1]",
        "[::1]:9000",
    ] {
        assert!(is_loopback(host), "{host}");
    }
    for host in [
        "",
        "example.test",
        "localhost.example.test",
        "127.0.0.1.example.test:80",
        "localhost:80@example.test",
    ] {
        assert!(!is_loopback(host), "{host}");
    }
}

#[test]
fn data_cannot_end_its_element() {
    let page = page::file("nonce", r#""</script><!--""#, "");
    assert_eq!(page.matches("</script").count(), 4);
    assert!(!page.contains("<!--"));
}
