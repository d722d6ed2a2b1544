use proptest::prelude::*;
use serde_json::json;

use super::*;

fn request_in(line: &str) -> Result<RunRequest, String> {
    parse(RawLine::Whole(line.as_bytes())).unwrap().request
}

fn cut(longest: usize, pieces: &[&[u8]]) -> Vec<Option<Vec<u8>>> {
    let (mut lines, mut found) = (LineSplitter::new(longest), Vec::new());
    for piece in pieces.iter().copied().chain([&b"\n"[..]]) {
        assert!(lines.buffer().len() <= longest);
        lines.buffer().extend_from_slice(piece);
        while let Some(line) = lines.next_line() {
            found.push(if let RawLine::Whole(text) = line {
                Some(text.to_vec())
            } else {
                None
            });
        }
    }
    found
}

#[test]
fn steps_must_fit_a_signed_integer() {
    let step = |step: &str| {
        request_in(&format!(
            r#"{{"type": "report", "reward": 1, "step": {step}}}"#
        ))
    };
    assert_eq!(
        step("9223372036854775807"),
        Ok(RunRequest::Report(Report(
            (i64::MAX as u64).into(),
            Reward(1.0),
            None
        )))
    );
    for wrong in [
        "9223372036854775808",
        "1e300",
        "NaN",
        "Infinity",
        "\"1\"",
        "true",
        "-0.5",
    ] {
        assert_eq!(
            step(wrong),
            Err("`step` must be a non-negative number".into()),
            "{wrong}"
        );
    }
}

#[test]
fn a_reply_has_fractions_only_in_answer_to_one() {
    let step = |step| Step::from_f64(step).unwrap();
    let reply = ReportReply {
        decision: Decision::Continue,
        step: step(1.25),
        next_check: Some(step(2.5)),
    };
    assert_eq!(
        reply_line(reply, true),
        "{\"decision\": \"continue\", \"step\": 1.25, \"next_check\": 2.5}\n"
    );
    assert_eq!(
        reply_line(reply, false),
        "{\"decision\": \"continue\", \"step\": 1, \"next_check\": 2}\n"
    );
}

#[test]
fn deep_nesting_is_an_error() {
    assert!(
        request_in(&"[".repeat(LONGEST_LINE))
            .unwrap_err()
            .starts_with("not a JSON object")
    );
}

proptest! {
    #![proptest_config(crate::agent::testing::property_config())]

    #[test]
    fn lines_do_not_depend_on_where_the_stream_is_cut(stream in "[ab\n]{0,40}", longest in 0..6usize, piece in 1..9usize) {
        let expected: Vec<_> = stream.split('\n').map(|line| (line.len() <= longest).then(|| line.into())).collect();
        prop_assert_eq!(cut(longest, &stream.as_bytes().chunks(piece).collect::<Vec<_>>()), expected);
    }

    #[test]
    fn a_report_as_python_writes_it_arrives_exactly(
        reward in prop::num::f64::ANY,
        step in 0..=i64::MAX as u64,
        name in r#"(NaN|-?Infinity|"|\\|.){0,6}"#,
    ) {
        let written = format!("{reward:?}").replace("inf", "Infinity");
        let line = format!(r#"{{"metrics": {{{}: NaN}}, "type": "report", "reward": {written}, "step": {step}}}"#, json!(name));
        let metrics = Box::new([(name, Reward(f64::NAN))].into());
        prop_assert_eq!(request_in(&line), Ok(RunRequest::Report(Report(step.into(), Reward(reward), Some(metrics)))));
    }

    #[test]
    fn any_error_fits_one_short_line(line: Vec<u8>) {
        if let Some(ParsedLine { request: Err(error), .. }) = parse(RawLine::Whole(&line)) {
            let reply = error_line(&error);
            prop_assert!(reply.len() < 200 && reply.matches('\n').count() == 1);
        }
    }
}
