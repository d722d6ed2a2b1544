//! What the samplers learn of `require` and `also`.

use super::*;

/// Each run reports the metric `cost`.
fn run(
    kind: &str,
    metric: &str,
    seed: u64,
    trials: usize,
    result: impl Fn(f64, f64) -> [f64; 2],
) -> Vec<Params> {
    let mut search = TestSearch::new(kind, &format!("{PLANE}[metric]\n{metric}"), seed);
    for trial in 0..trials {
        let params = search.propose(&Params::new());
        let [reward, cost] = result(number(&params, "x"), number(&params, "y"));
        let training = search.tuning.start(params);
        search.tuning.measure(&training, "cost", cost);
        search.tuning.train(training, &[reward]);
        search.observe(trial);
    }
    search
        .tuning
        .study
        .trials
        .iter()
        .map(|trial| trial.params.clone())
        .collect()
}

#[test]
fn the_search_keeps_to_the_feasible_side_though_the_reward_points_away() {
    for kind in LEARNERS {
        // The cost spans three orders of magnitude, and holds below x = 0.3.
        let result = |x: f64, y: f64| [x - (y - 0.5).abs() / 2.0, 1000f64.powf(x)];
        let late: Vec<_> = (0..3)
            .flat_map(|seed| run(kind, "require = ['cost < 8']", seed, 36, result).split_off(20))
            .collect();
        let feasible: Vec<_> = late
            .iter()
            .filter(|params| number(params, "x") < 0.301)
            .cloned()
            .collect();
        assert!(
            2 * feasible.len() > late.len(),
            "{kind}: {} of {}",
            feasible.len(),
            late.len()
        );
        assert!(
            mean(&feasible, |params| number(params, "x")) > 0.18,
            "{kind}"
        );
    }
}

#[test]
fn a_small_feasible_region_is_found() {
    let distance = |x: f64, y: f64| (x - 0.9).hypot(y - 0.1);
    let trials = run("auto", "require = ['cost < 0.06']", 0, 25, |x, y| {
        [y - x, distance(x, y)]
    });
    assert!(
        trials
            .iter()
            .any(|params| distance(number(params, "x"), number(params, "y")) < 0.06)
    );
}

#[test]
fn a_condition_that_no_trial_breaks_changes_nothing() {
    for kind in LEARNERS {
        let trials = |metric| run(kind, metric, 0, 14, |x, y| [x * y, x]);
        assert_eq!(trials("require = ['cost < 2']"), trials(""), "{kind}");
    }
}

#[test]
fn trials_spread_along_the_front() {
    for (kind, furthest) in [("tpe", 0.2), ("auto", 0.1)] {
        // The front is the line y = 0.7, from which a random point is 0.29 away.
        let trials = run(kind, "also.cost = 'minimize'", 0, 45, |x, y| {
            [x.sqrt() - 2.0 * (y - 0.7).abs(), x]
        });
        let distance = mean(&trials[25..], |params| (number(params, "y") - 0.7).abs());
        assert!(distance < furthest, "{kind}: {distance}");
        let quarters: HashSet<u8> = trials[20..]
            .iter()
            .map(|params| (number(params, "x") * 3.99) as u8)
            .collect();
        assert!(quarters.len() >= 3, "{kind}: {quarters:?}");
    }
}

#[test]
fn proposals_stay_in_the_space_whatever_the_metrics() {
    let extremes = [0.0, f64::MAX, f64::MIN, f64::MIN_POSITIVE, f64::NAN];
    for kind in LEARNERS {
        for kinds in [1, extremes.len()] {
            let pick = |position: f64| extremes[position.to_bits() as usize / 4096 % kinds];
            let trials = run(
                kind,
                "also.cost = 'maximize'\nrequire = ['cost > 0']",
                0,
                14,
                |x, y| [pick(x), pick(y)],
            );
            assert_eq!(distinct(&trials), 14, "{kind}");
        }
    }
}
