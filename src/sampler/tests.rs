//! The contract that every sampler meets, and what those with a model learn.

mod objectives;
mod repeats;
mod spaces;
mod warm_start;

use std::collections::{HashSet, VecDeque};

use super::*;
use crate::pruner::testing::TestStudy;
use crate::space::{Value, identity};

const ALL: [&str; 3] = ["random", "tpe", "auto"];
const LEARNERS: [&str; 2] = ["tpe", "auto"];
const PLANE: &str = "[space]\nx = { uniform = [0, 1] }\ny = { uniform = [0, 1] }\n";
const EVERY_FORM: &str = "[space]
x = { log_uniform = [1e-5, 1] }
stepped = { uniform = [0, 1], step = 0.1 }
layers = { log_int = [1, 1000] }
only = { int = [3, 3] }
optimizer = ['adam', 'sgd']
momentum = { uniform = [0, 1], when = { optimizer = 'sgd' } }
size = { sets = { small = { width = 1 }, big = { width = 9 } } }
constant = 7
";

struct TestSearch {
    tuning: TestStudy,
    sampler: Sampler,
}

impl TestSearch {
    fn new(kind: &str, file: &str, seed: u64) -> Self {
        Self::resume(TestStudy::new(
            &format!("{file}\n[sampler]\nkind = '{kind}'"),
            seed,
        ))
    }

    fn resume(tuning: TestStudy) -> Self {
        let mut search = Self {
            sampler: Sampler::new(&tuning.study),
            tuning,
        };
        (0..search.tuning.study.trials.len()).for_each(|trial| search.observe(trial));
        search
    }

    fn observe(&mut self, trial: usize) {
        self.sampler
            .observe(Observation::of(&self.tuning.study, TrialId(trial as u32)));
    }

    fn propose(&mut self, fixed: &Params) -> Params {
        self.sampler
            .propose(TrialId(self.tuning.study.trials.len() as u32), fixed)
    }

    /// Returns the new trials. The last `workers - 1` of them are left running.
    fn run(
        &mut self,
        trials: usize,
        workers: usize,
        curve: impl Fn(&Params) -> Vec<f64>,
    ) -> Vec<Params> {
        let (first, mut running) = (self.tuning.study.trials.len(), VecDeque::new());
        for trial in first..first + trials {
            let params = self.propose(&Params::new());
            let id = TrialId(trial as u32);
            if crate::pruner::follows_model(&self.tuning.study) {
                let mut cutoffs = self.sampler.cutoffs(Some((id, &params)), 1.0);
                self.tuning.cutoffs = cutoffs.remove(&id).unwrap_or_default();
            }
            running.push_back((trial, curve(&params), self.tuning.start(params)));
            self.observe(trial);
            if running.len() == workers {
                let (oldest, rewards, training) = running.pop_front().unwrap();
                self.tuning.train(training, &rewards);
                self.observe(oldest);
            }
        }
        self.tuning.study.trials[first..]
            .iter()
            .map(|trial| trial.params.clone())
            .collect()
    }
}

fn number(params: &Params, name: &str) -> f64 {
    params[name].as_f64().unwrap()
}

/// A random point's is 0.58 on average.
fn miss(params: &Params) -> f64 {
    (number(params, "x") - 0.2).hypot(number(params, "y") - 0.9)
}

fn mean(trials: &[Params], of: impl Fn(&Params) -> f64) -> f64 {
    trials.iter().map(of).sum::<f64>() / trials.len() as f64
}

fn distinct(trials: &[Params]) -> usize {
    trials.iter().map(identity).collect::<HashSet<_>>().len()
}

#[test]
fn proposals_lie_in_the_space_whatever_the_results() {
    let results = [
        vec![],
        vec![f64::NAN; 4],
        vec![0.0; 4],
        vec![f64::MAX; 4],
        vec![1.0, 1.0, f64::INFINITY, f64::MIN],
    ];
    for kind in ALL {
        // The first mix is of failures alone.
        for mix in [1, results.len()] {
            let mut search =
                TestSearch::new(kind, &format!("{EVERY_FORM}[pruner]\nmax_step = 4"), 0);
            for params in search.run(25, 3, |params| {
                results[number(params, "x").to_bits() as usize % mix].clone()
            }) {
                for parameter in &search.tuning.study.spec.space.parameters {
                    let position = params
                        .get(&parameter.name)
                        .map(|value| parameter.domain.encode(value).unwrap());
                    assert_eq!(
                        position.is_some(),
                        parameter.applies_to(&params),
                        "{kind}: {params:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn the_study_seed_decides_the_proposals() {
    for kind in ALL {
        let trials =
            |seed| TestSearch::new(kind, PLANE, seed).run(16, 2, |params| vec![miss(params)]);
        assert_eq!(trials(1), trials(1), "{kind}");
        assert_eq!(distinct(&[trials(1), trials(2)].concat()), 32, "{kind}");
    }
}

#[test]
fn given_values_are_kept_also_when_they_were_tried() {
    for kind in ALL {
        let mut search = TestSearch::new(kind, PLANE, 0);
        let tried = search.run(15, 1, |params| vec![miss(params)]).remove(0);
        assert_eq!(search.propose(&tried), tried, "{kind}");
        let partial = Params::from([("y".to_owned(), Value::Float(0.125))]);
        assert_eq!(search.propose(&partial)["y"], Value::Float(0.125), "{kind}");
    }
}

#[test]
fn a_restart_with_another_space_goes_on_without_repeats() {
    for kind in ALL {
        let mut search = TestSearch::new(kind, PLANE, 0);
        let before = search.run(25, 1, |params| vec![miss(params)]);
        let edited = PLANE.replacen("[0, 1]", "[0.5, 2]", 1);
        search.tuning.edit(&format!(
            "{edited}z = ['a', 'b']\n[sampler]\nkind = '{kind}'"
        ));
        let after = TestSearch::resume(search.tuning).run(15, 1, |params| vec![miss(params)]);
        assert!(
            after
                .iter()
                .all(|params| number(params, "x") >= 0.5 && params.contains_key("z")),
            "{kind}"
        );
        assert_eq!(distinct(&[before, after].concat()), 40, "{kind}");
    }
}

#[test]
fn a_small_space_is_tried_whole_before_any_repeat() {
    let space = "[space]\nx = { int = [1, 4] }\nmode = ['a', 'b']\ny = { int = [1, 5], when = { mode = 'b' } }";
    for kind in LEARNERS {
        let trials = TestSearch::new(kind, space, 0).run(30, 3, |params| vec![number(params, "x")]);
        assert_eq!(distinct(&trials[..24]), 24, "{kind}");
        assert_eq!(
            TestSearch::new(kind, "[space]\nx = { int = [1, 1] }", 0)
                .run(15, 1, |_| vec![0.0])
                .len(),
            15
        );
    }
}

#[test]
fn the_search_closes_in_under_any_pruner_and_direction() {
    let pruners = [
        "",
        "[pruner]\nmax_step = 9",
        "[pruner]\nkind = 'hyperband'\nmin_step = 1\nmax_step = 9",
    ];
    for kind in LEARNERS {
        for (pruner, (direction, sign)) in pruners
            .iter()
            .zip([("maximize", -1.0), ("minimize", 1.0)].iter().cycle())
        {
            let mut search = TestSearch::new(
                kind,
                &format!("direction = '{direction}'\n{PLANE}{pruner}"),
                3,
            );
            // Rewards drift far more than trials differ, so values of different steps cannot be
            // compared.
            let trials = search.run(50, 2, |params| {
                (1..=9)
                    .map(|step| sign * miss(params) + f64::from(step))
                    .collect()
            });
            assert!(
                mean(&trials[30..], miss) < 0.25,
                "{kind} with {pruner:?}: {}",
                mean(&trials[30..], miss)
            );
        }
    }
}

#[test]
fn the_best_branch_and_its_own_parameter_are_found() {
    let space =
        "[space]\nmode = ['a', 'b', 'c', 'd']\nx = { uniform = [0, 1], when = { mode = 'c' } }";
    let reward = |params: &Params| params.get("x").map_or(0.0, |_| 1.0 + number(params, "x"));
    for kind in LEARNERS {
        let trials = TestSearch::new(kind, space, 0).run(40, 1, |params| vec![reward(params)]);
        assert!(
            mean(&trials[25..], reward) > 1.6,
            "{kind}: {}",
            mean(&trials[25..], reward)
        );
    }
}

#[test]
fn a_region_that_fails_is_avoided_though_the_reward_points_there() {
    let fails = |params: &Params| number(params, "x") > 0.5;
    for kind in LEARNERS {
        let curve = |params: &Params| {
            if fails(params) {
                vec![]
            } else {
                vec![number(params, "x") - miss(params) / 2.0]
            }
        };
        let late = (0..4).flat_map(|seed| {
            TestSearch::new(kind, PLANE, seed)
                .run(50, 2, curve)
                .split_off(20)
        });
        let failed = mean(&late.collect::<Vec<_>>(), |params| f64::from(fails(params)));
        assert!(
            failed < 0.25,
            "{kind}: {failed} failed, against 0.5 at random"
        );
    }
}

#[test]
fn many_workers_spread_out_and_still_learn() {
    for kind in LEARNERS {
        let trials = TestSearch::new(kind, PLANE, 0).run(90, 32, |params| vec![-miss(params)]);
        let cell = |params: &Params| ["x", "y"].map(|name| (number(params, name) * 20.0) as u8);
        assert!(
            trials[58..].iter().map(cell).collect::<HashSet<_>>().len() >= 12,
            "{kind}"
        );
        assert!(
            mean(&trials[58..], miss) < 0.3,
            "{kind}: {}",
            mean(&trials[58..], miss)
        );
    }
}

#[test]
fn a_long_study_is_remembered_in_part_with_its_best_trial() {
    let mut random = TestSearch::new("random", PLANE, 0);
    let best = random
        .run(1500, 1, |params| vec![-miss(params)])
        .iter()
        .map(miss)
        .fold(f64::MAX, f64::min);
    for kind in LEARNERS {
        let mut tuning = TestStudy {
            study: random.tuning.study.clone(),
            cutoffs: Default::default(),
        };
        tuning.edit(&format!("{PLANE}[sampler]\nkind = '{kind}'"));
        let mut search = TestSearch::resume(tuning);
        let evidence = search.sampler.history.rated();
        assert!(evidence.rated.len() < 500);
        let remembered = evidence.rated[evidence.best_first()[0]]
            .point
            .iter()
            .flatten()
            .copied()
            .collect::<Vec<_>>();
        assert_eq!(
            miss(
                &search
                    .tuning
                    .study
                    .spec
                    .space
                    .decode(&remembered, &Params::new())
            ),
            best
        );
        assert!(
            mean(&search.run(5, 1, |params| vec![-miss(params)]), miss) < 0.25,
            "{kind}"
        );
    }
}
