//! What a sampler takes from an earlier study.

use super::*;

fn earlier(file: &str, reward: impl Fn(&Params) -> f64) -> Study {
    let mut search = TestSearch::new("random", file, 9);
    search.run(30, 1, |params| vec![reward(params)]);
    search.tuning.study
}

fn after(old: &Study, kind: &str, file: &str, seed: u64) -> TestSearch {
    let mut search = TestSearch::new(kind, file, seed);
    let earlier = vec![EarlierStudy::of(old, &search.tuning.study.spec.space).unwrap()];
    search.sampler.learn_from(earlier);
    search
}

#[test]
fn a_related_study_helps_at_once_despite_other_ranges_scale_and_direction() {
    let file = "direction = 'minimize'\n[space]\nx = { uniform = [-0.5, 0.8] }\ny = { log_uniform = [0.3, 1.5] }";
    let old = earlier(file, |params| 1e6 * miss(params) - 40.0);
    // The first three trials are the old leaders, and of the rest one in four ignores the old study
    // on purpose.
    let share_near = |start: &dyn Fn(u64) -> TestSearch| {
        let first = (0..12).flat_map(|seed| {
            start(seed)
                .run(8, 4, |params| vec![-miss(params)])
                .split_off(3)
        });
        mean(&first.collect::<Vec<_>>(), |params| {
            f64::from(miss(params) < 0.3)
        })
    };
    let warm = share_near(&|seed| after(&old, "auto", PLANE, seed));
    let cold = share_near(&|seed| TestSearch::new("auto", PLANE, seed));
    assert!(warm > 0.5 && warm > 2.0 * cold, "{warm} against {cold}");
}

#[test]
fn a_misleading_study_is_left_aside() {
    let old = earlier(PLANE, miss);
    for kind in LEARNERS {
        let trials = after(&old, kind, PLANE, 0).run(40, 2, |params| vec![-miss(params)]);
        assert!(
            miss(&trials[0]) > 0.8 && mean(&trials[28..], miss) < 0.25,
            "{kind}: {}",
            mean(&trials[28..], miss)
        );
    }
}

#[test]
fn leaders_are_moved_into_the_space_and_obey_its_constraints() {
    let old = earlier(EVERY_FORM, |params| number(params, "layers"));
    let file = "[space]\nlayers = [8, 16, 256]\noptimizer = ['lion', 'muon']\nx = { uniform = [0, 1], nullable = true }";
    for kind in LEARNERS {
        let trials = after(&old, kind, file, 0).run(3, 1, |_| vec![0.0]);
        assert_eq!(
            (&trials[0]["layers"], &trials[0]["x"]),
            (
                &Value::Int(256),
                &old.trial(crate::assessment::Assessment::of(&old).ranking()[0])
                    .params["x"]
            )
        );
        let trials = after(
            &old,
            kind,
            &format!("constraints = ['layers < 99']\n{file}"),
            0,
        )
        .run(10, 1, |_| vec![0.0]);
        assert!(
            trials.iter().all(|params| number(params, "layers") < 99.0),
            "{kind}"
        );
    }
}

#[test]
fn a_parameter_that_lay_far_outside_does_not_hide_what_the_others_do() {
    let old = earlier(&PLANE.replacen("[0, 1]", "[500, 600]", 1), |params| {
        -(number(params, "y") - 0.9).abs()
    });
    let space = &TestSearch::new("auto", PLANE, 0).tuning.study.spec.space;
    let earlier = EarlierStudy::of(&old, space).unwrap();
    assert_eq!(
        (earlier.trials, earlier.unvaried),
        (30, vec!["x".to_owned()])
    );
}
