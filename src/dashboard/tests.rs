//! The dashboard's arithmetic and guards. The page itself is tested in a browser, from `tests/e2e`.

use proptest::prelude::*;

use super::band::Band;
use super::page;
use super::secrets::Secrets;
use super::server::is_loopback;
use super::thin::{Polyline, ThinnedCurve, rounded};
use crate::primitives::{Report, Reward};

fn reports(rewards: impl IntoIterator<Item = f64>) -> Vec<Report> {
    rewards.into_iter().zip(0u64..).map(|(reward, step)| Report(step.into(), Reward(reward), None)).collect()
}

proptest! {
    #[test]
    fn thinning_keeps_the_ends_and_the_extremes(rewards in prop::collection::vec(-9999..9999, 1..600), most in 4..80usize) {
        let curve = ThinnedCurve::of(&reports(rewards.iter().copied().map(f64::from)), most);
        prop_assert!(curve.raw.x.len() <= most);
        for wanted in [rewards.iter().min(), rewards.iter().max()] {
            prop_assert!(curve.raw.y.contains(&f64::from(*wanted.unwrap())));
        }
        for line in [&curve.raw, curve.smoothest()] {
            prop_assert!(line.x.is_sorted_by(|a, b| a < b));
            prop_assert_eq!((line.x[0], line.x[line.x.len() - 1]), (0.0, rewards.len() as f64 - 1.0));
        }
    }
}

#[test]
fn rewards_that_are_not_finite_are_counted_and_not_drawn() {
    let curve = ThinnedCurve::of(&reports([f64::NAN, 1.0, f64::INFINITY, f64::MAX]), 32);
    assert_eq!((curve.raw.x, curve.reports, curve.not_finite), (vec![1.0, 3.0], 4, 2));
    assert!(curve.raw.y.iter().all(|reward| reward.is_finite()));
}

#[test]
fn a_band_compares_seeds_at_equal_steps_and_invents_no_value() {
    let long = Polyline { x: vec![0.0, 10.0, 30.0], y: vec![0.0, 2.0, 9.0] };
    let short = Polyline { x: vec![5.0, 15.0], y: vec![2.0, 6.0] };
    let band = Band::of(&[&short, &long, &Polyline::default()]).unwrap();
    assert_eq!(band, Band { x: long.x, y: vec![0.0, 3.0, 9.0], spread: vec![0.0, rounded(2f64.sqrt()), 0.0] });
    assert_eq!(Band::of(&[&Polyline::default()]), None);
}

#[test]
fn long_values_are_hidden_anywhere_and_short_ones_after_their_name() {
    let values = [("KEY", "hunter2"), ("URL", "db://hunter2@host"), ("THREADS", "1"), ("MODE", "env"), ("EMPTY", "")];
    let secrets = Secrets::new(values.map(|(name, value)| (name.to_owned(), value.to_owned())).to_vec());
    assert_eq!(secrets.hide("step 1: db://hunter2@host, hunter2"), "step 1: [env], [env]");
    assert_eq!(secrets.hide("step 1: THREADS=1 MODE=env"), "step 1: THREADS=[env] MODE=[env]");
}

#[test]
fn only_loopback_names_are_local() {
    for host in ["localhost", "LOCALHOST:80", "127.0.0.1:9000", "[::1]", "[::1]:9000"] {
        assert!(is_loopback(host), "{host}");
    }
    for host in ["", "example.test", "localhost.example.test", "127.0.0.1.example.test:80", "localhost:80@example.test"]
    {
        assert!(!is_loopback(host), "{host}");
    }
}

#[test]
fn data_cannot_end_its_element() {
    let page = page::file(r#""</script><!--""#, "");
    assert_eq!(page.matches("</script").count(), 3);
    assert!(!page.contains("<!--"));
}
