use proptest::prelude::*;

use super::*;
use crate::space::Value;
use crate::space::tests::seeded;

const RICH: &str = r#"command = "python 't.py' {config} --out={tune.dir} {tune.args}"
trials = 1e2
time_limit = "1h 30m"
[space]
config = { glob = "*.yaml" }
lr = { log_uniform = [1e-4, 1e-3], points = 3 }
n = { int = [5, 40], step = 5, arg = "-n {value}" }
u = { uniform = [-1, 1], step = 0.1, when = { size = "big" } }
size = { sets = { small = { w = [1, 2] }, big = { w = 512, on = true, n = 1 } } }
name = "{size}-{lr}" # a label
[[start]]
n = 10
[args]
bools = "no-flag"
lists = "words"
[pruner]
max_step = 81
[tasks]
sets = { a = { env = "A", max_step = 0.5 }, b = { env = "{task}" } }
range = { a = [0, 1] }
[metric]
file = "*.csv"
reward = "r"
[ssh]
hosts = ["a", { name = "b", gpus = [0, 1] }]
"#;

fn scrap() -> impl Strategy<Value = String> {
    let words = vec![
        "0",
        "-1",
        "1e308",
        "9223372036854775807",
        "inf",
        "[]",
        "{}",
        "\"\"",
        "{name}",
        "\n",
        "“",
    ];
    prop_oneof![
        prop::sample::select(words).prop_map(String::from),
        r#"[\[\]{}"'=.,#\\ é$]{0,3}"#,
        r"\PC{0,2}"
    ]
}

fn edits() -> impl Strategy<Value = Vec<(usize, usize, String)>> {
    prop::collection::vec((0..RICH.len(), 0..6_usize, scrap()), 1..3)
}

const KEY: &str =
    r"(space\.(n|u|size)(\.(step|int|when|arg))?|trials|run\.grace|seeds\.count|.{0,4})";

fn command_parts() -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec(
        prop_oneof![awkward_text(), r"\{x\}|\{tune.args\}|\$\(|\)|<<"],
        1..6,
    )
}

/// What a shell, a template or a word splitter could take for its own.
fn awkward_text() -> impl Strategy<Value = String> {
    "[a-c{}$`'\"\\\\ \n;&|*#=~é-]{0,12}"
}

fn exercise(spec: &Spec, position: f64) {
    let params = spec.space.decode(
        &[position; 16],
        &spec.starts.first().cloned().unwrap_or_default(),
    );
    assert!(!launch(spec, &params).argv.is_empty());
    for task in spec.tasks.iter().flat_map(|tasks| tasks.tasks.keys()) {
        let run = RunFacts {
            steps: Default::default(),
            trial: 0,
            run: 0,
            seed: 0,
            confirming: true,
            task: Some(task),
            folder: "",
            params: &params,
        };
        assert!(!spec.launch(run).argv.is_empty());
    }
    assert_eq!(spec.space.encode(&params).len(), spec.space.axes().count());
    assert_eq!(spec.changes_from(spec), []);
}

fn one_word(command: &str, shell: bool, value: &str) -> Vec<String> {
    let spec = spec(&format!(
        "command = {command:?}\nshell = {shell}\ntrials = 1\n[space]\nx = ['']"
    ));
    argv(&launch(
        &spec,
        &[("x".to_owned(), Value::Text(value.into()))].into(),
    ))
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn a_damaged_file_is_read_or_refused(edits in edits(), position in 0.0..=1.0) {
        let mut characters: Vec<char> = RICH.chars().collect();
        for (at, removed, inserted) in edits {
            let at = at.min(characters.len());
            characters.splice(at..(at + removed).min(characters.len()), inserted.chars());
        }
        match parse_with(&String::from_iter(characters), &[]) {
            Ok(spec) => exercise(&spec, position),
            Err(error) => prop_assert!(error.to_string().contains("--> study.toml")),
        }
    }

    #[test]
    fn any_override_is_applied_or_refused(key in KEY, value in scrap()) {
        match parse_with(RICH, &[&format!("{key}={value}")]) {
            Ok(spec) => exercise(&spec, 0.7),
            Err(error) => prop_assert!(error.to_string().starts_with("error: ")),
        }
    }

    #[test]
    fn any_bytes_are_refused(bytes in prop::collection::vec(any::<u8>(), 0..40)) {
        prop_assert!(decode("study.toml", &bytes).and_then(|text| parse_with(&text, &[])).is_err());
    }

    #[test]
    fn any_command_is_read_or_refused(parts in command_parts(), shell: bool) {
        let command = toml::Value::from(parts.concat());
        let text = format!("command = {command}\nshell = {shell}\ntrials = 1\n[space]\nx = 'a b'");
        if let Ok(spec) = parse_with(&text, &[]) {
            exercise(&spec, 0.5);
        }
    }

    #[test]
    fn a_value_never_splits_and_is_never_filled(value in awkward_text()) {
        prop_assert_eq!(one_word("t", false, &value), ["t".to_owned(), format!("--x={value}")]);
        prop_assert_eq!(one_word("t {x} _{x}_", false, &value), ["t", &value, &format!("_{value}_")]);
    }

    #[test]
    fn a_script_splits_back_into_the_value(value in awkward_text()) {
        let script = one_word("t {x} \"a {x}\" 'b {x}'", true, &value).remove(2);
        prop_assert_eq!(shlex::split(&script).unwrap(), ["t", &value, &format!("a {value}"), &format!("b {value}")]);
    }

    #[test]
    fn doubled_braces_give_any_name_literally(name in "[a-z_][a-z_.]{0,3}[a-z]", around in "[^{}\\x00\u{FFFD}]{0,4}") {
        prop_assume!(!name.contains(".."));
        let constant = toml::Value::from(format!("{around}{{{{{name}}}}}{around}"));
        let spec = search(&format!("[space]\nc = {constant}"));
        let launch = launch(&spec, &spec.space.decode(&[], &Params::new()));
        prop_assert_eq!(&argv(&launch)[1], &format!("--c={around}{{{name}}}{around}"));
    }
}
