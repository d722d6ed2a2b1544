//! Tells scripts, configs, data and outputs apart by their names.

use std::path::Path;

use crate::primitives::is_secret_name;

pub const SCRIPT_EXTENSIONS: &[&str] = &[
    "py", "ipynb", "sh", "bash", "zsh", "r", "jl", "js", "mjs", "ts", "lua", "pl", "rb", "m",
];
pub const CONFIG_EXTENSIONS: &[&str] = &[
    "yaml", "yml", "toml", "gin", "ini", "cfg", "conf", "jsonnet",
];
/// Results are written in these formats as often as configs are, so such a file counts only if it is called a config.
const DATA_EXTENSIONS: &[&str] = &["json", "json5", "xml", "txt"];
pub const CONFIG_WORDS: &[&str] = &[
    "config",
    "configuration",
    "cfg",
    "conf",
    "setting",
    "hparam",
    "hyperparam",
    "hyperparameter",
    "deepspeed",
    "flagfile",
];
pub const OUTPUT_WORDS: &[&str] = &[
    "o",
    "out",
    "outfile",
    "output",
    "log",
    "logfile",
    "save",
    "saved",
    "write",
    "dump",
    "export",
    "dest",
    "result",
    "metric",
    "score",
    "report",
    "summary",
    "stat",
    "history",
    "best",
    "state",
    "checkpoint",
    "ckpt",
    "resume",
    "cache",
    "tmp",
    "used",
    "resolved",
];
const DATA_WORDS: &[&str] = &["data", "dataset", "label", "vocab", "annotation"];
/// Libraries look into these for a version number or for their own settings.
const PACKAGING_FILES: &[&str] = &["pyproject.toml", "setup.cfg", "setup.py", "tox.ini"];

/// Whether a file that a script opens by its own choice holds settings. JSON that is not called a
/// config counts only beside the study file or in the working directory, so not if it `has_folder`.
pub fn is_opened_config(path: &str, has_folder: bool) -> bool {
    let mut parts = path.rsplit('/');
    let (name, folder) = (
        parts.next().unwrap_or(path),
        parts.next().unwrap_or_default(),
    );
    if PACKAGING_FILES.contains(&name) || is_secret_name(name) {
        return false;
    }
    let extension = extension(name);

    let may_be_config = CONFIG_EXTENSIONS.contains(&extension.as_str())
        || is_script(name)
        || mentions(name, CONFIG_WORDS)
        || (extension.starts_with("json") && !has_folder && !mentions(name, DATA_WORDS));
    let is_output = mentions(name, OUTPUT_WORDS) || mentions(folder, OUTPUT_WORDS);
    is_config_folder(folder) || (may_be_config && !is_output)
}

pub fn is_config_folder(name: &str) -> bool {
    mentions(name, CONFIG_WORDS) && !mentions(name, OUTPUT_WORDS)
}

pub fn is_script(word: &str) -> bool {
    SCRIPT_EXTENSIONS.contains(&extension(word).as_str())
}

pub fn is_file_name(word: &str) -> bool {
    [SCRIPT_EXTENSIONS, CONFIG_EXTENSIONS, DATA_EXTENSIONS]
        .concat()
        .contains(&extension(word).as_str())
}

pub fn extension(word: &str) -> String {
    Path::new(word)
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

/// Whether one of the runs of letters in the text is one of these words, or its plural.
pub fn mentions(text: &str, words: &[&str]) -> bool {
    let text = text.to_lowercase();
    text.split(|letter: char| !letter.is_alphabetic())
        .any(|part| words.contains(&part.strip_suffix('s').unwrap_or(part)))
}
