//! Seeded schedules of checkpoints, edits, retries and `finish`: a score belongs to the values that produced it.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tune::assessment::{Assessment, Row};
use tune::engine::Input;
use tune::study::{Closing, Purpose, Run, State, Study};
use tune::wire::{Exit, Param};

use crate::answer::Answer;
use crate::disk::Disk;
use crate::scenarios::{SPACE, again, finished};
use crate::world::{Script, Start, World, request};

/// Every reward tells which values produced it, and which attempt began the training. An earlier attempt scores
/// higher, so that its reports would win under `score = "best"`.
fn reward(x: f64, constant: f64, begun_by: u32) -> f64 {
    x + 100.0 * constant - 1000.0 * f64::from(begun_by)
}

fn given(start: &Start, name: &str) -> f64 {
    let Param::Json(value) = &start.launch.params[name] else {
        panic!("{name} is no number")
    };
    value.as_f64().unwrap()
}

fn unreliable(seed: u64, calls_finish: bool) -> impl FnMut(Start) -> Script {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    move |start| {
        let reward = reward(given(&start, "x"), given(&start, "c"), start.attempt.number);
        let mut script = Script {
            finish: calls_finish.then_some(reward + 0.5),
            ..Script::flat(reward)
        };
        match random.random_range(0..10) {
            0 | 1 => {
                script.reports.truncate(random.random_range(1..10));
                (script.exit, script.finish) = (Some(Exit::Code(1)), None);
            }
            2 => script.exit = Some(Exit::Code(1)),
            3 => _ = script.reports.drain(..5),
            _ => {}
        }
        script
    }
}

/// `{range}` and `{c}` are what the edits change.
fn draw_study(random: &mut ChaCha8Rng) -> String {
    let mut pick = |options: &[&'static str]| options[random.random_range(0..options.len())];
    [
        pick(&[
            "mode = \"grid\"\n[space]\nx = { int = {range} }\nc = {c}\n",
            "trials = 4\n[sampler]\nkind = \"random\"\n[space]\nx = { int = {range} }\nc = {c}\n",
            "trials = 5\n[sampler]\nkind = \"random\"\n[pruner]\nkind = \"asha\"\nmin_step = 6\nmax_step = 10\n\
             [space]\nx = { int = {range} }\nc = {c}\n",
        ]),
        pick(&["[metric]\nscore = \"best\"\n", "[metric]\nwindow = 20\n"]),
        pick(&["[run]\nretries = 2\nabort_after = 0\ncheckpoints = true\n", "[run]\nretries = 1\nabort_after = 0\n"]),
        pick(&["", "", "[confirm]\ntop = 2\nseeds = 2\n", "[seeds]\ncount = 2\n", "[ssh]\nhosts = [\"a\", \"b\"]\n"]),
    ]
    .concat()
}

fn check(study: &Study, disk: &mut Disk, constant: f64) -> usize {
    let value = |run: &Run, name: &str| study.run_params(run)[name].as_f64().unwrap();
    let scored: Vec<&Run> = study
        .runs
        .iter()
        .filter(|run| run.score().is_some())
        .collect();
    for run in &scored {
        let folder = disk.folder(run.id).clone();
        let expected = reward(value(run, "x"), value(run, "c"), folder.begun_by);
        let bonus = if folder.has_finished && run.state == State::Completed {
            0.5
        } else {
            0.0
        };
        assert_eq!(run.score(), Some(expected + bonus), "{run:?}");
        assert!(
            disk.curve(run.id)
                .iter()
                .all(|report| report.1.0 == expected),
            "{run:?} has another's reports"
        );
        assert_eq!(
            value(run, "x"),
            study.trial(run.trial).params["x"].as_f64().unwrap(),
            "{run:?}"
        );
        assert_eq!(
            study.is_outdated(run),
            value(run, "c") != constant,
            "{run:?}"
        );
    }
    let assessment = Assessment::of(study);
    for run in assessment.ranked().iter().flat_map(Row::deciding_runs) {
        assert_eq!(
            value(run, "c"),
            constant,
            "{run:?} is ranked although outdated"
        );
    }
    // A confirmation on today's values settles the edit.
    let is_own =
        |run: &&&Run| run.purpose != Purpose::Confirm && !study.is_removed(study.trial(run.trial));
    let is_mixed = scored
        .iter()
        .filter(is_own)
        .any(|run| study.is_outdated(run));
    let is_settled = assessment
        .best()
        .is_some_and(|best| best.confirmed.is_some());
    let is_told = study
        .warnings()
        .iter()
        .any(|warning| warning.contains("`space.c`"));
    assert!(is_told == is_mixed || (is_mixed && is_settled));

    scored
        .iter()
        .filter(|run| {
            run.attempts
                .last()
                .is_some_and(|attempt| !attempt.place.fresh)
        })
        .count()
}

#[test]
fn no_score_without_a_run_of_those_very_values() {
    let mut resumed = 0;
    for seed in 0..250 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (text, calls_finish) = (draw_study(&mut random), random.random_bool(0.5));
        let (mut journal, mut disk, mut range, mut constant) =
            (Vec::new(), Disk::default(), "[1, 3]", 0);
        for life in (0..4).rev() {
            range = if random.random_bool(0.3) {
                ["[1, 3]", "[11, 13]"][random.random_range(0..2)]
            } else {
                range
            };
            constant = if random.random_bool(0.3) {
                random.random_range(0..3)
            } else {
                constant
            };
            let text = text
                .replace("{range}", range)
                .replace("{c}", &constant.to_string());
            let mut world = World::resume(
                journal,
                &request(&text),
                unreliable(random.random(), calls_finish),
            );
            world.disk = disk;
            world.join(random.random_range(0..3000), "a", 2).join(
                random.random_range(0..3000),
                "b",
                1,
            );
            match if life == 0 {
                2
            } else {
                random.random_range(0..2)
            } {
                0 => _ = world.run_for(random.random_range(0..30_000)),
                1 => {
                    _ = world
                        .input(random.random_range(0..30_000), Input::Interrupt)
                        .finish()
                }
                _ => assert_eq!(world.finish(), Closing::Done, "schedule {seed}"),
            }
            let study = world.study().clone();
            (journal, disk) = (world.journal, world.disk);
            resumed += check(&study, &mut disk, constant.into());
            study.runs.iter().for_each(|run| disk.end_attempt(run.id));
        }
    }
    assert!(
        resumed > 100,
        "only {resumed} scores came from resumed attempts"
    );
}

#[test]
fn a_run_with_a_checkpoint_waits_a_while_for_its_host() {
    let text =
        format!("trials = 2\n{SPACE}[run]\ncheckpoints = true\n[ssh]\nhosts = [\"a\", \"b\"]\n");
    let hosts_after = |wait_for_a| {
        let mut first = World::new(&text, |_| Script::flat(1.0));
        first
            .join(0, "a", 1)
            .join(10, "b", 1)
            .input(5000, Input::Interrupt)
            .finish();
        let mut second = World::resume(first.journal, &request(&text), |_| Script::flat(1.0));
        second.disk = first.disk;
        assert_eq!(
            second.join(0, "b", 2).join(wait_for_a, "a", 1).finish(),
            Closing::Done
        );
        let latest = second.study().runs.iter().map(|run| &run.attempts[1]);
        latest
            .map(|attempt| format!("{} {}", attempt.host, attempt.place.fresh))
            .collect::<Vec<_>>()
    };
    assert_eq!(hosts_after(20_000), ["a false", "b false"]);
    assert_eq!(hosts_after(600_000), ["b true", "b false"]);
}

#[test]
fn undoing_an_edit_makes_the_results_current_again() {
    let text =
        |constant| format!("trials = 2\n[space]\nx = {{ uniform = [0, 1] }}\nc = {constant}\n");
    let (world, _) = finished(&text(1), 2, |_| Script::flat(1.0));
    let world = again(world, &request(&text(2)), |_| Script::flat(1.0));
    assert!(
        matches!(&world.study().warnings()[..], [warning] if warning.starts_with("2 of 2 results"))
    );
    assert_eq!(
        again(world, &request(&text(1)), |_| Script::flat(1.0))
            .study()
            .warnings(),
        [""; 0]
    );
}
