use serde_json::Value as Json;

use super::*;
use crate::spec::keys::{Declaration, EntryKeys, Keys, StudyKeys};

fn schema() -> Json {
    serde_json::from_str(&json_schema()).unwrap()
}

fn with_inner_keys(keys: &'static [Declaration]) -> Vec<&'static Declaration> {
    keys.iter()
        .flat_map(|key| [key].into_iter().chain(with_inner_keys(key.keys)))
        .collect()
}

#[test]
fn the_published_schema_is_the_generated_one() {
    let is_current = include_str!("../../../proto/study.schema.json") == json_schema();
    assert!(
        is_current,
        "run: cargo run -- schema > proto/study.schema.json"
    );
}

#[test]
fn the_schema_and_the_manual_describe_every_key() {
    let (schema, manual) = (json_schema(), include_str!("../../../docs/study-file.md"));
    for Declaration {
        name, description, ..
    } in [StudyKeys::declared(), EntryKeys::declared()]
        .into_iter()
        .flat_map(with_inner_keys)
    {
        assert!(
            !description.is_empty() && schema.contains(&Json::from(*description).to_string()),
            "{name}"
        );
        let mentions = [
            format!("`{name}`"),
            format!("[{name}]"),
            format!("{name} = "),
        ];
        assert!(
            mentions.iter().any(|mention| manual.contains(mention)),
            "{name}"
        );
    }
}

#[test]
fn every_word_and_default_that_the_schema_offers_is_accepted() {
    let schema = schema();
    let mut checked = 0;
    for table in StudyKeys::declared()
        .iter()
        .filter(|key| !key.keys.is_empty())
        .map(|key| key.name)
    {
        for (key, property) in schema["properties"][table]["properties"]
            .as_object()
            .unwrap()
        {
            let study = match table {
                "ssh" => format!("{SEARCH}[ssh]\nhosts = ['a']"),
                "tasks" => format!("{SEARCH}[tasks]\nvalues = ['a']"),
                "grid" => GRID.to_owned(),
                "pbt" => "command = 'x'\nmode = 'pbt'\nrun.checkpoints = true\n[pbt]\nmax_step = 9"
                    .to_owned(),
                "pruner" => format!("{SEARCH}[pruner]\nmax_step = 9"),
                _ => format!("{SEARCH}[{table}]"),
            };
            for word in property["enum"].as_array().into_iter().flatten() {
                parse_with(&study, &[&format!("{table}.{key}={word}")]).unwrap();
            }
            if let Some(default) = property.get("default") {
                assert_eq!(
                    parse_with(&study, &[&format!("{table}.{key}={default}")]).unwrap(),
                    spec(&study)
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 15);
}
