use proptest::prelude::*;

use super::*;
use crate::space::Params;
use crate::space::tests::seeded;

fn values() -> Params {
    let json = r#"{"envs": 8, "rollout": 128, "gap": 0.07, "num-envs": 3, "optim.lr": 0.001, "opt": "sgd", "max": 2,
        "fast": true, "clip": null, "odd name": 5, "sizes": [1, 2], "größe": 4}"#;
    serde_json::from_str(json).unwrap()
}

fn parse(text: &str) -> Result<Expression, ExpressionError> {
    let values = values();
    let expression =
        Expression::parse(text, &values.keys().map(String::as_str).collect::<Vec<_>>())?;
    expression
        .types(&|name| values.get(name).map_or(Types::NUMBER, Types::of) | may_be_number(name))?;
    Ok(expression)
}

fn may_be_number(name: &str) -> Types {
    if name == "clip" {
        Types::NUMBER
    } else {
        Types::default()
    }
}

fn evaluate(text: &str) -> Result<String, NoValue> {
    let expression = parse(text).unwrap_or_else(|error| panic!("{text}: {error:?}"));
    expression
        .evaluate(&|name| values().get(name).cloned())
        .map(|value| value.to_string())
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(evaluate(text).as_deref(), Ok(*expected), "{text}");
    }
}

#[test]
fn integers_stay_integers_and_division_never_truncates() {
    check(&[
        ("envs * rollout / 4", "256"),
        ("7 / 2", "3.5"),
        ("1e6 / envs", "125000"),
        ("envs * 1.0", "8.0"),
        ("-7 // 2", "-4"),
        ("7 // -2", "-4"),
        ("-7 % 3", "2"),
        ("7 % -3", "-2"),
        ("2 ** envs", "256"),
        ("2 ^ -1", "0.5"),
        ("(-2) ** 2 + (2 ** 3) ** 2 - -(2 ** 2)", "72"),
        ("9007199254740993 + 0", "9007199254740993"),
        (
            "[floor(3.9), ceil(3.1), round(2.5), round(3.5), int(-3.9), abs(-3)]",
            "[3,4,2,4,-3,3]",
        ),
        (
            "[round(3.14159, 2), round(1250, -2), round(7, 2), float(2), sqrt(4)]",
            "[3.14,1200,7,2.0,2.0]",
        ),
        (
            "[min(3, 2.5, envs), max(3, 2.5, envs), max(max, 1)]",
            "[2.5,8,2]",
        ),
        ("[envs] * 3", "[8,8,8]"),
    ]);
}

#[test]
fn short_decimals_stay_short_and_long_ones_are_not_rounded() {
    check(&[
        ("1 - gap", "0.93"),
        ("1 - 0.999", "0.001"),
        ("0.1 + 0.2 <= 0.3", "true"),
        ("floor(0.29 * 100)", "29"),
        ("0.3 % 0.1", "0.0"),
        ("10 ** -5", "0.00001"),
        (".5 * 3", "1.5"),
        ("1 / 3", "0.3333333333333333"),
        ("1 - 1e-12", "0.999999999999"),
    ]);
}

#[test]
fn names_may_hold_hyphens_and_dots() {
    check(&[
        ("num-envs * optim.lr", "0.003"),
        ("envs-1", "7"),
        ("`odd name` + größe", "9"),
        ("num-envs - envs", "-5"),
    ]);
}

#[test]
fn conditions_are_written_as_in_python_or_in_c() {
    check(&[
        ("if(opt == 'sgd', 0.9, 0)", "0.9"),
        ("'a' if not fast else \"b\"", "b"),
        ("1 < envs <= 8 && (opt != 'sgd' || fast)", "true"),
        ("1 < envs < 8", "false"),
        ("opt in ['adam', 'sgd'] and 3 not in sizes", "true"),
        ("envs\u{A0}≥ 8 − 1", "true"),
        ("clip is none and clip == null and envs is not None", "true"),
        ("if(envs > 0, 1, 1 / 0)", "1"),
    ]);
}

#[test]
fn what_is_absent_or_none_decides_nothing() {
    assert_eq!(evaluate("clip * 2"), Err(NoValue::Null));
    assert_eq!(evaluate("missing > 1 and fast"), Err(NoValue::Absent));
    check(&[
        ("missing > 1 and not fast", "false"),
        ("clip > 1 or fast", "true"),
        ("clip == 1", "false"),
    ]);
}

#[test]
fn an_undefined_result_says_why() {
    for (text, cause) in [
        ("1 / (envs - 8)", "divides by zero"),
        ("1.5 % 0.0", "divides by zero"),
        ("0 ** -1", "divides by zero"),
        ("9 ** (9 ** 9)", "too large"),
        ("exp(1000)", "too large"),
        ("floor(1e300)", "too large"),
        ("log(0)", "logarithm"),
        ("sqrt(-1)", "no real value"),
        ("[1] * 1e9", "0 to 1000"),
    ] {
        assert!(
            matches!(evaluate(text), Err(NoValue::Undefined(words)) if words.contains(cause)),
            "{text}"
        );
    }
}

#[test]
fn an_error_points_to_its_place() {
    for (text, place, cause) in [
        ("1 - opt", "opt", "`opt` is text, but must be a number"),
        (
            "größe + fast",
            "fast",
            "true or false, but must be a number",
        ),
        ("if(envs, 1, 2)", "envs", "must be true or false"),
        ("envs == 'a'", "'a'", "must be a number"),
        ("num-envs = 3", "=", "not a comparison"),
        ("envs @ 2", "@", "cannot be read at `@`"),
        ("open('f')", "open", "`open` is not a function"),
        ("__import__('os')", "__import__", "not a function"),
        ("floor(1, 2)", "floor", "takes 1 argument, not 2"),
        ("-envs ** 2", "-envs ** 2", "two ways"),
        ("2 ** 3 ** 2", "2 ** 3 ** 2", "two ways"),
        ("opt | upper", "upper", "cannot do this"),
    ] {
        let error = parse(text).unwrap_err();
        assert!(error.cause.contains(cause), "{text}: {error:?}");
        assert_eq!(&text[error.place], place);
    }
    assert!(parse("1 +").unwrap_err().cause.contains("not finished"));
}

#[test]
fn size_is_bounded() {
    let doubling = (0..30).fold("1".to_owned(), |inner, _| format!("(1 < {inner} < 1)"));
    for text in [
        "1+".repeat(100) + "1",
        "(".repeat(200),
        "a".repeat(2001),
        doubling,
    ] {
        assert!(parse(&text).unwrap_err().cause.contains("too large"));
    }
    check(&[
        (&("1+".repeat(99) + "1"), "100"),
        (&("-".repeat(199) + "1"), "-1"),
    ]);
}

#[test]
fn a_condition_on_metrics_has_a_margin() {
    let metric = |name: &str| {
        [("eval/latency-ms", 15.0), ("acc@5", 0.5)]
            .iter()
            .find(|each| each.0 == name)
            .map(|each| each.1)
    };
    let slack = |text| {
        Expression::parse_over_metrics(text)
            .unwrap()
            .slack(&metric)
            .map(|slack| (slack.holds, slack.margin))
    };
    assert_eq!(slack("eval/latency-ms < 20"), Some((true, 5.0)));
    assert_eq!(slack("eval/latency-ms/10 >= 2"), Some((false, -0.5)));
    assert_eq!(slack("0.25 < acc@5 < 1"), Some((true, 0.25)));
    assert_eq!(slack("memory < 20"), None);
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn any_words_give_a_value_or_an_error_inside_the_text(words in prop::collection::vec(prop::sample::select(vec![
        "envs", "gap", "opt", "clip", "größe", "0", "1e308", "9223372036854775807", "'a'", "+", "-", "*", "/", "//", "%",
        "**", "<", "==", "(", ")", "[", "]", ",", "if", "else", "not", "and", "in", "round(", "min(", "`",
    ]), 1..8)) {
        let text = words.join(" ");
        match parse(&text) {
            Ok(expression) => {
                let value = expression.evaluate(&|name| values().get(name).cloned());
                prop_assert!(value.ok().and_then(|value| value.as_f64()).is_none_or(f64::is_finite));
            }
            Err(error) => prop_assert!(text.get(error.place).is_some()),
        }
    }
}
