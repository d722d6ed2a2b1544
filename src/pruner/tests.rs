use proptest::prelude::*;
use rand::{RngExt, SeedableRng};

use super::testing::TestStudy;
use super::*;
use crate::sampler::{Observation, Sampler};
use crate::space::{Params, Value};
use crate::study::{Ending, TrialId};

const ASHA: &str = "kind = 'asha'\nmin_step = 10\nmax_step = 80\nreduction_factor = 2";
const NAN: f64 = f64::NAN;

fn file(pruner: &str) -> String {
    format!("[space]\nx = {{ uniform = [0, 1] }}\n[pruner]\n{pruner}")
}

fn with_pruner(pruner: &str) -> TestStudy {
    TestStudy::new(&file(pruner), 0)
}

fn laid_out(pruner: &str) -> Ladder {
    with_pruner(pruner).study.ladder.unwrap()
}

fn hyperband(min_step: u64, max_step: u64, factor: u64) -> Ladder {
    laid_out(&format!(
        "kind = 'hyperband'\nmin_step = {min_step}\nmax_step = {max_step}\nreduction_factor = {factor}"
    ))
}

fn dealt(ladder: &Ladder, trials: u64) -> Vec<u64> {
    let mut counts = vec![0; ladder.brackets.len()];
    (0..trials as u32).for_each(|trial| counts[bracket(ladder, TrialId(trial)) as usize] += 1);
    counts
}

/// Each rung at which a new trial with these reports is judged, and whether it goes on.
fn fate(tuning: &mut TestStudy, reports: &[(u64, f64)]) -> Vec<(u64, bool)> {
    let mut training = tuning.start(Params::new());
    let verdicts = reports
        .iter()
        .flat_map(|(step, reward)| tuning.report(&mut training, *step, *reward));
    verdicts
        .map(|verdict| {
            (
                verdict.rung.as_whole().unwrap(),
                verdict.decision == Decision::Continue,
            )
        })
        .collect()
}

#[test]
fn hyperband_has_the_published_brackets() {
    let ladder = hyperband(1, 81, 3);
    assert_eq!(ladder.shares, [81, 34, 15, 8, 5]);
    assert_eq!(
        ladder.brackets,
        [&[1, 3, 9, 27][..], &[3, 9, 27], &[9, 27], &[27], &[]]
    );
    assert_eq!(dealt(&ladder, 143), ladder.shares);
    assert!(
        dealt(&ladder, 20).iter().all(|count| *count > 0),
        "a short study has the mix"
    );
    assert_eq!(hyperband(1, 243, 3).brackets.len(), 6);
}

#[test]
fn extreme_ladders_hold() {
    for ladder in [
        hyperband(1, i64::MAX as u64, 2),
        hyperband(1, i64::MAX as u64, 1_000_000),
        hyperband(1, 1, 3),
    ] {
        assert!((bracket(&ladder, TrialId(u32::MAX)) as usize) < ladder.brackets.len());
    }
}

#[test]
fn auto_chooses_only_what_it_is_not_told() {
    let rungs = |pruner: &str| laid_out(pruner).brackets.concat();
    assert_eq!(rungs("max_step = 1000"), [100, 200, 400]);
    assert_eq!(rungs("max_step = 1000\nmin_step = 600"), [600]);
    assert_eq!(rungs("max_step = 1000\nreduction_factor = 3"), [100, 300]);
    assert_eq!(
        rungs("max_step = 1000\nmin_step = 100\nreduction_factor = 2"),
        [100, 200, 400, 800]
    );
    assert_eq!(
        [
            rungs("max_step = 1"),
            rungs("max_step = 2"),
            rungs("max_step = 5")
        ],
        [&[][..], &[1], &[1, 2]]
    );
    let told = laid_out("max_step = 1000\nreduction_factor = 4\n[metric]\nwindow = 5");
    assert_eq!(
        (told.reduction_factor, told.adaptive, told.tail_share),
        (4, false, None)
    );
}

#[test]
fn a_verdict_gives_rank_and_cutoff_in_either_direction() {
    for (direction, sign) in [("maximize", 1.0), ("minimize", -1.0)] {
        let mut tuning = TestStudy::new(&format!("direction = '{direction}'\n{}", file(ASHA)), 0);
        for value in [5.0, 9.0, 7.0] {
            fate(&mut tuning, &[(10, sign * value)]);
        }
        let mut training = tuning.start(Params::new());
        let [verdict] = tuning.report(&mut training, 12, sign * 6.0)[..] else {
            panic!("one rung was passed")
        };
        assert_eq!(
            (verdict.rung, verdict.step, verdict.rank, verdict.of),
            (10.into(), 12.into(), 3, 4)
        );
        assert_eq!(
            (verdict.cutoff, verdict.decision),
            (Some(sign * 7.0), Decision::Prune)
        );
        assert_eq!(tuning.next_check(&training), None);
        assert_eq!(
            fate(&mut tuning, &[(10, sign * 7.0)]),
            [(10, true)],
            "ties go on"
        );
    }
}

#[test]
fn a_report_is_judged_at_every_rung_it_passes_but_never_pruned_at_the_end() {
    let mut tuning = with_pruner(ASHA);
    assert_eq!(
        fate(&mut tuning, &[(9, 0.0), (45, 5.0), (50, 5.0)]),
        [(10, true), (20, true), (40, true)]
    );
    assert_eq!(fate(&mut tuning, &[(45, 1.0)]), [(10, false)]);
    assert_eq!(
        fate(&mut tuning, &[(80, 0.0)]),
        [(10, true), (20, true), (40, true)]
    );
    assert_eq!(
        tuning
            .study
            .pool_of(&tuning.study.runs[0], 40.into())
            .ascending(),
        [0.0, 5.0]
    );
}

#[test]
fn judging_waits_for_a_first_finite_reward_until_the_next_rung() {
    let mut tuning = with_pruner(ASHA);
    assert_eq!(
        fate(
            &mut tuning,
            &[(10, NAN), (15, f64::NEG_INFINITY), (19, 1.0)]
        ),
        [(10, true)]
    );
    assert_eq!(fate(&mut tuning, &[(10, NAN), (20, NAN)]), [(10, false)]);
    assert_eq!(
        fate(&mut tuning, &[(5, 1.0), (10, f64::INFINITY)]),
        [(10, false)]
    );
    assert_eq!(
        tuning
            .study
            .pool_of(&tuning.study.runs[0], 10.into())
            .ascending(),
        [1.0]
    );
    let mut training = tuning.start(Params::new());
    tuning.report(&mut training, 13, NAN);
    assert_eq!(tuning.next_check(&training), Some(14.into()));
}

#[test]
fn a_later_attempt_is_judged_only_at_new_rungs_and_nothing_after_finish() {
    let mut tuning = with_pruner(ASHA);
    let mut first = tuning.start(Params::new());
    let run = first.run;
    tuning.report(&mut first, 20, 1.0);
    tuning.end(first, Ending::Interrupted(String::new()));
    let mut second = tuning.attempt(run);
    assert_eq!(tuning.next_check(&second), Some(40.into()));
    assert_eq!(tuning.report(&mut second, 30, 0.0), []);
    second.scorer.finish(1.0);
    assert_eq!(tuning.report(&mut second, 40, 0.0), []);
}

#[test]
fn a_trial_whose_bracket_is_gone_trains_on() {
    let mut tuning = with_pruner("kind = 'hyperband'\nmin_step = 1\nmax_step = 81");
    let mut trainings: Vec<_> = (0..2).map(|_| tuning.start(Params::new())).collect();
    assert_eq!(tuning.study.trials[1].bracket, Some(1));
    tuning.edit(&file(ASHA));
    assert_eq!(tuning.report(&mut trainings[1], 40, 0.0), []);
}

/// A plain study, one with a limit and one with a further objective.
fn under_each_rule(pruner: &str) -> [TestStudy; 3] {
    let keys = ["", "require = ['cost < 2']", "also = { cost = 'minimize' }"];
    keys.map(|key| with_pruner(&format!("{pruner}\n[metric]\n{key}")))
}

/// Trains trials one after another, each on the curve that three uniform numbers give. The first of
/// them is its `x`. Returns how many completed.
fn completions(tuning: &mut TestStudy, trials: u32, curve: impl Fn([f64; 3]) -> Vec<f64>) -> usize {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(0);
    let (mut sampler, mut completed) = (Sampler::new(&tuning.study), 0);
    for trial in (0..trials).map(TrialId) {
        let numbers: [f64; 3] = rng.random();
        let params = Params::from([("x".to_owned(), Value::Float(numbers[0]))]);
        // A fit takes long in a debug build.
        if follows_model(&tuning.study) && (trial.0 < 20 || trial.0 % 5 == 0) {
            let mut cutoffs = sampler.cutoffs(Some((trial, &params)), 1.0);
            tuning.cutoffs = cutoffs.remove(&trial).unwrap_or_default();
        }
        let training = tuning.start(params);
        if crate::assessment::has_objectives(&tuning.study) {
            tuning.measure(&training, "cost", 1.0);
        }
        completed += usize::from(tuning.train(training, &curve(numbers)) == Ending::Completed);
        sampler.observe(Observation::of(&tuning.study, trial));
    }
    completed
}

#[test]
fn auto_prunes_nobody_without_evidence_unless_told_how_many() {
    for (keys, goes_on) in [("", true), ("reduction_factor = 3", false)] {
        let mut tuning = with_pruner(&format!("max_step = 100\n{keys}"));
        for reward in 1..60 {
            fate(&mut tuning, &[(10, f64::from(reward))]);
        }
        assert_eq!(fate(&mut tuning, &[(10, 0.0)]), [(10, goes_on)]);
    }
}

#[test]
fn under_also_a_run_may_lie_as_far_behind_its_rivals_as_behind_the_best() {
    let mut tuning = with_pruner("max_step = 10\n[metric]\nalso = { cost = 'minimize' }");
    let mut verdict = |cost, reward| {
        let mut training = tuning.start(Params::new());
        tuning.measure(&training, "cost", cost);
        tuning.cutoffs = [(Stage::Rung(1.into()), 90.0)].into();
        let verdict = tuning.report(&mut training, 1, reward)[0];
        (verdict.decision, verdict.cutoff)
    };
    verdict(5.0, 100.0);
    assert_eq!(verdict(1.0, 50.0), (Decision::Continue, None));
    assert_eq!(verdict(2.0, 45.0), (Decision::Continue, Some(40.0)));
    assert_eq!(verdict(2.0, 35.0), (Decision::Prune, Some(40.0)));
}

#[test]
fn auto_is_bold_where_rungs_predict_the_end() {
    for mut tuning in under_each_rule("max_step = 10") {
        let completed = completions(&mut tuning, 100, |[level, ..]| vec![level; 10]);
        assert!(completed <= 15, "{completed} of 100");
    }
}

#[test]
fn auto_lets_everyone_pass_where_rungs_predict_nothing_and_says_so() {
    for mut tuning in under_each_rule("max_step = 2") {
        let completed = completions(&mut tuning, 200, |[early, other, _]| vec![early, other]);
        assert!(completed >= 190, "{completed} of 200");
        let mut training = tuning.start(Params::new());
        tuning.measure(&training, "cost", 1.0);
        let [verdict] = tuning.report(&mut training, 1, -1.0)[..] else {
            panic!("one rung was passed")
        };
        assert_eq!(
            (verdict.decision, verdict.spared, verdict.cutoff),
            (Decision::Continue, Some(Spared::UnprovenRung), None)
        );
        assert_eq!(
            fate(&mut tuning, &[(0, 1.0), (1, NAN)]),
            [(1, false)],
            "a diverged run is still pruned"
        );
    }
}

#[test]
fn the_model_prunes_no_gap_that_is_within_the_noise_of_a_seed() {
    // The early order holds, but all of it is random play beside the scatter at the end.
    let curve = |[level, luck, _]: [f64; 3]| vec![22.0 + level, 300.0 * level + 200.0 * luck];
    assert_eq!(completions(&mut with_pruner("max_step = 2"), 40, curve), 40);
}

#[test]
fn auto_is_not_fooled_by_rungs_that_agree_only_with_each_other() {
    let late_bloomer = |[early, ..]: [f64; 3]| [vec![early; 5], vec![-early; 5]].concat();
    for mut tuning in under_each_rule("max_step = 10") {
        assert_eq!(completions(&mut tuning, 60, late_bloomer), 60);
    }
}

#[test]
fn auto_does_not_trust_a_rung_whose_leaders_diverge() {
    let curve = |[level, ..]: [f64; 3]| {
        let late = if level > 0.6 { NAN } else { level };
        [vec![level; 3], vec![late; 7]].concat()
    };
    for mut tuning in under_each_rule("max_step = 10") {
        completions(&mut tuning, 60, curve);
        let runs = tuning.study.runs.iter();
        let levels = runs.filter_map(|run| run.verdicts.first()?.value.finite());
        let best = levels.filter(|level| *level <= 0.6).fold(0.0, f64::max);
        let assessment = crate::assessment::Assessment::of(&tuning.study);
        let winner = assessment.best().and_then(|best| Some(best.score?.mean));
        assert!((winner.unwrap() - best).abs() < 1e-9, "{winner:?}");
    }
}

#[test]
fn auto_prunes_at_the_later_rung_that_predicts_and_not_before() {
    for mut tuning in under_each_rule("max_step = 10") {
        completions(&mut tuning, 200, |[one, other, level]| {
            [vec![one, other], vec![level; 8]].concat()
        });
        let pruned_at = |rung: u64| {
            let lasts = tuning
                .study
                .runs
                .iter()
                .filter_map(|run| run.verdicts.last());
            lasts
                .filter(|last| last.decision == Decision::Prune && last.rung == rung)
                .count()
        };
        assert!(
            pruned_at(1).max(pruned_at(2)) < 25 && pruned_at(4) > 120,
            "{:?}",
            [1, 2, 4].map(pruned_at)
        );
    }
}

#[test]
fn fractional_settings_give_fractional_rungs_that_are_judged_on_time() {
    let step = |value| Step::from_f64(value).unwrap();
    assert_eq!(
        laid_out("max_step = 1.5").brackets,
        [[0.15, 0.3, 0.6].map(step)]
    );
    let mut tuning = with_pruner("kind = 'asha'\nmin_step = 0.1\nmax_step = 1");
    let mut training = tuning.start(Params::new());
    let reports = [
        (0.05, NAN),
        (0.1, NAN),
        (0.2, 1.0),
        (0.3, 1.0),
        (0.5, 1.0),
        (0.9, 1.0),
    ];
    let verdicts = reports
        .iter()
        .flat_map(|(at, reward)| tuning.report_at(&mut training, step(*at), *reward));
    let judged: Vec<_> = verdicts
        .map(|verdict| [verdict.rung, verdict.step])
        .collect();
    assert_eq!(
        judged,
        [[0.1, 0.2], [0.3, 0.3], [0.9, 0.9]].map(|pair| pair.map(step))
    );
}

proptest! {
    #[test]
    fn brackets_get_their_shares_in_each_round(max_step in 1..300u64, factor in 2..6u64) {
        let ladder = hyperband(1, max_step, factor);
        let doubled: Vec<u64> = ladder.shares.iter().map(|share| 2 * share).collect();
        prop_assert_eq!(dealt(&ladder, doubled.iter().sum()), doubled);
    }
}
