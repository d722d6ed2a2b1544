//! Trials that run on several tasks.

use tune::assessment::{self, Assessment};
use tune::study::{State, Study, TrialId};

use crate::answer::Answer;
use crate::scenarios::{ASHA, SPACE, again, finished};
use crate::world::{Script, Start, request};

const TASKS: &str = "[tasks]\nvalues = [\"a\", \"b\", \"c\", \"d\"]\n";

/// A script whose reward depends on its trial's number, its `x` and its task.
fn scoring(reward: impl Fn(u32, f64, &str) -> f64) -> impl FnMut(Start) -> Script {
    move |start| {
        let x = start.study.trial(TrialId(start.trial)).params["x"]
            .as_f64()
            .unwrap();
        Script::flat(reward(
            start.trial,
            x,
            start.study.run(start.attempt.run).task.as_deref().unwrap(),
        ))
    }
}

fn highest_x(study: &Study) -> TrialId {
    let x = |trial: &&tune::study::Trial| trial.params["x"].as_f64().unwrap();
    study
        .trials
        .iter()
        .max_by(|a, b| x(a).total_cmp(&x(b)))
        .unwrap()
        .id
}

#[test]
fn a_task_with_large_rewards_has_no_extra_say() {
    let reward = |_, x: f64, task: &str| if task == "a" { -1e6 * x } else { x };
    let (world, _) = finished(&format!("trials = 8\n{SPACE}{TASKS}"), 3, scoring(reward));
    let (study, best) = (world.study(), highest_x(world.study()));
    assert_eq!(
        (world.count(State::Completed), study.ranking()[0]),
        (32, best)
    );
    assert_eq!(
        assessment::trial_score(study, study.trial(best)),
        Some(0.75)
    );
}

#[test]
fn each_aggregate_takes_the_normalised_scores() {
    let ranges = "range = { a = [0, 10], b = [0, 10], c = [0, 10], d = [-10, 0], e = [0, 1000] }";
    let reward =
        |_, _, task: &str| [0.0, 1.25, 2.5, -2.5, 1000.0][usize::from(task.as_bytes()[0] - b'a')];
    let score = |direction: &str, aggregate: &str| {
        let tasks = format!(
            "[tasks]\nvalues = [\"a\", \"b\", \"c\", \"d\", \"e\"]\naggregate = \"{aggregate}\"\n{ranges}\n"
        );
        let (world, _) = finished(
            &format!("trials = 1\ndirection = \"{direction}\"\n{SPACE}{tasks}"),
            5,
            scoring(reward),
        );
        assessment::trial_score(world.study(), &world.study().trials[0]).unwrap()
    };
    assert_eq!(
        ["mean", "iqm", "median", "worst"].map(|aggregate| score("maximize", aggregate)),
        [0.425, 0.375, 0.25, 0.0]
    );
    assert_eq!(score("minimize", "worst"), 1.0);
}

#[test]
fn trials_that_are_behind_do_not_start_their_other_tasks() {
    for (direction, sign) in [("maximize", 1.0), ("minimize", -1.0)] {
        let reward = |_, x: f64, task: &str| sign * if task == "b" { 1000.0 * x } else { x };
        let text = format!("trials = 40\ndirection = \"{direction}\"\n{SPACE}{ASHA}{TASKS}");
        let (world, _) = finished(&text, 2, scoring(reward));
        let study = world.study();
        assert_eq!(study.ranking()[0], highest_x(study));
        assert!(study.runs.len() < 100, "{} of 160 runs", study.runs.len());
        let of_b = study
            .runs
            .iter()
            .filter(|run| run.task.as_deref() == Some("b"))
            .flat_map(|run| &run.verdicts);
        assert!(
            of_b.filter_map(|verdict| verdict.cutoff)
                .all(|cutoff| cutoff.abs() > 1.0)
        );
    }
}

#[test]
fn one_weak_task_does_not_end_a_trial_that_leads_on_the_others() {
    for weak in ["a", "b", "d"] {
        let reward = |trial, x: f64, task: &str| match trial {
            20 if task == weak => -0.1,
            20 => 1.0,
            _ if task < "c" => x,
            _ => 1.0 - x,
        };
        let (world, _) = finished(
            &format!("trials = 21\n{SPACE}{ASHA}{TASKS}"),
            1,
            scoring(reward),
        );
        assert_eq!(world.study().ranking()[0], TrialId(20), "weak on {weak}");
    }
}

#[test]
fn adding_a_task_runs_only_what_is_missing_and_removing_one_runs_nothing() {
    for study in [
        "mode = \"grid\"\n[space]\nx = [0.25, 0.5, 1.0]\n",
        &format!("trials = 3\n{SPACE}"),
    ] {
        let text = |tasks: &str| format!("{study}[seeds]\ncount = 2\n[tasks]\nvalues = {tasks}\n");
        let scripts = || scoring(|_, x, task| if task == "c" { -x } else { x });
        let (world, _) = finished(&text("[\"a\", \"b\"]"), 2, scripts());
        let world = again(world, &request(&text("[\"c\", \"a\", \"b\"]")), scripts());
        assert_eq!(
            (world.study().runs.len(), world.count(State::Completed)),
            (18, 18)
        );
        assert_eq!(world.study().ranking()[0], highest_x(world.study()));
        let world = again(world, &request(&text("[\"c\"]")), scripts());
        assert_eq!(
            (
                world.study().runs.len(),
                Assessment::of(world.study()).doubt_of_edits().is_some()
            ),
            (18, false)
        );
        assert_eq!(world.study().ranking()[2], highest_x(world.study()));
    }
}

#[test]
fn a_task_with_its_own_length_has_its_own_rungs_and_confirmation_covers_every_task() {
    let tasks = "[tasks]\nsets = { short = { size = 1 }, long = { size = 2, max_step = 20 } }\n[confirm]\ntop = 1\nseeds = 2\n";
    let (world, _) = finished(&format!("trials = 1\n{SPACE}{ASHA}{tasks}"), 2, |_| {
        Script::flat(1.0)
    });
    let study = world.study();
    let rungs = |run: usize| {
        study.runs[run]
            .verdicts
            .iter()
            .map(|verdict| verdict.rung)
            .collect::<Vec<_>>()
    };
    assert!(rungs(0) == [2, 4, 8] && rungs(1) == [4, 8]);
    assert_eq!(
        (study.runs.len(), study.confirmed_seeds(TrialId(0))),
        (6, 2)
    );
}

#[test]
fn one_run_that_blows_up_does_not_silence_its_task() {
    let reward = |trial, x: f64, task: &str| match task {
        "a" if trial == 0 => -1e9,
        "a" | "b" => x,
        _ => -x,
    };
    let tasks = "[tasks]\nvalues = [\"a\", \"b\", \"c\"]\n";
    let (world, _) = finished(&format!("trials = 12\n{SPACE}{tasks}"), 2, scoring(reward));
    let study = world.study();
    assert!(assessment::scale::task_range(study, "a").unwrap()[0] >= 0.0);
    let x = |trial: &TrialId| study.trial(*trial).params["x"].as_f64().unwrap();
    assert!(
        study.ranking()[..11]
            .iter()
            .map(x)
            .is_sorted_by(|a, b| a >= b)
    );
    assert_eq!(study.ranking()[11], TrialId(0));
}

#[test]
fn the_winners_lead_is_the_difference_of_the_scores_under_any_aggregate() {
    let tasks =
        "[tasks]\nvalues = ['a', 'b']\naggregate = 'worst'\nrange = { a = [0, 1], b = [0, 1] }\n";
    // The first trial is the worse one on each seed alone, and the better one over both.
    let script = |start: Start| {
        let run = start.study.run(start.attempt.run);
        let is_lucky = (run.seed == 0) == (run.task.as_deref() == Some("a"));
        Script::flat(if start.trial == 0 {
            f64::from(is_lucky)
        } else {
            0.25
        })
    };
    let (world, _) = finished(
        &format!("trials = 2\n{SPACE}{tasks}[seeds]\ncount = 2\n"),
        2,
        script,
    );
    let comparison = Assessment::of(world.study()).comparison().unwrap();
    assert_eq!(
        (comparison.best, comparison.gaps[0].lead.value),
        (TrialId(0), 0.25)
    );
}

/// The share of the steps of all trials on all tasks that their first seeds took.
fn share_trained(study: &Study) -> f64 {
    let first_seeds = study.runs.iter().filter(|run| !run.extra);
    let steps: f64 = first_seeds
        .filter_map(|run| Some(run.progress?.step.as_f64()))
        .sum();
    steps / (10 * study.trials.len() * study.task_names().count()) as f64
}

const THREE_TASKS: &str =
    "trials = 40\n[pruner]\nmax_step = 10\n[tasks]\nvalues = ['a', 'b', 'c']\n";

#[test]
fn the_model_saves_most_of_a_predictable_study_on_several_tasks() {
    for (direction, scale) in [("maximize", 1000.0), ("minimize", -0.001)] {
        let reward = |_, x: f64, task: &str| scale * if task == "b" { 7.0 * x } else { x };
        let text = format!("direction = '{direction}'\n{THREE_TASKS}{SPACE}");
        let (world, _) = finished(&text, 2, scoring(reward));
        let study = world.study();
        assert_eq!(study.ranking()[0], highest_x(study));
        assert!(share_trained(study) < 0.4, "{}", share_trained(study));
    }
}

#[test]
fn the_model_judges_by_later_tasks_where_the_first_misleads() {
    let reward = |_, x: f64, task: &str| if task == "a" { -x } else { x };
    let ranges = "range = { a = [-10, 0], b = [0, 1], c = [0, 1] }";
    let (world, _) = finished(
        &format!("{THREE_TASKS}{ranges}\n{SPACE}"),
        2,
        scoring(reward),
    );
    let study = world.study();
    assert_eq!(study.ranking()[0], highest_x(study));
    let dropped = Vec::from_iter(
        study
            .trials
            .iter()
            .filter_map(|trial| trial.dropped.as_ref()),
    );
    assert!(dropped.len() > 20, "{dropped:?}");
    assert!(
        dropped
            .iter()
            .all(|reason| reason.starts_with("after 2 of 3 tasks"))
    );
}
