//! A run's copy of the config file, and the argument that names it.

use indexmap::IndexMap;

use super::filler::{Filler, Filling};
use crate::config_file::{Format, KeyPath, NewValue};
use crate::space::Params;
use crate::spec::model::Spec;
use crate::wire::{ConfigCopy, Hole, Piece, Text};

/// The base config with a trial's values in it.
pub struct FilledBase {
    pub text: String,
    /// In lower case, and one for each format: `yaml`, `json` or `toml`.
    pub extension: &'static str,
    /// It is `None` if the base's aliases multiply them beyond any use.
    pub values: Option<serde_json::Value>,
    /// The parameters that the script gets in another way.
    pub unset: Vec<String>,
}

impl Spec {
    /// `params` have their placeholders filled already.
    pub fn filled_base(&self, params: &Params) -> Option<FilledBase> {
        let base = self.invocation.config.as_ref()?;
        let (mut settings, mut unset) = (Vec::new(), Vec::new());
        for (name, value) in params {
            match base.paths.get(name) {
                Some(path) => settings.push((path, NewValue::Value(value.clone()))),
                None => unset.push(name.clone()),
            }
        }
        let text = base.file.copy_with(&settings)?.as_literal()?.to_owned();
        Some(FilledBase {
            extension: match base.format {
                Format::Yaml => "yaml",
                Format::Json => "json",
                Format::Toml => "toml",
            },
            values: base.format.parse(&text).ok()?.to_json(),
            text,
            unset,
        })
    }
}

impl Filler<'_> {
    /// The names that are set in the copy, and so are no arguments.
    pub fn config_paths(&self) -> IndexMap<&str, KeyPath> {
        let Some(base) = &self.invocation.config else {
            return IndexMap::new();
        };
        let names = self.passed_names();
        let checked = || {
            names
                .iter()
                .filter_map(|name| Some((*name, base.paths.get(*name)?.clone())))
        };
        // Reading the study has not looked for a name that an edit removed, nor for the seed of `tune confirm`.
        let others = names.iter().filter(|name| {
            !base.paths.contains_key(**name) && !self.invocation.spelling(name).is_own
        });
        let all: IndexMap<_, _> = checked()
            .chain(others.filter_map(|name| Some((*name, base.file.find(name).ok()?))))
            .collect();
        let can_set_all = all.len() == checked().count()
            || base
                .file
                .can_set(&Vec::from_iter(all.values()), base.format);
        if can_set_all {
            all
        } else {
            checked().collect()
        }
    }

    pub fn config_copy(&self) -> Option<ConfigCopy> {
        let (base, paths) = (self.invocation.config.as_ref()?, self.config_paths());
        let typed = Filler {
            keeps_types: true,
            ..Filler::new(self.spec, self.run)
        };
        let value = |name: &str| match typed.parameter(name) {
            Filling::Text(text) => NewValue::Text(text),
            Filling::Number(text) => NewValue::Number(text),
            Filling::Value(value) => NewValue::Value(value),
        };
        let copy = base.file.copy_with(
            &paths
                .iter()
                .map(|(name, path)| (path, value(name)))
                .collect::<Vec<_>>(),
        );
        // The paths have been checked. Should one fail all the same, the run must not train on the base's values.
        let text = copy.unwrap_or_else(|| {
            Text::literal("]: tune could not set the parameters in this file\n")
        });
        Some(ConfigCopy {
            path: base.copy_path.clone(),
            base: base.written_path.clone(),
            text,
        })
    }

    pub fn config_argument(&self) -> Vec<Text> {
        let Some(base) = &self.invocation.config else {
            return Vec::new();
        };
        let inside = Piece::Literal(format!("/{}", base.copy_path));
        let path = || Filling::Text(Text(vec![Piece::Hole(Hole::Dir), inside.clone()]));
        base.words
            .iter()
            .map(|word| self.argument_word(word, "config", &path))
            .collect()
    }
}
