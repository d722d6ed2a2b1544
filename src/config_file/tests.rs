use proptest::prelude::*;

use super::*;
use crate::space::Value;
use crate::space::tests::seeded;

/// `settings` is a JSON object from dotted paths to values.
#[track_caller]
fn copy(format: Format, text: &str, settings: &str) -> String {
    let file = format.parse(text).unwrap();
    let settings: crate::space::Params = serde_json::from_str(settings).unwrap();
    let paths: Vec<KeyPath> = settings
        .keys()
        .map(|name| file.find(name).unwrap())
        .collect();
    assert!(file.can_set(&Vec::from_iter(&paths), format));
    let values = settings.into_values().map(NewValue::Value);
    file.copy_with(&paths.iter().zip(values).collect::<Vec<_>>())
        .unwrap()
        .as_literal()
        .unwrap()
        .to_owned()
}

#[track_caller]
fn yaml(text: &str, settings: &str) -> String {
    copy(Format::Yaml, text, settings)
}

#[test]
fn only_the_values_that_are_set_change() {
    let base = "# é\noptim:\n  lr: 1e-4  # rate\r\n  eps: 1e-8\n  name: 'adam' # why\nout: ${optim.name}/x\nflag: no\n";
    let expected = "# é\noptim:\n  lr: 0.00001  # rate\r\n  eps: 1e-8\n  name: \"no\" # why\nout: ${optim.name}/x\nflag: no\n";
    assert_eq!(
        yaml(base, r#"{"optim.name": "no", "optim.lr": 1e-5}"#),
        expected
    );
}

#[test]
fn a_value_of_any_layout_is_replaced() {
    for (base, expected) in [
        ("a:\nb: 1\n", "a: [1, null]\nb: 1\n"),
        ("a: # none\nb: 1\n", "a: [1, null] # none\nb: 1\n"),
        (
            "a:\n- x\n- y: 1\n# next\nb: 1\n",
            "a: [1, null]\n# next\nb: 1\n",
        ),
        ("a: |\n  two\n  lines\n\nb: 1\n", "a: [1, null]\n\nb: 1\n"),
        ("a: two\n  lines\nb: 1", "a: [1, null]\nb: 1"),
        ("a: [\n  1,\n  2,\n]\nb: 1", "a: [1, null]\nb: 1"),
        (
            "---\n{b: 1, a: {}}\n...\n",
            "---\n{b: 1, a: [1, null]}\n...\n",
        ),
        ("a: !!float 3\n", "a: [1, null]\n"),
        (
            "a: !!python/tuple [2, 3]\n",
            "a: !!python/tuple [1, null]\n",
        ),
        ("a: !PLACEHOLDER\nb: 1", "a: [1, null]\nb: 1"),
        ("a: 1\na: 2\n", "a: 1\na: [1, null]\n"),
    ] {
        assert_eq!(yaml(base, r#"{"a": [1, null]}"#), expected);
    }
}

#[test]
fn a_tag_that_stands_alone_is_replaced_by_text_too() {
    let base = "a: !PLACEHOLDER  # e.g. /data\nb: !include x.yaml\n";
    let expected = "a: \"/tiny\"  # e.g. /data\nb: !include \"y.yaml\"\n";
    assert_eq!(yaml(base, r#"{"a": "/tiny", "b": "y.yaml"}"#), expected);
}

#[test]
fn the_comments_of_json_stay() {
    let base = "// é: 1\n{\"url\": \"http://a/*\", /* \"rate\": 1,\n */ \"optim\": { // it's\n\"rate\": 2 // two\n}}";
    let copied = copy(Format::Json, base, r#"{"optim.rate": 3}"#);
    assert_eq!(copied, base.replace("2 // two", "3 // two"));
    let values = Format::Json.parse(&copied).unwrap().to_json();
    let expected = serde_json::json!({"url": "http://a/*", "optim": {"rate": 3}});
    assert_eq!(values, Some(expected));
}

#[test]
fn a_large_table_is_read_as_a_small_one_is() {
    let filler: String = (0..40).map(|key| format!("  k{key}: 0\n")).collect();
    let base = format!(
        "a: &a\n{filler}  k1: 1\nb: *a\nc:\n  <<: *a\n  own: 0\n{}",
        filler.replace('k', "m")
    );
    let copied = yaml(&base, r#"{"a.k1": 2, "b.k2": 3, "c.k3": 4, "c.m4": 5}"#);
    let values = Format::Yaml.parse(&copied).unwrap().to_json().unwrap();
    let found = [
        "/a/k1", "/a/k2", "/b/k1", "/b/k2", "/b/k3", "/c/k3", "/c/m4",
    ]
    .map(|path| values.pointer(path).unwrap().as_i64().unwrap());
    assert_eq!(found, [2, 0, 2, 3, 0, 4, 5]);
}

#[test]
fn a_path_may_pass_through_lists_and_dotted_keys() {
    let base = "layers:\n  - width: 1\n  - 2\noptim.lr: 3\n";
    let settings = r#"{"layers.0.width": 4, "layers.1": 5, "optim.lr": 6}"#;
    assert_eq!(
        yaml(base, settings),
        "layers:\n  - width: 4\n  - 5\noptim.lr: 6\n"
    );
    let file = Format::Yaml.parse(base).unwrap();
    assert_eq!(
        [file.find("layers.2"), file.find("layers.0")],
        [Err(PathError::Missing), Err(PathError::IsTable)]
    );
}

#[test]
fn an_anchor_stays_and_a_path_through_an_alias_leaves_it_alone() {
    assert_eq!(yaml("a: &x 1\nb: *x\n", r#"{"a": 2}"#), "a: &x 2\nb: *x\n");
    assert_eq!(yaml("a: &x 1\nb: *x\n", r#"{"b": 2}"#), "a: &x 1\nb: 2\n");
    let net = "a: &net\n  eps: 1e-8\n  out: ${x}\n  mlp:\n    width: 1\n    depth: &d 2\n";
    let written_out = "b: {eps: 1e-8, out: \"${x}\", mlp: {width: 3, depth: *d }}\n";
    assert_eq!(
        yaml(&format!("{net}b: *net\n"), r#"{"b.mlp.width": 3}"#),
        format!("{net}{written_out}")
    );
    let merged = "b:\n  <<: [{eps: 3, mlp: {width: 4, depth: 5}}, *net ]\n  own: 6\n";
    let settings = r#"{"b.eps": 3, "b.mlp.width": 4, "b.mlp.depth": 5, "b.own": 6}"#;
    assert_eq!(
        yaml(&format!("{net}b:\n  <<: *net\n  own: 1\n"), settings),
        format!("{net}{merged}")
    );
}

#[test]
fn json_and_toml_keep_their_layout() {
    let json = "{\n\t\"a\": {\"lr\":1e-4, \"name\": \"\\ud83d\\ude00\"},\n\t\"b\": [1, 2]\n}";
    let expected =
        "{\n\t\"a\": {\"lr\": 0.5, \"name\": \"\\ud83d\\ude00\"},\n\t\"b\": [\"\\u0085\"]\n}";
    assert_eq!(yaml(json, r#"{"a.lr": 0.5, "b": ["\u0085"]}"#), expected);
    let toml = "a.b = 1 # one\n[t]\nx = { y = [1,\n 2] }\n[[l]]\nz = 'a'\n";
    let expected = "a.b = true # one\n[t]\nx = { y = [3.0] }\n[[l]]\nz = \"it's\"\n";
    assert_eq!(
        copy(
            Format::Toml,
            toml,
            r#"{"a.b": true, "t.x.y": [3.0], "l.0.z": "it's"}"#
        ),
        expected
    );
}

#[test]
fn a_layout_that_splicing_would_break_is_found_out() {
    for (format, base, name) in [
        (Format::Yaml, "a: [&x 1]\nb: *x\n", "a"),
        (Format::Yaml, "? a\n: 1\n", "a"),
        (Format::Yaml, "t:\n  <<: &x {a: 1}\nb: *x\n", "t.a"),
        (Format::Toml, "[[a]]\nb = 1\n", "a"),
    ] {
        let file = format.parse(base).unwrap();
        assert!(
            !file.can_set(&[&file.find(name).unwrap()], format),
            "{base}"
        );
    }
    for (base, line) in [
        ("a: 1\n---\nb: 2\n", 2),
        ("a: 1\nb: &x [*x]\n", 2),
        ("a: 1\nb: *x\n", 2),
        ("# nothing\n", 1),
    ] {
        assert_eq!(Format::Yaml.parse(base).unwrap_err().line, line, "{base}");
    }
}

#[test]
fn text_from_a_web_page_is_named_as_the_cause() {
    for (base, cause) in [
        ("a:\u{A0}1\nb: 2\n", "line 1: YAML does not take a no-break"),
        ("```yaml\na: 1\n```", "fence"),
    ] {
        assert!(
            Format::Yaml
                .parse(base)
                .unwrap_err()
                .to_string()
                .contains(cause),
            "{base}"
        );
    }
}

#[test]
fn aliases_that_multiply_are_never_written_out_in_full() {
    let level = |level: usize| {
        format!(
            "l{}: &l{0} {{a: *l{level}, b: *l{level}, <<: [*l{level}, *l{level}]}}\n",
            level + 1
        )
    };
    let file = Format::Yaml
        .parse(&format!(
            "l0: &l0 {{x: 1}}\n{}",
            (0..40).map(level).collect::<String>()
        ))
        .unwrap();
    assert!(file.paths().contains(&"l1.a.x".to_owned()));
    assert!(file.can_set(
        &[&file.find(&format!("l40.{}x", "a.".repeat(40))).unwrap()],
        Format::Yaml
    ));
}

#[test]
fn comments_and_layout_are_no_part_of_the_written_values() {
    let values = |text| Format::Yaml.parse(text).unwrap().written_values();
    assert_eq!(
        values("a:\n  - 1 # one\nb: {c: 'x'}"),
        values("b:\n  c: \"x\"\na: [1]")
    );
    assert_ne!(values("a: 1e-4"), values("a: '1e-4'"));
    assert_ne!(
        values("a: &x 1\nb: &y 2\nc: *x"),
        values("a: &x 1\nb: &y 2\nc: *y")
    );
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_text_reads_back_from_every_format(text in "(?s).{0,12}|[\\x00-\\xA0\u{2028}\u{FEFF}\u{FFFF}]{0,6}") {
        let settings = serde_json::json!({"a": Value::Text(text.clone())}).to_string();
        for (format, base) in [(Format::Yaml, "a: 1\n"), (Format::Toml, "a = 1\n")] {
            let file = format.parse(&copy(format, base, &settings)).unwrap();
            prop_assert_eq!(file.text_of(file.entries(file.root())["a"]), Some(text.as_str()));
        }
        let json: serde_json::Value = serde_json::from_str(&yaml("{\"a\": 1}", &settings)).unwrap();
        prop_assert_eq!(&json["a"], &text);
    }
}
