use proptest::prelude::*;
use serde_json::json;

use crate::agent::follow::history::RowHistory;
use crate::agent::follow::{Findings, LogColumns, RowParser};

fn parse(pieces: &[&[u8]]) -> (Findings, String) {
    let columns = LogColumns {
        reward: "loss".into(),
        step: Some("step".into()),
    };
    let (mut parser, mut found) = (RowParser::new(&columns), Findings::default());
    let mut entries: Vec<_> = pieces.iter().flat_map(|piece| parser.feed(piece)).collect();
    entries.extend(parser.finish());
    entries
        .into_iter()
        .for_each(|entry| found.add(entry, &mut 0));
    (found, parser.hint())
}

fn reports(found: &Findings) -> String {
    serde_json::to_string(&found.reports).unwrap()
}

#[test]
fn a_log_gives_the_same_reports_however_it_was_saved() {
    let plain = "step,loss,lr\n1,0.5,2\n2,,3\n2.5,0.25,\n";
    let texts = [
        plain.to_owned(),
        plain.trim_end().to_owned(),
        plain.replace('\n', "\r\n"),
        plain.replace('\n', "\r"),
        plain.replace('\n', "\n\n"),
        plain.replace(',', "\t"),
        plain.replace(',', " | "),
        plain.replace(',', ";").replace('.', ","),
        plain.replace("2,,", "2,NA,"),
        format!("\u{feff}{plain}"),
        format!("# {plain}"), plain.replace("lr\n", "lr\n0,N/A,1\n"),
        format!("{{\"lr\": 0.1}}\n{plain}"),
        format!("loss\n#{{\"t_start\": 1}}\nsep=,\n{plain}"),
        "\"note\",\"step\",\"loss\",\"lr\"\n\"a,\nb\",\"1\",\"0.5\",\"2\"\n,2.5,0.25,\n".to_owned(),
        "step,loss,lr\n1,0.5,2\nloss,step\n0.25,2.5\n".to_owned(),
        "{\"step\": 1, \"loss\": 0.5, \"lr\": 2, \"ok\": true}\n{\"loss\": null}\n{\"step\": 2.5, \"loss\": [0.25]}"
            .into(),
    ];
    let rows = json!([{"step": 1, "loss": 0.5, "lr": 2}, {"step": 2, "lr": 3}, {"step": 2.5, "loss": 0.25}]);
    let state = json!({"best": null, "note": "} \" {", "history": rows, "empty": []});
    let documents = [&rows, &state].map(|value| [format!("{value}"), format!("{value:#}")]);
    let texts = [&texts[..], documents.as_flattened()].concat();
    let utf_16 = format!("\u{feff}{plain}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in texts.into_iter().map(String::into_bytes).chain([utf_16]) {
        for size in [1, bytes.len()] {
            let (found, _) = parse(&bytes.chunks(size).collect::<Vec<_>>());
            let expected = r#"[[1,0.5,{"lr":2.0}],[2.5,0.25]]"#;
            assert_eq!(
                (reports(&found), found.doubts),
                (expected.into(), vec![]),
                "{}",
                bytes.escape_ascii()
            );
        }
    }
}

#[test]
fn thousands_may_be_marked_as_spreadsheets_mark_them() {
    for row in [
        "1.499;1.234,5",
        "1 499;1\u{a0}234,5",
        "1499;1,234.5",
        "1 499;1234.5",
    ] {
        let (found, _) = parse(&[format!("step;loss\n{row}\n").as_bytes()]);
        assert_eq!(reports(&found), "[[1499,1234.5]]", "{row}");
    }
    let (found, _) = parse(&[b"step;loss;layers\n1.125;1.234;64,64\n2;0,5;\n3;1,234;\n"]);
    assert!(
        reports(&found).starts_with("[[1.125,1.234,")
            && reports(&found).ends_with("[2,0.5],[3,1.234]]")
    );
}

#[test]
fn json_may_be_nested_and_not_finite() {
    let (found, _) = parse(&[br#"{"step": 1, "loss": NaN, "eval": {"return": -Infinity}}"#]);
    assert_eq!(reports(&found), r#"[[1,"nan",{"eval.return":"-inf"}]]"#);
}

#[test]
fn a_row_that_cannot_be_read_is_dropped_and_quoted() {
    let cases = [
        (
            "step,loss\n1,N/A\n",
            "held `N/A`, which is not one number, in the row `1,N/A`",
        ),
        ("step,loss\n,0.5\n", "`metric.step` held ``"),
        (
            "step;loss\n1;1,234\n",
            "may have a decimal or a thousands comma",
        ),
        ("step,loss,loss\n1,0.5,0.7\n", "differs from another column"),
        ("step,loss\n1,0,5\n", "more cells than the header"),
        ("step,loss,lr\n1,0.1", "was cut off"),
        ("step,loss\n1,\"0.5\n2,0.4\n", "never closed"),
        ("{\"step\": 1, \"loss\": 0.\n", "is not one JSON object"),
        (
            "{\n  \"step\": 1,\n  \"loss\": 0.5\n",
            "is not one JSON object",
        ),
        (
            r#"{"train": [{"step": 1, "loss": 2}], "val": [{"step": 1, "loss": 3}]}"#,
            r#"`reward = "val.loss"`"#,
        ),
        (
            "epoch,loss\n1,0.5\n",
            "`metric.step` is `step`, but the file's columns are `epoch`, `loss`",
        ),
    ];
    for (text, expected) in cases {
        let (found, _) = parse(&[text.as_bytes()]);
        let doubts = found.doubts.iter().map(|doubt| &doubt.text);
        let causes = Vec::from_iter(doubts.chain(&found.start_up));
        assert_eq!(
            (reports(&found).as_str(), causes.len()),
            ("[]", 1),
            "{text}"
        );
        assert!(causes[0].contains(expected), "{}", causes[0]);
    }
}

#[test]
fn a_torn_row_does_not_swallow_the_rows_after_it() {
    for torn in [r#"{"step": 1, "loss": 0.5,"#, r#"{"loss": 1, "note": "a,"#] {
        let (found, _) = parse(&[format!("{torn}\n{{\"step\": 2, \"loss\": 3}}\n").as_bytes()]);
        assert_eq!(
            (reports(&found), found.doubts.len()),
            ("[[2,3.0]]".into(), 1)
        );
    }
}

/// Gives the rewards of a log with no step column that has held each of these texts in turn.
fn rewards_of_versions(versions: &[&str]) -> (Vec<f64>, bool) {
    let columns = LogColumns {
        reward: "r".into(),
        step: None,
    };
    let (mut parser, mut history) = (RowParser::new(&columns), RowHistory::default());
    let mut rows = Vec::new();
    for version in versions {
        parser.rewind();
        history.rewind();
        let text = version.replace(' ', "\n") + "\n";
        rows.extend(history.new_rows(parser.feed(text.as_bytes())));
        rows.extend(history.at_end());
    }
    let rewards = rows.into_iter().filter_map(|row| Some(row.value?.0.0));
    (rewards.collect(), history.may_have_gap)
}

#[test]
fn a_log_that_is_written_anew_gives_each_row_once() {
    let cases: [&[&str]; 5] = [
        &["r 1 1", "r 1", "r", "r 1 1 2 3", "r 1 1 2 3 2"],
        &["r 1", "r 1 1", "r 1 1 2", "r 1 2 3", "r 2 3 2"],
        &["r 1 1 2", "r 2 3 2"],
        &["r 1 1", "r 2 3", "r 2 3 2"],
        &["r 1 1", "2 3 2"],
    ];
    for versions in cases {
        let expected = vec![1.0, 1.0, 2.0, 3.0, 2.0];
        assert_eq!(
            rewards_of_versions(versions),
            (expected, false),
            "{versions:?}"
        );
    }
    assert!(rewards_of_versions(&["r 1 2", "r 2 3", "r 5 6"]).1);
}

#[test]
fn a_missing_column_lists_those_that_are_there() {
    for text in [
        "step;val_loss\n1;0.5\n",
        "{\"step\": 1}\n{\"val_loss\": 2}\n",
    ] {
        assert!(
            parse(&[text.as_bytes()])
                .1
                .ends_with("is `loss`, but the file's columns are `step`, `val_loss`")
        );
    }
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 64, ..crate::agent::testing::property_config() })]

    #[test]
    fn rows_do_not_depend_on_where_the_file_is_cut(
        text in "(step,loss\n)?(step|loss|[0-9.]{1,3}|[,;\"\n\r]|é|\\{\"step\": 1, \"loss\": 2\\}){0,30}",
        cut: prop::sample::Index,
    ) {
        let (front, back) = text.as_bytes().split_at(cut.index(text.len() + 1));
        prop_assert_eq!(parse(&[front, back]), parse(&[text.as_bytes()]));
    }
}
