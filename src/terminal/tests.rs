use std::path::Path;

use proptest::prelude::*;
use serde_json::json;

use super::page::Page;
use super::{best, status, summary, trial};
use crate::assessment::Assessment;
use crate::export::command::Pasteable;
use crate::primitives::{Decision, Report, Reward};
use crate::study::{Ending, Purpose, Reason, Spared, TrialId};
use crate::view::testing::{SEARCH, StudyBuilder};
use crate::view::{Overview, StoredStudy, text};

fn stored(built: &StudyBuilder) -> StoredStudy<'_> {
    StoredStudy {
        study: &built.study,
        dir: Path::new("/lab/study.tune"),
        argument: "study.toml",
    }
}

/// The page's lines, without the commands and paths that are never cut.
fn shown(width: usize, write: impl FnOnce(&mut Page)) -> String {
    let mut page = Page::new(width, false);
    write(&mut page);
    page.finish()
        .lines()
        .filter(|line| !line.contains("/lab") && !line.contains("python"))
        .map(|line| format!("{line}\n"))
        .collect()
}

fn grid(names: [&str; 3]) -> StudyBuilder {
    let choices = json!(names);
    let mut built = StudyBuilder::new(&format!(
        "command = \"python train.py\"\nmode = \"grid\"\n[space]\ntask = {choices}\nlr = [0.001]\n[seeds]\ncount = 3"
    ));
    let trials = names.map(|name| built.trial(json!({"task": name, "lr": 0.001})));
    built.complete(trials[0], Purpose::Grid, 0, &[10.0, 12.5, 14.0]);
    built.complete(trials[1], Purpose::Grid, 0, &[20.0, 31.0, 22.0]);
    built.complete(trials[2], Purpose::Grid, 0, &[90.0, 95.0]);
    let run = built.start(trials[2], 2, Purpose::Grid);
    built.fail(
        run,
        Reason::Signal,
        "killed by SIGSEGV",
        "10%\r50%\n\n\x1b[31mboom\x1b[0m\x07\n",
    );
    built
}

#[test]
fn numbers_are_short() {
    let steps = [
        0,
        2048,
        10_000,
        12_500,
        12_345,
        1_000_000,
        1_500_000,
        1_234_000,
        u64::MAX,
    ]
    .map(|step| text::step(step.into()));
    assert_eq!(
        steps,
        [
            "0",
            "2048",
            "10k",
            "12.5k",
            "12345",
            "1M",
            "1.5M",
            "1234k",
            "18446744073709551615"
        ]
    );
    let rewards = [
        231.456,
        -0.00031234,
        99_999.9,
        500.0,
        -0.0,
        1.5e-9,
        2e300,
        f64::NAN,
        f64::NEG_INFINITY,
    ];
    let expected = [
        "231.5",
        "-0.0003123",
        "100000",
        "500",
        "0",
        "1.5e-9",
        "2e300",
        "nan",
        "-inf",
    ];
    assert_eq!(rewards.map(text::reward), expected);
    assert_eq!(
        [41_900, 723_000, 3_723_000].map(text::clock),
        ["0:41", "12:03", "1:02:03"]
    );
    let column =
        text::aligned_rewards(&[Some(231.46), Some(200.0), None, Some(0.0012), Some(250.0)]);
    assert_eq!(column, ["231.5", "200.0", "", "0.0012", "250.0"]);
}

#[test]
fn a_real_shell_reads_quoted_words_back() {
    let words = [
        "",
        "a b",
        "it's",
        "$HOME `x` \\",
        "=x",
        "~",
        "*",
        "-\x1b[2J%s\\n'!",
        "a\nb\n\n",
        "\n",
        "é\u{202e}\t",
    ];
    let line = format!("printf '%s\\0' {}", text::shell_words(&words));
    assert!(!line.contains(text::is_unprintable), "{line}");
    for shell in ["sh", "bash"] {
        let output = std::process::Command::new(shell)
            .args(["-c", &line])
            .output()
            .unwrap();
        assert_eq!(
            String::from_utf8(output.stdout).unwrap(),
            words.join("\0") + "\0",
            "{shell}: {line}"
        );
    }
    assert_eq!(text::shell_words(&["a=b", "--lr=0.1"]), "'a=b' --lr=0.1");
}

#[test]
fn a_grid_ends_with_each_cell() {
    let built = grid(["walker", "hopper", "ant"]);
    insta::assert_snapshot!(shown(80, |page| summary::write(page, stored(&built))));
}

#[test]
fn a_narrow_page_still_tells_cells_apart() {
    let built = grid([
        "configs/v1/locomotion/run.yaml",
        "configs/v2/locomotion/run.yaml",
        "設定/蟻.yaml",
    ]);
    let table = |width| {
        shown(width, |page| {
            let assessment = Assessment::of(&built.study);
            super::board::write(page, &assessment, assessment.leaderboard())
        })
    };
    insta::assert_snapshot!(table(76) + &table(44));
}

#[test]
fn a_confirmation_is_shown_beside_the_search() {
    let trials: [(f64, &[f64]); 3] = [
        (260.0, &[150.0, 171.0, 160.5]),
        (231.5, &[220.0, 236.0, 216.0]),
        (228.0, &[225.0, 221.0, 219.5]),
    ];
    let built = StudyBuilder::confirmed(SEARCH, &trials);
    insta::assert_snapshot!(shown(80, |page| summary::write(page, stored(&built))));
}

#[test]
fn a_pruned_trial_is_explained_and_is_never_the_best() {
    let mut built = StudyBuilder::new(SEARCH);
    let id = built.trial(json!({"lr": 0.00031, "optimizer": "sgd"}));
    let run = built.start(id, 0, Purpose::Search);
    built.end(
        run,
        Ending::Interrupted("the link was cut".to_owned()),
        None,
    );
    built.restart(run, "local");
    built.prune(run, 200_000, 12.5);
    let curve: Vec<_> = (1..=200u64)
        .map(|at| {
            Report(
                (at * 1000).into(),
                Reward(if at == 77 { 30.0 } else { at as f64 / 16.0 }),
                None,
            )
        })
        .collect();
    let featured = Some((built.study.run(run), curve.as_slice()));
    insta::assert_snapshot!(shown(72, |page| trial::write(
        page,
        stored(&built),
        built.study.trial(id),
        featured
    )));
    assert!(
        shown(80, |page| best::write(
            page,
            stored(&built),
            &Assessment::of(&built.study),
            5,
            1,
            best::CommandForm::Full
        ))
        .starts_with("No trial completed")
    );
}

#[test]
fn a_rung_that_lets_everyone_pass_says_why() {
    let mut built = StudyBuilder::new(SEARCH);
    let id = built.trial(json!({"lr": 0.01, "optimizer": "sgd"}));
    let run = built.start(id, 0, Purpose::Search);
    built.prune(run, 100, 1.0);
    let verdict = &mut built.study.runs[0].verdicts[0];
    (verdict.decision, verdict.cutoff, verdict.spared) =
        (Decision::Continue, None, Some(Spared::UnprovenRung));
    let page = shown(200, |page| {
        trial::write(page, stored(&built), built.study.trial(id), None)
    });
    assert!(
        page.contains(
            "continued at step 100: rank 7 of 9 (value 1)\n    everyone passes this rung: "
        ),
        "{page}"
    );
}

#[test]
fn a_remote_run_is_repeated_on_its_host() {
    let hosts =
        "[env]\nKEY = \"secret\"\n[ssh]\nhosts = [\"box\"]\nsetup = \". venv/bin/activate\"";
    let mut built = StudyBuilder::new(&format!("{SEARCH}{hosts}"));
    let id = built.trial(json!({"lr": 0.01, "optimizer": "sgd"}));
    let run = built.start(id, 0, Purpose::Search);
    built.end(run, Ending::Interrupted(String::new()), None);
    built.restart(run, "box");
    let pasteable = || Pasteable::new(&built.study, stored(&built).dir, built.study.run(run));
    let words = shlex::split(&pasteable().line()).unwrap();
    assert_eq!(words[..3], ["ssh", "--", "box"]);
    assert!(
        words[3].starts_with("eval '. venv/bin/activate'; cd /srv/lab && "),
        "{}",
        words[3]
    );
    assert!(
        words[3].ends_with(" KEY=\"$KEY\" python train.py --lr=0.01 --optimizer=sgd"),
        "{}",
        words[3]
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn pages_fit_and_hold_no_control_character(
        name in "[a-z 漢字😀`\u{301}\t\n\r\x1b\u{9b}\u{202e}\\[]{3,60}",
        rewards in prop::collection::vec(any::<f64>(), 0..20),
        width in 24usize..100,
    ) {
        let built = grid([&name, "b", "c"]);
        let curve: Vec<_> = (0u64..).zip(rewards).map(|(step, reward)| Report(step.into(), Reward(reward), None)).collect();
        let (stored, first) = (stored(&built), built.study.trial(TrialId(0)));
        let pages = shown(width, |page| {
            summary::write(page, stored);
            let assessment = Assessment::of(&built.study);
            best::write(page, stored, &assessment, 5, 5, best::CommandForm::Full);
            status::write(page, stored, &assessment, &Overview::of(&assessment, 0, 10, |_| None), None, false);
            trial::write(page, stored, first, Some((built.study.run(first.runs[0]), &curve)));
        });
        for line in pages.lines() {
            prop_assert!(console::measure_text_width(line) <= width, "{line}");
            prop_assert!(!line.contains(text::is_unprintable), "{line:?}");
        }
    }
}
