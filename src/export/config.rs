//! A trial's values as a file that its script can load: the study's base config with them in it,
//! or else the values alone, with dotted names nested.

use std::io::Write;

use serde_json::{Map, Value};

use super::json;
use crate::assessment::Layout;
use crate::space::Params;
use crate::study::Trial;
use crate::view::{self, StoredStudy, text};

/// The serializers recurse, so a name with more parts than this is left whole.
const DEEPEST: usize = 32;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ConfigFormat {
    Yaml,
    Json,
    Toml,
}

impl ConfigFormat {
    fn extension(self) -> &'static str {
        match self {
            Self::Yaml => "yaml",
            Self::Json => "json",
            Self::Toml => "toml",
        }
    }
}

pub struct Config {
    root: Value,
    /// The base's own text, if that is in the format that was asked for.
    text: Option<String>,
    format: ConfigFormat,
    /// Where the file is not all that the script was given.
    pub warnings: Vec<String>,
}

impl Config {
    /// Holds the values that the trial's script was given, without the seed and the task, which
    /// belong to a run.
    pub fn of(stored: StoredStudy, layout: &Layout, trial: &Trial, format: ConfigFormat) -> Self {
        let spec = &stored.study.spec;
        let mut params = layout.configuration(&view::trial_params_with_secrets(stored, trial));
        params.retain(|name, _| !spec.is_label(name) && !spec.only_feeds_expressions(name));
        let mut config = Self {
            root: Value::Null,
            text: None,
            format,
            warnings: Vec::new(),
        };
        if let Some(base) = spec.filled_base(&params)
            && let Some(values) = base.values
        {
            config.root = values;
            config.text = (base.extension == format.extension()).then_some(base.text);
            for name in base.unset {
                let value = spec.shown_value(&name, &params[&name]);
                config.warn(format!(
                    "`{name}` is no part of the config file: pass {value} as the study did"
                ));
            }
        } else {
            config.root = config.nested(&params).into();
        }
        if matches!(format, ConfigFormat::Toml) {
            let mut left_out = Vec::new();
            remove_nulls(&mut config.root, "", &mut left_out);
            for name in left_out {
                config.warn(format!(
                    "`{name}` is none and is left out, since TOML has no null"
                ));
            }
        }
        config
    }

    fn warn(&mut self, warning: String) {
        self.warnings.push(text::printable(&warning));
    }

    fn nested(&mut self, params: &Params) -> Map<String, Value> {
        let mut root = Map::new();
        for (name, value) in params {
            let mut path: Vec<&str> = name.split('.').collect();
            let mut starts = name.match_indices('.').map(|(dot, _)| &name[..dot]);
            let is_inside_another = starts.any(|start| params.contains_key(start));
            if path.len() > DEEPEST || path.contains(&"") || is_inside_another {
                path = vec![name];
            } else if path[1..].iter().any(|part| part.parse::<usize>().is_ok()) {
                self.warn(format!("the number in `{name}` is written as a key, since no base config shows a list there"));
            }
            insert(&mut root, &path, serde_json::json!(value));
        }
        root
    }

    pub fn write(&self, output: &mut impl Write) -> anyhow::Result<()> {
        if let Some(text) = &self.text {
            return Ok(output.write_all(text.as_bytes())?);
        }
        match self.format {
            ConfigFormat::Json => json::write_for_yaml_readers(output, &self.root)?,
            ConfigFormat::Yaml => {
                let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
                output.write_all(
                    serde_saphyr::to_string_with_options(&self.root, options)?.as_bytes(),
                )?;
            }
            ConfigFormat::Toml => output.write_all(toml::to_string(&self.root)?.as_bytes())?,
        }
        Ok(())
    }
}

fn insert(table: &mut Map<String, Value>, path: &[&str], value: Value) {
    match path {
        [] => {}
        [last] => _ = table.insert((*last).to_owned(), value),
        [first, rest @ ..] => {
            if let Value::Object(inner) = table.entry(*first).or_insert_with(|| Map::new().into()) {
                insert(inner, rest, value);
            }
        }
    }
}

/// A list cannot lose one item, so one that holds a null goes whole.
fn remove_nulls(value: &mut Value, path: &str, removed: &mut Vec<String>) {
    match value {
        Value::Object(table) => table.retain(|key, inner| {
            let name = if path.is_empty() {
                key.clone()
            } else {
                format!("{path}.{key}")
            };
            if holds_null(inner) {
                removed.push(name);
                return false;
            }
            let before = removed.len();
            remove_nulls(inner, &name, removed);
            let has_lost_all =
                removed.len() > before && inner.as_object().is_some_and(Map::is_empty);
            !has_lost_all
        }),
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| remove_nulls(item, path, removed)),
        _ => {}
    }
}

fn holds_null(value: &Value) -> bool {
    value.is_null()
        || value
            .as_array()
            .is_some_and(|items| items.iter().any(holds_null))
}
