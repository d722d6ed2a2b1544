//! `stop`, `reload`, `kill` and `add` at random moments, and the warning before a job's end.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tune::engine::{ControlAnswer, ControlRequest, Input, Settlement, StudyRequest};
use tune::space::Value;
use tune::study::{Closing, Ending, Event, Purpose, Record, State, Study, TrialId};
use tune::wire::Param;

use crate::answer::Answer;
use crate::faults::{Plan, check_finished, draw_plan, join_unsteady_hosts, unruly};
use crate::world::{Script, Start, World, fold, journal_bytes, request};

const SEARCH: &str =
    "trials = 4\n[space]\nx = { uniform = [0, 1] }\n[sampler]\nkind = \"random\"\n";

fn reload(text: &str) -> ControlRequest {
    ControlRequest::Reload {
        source: Box::new(request(text).source),
        settlement: Some(Settlement::AcceptChanges),
        earlier: Default::default(),
    }
}

fn add(study: &Study, x: f64) -> ControlRequest {
    let params = study.spec.space.decode(
        &[x],
        &[("x".to_owned(), Value::Float(x))].into_iter().collect(),
    );
    ControlRequest::Add {
        params,
        version: study.version(),
    }
}

/// Checks that the request gets one answer, and that a refusal records no request.
fn ask(world: &mut World, request: ControlRequest) -> ControlAnswer {
    let (version, requests) = (world.study().version(), world.study().requests.len());
    world.handle(Input::Control(request));
    let [answer] = std::mem::take(&mut world.answers).try_into().unwrap();
    assert!(
        answer.is_ok()
            || (version, requests) == (world.study().version(), world.study().requests.len())
    );
    answer
}

fn interruptions(study: &Study) -> usize {
    let attempts = study.runs.iter().flat_map(|run| &run.attempts);
    attempts
        .filter(|attempt| matches!(attempt.ended, Some((_, Ending::Interrupted(_)))))
        .count()
}

/// The plan's study with `more` trials or cells, and a constant that tells its versions apart.
fn edited(plan: &Plan, more: usize) -> String {
    let (old, new) = (plan.trials, plan.trials + more);
    let text = plan
        .text
        .replace(&format!("trials = {old}\n"), &format!("trials = {new}\n"));
    text.replace(&format!("[1, {old}]"), &format!("[1, {new}]"))
        .replace("[space]\n", &format!("[space]\nera = {more}\n"))
}

/// One start of `tune` with a few requests. Only an unsteady one is stopped, is killed or loses hosts.
fn live_once(
    journal: Vec<Record>,
    plan: &Plan,
    is_steady: bool,
    random: &mut ChaCha8Rng,
) -> Vec<Record> {
    let era = |study: &Study| {
        study.spec.space.decode(&[0.0], &Default::default())["era"]
            .as_i64()
            .unwrap() as usize
    };
    let text = edited(plan, fold(&journal).map_or(0, |study| era(&study)));
    let (given, mut script) = (RefCell::new(HashMap::new()), unruly(random.random()));
    let mut world = World::resume(journal, &request(&text), |start: Start| {
        given
            .borrow_mut()
            .insert(start.attempt, start.launch.params["era"].clone());
        script(start)
    });
    world.latency = random.random_range(1..2000);
    if is_steady {
        _ = world.join(0, "a", 3)
    } else {
        join_unsteady_hosts(&mut world, random)
    }
    let (interrupted, mut answered) = (interruptions(world.study()), world.journal.len());
    for _ in 0..random.random_range(1..8) {
        if world.run_for(random.random_range(0..15_000)).is_some() {
            break;
        }
        let study = world.study();
        let request = match random.random_range(0..if is_steady { 10 } else { 11 }) {
            0..3 => reload(&edited(plan, era(study) + 1)),
            3..6 => {
                ControlRequest::Kill(TrialId(random.random_range(0..=study.trials.len() as u32)))
            }
            6..9 => add(study, random.random()),
            9 => ControlRequest::Drain,
            _ => ControlRequest::Stop,
        };
        if ask(&mut world, request).is_ok() {
            answered = world.journal.len();
        }
    }
    let is_killed = !is_steady
        && random.random_bool(0.5)
        && world.run_for(random.random_range(0..5000)).is_none();
    if !is_killed {
        world.finish();
    }
    let study = world.study();
    assert_eq!(
        tune::journal::fold(&journal_bytes(&world.journal))
            .unwrap()
            .as_ref(),
        Some(study)
    );
    assert!(
        !is_steady || interruptions(study) == interrupted,
        "a request cost a live run"
    );
    for (attempt, value) in given
        .borrow()
        .iter()
        .filter(|(id, _)| study.run(id.run).attempts.len() == id.number as usize)
    {
        let run = study.run(attempt.run);
        let by_file = study.spec_of(run).space.decode(&[0.0], &Default::default());
        for recorded in [&study.run_params(run)["era"], &by_file["era"]] {
            assert_eq!(
                *value,
                Param::Json(recorded.as_i64().into()),
                "{run:?} is recorded with other values"
            );
        }
    }
    // A kill may cut the journal anywhere, also within the records of a request, and that sender hears nothing.
    let shortest = if random.random_bool(0.5) {
        answered
    } else {
        answered.saturating_sub(3).max(1)
    };
    let length = if is_killed {
        random.random_range(shortest..=world.journal.len())
    } else {
        world.journal.len()
    };
    world.journal[..length].to_vec()
}

#[test]
fn random_requests_keep_every_invariant_and_cost_no_live_run() {
    let mut kinds = HashMap::<_, u32>::new();
    for seed in 0..300 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (mut plan, mut journal) = (draw_plan(&mut random), Vec::new());
        for _ in 0..3 {
            journal = live_once(journal, &plan, seed % 2 == 0, &mut random);
        }
        let start = StudyRequest {
            source: fold(&journal).unwrap().source,
            ..StudyRequest::default()
        };
        let mut world = World::resume(journal, &start, unruly(seed));
        assert_eq!(
            world.join(0, "a", 2).finish(),
            Closing::Done,
            "schedule {seed}"
        );
        let study = world.study();
        let cells = || study.spec.space.grid().unwrap().cells();
        if !study
            .trials
            .iter()
            .all(|trial| study.is_within_budget(trial))
        {
            // The record that marks an added trial was cut off, and past the budget that trial is not run.
            continue;
        }
        plan.trials = study
            .spec
            .trials
            .map_or_else(cells, |budget| budget.max(study.trials.len() as u64))
            as usize;
        check_finished(study, &world.journal, &plan);
        for trial in &study.trials {
            assert!(
                !trial.killed
                    || (study.trial_state(trial) == State::Pruned
                        && !study.ranking().contains(&trial.id))
            );
        }
        study
            .requests
            .iter()
            .for_each(|(_, request)| *kinds.entry(request.name()).or_default() += 1);
    }
    assert!(
        kinds.len() == 5 && kinds.values().all(|count| *count > 20),
        "{kinds:?}"
    );
}

#[test]
fn a_trial_that_is_added_during_the_confirmation_can_still_win_it() {
    let text = format!("{SEARCH}[confirm]\ntop = 1\nseeds = 2\n");
    let mut world = World::new(&text, |start: Start| Script::flat(f64::from(start.trial)));
    world.join(0, "local", 1);
    while !world
        .study()
        .runs
        .iter()
        .any(|run| run.purpose == Purpose::Confirm && run.state == State::Running)
    {
        world.run_for(100);
    }
    let request = add(world.study(), 0.5);
    assert_eq!(ask(&mut world, request).unwrap(), "added trial 4");
    assert_eq!(world.finish(), Closing::Done);
    let study = world.study();
    assert_eq!((study.ranking()[0], interruptions(study)), (TrialId(4), 0));
    assert_eq!(
        [3, 4].map(|trial| study.confirmed_seeds(TrialId(trial))),
        [2, 2]
    );
}

#[test]
fn raising_the_target_or_the_time_limit_takes_the_search_up_again() {
    for (before, after) in [
        ("target = 1", "target = 9"),
        ("time_limit = 25", "time_limit = 900"),
    ] {
        let text = |rule| format!("{rule}\n{SEARCH}[confirm]\ntop = 1\nseeds = 1\n");
        let mut world = World::new(&text(before), |start: Start| {
            Script::flat(f64::from(start.trial))
        });
        world.join(0, "local", 1);
        while world.study().confirmation.is_none() {
            world.run_for(100);
        }
        ask(&mut world, reload(&text(after))).unwrap();
        assert_eq!(
            (world.finish(), world.study().ranking()[0]),
            (Closing::Done, TrialId(3))
        );
    }
}

#[test]
fn killing_a_trial_is_no_sign_that_the_script_works() {
    let hangs = || Script {
        exit: None,
        ..Script::flat(1.0)
    };
    let mut world = World::new(&SEARCH.replace('4', "50"), |start: Start| {
        if start.trial == 0 {
            hangs()
        } else {
            Script::crash()
        }
    });
    world.join(0, "local", 1).run_for(5000);
    ask(&mut world, ControlRequest::Kill(TrialId(0))).unwrap();
    assert_eq!(world.finish(), Closing::Aborted);
}

#[test]
fn a_submitted_study_warns_its_runs_before_its_job_ends_but_keeps_half_of_the_job_for_work() {
    for (table, minutes, warned_at) in [
        ("", 60, 58),
        ("[slurm]\nwarn = '10m'", 60, 50),
        ("[slurm]\nwarn = '10m'", 4, 2),
    ] {
        let time_left = Some(Duration::from_secs(60 * minutes));
        let start = StudyRequest {
            time_left,
            ..request(&format!("{SEARCH}{table}"))
        };
        let mut world = World::resume(Vec::new(), &start, |_| Script {
            exit: None,
            ..Script::flat(1.0)
        });
        assert_eq!(world.join(0, "local", 2).finish(), Closing::Interrupted);
        let ends = world
            .journal
            .iter()
            .filter(|record| matches!(record.1, Event::AttemptEnded { .. }));
        assert_eq!(
            Vec::from_iter(ends.map(|record| record.0 / 1000)),
            [60 * warned_at; 2]
        );
    }
}

#[test]
fn a_run_that_cannot_resume_is_not_warned_out_of_one_job_after_another_for_ever() {
    let text = format!("{SEARCH}[slurm]\nwarn = '5m'\njobs = 1");
    let mut world = World::new(&text, |_| Script {
        exit: None,
        ..Script::flat(1.0)
    });
    for job in 0..5 {
        world.rent(job * 1_300_000, &format!("n{job}"), 1, 1_200_000);
    }
    assert!(matches!(world.finish(), Closing::Stuck(cause) if cause.contains("checkpoints")));
}

#[test]
fn a_submitted_study_still_starts_runs_after_one_that_took_a_whole_job() {
    let start = StudyRequest {
        time_left: Some(Duration::from_secs(60)),
        ..request(SEARCH)
    };
    let scripts = |start: Start| Script {
        between_reports: if start.trial == 0 { 2900 } else { 100 },
        ..Script::flat(1.0)
    };
    let mut journal = Vec::new();
    for _ in 0..2 {
        let mut world = World::resume(journal, &start, scripts);
        world.rent(0, "local", 1, 60_000).finish();
        journal = world.journal;
    }
    assert!(
        fold(&journal)
            .unwrap()
            .runs
            .iter()
            .map(|run| run.state)
            .eq([State::Completed; 4])
    );
}
