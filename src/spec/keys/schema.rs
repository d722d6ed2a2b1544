//! Generates the study file's JSON Schema from the declarations of its keys.

use serde_json::{Map, Value as Json, json};

use super::key::{Declaration, Keys};
use super::study::{EntryKeys, FormKeys, HostKeys, StudyKeys};

/// The text of `proto/study.schema.json`.
pub fn json_schema() -> String {
    let mut parameter = table(
        json!({"description": "One parameter: exactly one form, and any modifiers."}),
        EntryKeys::declared(),
    );
    parameter["oneOf"] = FormKeys::names()
        .map(|form| json!({"required": [form]}))
        .collect();
    let header = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "tune study file",
        "description": "A search or a grid for tune. Relative paths are relative to this file's folder.",
    });
    let mut schema = table(header, StudyKeys::declared());
    schema["definitions"] = json!({
        "value": {"type": ["number", "string", "boolean", "array"], "items": {"$ref": "#/definitions/value"}},
        "host": table(json!({"description": "One host with settings of its own."}), HostKeys::declared()),
        "parameter": parameter,
    });
    format!("{schema:#}\n")
}

fn table(mut schema: Json, keys: &[Declaration]) -> Json {
    let required: Vec<_> = keys
        .iter()
        .filter(|key| key.required.is_some())
        .map(|key| key.name)
        .collect();
    let pairs = keys.iter().flat_map(|key| {
        key.excludes
            .iter()
            .map(|other| json!({"required": [other, key.name]}))
    });
    let excluded: Vec<_> = pairs.collect();
    schema["type"] = "object".into();
    schema["properties"] = keys
        .iter()
        .map(|key| (key.name.to_owned(), property(key)))
        .collect::<Map<_, _>>()
        .into();
    schema["additionalProperties"] = false.into();
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    if !excluded.is_empty() {
        schema["not"] = json!({"anyOf": excluded});
    }
    schema
}

fn property(key: &Declaration) -> Json {
    let mut schema = Map::from_iter([("description".to_owned(), key.description.into())]);
    schema.extend(key.schema.as_object().cloned().unwrap_or_default());
    if key.schema["type"] == "object" && !key.keys.is_empty() {
        table(schema.into(), key.keys)
    } else {
        schema.into()
    }
}
