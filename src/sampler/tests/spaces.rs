//! Constraints, weights and the other forms of a space.

use super::*;

#[test]
fn only_allowed_trials_are_proposed_and_the_search_still_closes_in() {
    // The best point lies just beyond the constraint.
    let file = format!("constraints = ['sum < 1']\n{PLANE}sum = {{ expr = 'x + y' }}");
    for kind in ALL {
        let mut search = TestSearch::new(kind, &file, 1);
        let trials = search.run(45, 2, |params| vec![-miss(params)]);
        let started = search.propose(&Params::from([("y".to_owned(), Value::Float(0.99))]));
        assert!(
            trials
                .iter()
                .chain([&started])
                .all(|params| number(params, "x") + number(params, "y") < 1.0),
            "{kind}"
        );
        assert!(
            kind == "random" || mean(&trials[30..], miss) < 0.25,
            "{kind}: {}",
            mean(&trials[30..], miss)
        );
    }
}

#[test]
fn a_small_constrained_space_is_tried_whole_and_then_repeated() {
    let file = "constraints = ['x == y']\n[space]\nx = { int = [1, 12] }\ny = { int = [1, 12] }";
    for kind in LEARNERS {
        let trials = TestSearch::new(kind, file, 0).run(16, 2, |params| vec![number(params, "x")]);
        assert_eq!(distinct(&trials[..12]), 12, "{kind}");
        assert!(
            trials.iter().all(|params| params["x"] == params["y"]),
            "{kind}"
        );
    }
}

#[test]
fn weights_hold_before_there_are_results_and_results_overrule_them() {
    let file = format!("{PLANE}mode = {{ choice = ['usual', 'rare'], weights = [4, 1] }}");
    let is_rare = |params: &Params| f64::from(params["mode"] == Value::Text("rare".to_owned()));
    for kind in ALL {
        let first =
            (0..40).flat_map(|seed| TestSearch::new(kind, &file, seed).run(8, 9, |_| Vec::new()));
        let share = mean(&first.collect::<Vec<_>>(), is_rare);
        assert!((0.13..0.27).contains(&share), "{kind}: {share}");
    }
    for kind in LEARNERS {
        let trials = TestSearch::new(kind, &file, 2)
            .run(40, 1, |params| vec![3.0 * is_rare(params) - miss(params)]);
        assert!(
            mean(&trials[25..], is_rare) > 0.7,
            "{kind}: {}",
            mean(&trials[25..], is_rare)
        );
    }
}

#[test]
fn none_is_no_neighbour_of_the_smallest_number() {
    let file =
        "[space]\nx = { uniform = [0, 1], nullable = true }\ny = { log_int = [8, 512], step = 8 }";
    // Among numbers the largest is best, so all that points away from none, which beats them all.
    let reward = |params: &Params| params["x"].as_f64().unwrap_or(2.0);
    let miss = |params: &Params| (number(params, "y") / 64.0).ln().abs() / 4.0;
    for kind in LEARNERS {
        let late = |seed| {
            TestSearch::new(kind, file, seed)
                .run(30, 1, |params| vec![reward(params) - miss(params)])
                .split_off(12)
        };
        let trials: Vec<Params> = (0..5).flat_map(late).collect();
        let share = mean(&trials, |params| f64::from(params["x"] == Value::Null));
        assert!(share > 0.5, "{kind}: {share}, against 0.25 at random");
        assert!(
            trials.iter().all(|params| number(params, "y") % 8.0 == 0.0),
            "{kind}"
        );
    }
}
