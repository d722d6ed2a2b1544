use proptest::prelude::*;

use crate::agent::follow::findings::topic_of_unread;
use crate::agent::follow::{Findings, Matcher, Pattern};

const WITH_STEP: &str = r"step (?<step>\S+) reward (?<reward>\S+)";
const NARROW: &str = r"step (?<step>\d+) reward (?<reward>[\d.]+)";

fn read(pattern: &str, step_pattern: Option<&str>, pieces: &[&[u8]]) -> Findings {
    let (pattern, mut found) = (
        Pattern::new(pattern, step_pattern).unwrap(),
        Findings::default(),
    );
    let mut matcher = Matcher::new(&pattern);
    pieces
        .iter()
        .for_each(|piece| matcher.feed(piece, &mut found));
    matcher.finish(&mut found);
    found
}

/// The reports as `step:reward`, then the doubts as `topic*dropped`.
fn summary(found: &Findings) -> String {
    let reports = found
        .reports
        .iter()
        .map(|report| format!("{}:{}", report.0, report.1.0));
    let doubts = found
        .doubts
        .iter()
        .map(|doubt| format!("{}*{}", doubt.topic, doubt.dropped));
    reports.chain(doubts).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn check(pattern: &str, step_pattern: Option<&str>, output: &str, expected: &str) {
    assert_eq!(
        summary(&read(pattern, step_pattern, &[output.as_bytes()])),
        expected,
        "{output:?}"
    );
    let pieces: Vec<_> = output.as_bytes().chunks(1 + output.len() / 500).collect();
    assert_eq!(
        summary(&read(pattern, step_pattern, &pieces)),
        expected,
        "{output:?} in pieces"
    );
}

#[test]
fn numbers_are_read_as_people_print_them() {
    let cases = [
        ("1,000", "1,234.5", "1000:1234.5"),
        ("1e3", "-1e-3,", "1000:-0.001"),
        ("2_000", "−3.", "2000:-3"),
        ("1.1k", "-inf", "1100:-inf"),
        ("2M", "93.5%", "2000000:93.5"),
        ("\x1b[1m7\x1b[0m", "\x1b[32;1m+.5\x1b[m", "7:0.5"),
        ("1.5", "1", "1.5:1"),
        ("9007199254740993:", "'0.25',", "9007199254740993:0.25"),
        ("2.0}", "0.875]", "2:0.875"),
        ("tensor(3)", "0.5]text", "3:0.5"),
        ("1", "1,5", "reward-not-a-number*1"),
        ("1", "0,125", "reward-not-a-number*1"),
        ("-1", "1", "step-not-a-number*1"),
        ("nan", "1", "step-not-a-number*1"),
    ];
    for (step, reward, expected) in cases {
        check(
            WITH_STEP,
            None,
            &format!("step {step} reward {reward}\n"),
            expected,
        );
    }
}

#[test]
fn one_number_in_brackets_or_a_call_is_that_number() {
    let one = [
        "[0.5]",
        "[ 0.5 ],",
        "[[5.e-01]]",
        "(0.5,)",
        "np.float32(0.5)",
        "Decimal('0.5')",
        "tensor(0.5, device='cuda:0', grad_fn=<MeanBackward0>)",
        "array([0.5], dtype=float32)",
        "tf.Tensor(0.5, shape=(), dtype=float32)",
    ];
    let several = [
        "[0.5 0.7]",
        "[0.5, 0.7]",
        "[0.5,0.7]",
        "tensor([0.5, 0.7])",
        "[[0.5], [0.7]]",
        "(1, 2)",
        "[0.5",
        "[]",
    ];
    for pattern in [WITH_STEP, r"step (?<step>\d+) reward (?<reward>.+)"] {
        one.iter().for_each(|written| {
            check(
                pattern,
                None,
                &format!("step 1 reward {written}\n"),
                "1:0.5",
            )
        });
        for written in several {
            check(
                pattern,
                None,
                &format!("step 0 reward 1\nstep 1 reward {written}\n"),
                &format!("0:1 {}*1", topic_of_unread(written)),
            );
        }
    }
}

#[test]
fn a_group_that_is_too_narrow_takes_the_number_that_it_points_at() {
    check(
        NARROW,
        None,
        "step 1 reward 7.5e-05\nstep 2 reward 0.5.\n",
        "1:0.000075 2:0.5",
    );
    check(
        r"r=(?<reward>\d+) ?.*s=(?<step>\d+)",
        None,
        "r=93.5 s=1e+06\nr=2 s=1000000.5",
        "1000000:93.5 1000000.5:2",
    );
    check(
        r"at (?<step>\d+)\.\d+ r=(?<reward>\S+)",
        None,
        "at 3.20 r=1\n",
        "3:1",
    );
    let missed =
        "step 1 reward -0.5\nstep 2 reward nan\nstep 3 reward tensor(1.)\nstep 3.5 reward 1\n";
    check(NARROW, None, missed, "1:-0.5 2:NaN 3:1 3.5:1");
    check(
        r"(?<reward>[\d.]+), step",
        None,
        "'loss': 1e-05, step\n",
        "1:0.00001",
    );
    check(
        r"reward\D+(?<reward>[\d.]+)",
        None,
        "reward: -2.5\n",
        "1:-2.5",
    );
    check(r"loss.*(?<reward>[\d.]+)", None, "loss 0.25\n", "1:0.25");
    check(r"r -(?<reward>[\d.]+)", None, "r -2\n", "1:2 reward-cut*0");
    let unlabelled = r"(?<reward>\d+\.\d+)";
    check(unlabelled, None, "0.5\nnan\n", "1:0.5 2:NaN");
    check(unlabelled, None, "resnet-18\n", "pattern-too-narrow*1");
    check(NARROW, None, "step 1 reward 1,234.5\n", "1:1 reward-cut*0");
}

#[test]
fn text_that_only_resembles_a_report_raises_no_doubt() {
    check(
        NARROW,
        None,
        "step 1 reward info\nstep 1 reward [1/10]\nstep 1 reward ---\nstep 1 reward 5, 6\n",
        "1:5",
    );
    check(
        r"^(?<step>\d+),(?<reward>\d+)",
        None,
        "step,reward\n1,20,300\n",
        "1:20",
    );
    check(r"model-(?<reward>[\d.]+)", None, "model-0.5\n", "1:0.5");
}

#[test]
fn matches_are_counted_but_a_line_drawn_over_itself_is_not() {
    let output = "r=1\r\nr=1\n\r10% r=2\r10% r=2\r20% r=2\r20% r=2\nr=3 r=4\n";
    check(r"r=(?<reward>\d)", None, output, "1:1 2:1 3:2 4:2 5:3 6:4");
}

#[test]
fn the_last_drawing_of_a_step_stands() {
    let cases = [
        ("\rS1 R9\rS1 R8\rS1 R7\n\rS2 R6\rS2 R4\n", "1:7 2:4"),
        ("S1 R9\rS1 R8\rS2 R7\r", "1:8 2:7"),
        ("S1 R9\x08\x08\x08\x08\x08S2 R8\x087\n", "1:9 2:7"),
        ("S1 R0.25\x08 \x08\x08 \x08\n", "1:0.25"),
        ("\rS1 R?\rS1 R8\n", "1:8"),
        ("\rS1 R8\rS1 R?\n", "1:8 no-reward*1"),
        // A nested bar, and a message that moves the bar to a new row.
        ("\rS1 R9\n\rinner\x1b[A\n\rinner\x1b[A\rS1 R8\n", "1:8"),
        ("\rS1 R9\rS1 R9 | a warning\n\rS1 R8\n", "1:8"),
        // Lines that stay on the screen all count, also when they are printed above a bar.
        ("S1 R9\nS1 R9\nS1 R8\r\nS1 R8\r\n", "1:9 1:9 1:8 1:8"),
        ("\rbar\r   \rS1 R9\n\rbar\r   \rS1 R8\n\rbar", "1:9 1:8"),
    ];
    for (output, expected) in cases {
        check(r"S(?<step>\d+) R(?<reward>\S+)", None, output, expected);
    }
}

#[test]
fn a_reward_takes_the_latest_step_before_it() {
    let (reward, step) = (r"val (?<reward>\S+)", Some(r"Epoch (?<step>\S+)/"));
    check(
        reward,
        step,
        "Epoch 1/3\nEpoch 2/3\nval 9\nEpoch 3/3 val 8 Epoch 4/3\nval 7\n",
        "2:9 3:8 4:7",
    );
    check(
        reward,
        step,
        "val 9\nEpoch x/3\nval 8\n",
        "step-not-a-number*1",
    );
    check(
        reward,
        step,
        "Epoch 1/2\n\rval 9\rval 8\nEpoch 2/2\n\rval 7\rval 6\n",
        "1:8 2:6",
    );
    check(
        r"val\n(?<reward>\S+)",
        step,
        "Epoch 1/2\nval\n9\nEpoch 2/2\nval\n8\n",
        "1:9 2:8",
    );
}

#[test]
fn a_pattern_over_several_lines_takes_the_shortest_match() {
    for gap in [".*?", ".*"] {
        let pattern = format!(r"(?s)Epoch (?<step>\d+){gap}val (?<reward>[\d.]+)");
        check(
            &pattern,
            None,
            "Epoch 1\nloss 1\nEpoch 2\n\nval 9\nEpoch 3\r\nval 8",
            "2:9 3:8",
        );
        check(
            &pattern,
            None,
            "\rEpoch 1 val 9\rEpoch 1 val 8\rEpoch 2 val 7",
            "1:8 2:7",
        );
        check(
            &pattern,
            None,
            "Epoch 1\n\rval 9\rval 8\nEpoch 2\nval -1\n",
            "1:8 2:-1",
        );
    }
    check(
        r"(?s)(?:at (?<step>\d+).*?)?val (?<reward>\d+)",
        None,
        "at 5\nval 9\n",
        "5:9",
    );
    check(r"(?s)^r=(?<reward>\d+)$", None, "r=5\nr=6\n", "1:5 2:6");
    check(r"\\n\s*(?<reward>\d+)", None, "\\n\n5\n\\n 6\n", "1:6");
}

#[test]
fn a_match_in_too_much_text_is_counted_as_dropped() {
    check(
        WITH_STEP,
        None,
        &format!("{} step 1 reward 5\nstep 2 reward 6\n", ".".repeat(70_000)),
        "2:6 line-too-long*1",
    );
    let far = format!("a 1\n{}b 2\n", "some other line\n".repeat(5000));
    assert_eq!(
        summary(&read(
            r"(?s)a (?<step>\d).*b (?<reward>\d)",
            None,
            &[far.as_bytes()]
        )),
        "line-too-long*1"
    );
}

#[test]
fn other_named_groups_that_hold_numbers_become_metrics() {
    let pattern = r"(?<phase>\w+) r=(?<reward>\S+) kl=(?<kl>[\d.]+)\S*( lr=(?<lr>\S+))?";
    let found = read(pattern, None, &[b"train r=1 kl=2e-3\n"]);
    assert_eq!(
        serde_json::to_string(&found.reports).unwrap(),
        r#"[[1,1.0,{"kl":0.002}]]"#
    );
    assert_eq!(found.doubts, []);
}

proptest! {
    #![proptest_config(crate::agent::testing::property_config())]

    #[test]
    fn matches_do_not_depend_on_where_the_output_is_cut(
        output in "(step [0-9] |reward [-0-9.]{1,3}|\r|\n| |\x08|\x1b\\[1m|\x1b\\[A|é){0,30}",
        cut: prop::sample::Index,
    ) {
        static PATTERNS: std::sync::LazyLock<[Pattern; 2]> = std::sync::LazyLock::new(|| {
            [WITH_STEP, r"(?s)step (?<step>\d).*reward (?<reward>[\d.]+)"].map(|text| Pattern::new(text, None).unwrap())
        });
        let (front, back) = output.as_bytes().split_at(cut.index(output.len() + 1));
        for pattern in PATTERNS.iter() {
            let [in_two, in_one] = [[front, back], [output.as_bytes(), b""]].map(|pieces| {
                let (mut matcher, mut found) = (Matcher::new(pattern), Findings::default());
                pieces.iter().for_each(|piece| matcher.feed(piece, &mut found));
                matcher.finish(&mut found);
                found
            });
            prop_assert_eq!(in_two, in_one);
        }
    }
}

#[test]
fn plain_and_grouped_numbers_that_a_pattern_misses_count_and_a_cut_at_a_comma_is_told_of() {
    check(
        r"acc=(?<reward>\d+\.\d+)",
        None,
        "acc=0.6\nacc=1\n",
        "1:0.6 2:1",
    );
    check(r"(?<reward>\d+\.\d+)", None, "epoch 1\n0.6\n", "1:0.6");
    check(
        NARROW,
        None,
        "step 750 reward 1\nstep 1,000 reward 2\nstep 2k reward 3\n",
        "750:1 1000:2 2000:3",
    );
    let output = "step 500:\nloss 1\nstep 1e+03:\nloss 2\n";
    check(
        r"loss (?<reward>\S+)",
        Some(r"step (?<step>\d+):"),
        output,
        "500:1 1000:2",
    );
    check(
        r"return (?<reward>[\d.]+).*step (?<step>\d+)",
        None,
        "return 3,600.0 | step 7\n",
        "7:3 reward-cut*0",
    );
    check(r"^(?<reward>\d+),(?<step>\d+)", None, "3,600\n", "600:3");
}

#[test]
fn a_line_printed_behind_a_bar_still_begins_there() {
    let output = "loss=0.9\n\r  0%|   | 0/3 [00:00<?, ?it/s]loss=0.5\nval_loss=7\n";
    check(r"^loss=(?<reward>\S+)", None, output, "1:0.9 2:0.5");
    check(
        r"(?m)^loss=(?<reward>\S+)",
        None,
        "5it [00:01, 3it/s]  loss=0.5\n[2, 2000] loss=7\n",
        "1:0.5",
    );
}

#[test]
fn a_reward_that_comes_too_long_after_its_step_is_told_of() {
    let pattern = r"(?s)Epoch (?<step>\d+).*?val_loss=(?<reward>\S+)";
    let output = format!(
        "Epoch 1\n{}val_loss=0.5\nEpoch 2\nval_loss=0.25\n",
        "one of many batches\n".repeat(4000)
    );
    check(pattern, None, &output, "2:0.25 line-too-long*1");
    check(
        r"(?s)Epoch.*?val_loss=(?<reward>\S+)",
        None,
        &output,
        "1:0.25 line-too-long*1",
    );
}

#[test]
fn other_numbers_near_a_report_neither_replace_it_nor_raise_a_doubt() {
    let output = "Epoch 1\nbatches with nan loss: 0\nval loss: 0.1\n";
    check(
        r"(?s)Epoch (?<step>\d+).*?loss: (?<reward>\d+\.\d+)",
        None,
        output,
        "1:0.1",
    );
    check(
        r"loss (?<reward>\S+)",
        Some(r"epoch (?<step>\d+) "),
        "epoch 3 done\nper epoch 12.5 s\nloss 0.1\n",
        "3:0.1",
    );
    let output = format!(
        "{}Eval 1\n loss=0.5\n",
        "some iteration loss=0.9\n".repeat(4000)
    );
    check(
        r"Eval (?<step>\d+)\n loss=(?<reward>\S+)",
        None,
        &output,
        "1:0.5",
    );
}

#[test]
fn a_newline_that_a_class_leaves_out_does_not_join_lines() {
    check(
        r"acc:\s*(?<reward>[^,\n]+)",
        None,
        "acc: 0.9\nper-class acc:\n0, 0.8\n",
        "1:0.9",
    );
}
