//! Budgets, deadlines, aborts, seeds and edits, one story each.

use tune::assessment;
use tune::engine::{Input, StudyRequest};
use tune::space::Value;
use tune::spec::Confirm;
use tune::study::{Closing, Purpose, Reason, State, Topic, TrialId};
use tune::wire::Exit;

use crate::answer::Answer;
use crate::world::{Script, Start, World, request};

pub const SPACE: &str = "[space]\nx = { uniform = [0, 1] }\n[sampler]\nkind = \"random\"\n";
pub const ASHA: &str =
    "[pruner]\nkind = \"asha\"\nmin_step = 2\nmax_step = 10\nreduction_factor = 2\n";

fn rising(start: Start) -> Script {
    Script::flat(start.trial.into())
}

pub fn finished<'a>(
    text: &str,
    slots: u32,
    scripts: impl FnMut(Start) -> Script + 'a,
) -> (World<'a>, Closing) {
    let mut world = World::new(text, scripts);
    let closing = world.join(0, "local", slots).finish();
    (world, closing)
}

pub fn again<'a>(
    world: World,
    request: &StudyRequest,
    scripts: impl FnMut(Start) -> Script + 'a,
) -> World<'a> {
    let (disk, mut world) = (world.disk, World::resume(world.journal, request, scripts));
    world.disk = disk;
    world.join(0, "local", 2).finish();
    world
}

#[test]
fn each_way_to_fail_has_its_name() {
    let text =
        format!("trials = 7\n{SPACE}[run]\ntimeout = 60\nstall_timeout = 10\nabort_after = 0\n");
    let (world, _) = finished(&text, 3, |start| match start.trial {
        0 => Script::crash(),
        1 => Script {
            exit: Some(Exit::Signal("SIGSEGV".to_owned())),
            ..Script::flat(9.0)
        },
        2 => Script {
            between_reports: 9000,
            ..Script::flat(9.0)
        },
        3 => Script {
            exit: None,
            ..Script::flat(9.0)
        },
        4 => Script {
            reports: Vec::new(),
            ..Script::flat(9.0)
        },
        5 => Script::flat(f64::INFINITY),
        _ => Script {
            exit: Some(Exit::NotStarted("no such file".to_owned())),
            ..Script::crash()
        },
    });
    let reasons: Vec<_> = world
        .study()
        .runs
        .iter()
        .map(|run| run.failure().unwrap().reason)
        .collect();
    use Reason::*;
    assert_eq!(
        reasons,
        [
            ExitCode, Signal, Timeout, Stalled, NoReport, Diverged, NotStarted
        ]
    );
    assert_eq!(world.study().ranking(), []);
}

#[test]
fn a_typo_costs_five_runs_and_they_run_again() {
    let text = format!("trials = 20\n{SPACE}");
    let (world, closing) = finished(&text, 1, |_| Script::crash());
    assert_eq!((closing, world.count(State::Failed)), (Closing::Aborted, 5));
    let world = again(world, &request(&text), rising);
    assert_eq!(
        (world.count(State::Completed), world.study().trials.len()),
        (20, 20)
    );
}

#[test]
fn crashing_after_a_report_does_not_spend_the_budget() {
    let (world, closing) = finished(&format!("trials = 200\n{SPACE}"), 4, |start| Script {
        exit: Some(Exit::Code(1)),
        between_reports: 900 + 70 * u64::from(start.trial % 5),
        ..Script::flat(1.0)
    });
    assert_eq!(closing, Closing::Aborted);
    assert!(world.count(State::Failed) <= 12);
}

#[test]
fn one_healthy_run_lifts_the_hold_with_its_first_report() {
    let slow = Script {
        between_reports: 60_000,
        ..Script::flat(1.0)
    };
    let mut world = World::new(&format!("trials = 9\n{SPACE}"), |start| {
        if start.trial == 0 {
            slow.clone()
        } else if start.trial == 8 {
            Script::flat(1.0)
        } else {
            Script::crash()
        }
    });
    world.join(0, "local", 2).run_for(59_000);
    assert_eq!(world.study().trials.len(), 6);
    world.run_for(10_000);
    assert_eq!(world.study().trials.len(), 9);
    assert_eq!(world.finish(), Closing::Done);
}

#[test]
fn a_corrected_range_corrects_the_trials_that_failed_on_it() {
    let fails_above_one = |start: Start| match start.study.trial(TrialId(start.trial)).params["x"] {
        Value::Float(x) if x <= 1.0 => Script::flat(x),
        _ => Script::crash(),
    };
    let (world, closing) = finished(
        "trials = 8\n[space]\nx = { uniform = [5, 9] }\n",
        1,
        fails_above_one,
    );
    assert_eq!(closing, Closing::Aborted);
    assert_eq!(
        again(
            world,
            &request(&format!("trials = 8\n{SPACE}")),
            fails_above_one
        )
        .count(State::Completed),
        8
    );
}

#[test]
fn the_target_stops_new_trials_and_lets_running_ones_end() {
    let text = format!("trials = 50\ntarget = 4\n{SPACE}");
    let (world, closing) = finished(&text, 2, rising);
    assert_eq!(
        (closing, world.count(State::Completed)),
        (Closing::TargetReached, 6)
    );
    assert_eq!(
        again(world, &request(&text), rising).study().trials.len(),
        6
    );
}

#[test]
fn the_time_limit_is_summed_over_restarts_and_covers_the_confirmation() {
    let text = format!("time_limit = 80\n{SPACE}[confirm]\ntop = 2\nseeds = 2\n");
    let mut world = World::new(&text, rising);
    let closing = world
        .join(0, "local", 2)
        .input(22_000, Input::Interrupt)
        .finish();
    assert_eq!(closing, Closing::Interrupted);
    let world = again(world, &request(&text), rising);
    let study = world.study();
    assert!(study.closing == Some(Closing::TimeLimit) && study.now <= 80_000);
    let confirmations = study
        .runs
        .iter()
        .filter(|run| run.purpose == Purpose::Confirm);
    let states = Vec::from_iter(confirmations.map(|run| run.state));
    assert_eq!(states, [State::Completed; 4]);

    let trials = study.trials.len();
    let longer = again(world, &request(&text.replace("= 80", "= 130")), rising);
    assert!(longer.study().trials.len() > trials && longer.study().now <= 130_000);
}

#[test]
fn confirmation_unseats_a_lucky_winner() {
    let lucky = |start: Start| match (start.trial, start.study.run(start.attempt.run).purpose) {
        (1, Purpose::Search) => Script::flat(99.0),
        _ => rising(start),
    };
    let text = format!("trials = 5\n{SPACE}");
    let (world, _) = finished(&text, 2, lucky);
    assert_eq!(world.study().ranking()[0], TrialId(1));
    let world = again(
        world,
        &StudyRequest {
            confirm: Some(Confirm {
                top: 2,
                seeds: 3,
                ..Confirm::default()
            }),
            ..request(&text)
        },
        lucky,
    );
    let study = world.study();
    assert_eq!(study.ranking()[..3], [TrialId(4), TrialId(1), TrialId(3)]);
    let seeds = |trial| {
        study
            .confirmation_runs(study.trial(TrialId(trial)))
            .map(|run| run.seed)
            .collect::<Vec<_>>()
    };
    assert_eq!(seeds(1), seeds(4));
    assert!(seeds(1).len() == 3 && seeds(1).iter().all(|seed| *seed > 4));
}

#[test]
fn further_seeds_run_only_for_trials_that_complete() {
    let text = format!("trials = 4\n{SPACE}{ASHA}[seeds]\nvalues = [7, 8, 9]\n");
    let (world, _) = finished(&text, 1, |start| {
        let seed = start.study.run(start.attempt.run).seed as f64;
        Script::flat(if start.trial == 0 {
            20.0 - seed
        } else {
            0.0 - f64::from(start.trial)
        })
    });
    let study = world.study();
    assert_eq!(
        study
            .trials
            .iter()
            .map(|trial| trial.runs.len())
            .collect::<Vec<_>>(),
        [3, 1, 1, 1]
    );
    assert_eq!(assessment::trial_score(study, &study.trials[0]), Some(12.0));
}

#[test]
fn an_edited_grid_runs_only_its_missing_cells() {
    let grid = |values: &str, seeds| {
        format!("mode = \"grid\"\n[space]\nx = {{ choice = {values} }}\n[seeds]\ncount = {seeds}\n")
    };
    let second_fails = |start: Start| {
        if start.attempt.run.0 == 1 {
            Script::crash()
        } else {
            Script::flat(1.0)
        }
    };
    let (world, _) = finished(&grid("[1, 2]", 2), 2, second_fails);
    let edited = request(&grid("[3, 2, 1]", 3));
    let world = again(world, &edited, rising);
    assert_eq!(
        (
            world.study().runs.len(),
            world.engine.search_completion().failed
        ),
        (9, 1)
    );
    assert!(world.study().runs.iter().all(|run| run.attempts.len() == 1));
    let world = again(
        world,
        &StudyRequest {
            retry_failed: true,
            ..edited
        },
        rising,
    );
    assert_eq!(
        (
            world.count(State::Completed),
            world.engine.search_completion().ended
        ),
        (9, 9)
    );
}

#[test]
fn a_start_added_later_is_tried_once() {
    let text = |trials, starts: &str| format!("trials = {trials}\n{SPACE}{starts}");
    let (world, _) = finished(&text(2, "[[start]]\nx = 0.5\n"), 1, rising);
    let world = again(
        world,
        &request(&text(4, "[[start]]\nx = 0.25\n[[start]]\nx = 0.5\n")),
        rising,
    );
    let values: Vec<_> = world
        .study()
        .trials
        .iter()
        .map(|trial| trial.params["x"].as_f64().unwrap())
        .collect();
    assert_eq!((values[0], values[2]), (0.5, 0.25));
    assert!(![0.25, 0.5].contains(&values[3]));
}

#[test]
fn steps_in_another_unit_stop_the_study_and_no_prune_counts() {
    let text = format!("trials = 6\n{SPACE}{ASHA}");
    let in_thousands = |start: Start| Script {
        reports: (1..=10)
            .map(|step| (1000 * step, -f64::from(start.trial)))
            .collect(),
        ..Script::flat(0.0)
    };
    let (world, closing) = finished(&text, 2, in_thousands);
    let topic = world
        .study()
        .question
        .as_ref()
        .map(|question| question.topic);
    assert!(matches!(closing, Closing::Stuck(_)) && topic == Some(Topic::StepUnits));
    assert!(world.study().trials.len() <= 2);

    let corrected = format!("trials = 6\n{SPACE}[pruner]\nkind = \"none\"\nmax_step = 10000\n");
    let world = again(world, &request(&corrected), in_thousands);
    assert_eq!(
        (
            world.count(State::Completed),
            world.study().warnings().len()
        ),
        (6, 0)
    );
}

#[test]
fn a_few_falling_curves_among_level_ones_raise_no_question() {
    let (world, closing) = finished(&format!("trials = 30\n{SPACE}"), 2, |start| {
        let slope = if start.trial % 5 == 4 { 1.0 } else { 0.0 };
        let reports = (1..=10).map(|step| (step, 20.0 - slope * step as f64));
        Script {
            reports: reports.collect(),
            ..Script::flat(0.0)
        }
    });
    assert_eq!(
        (closing, world.count(State::Completed)),
        (Closing::Done, 30)
    );
}
