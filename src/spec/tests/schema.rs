use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::*;

fn schema() -> Json {
    serde_json::from_str(include_str!("../../../proto/study.schema.json")).unwrap()
}

fn tables() -> Vec<(String, Vec<&'static str>)> {
    let mut tables = vec![
        (String::new(), keys::STUDY.to_vec()),
        ("/properties/resources/properties/idle".into(), keys::IDLE.to_vec()),
        ("/definitions/host".into(), keys::SSH_HOST.to_vec()),
        ("/definitions/parameter".into(), [keys::FORMS, keys::MODIFIERS].concat()),
    ];
    tables.extend(keys::TABLES.iter().map(|(table, keys)| (format!("/properties/{table}"), keys.to_vec())));
    tables
}

#[test]
fn the_schema_and_the_manual_describe_exactly_the_keys_that_are_read() {
    let (schema, manual) = (schema(), include_str!("../../../docs/study-file.md"));
    for (pointer, keys) in tables() {
        let properties = schema.pointer(&pointer).unwrap()["properties"].as_object().unwrap();
        let described = properties.iter().filter(|(_, property)| property["description"].is_string());
        assert_eq!(described.map(|(key, _)| key.as_str()).collect::<BTreeSet<_>>(), keys.iter().copied().collect());
        for key in keys {
            assert!(
                [format!("`{key}`"), format!("[{key}]"), format!("{key} = ")].iter().any(|each| manual.contains(each)),
                "{key}"
            );
        }
    }
}

#[test]
fn every_word_and_default_that_the_schema_offers_is_accepted() {
    let schema = schema();
    let mut checked = 0;
    for (table, _) in keys::TABLES.iter().filter(|(table, _)| *table != "ssh") {
        for (key, property) in schema["properties"][table]["properties"].as_object().unwrap() {
            let study = match *table {
                "grid" => GRID.to_owned(),
                "pruner" => format!("{SEARCH}[pruner]\nmax_step = 9"),
                _ => format!("{SEARCH}[{table}]"),
            };
            for word in property["enum"].as_array().into_iter().flatten() {
                parse_with(&study, &[&format!("{table}.{key}={word}")]).unwrap();
            }
            if let Some(default) = property.get("default") {
                assert_eq!(parse_with(&study, &[&format!("{table}.{key}={default}")]).unwrap(), spec(&study));
                checked += 1;
            }
        }
    }
    assert!(checked > 15);
}
