use proptest::prelude::*;

use super::entry::spelled;
use super::{Element, Override, Values};
use crate::space::Value;
use crate::spec::{Mode, Source, Spec};

fn entry(text: &str) -> Result<String, String> {
    Values::parse(text)?.space_entry("", Mode::Search)
}

#[test]
fn sweeps_become_entries_of_the_space() {
    for (text, expected) in [
        ("1e-3, 1_000,a b", r#"choice = [0.001, 1000, "a b"]"#),
        ("choice(0.1,null)", "choice = [0.1], nullable = true"),
        ("range(1,10,3)", "int = [1, 7], step = 3"),
        ("range(3,0,-1)", "choice = [3, 2, 1]"),
        ("interval(0, end=1)", "uniform = [0.0, 1.0]"),
        ("tag(log,interval(1e-4,1))", "log_uniform = [0.0001, 1.0]"),
        ("int(tag(log,interval(8,64)))", "log_int = [8, 64]"),
        ("${a},1", r#"choice = ["${a}", 1], quote = false"#),
        ("'{a}'", r#"value = "{{a}}""#),
    ] {
        assert_eq!(entry(text), Ok(format!("{{ {expected} }}")), "{text}");
    }
}

#[test]
fn a_bad_value_is_refused_with_its_cause() {
    for (text, cause) in [
        ("1,,2", "missing before a comma"),
        ("[1,2", "ends too early"),
        ("a=b", "`=` there only inside quotes"),
        ("'a", "never closed"),
        ("rang(1,2)", "none of the functions"),
        ("range(3,1)", "empty"),
        ("range(0,1,1e-9)", "more than 10000"),
        ("[range(1,3)]", "cannot be inside"),
        (&"[".repeat(100), "nested"),
    ] {
        let refusal = entry(text).unwrap_err();
        assert!(refusal.contains(cause), "{text}: {refusal}");
    }
}

#[test]
fn only_overrides_are_taken_for_overrides() {
    for word in ["a=1", "+a.b=", "++db@x.y=z", "~a", "hydra/launcher=x"] {
        assert!(Override::split(word).is_some(), "{word}");
    }
    for word in ["app.py", "--a=1", "~/app.py", "=1", "+a"] {
        assert_eq!(Override::split(word), None);
    }
}

fn tokens() -> impl Strategy<Value = String> {
    let tokens = "range( interval( choice( tag( sort( int( str( glob( ) ) ) , , , [ ] { } : ' \\ \
        0 1 -3 1e300 1e-300 0.1 9223372036854775807 -9223372036854775808 log null ${a} step= é";
    let token = prop::sample::select(Vec::from_iter(tokens.split(' ')));
    prop::collection::vec(token, 0..9).prop_map(|tokens| tokens.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_value_is_refused_or_gives_a_valid_entry(text in tokens()) {
        if let Ok(entry) = entry(&text) {
            let text = format!(
                "command = 'app'\ntrials = 1\n[args]\nstyle = 'hydra'\n[space]\ny = [1]\nx = {entry}"
            );
            let parsed = Spec::parse(&Source { text, ..Source::default() });
            prop_assert!(parsed.is_ok() || entry.contains("uniform"), "{entry}");
        }
    }

    #[test]
    fn text_reads_back_as_it_was_spelled(text in r#"[a1 ,'"\\\[(:=é]{0,8}"#) {
        let element = Element::List(vec![Element::Plain(Value::Text(text))]);
        prop_assert_eq!(Values::parse(&spelled(&element)), Ok(Values::One(element)));
    }
}
