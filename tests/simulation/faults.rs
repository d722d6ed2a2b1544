//! Seeded schedules of crashes, lost hosts, interruptions and misbehaving runs.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tune::assessment::Assessment;
use tune::engine::Input;
use tune::study::{Closing, Ending, Event, Purpose, Record, State, Study};
use tune::wire::Exit;

use crate::answer::Answer;
use crate::world::{Script, Start, World, journal_bytes, request};

pub struct Plan {
    pub text: String,
    pub trials: usize,
    retries: usize,
}

pub fn draw_plan(random: &mut ChaCha8Rng) -> Plan {
    let (trials, retries) = (random.random_range(1..12), random.random_range(0..3));
    let mut text = if random.random_bool(0.3) {
        format!(
            "mode = \"grid\"\n[grid]\nshuffle = {}\n[space]\nx = {{ int = [1, {}] }}\n",
            random.random_bool(0.5),
            trials + 1
        )
    } else {
        let kind = ["asha", "hyperband", "auto", "none"][random.random_range(0..4)];
        format!(
            "trials = {}\n[space]\nx = {{ uniform = [0, 1] }}\n[sampler]\nkind = \"random\"\n\
             [pruner]\nkind = \"{kind}\"\nmax_step = 10\n",
            trials + 1
        )
    };
    text +=
        &format!("[run]\nretries = {retries}\ntimeout = 60\nstall_timeout = 20\nabort_after = 0\n");
    if random.random_bool(0.4) {
        text += &format!(
            "[seeds]\ncount = {}\ndistinct = {}\n",
            random.random_range(1..4),
            random.random_bool(0.3)
        );
    }
    if !text.starts_with("mode") && !text.contains("[seeds]") && random.random_bool(0.2) {
        text += "[seeds]\n";
    }
    text += "[metric]\nrestarts = \"ignore\"\n";
    if random.random_bool(0.15) {
        text += "[tasks]\nvalues = [\"a\", \"b\"]\n";
    }
    if !text.starts_with("mode") && random.random_bool(0.4) {
        text += "[confirm]\ntop = 2\nseeds = 2\n";
    }
    Plan {
        text,
        trials: trials + 1,
        retries,
    }
}

pub fn unruly(seed: u64) -> impl FnMut(Start) -> Script {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    move |_| {
        let mut script = Script {
            between_reports: random.random_range(1..3000),
            ..Script::flat(random.random())
        };
        let cut = random.random_range(0..10);
        match random.random_range(0..24) {
            0 => (script.exit, script.reports) = (None, script.reports[..cut].to_vec()),
            1 => {
                (script.exit, script.reports) =
                    (Some(Exit::Code(1)), script.reports[..cut].to_vec())
            }
            2 => script.exit = Some(Exit::Signal("SIGSEGV".to_owned())),
            3 => script.reports.truncate(cut),
            4 => script.reports[cut..]
                .iter_mut()
                .for_each(|report| report.1 = f64::NAN),
            5 => script.reports[..cut]
                .iter_mut()
                .for_each(|report| report.1 = f64::NEG_INFINITY),
            6 => script.reports.swap(cut, 9 - cut),
            7 => script.between_reports = 15_000,
            8 => script.declined = true,
            _ => {}
        }
        script
    }
}

/// Up to three hosts, some of which are lost and come back.
pub fn join_unsteady_hosts(world: &mut World, random: &mut ChaCha8Rng) {
    for name in ["a", "b", "c"].into_iter().take(random.random_range(1..4)) {
        let (joins, slots) = (random.random_range(0..5000), random.random_range(1..4));
        world.join(joins, name, slots);
        if random.random_bool(0.4) {
            let lost = joins + random.random_range(1..40_000);
            world.lose(lost, name, random.random_range(0..30_000)).join(
                lost + random.random_range(1..60_000),
                name,
                slots,
            );
        }
    }
}

/// One start of `tune`, which ends by itself, by Ctrl-C, or by SIGKILL in the middle of a write.
fn live_once(
    journal: Vec<Record>,
    plan: &Plan,
    random: &mut ChaCha8Rng,
) -> (Vec<Record>, Option<Closing>) {
    let kept = journal.len();
    let mut world = World::resume(journal, &request(&plan.text), unruly(random.random()));
    world.latency = random.random_range(1..200);
    join_unsteady_hosts(&mut world, random);
    for _ in 0..[0, 0, 0, 1, 2][random.random_range(0..5)] {
        world.input(random.random_range(0..30_000), Input::Interrupt);
    }
    let closing = if random.random_bool(0.4) {
        world.run_for(random.random_range(0..40_000))
    } else {
        Some(world.finish())
    };
    let folded = tune::journal::fold(&journal_bytes(&world.journal)).unwrap();
    assert_eq!(
        folded.as_ref(),
        Some(world.study()),
        "the journal and the live state differ"
    );
    if closing.is_none() {
        world
            .journal
            .truncate(random.random_range(kept..=world.journal.len()));
    }
    (world.journal, closing)
}

pub fn check_finished(study: &Study, journal: &[Record], plan: &Plan) {
    assert_eq!(study.trials.len(), plan.trials);
    for trial in &study.trials {
        assert!(
            study.trial_state(trial).has_ended(),
            "{trial:?} has not ended"
        );
        let mut seeds: Vec<_> = trial
            .runs
            .iter()
            .map(|run| (study.run(*run).seed, &study.run(*run).task))
            .collect();
        seeds.sort_unstable();
        assert!(
            seeds.windows(2).all(|pair| pair[0] != pair[1]),
            "{trial:?} ran a seed twice"
        );
    }
    for run in study.runs.iter().filter(|run| !run.superseded) {
        assert!(
            run.state.has_ended() && run.live_attempt().is_none(),
            "{run:?} has not ended"
        );
        let requeues = journal
            .iter()
            .filter(|record| record.1 == Event::Requeued { run: run.id })
            .count();
        let failures = run
            .attempts
            .iter()
            .filter(|attempt| matches!(attempt.ended, Some((_, Ending::Failed(_)))))
            .count();
        assert!(
            failures <= (plan.retries + 1) * (requeues + 1),
            "{run:?} was retried too often"
        );
        assert!(
            run.state != State::Failed || failures > plan.retries || study.trial(run.trial).killed,
            "{run:?} was not retried"
        );
        let is_judged = run.purpose == Purpose::Search
            && study.run(study.trial(run.trial).runs[0]).replicate == run.replicate;
        assert!(is_judged || run.verdicts.is_empty(), "{run:?} was judged");
    }
    if let Some(best) = study.ranking().first() {
        // Where every confirmation fails, the fault is the set-up's, and the search's best trial stays the best.
        let assessment = Assessment::of(study);
        let any_confirmed = study
            .trials
            .iter()
            .any(|trial| assessment.row_of(trial.id).confirmed.is_some());
        let confirmations = study
            .confirmation_runs(study.trial(*best))
            .filter(|_| any_confirmed);
        let is_told_of = |run: &tune::study::Run| {
            run.state == State::Failed
                && study
                    .warnings()
                    .concat()
                    .contains("missing from the scores")
        };
        assert!(
            study
                .own_runs(study.trial(*best))
                .chain(confirmations)
                .all(|run| run.state == State::Completed || is_told_of(run))
        );
        assert!(any_confirmed || study.search_ranking()[0] == *best);
    }
}

fn run_schedules(seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (plan, mut journal, mut closing) = (draw_plan(&mut random), Vec::new(), None);
        for _ in 0..200 {
            (journal, closing) = live_once(journal, &plan, &mut random);
            if closing == Some(Closing::Done) {
                break;
            }
        }
        assert_eq!(closing, Some(Closing::Done), "schedule {seed}");
        check_finished(&crate::world::fold(&journal).unwrap(), &journal, &plan);
    }
}

#[test]
fn a_thousand_schedules_keep_every_invariant() {
    run_schedules(0..1000);
}

#[test]
fn another_thousand_schedules_keep_every_invariant() {
    run_schedules(1000..2000);
}

#[test]
fn a_journal_cut_at_any_byte_opens_and_finishes() {
    let text = "trials = 4\n[space]\nx = { uniform = [0, 1] }\n[sampler]\nkind = \"random\"\n[seeds]\ncount = 2\n\
                [pruner]\nkind = \"asha\"\nmin_step = 3\nmax_step = 10\n[confirm]\ntop = 1\nseeds = 1\n";
    let plan = Plan {
        text: text.to_owned(),
        trials: 4,
        retries: 0,
    };
    let scripts = |start: Start| {
        if start.trial == 2 {
            Script::crash()
        } else {
            Script::flat(-f64::from(start.trial % 3))
        }
    };
    let mut whole = World::new(text, scripts);
    whole.join(0, "local", 2).finish();
    assert!(whole.count(State::Pruned) > 0 && whole.count(State::Failed) > 0);
    let bytes = journal_bytes(&whole.journal);
    let mut expected = None;
    for cut in 0..=bytes.len() {
        if cut == 0 || bytes[cut - 1] == b'\n' {
            let records = whole.journal[..bytes[..cut]
                .iter()
                .filter(|byte| **byte == b'\n')
                .count()
                .saturating_sub(1)]
                .to_vec();
            expected = crate::world::fold(&records);
            let mut world = World::resume(records, &request(text), scripts);
            assert_eq!(world.join(0, "local", 2).finish(), Closing::Done);
            check_finished(world.study(), &world.journal, &plan);
        }
        assert_eq!(
            tune::journal::fold(&bytes[..cut]).unwrap(),
            expected,
            "cut at byte {cut}"
        );
    }
}

#[test]
fn a_damaged_journal_is_an_error_and_never_a_panic() {
    let mut world = World::new(
        "trials = 6\n[space]\nx = { uniform = [0, 1] }\n[pruner]\nmax_step = 10\n",
        unruly(1),
    );
    world.join(0, "local", 2).run_for(100_000);
    let (mut random, mut refused) = (ChaCha8Rng::seed_from_u64(0), 0);
    for _ in 0..500 {
        let mut records = world.journal.clone();
        let (one, other) = (
            random.random_range(0..records.len()),
            random.random_range(0..records.len()),
        );
        records.swap(one, other);
        let mut bytes = journal_bytes(&records);
        let position = random.random_range(0..bytes.len());
        bytes[position] = random.random_range(b'0'..=b'9');
        match tune::journal::fold(&bytes) {
            Ok(study) => assert!(study.unwrap().ranking().len() <= 6),
            Err(error) => refused += usize::from(error.to_string().contains("is damaged")),
        }
    }
    assert!(refused > 250);
}
