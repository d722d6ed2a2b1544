//! The config files that a Hydra program composes, from its script and its arguments.

use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A config that names itself in its defaults must not be followed for ever.
const MOST_CONFIGS: usize = 200;

/// It is empty for a script that does not use Hydra.
pub fn configs(
    script: &Path,
    arguments: &[String],
    read: &dyn Fn(&Path) -> Option<Rc<str>>,
) -> Vec<PathBuf> {
    let Some(text) = read(script).filter(|text| text.contains("hydra")) else {
        return Vec::new();
    };
    let path = flag(arguments, ["--config-path", "-cp"]).or_else(|| keyword(&text, "config_path"));
    let name = flag(arguments, ["--config-name", "-cn"]).or_else(|| keyword(&text, "config_name"));
    if path.or(name).is_none() {
        return Vec::new();
    }
    let top = script.with_file_name(path.unwrap_or("."));
    composed(&top, name.map(|name| yaml(&top, name)), arguments, read)
}

/// The primary config, and the options under `top` that its defaults and the arguments choose.
pub fn composed(
    top: &Path,
    primary: Option<PathBuf>,
    arguments: &[String],
    read: &dyn Fn(&Path) -> Option<Rc<str>>,
) -> Vec<PathBuf> {
    let overrides = Vec::from_iter(arguments.iter().filter_map(|word| word.split_once('=')));
    let mut found = Vec::from_iter(primary);
    for (key, value) in &overrides {
        found.extend(options(value).map(|option| yaml(&top.join(group(key)), option)));
    }
    let mut configs = Vec::new();
    while let Some(config) = found.pop() {
        if configs.contains(&config) || configs.len() == MOST_CONFIGS || !config.is_file() {
            continue;
        }
        let within = |name: &str| match name.strip_prefix('/') {
            Some(from_top) => top.join(from_top),
            None => config.with_file_name(name),
        };
        for entry in defaults(&read(&config).unwrap_or_default()) {
            let Some((key, value)) = entry.split_once(':') else {
                found.push(yaml(Path::new(""), &within(group(entry)).to_string_lossy()));
                continue;
            };
            let folder = within(group(key));
            if !overrides
                .iter()
                .any(|(key, _)| top.join(group(key)) == folder)
            {
                found.extend(options(value).map(|option| yaml(&folder, option)));
            }
        }
        configs.push(config);
    }
    configs
}

fn flag<'a>(arguments: &'a [String], spellings: [&str; 2]) -> Option<&'a str> {
    arguments
        .iter()
        .enumerate()
        .find_map(|(place, word)| match word.split_once('=') {
            Some((name, value)) if spellings.contains(&name) => Some(value),
            None if spellings.contains(&word.as_str()) => Some(arguments.get(place + 1)?.as_str()),
            _ => None,
        })
}

/// The text in `name="text"`, as `@hydra.main` is given it.
fn keyword<'a>(source: &'a str, name: &str) -> Option<&'a str> {
    source.split(name).skip(1).find_map(|rest| {
        let quoted = rest.trim_start().strip_prefix('=')?.trim_start();
        quoted.strip_prefix(['"', '\''])?.split(['"', '\'']).next()
    })
}

/// The entries of a config's `defaults` list.
fn defaults(text: &str) -> impl Iterator<Item = &str> {
    let lines = text
        .lines()
        .map(|line| line.split('#').next().unwrap_or_default().trim());
    let list = lines.skip_while(|line| *line != "defaults:").skip(1);
    list.filter(|line| !line.is_empty())
        .map_while(|line| line.strip_prefix("- "))
}

/// The `model` of `override model@package` or `+model`.
fn group(key: &str) -> &str {
    let last_word = key.split_whitespace().last().unwrap_or_default();
    let name = last_word.trim_start_matches(['+', '~']);
    name.split('@').next().unwrap_or(name)
}

fn options(value: &str) -> impl Iterator<Item = &str> {
    let options = value.split(',');
    options.map(|option| option.trim_matches([' ', '[', ']', '"', '\'']))
}

fn yaml(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{}.yaml", name.trim_end_matches(".yaml")))
}
