//! A trial's parameters as a configuration file, in which dotted names are nested.

use std::io::Write;

use serde_json::{Map, Value};

use super::json;
use crate::assessment::Layout;
use crate::space;
use crate::study::Trial;
use crate::view::{self, StoredStudy};

/// The serializers recurse, so a name with more parts than this is left whole.
const DEEPEST: usize = 32;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ConfigFormat {
    Yaml,
    Json,
    Toml,
}

pub struct Config {
    root: Map<String, Value>,
    /// The dotted names that stay whole, because a shorter name has a value where their table would go.
    pub unnested: Vec<String>,
    /// The dotted names with a number inside, which may stand for an item of a list.
    pub indexed: Vec<String>,
    /// The parameters that are none and are left out, because the format is TOML, which has no null.
    pub left_out: Vec<String>,
    format: ConfigFormat,
}

impl Config {
    /// Holds the values that the trial's script was given, without the seed and the task, which belong to a run.
    pub fn of(stored: StoredStudy, layout: &Layout, trial: &Trial, format: ConfigFormat) -> Self {
        let mut params = layout.configuration(&view::trial_params(stored, trial));
        params.retain(|name, _| !stored.study.spec.is_label(name));
        let has_no_spelling = |_: &String, value: &mut space::Value| {
            matches!(format, ConfigFormat::Toml) && value.holds_null()
        };
        let left_out = params
            .extract_if(.., has_no_spelling)
            .map(|(name, _)| name)
            .collect();
        let has_index = |name: &&String| {
            name.split('.')
                .skip(1)
                .any(|part| part.parse::<usize>().is_ok())
        };
        let indexed = params.keys().filter(has_index).cloned().collect();
        let mut config = Self {
            root: Map::new(),
            unnested: Vec::new(),
            indexed,
            left_out,
            format,
        };
        for (name, value) in &params {
            let mut path: Vec<&str> = name.split('.').collect();
            if path.len() > DEEPEST || path.contains(&"") {
                path = vec![name];
            } else if name
                .match_indices('.')
                .any(|(dot, _)| params.contains_key(&name[..dot]))
            {
                path = vec![name];
                config.unnested.push(name.clone());
            }
            insert(&mut config.root, &path, serde_json::json!(value));
        }
        config
    }

    pub fn write(&self, output: &mut impl Write) -> anyhow::Result<()> {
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
