use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};

use super::{Header, curves};
use crate::study::Record;

#[derive(JsonSchema)]
#[schemars(untagged, title = "One line of journal.jsonl")]
#[expect(dead_code, reason = "only its schema is used")]
enum JournalLine {
    Header(Header),
    Record(Box<Record>),
}

/// The schema changes exactly when the stored format does, so comments are left out of it.
#[test]
fn the_published_schema_is_that_of_the_stored_types() {
    let without_comments =
        RecursiveTransform(|schema: &mut Schema| _ = schema.remove("description"));
    let generator = schemars::generate::SchemaSettings::draft2020_12()
        .with_transform(without_comments)
        .into_generator();
    let schema = serde_json::to_string_pretty(&generator.into_root_schema_for::<JournalLine>())
        .unwrap()
        + "\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/proto/journal.schema.json");
    if std::env::var_os("TUNE_UPDATE_SCHEMAS").is_some() {
        std::fs::write(path, &schema).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == schema,
        "the stored format has changed. If that format is released, it needs a new `journal::FORMAT`, a migration and \
         a fixture; then run this test with TUNE_UPDATE_SCHEMAS=1"
    );
}

fn curve(text: &str) -> String {
    serde_json::to_string(&curves::parse(text.as_bytes()).unwrap()).unwrap()
}

#[test]
fn an_attempts_header_says_which_repeats_count() {
    let reports = "[1,1.0]\n[2,2.0]\n[2,3.0]\n[2.5,4.0]\n";
    let under = |repeats: &str| {
        curve(&format!(
            "{{\"fresh\":false,\"repeats\":\"{repeats}\"}}\n{reports}"
        ))
    };
    assert_eq!(curve(reports), "[[1,1.0],[2,2.0],[2.5,4.0]]");
    assert_eq!(under("last"), "[[1,1.0],[2,3.0],[2.5,4.0]]");
    assert_eq!(under("all"), "[[1,1.0],[2,2.0],[2,3.0],[2.5,4.0]]");
}

#[test]
fn only_an_attempt_that_resumed_keeps_the_earlier_reports() {
    let first = "[1,9.0]\n[2,9.0]\n\n\n";
    let fresh = "{\"fresh\":true,\"repeats\":\"first\"}\n";
    assert_eq!(curve(&format!("{first}[2,1.0]\n")), "[[1,9.0],[2,1.0]]");
    assert_eq!(curve(&format!("{first}{fresh}[2,1.0]\n")), "[[2,1.0]]");
    assert_eq!(curve(&format!("{first}{fresh}")), "[]");
}
