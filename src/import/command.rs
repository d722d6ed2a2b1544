//! A sweep's `program` and `command`, with its macros, as `command` and `[args]`.

use super::sweep::{Notes, Yaml};
use crate::spec::without_placeholders;

const USUAL_COMMAND: [&str; 4] = ["${env}", "${interpreter}", "${program}", "${args}"];
const ARGUMENTS: &str = "{tune.args}";

/// Each macro that passes the parameters as arguments, with the `style` and the `bools` that spell them alike.
const ARGUMENT_MACROS: [(&str, Option<&str>, &str); 6] = [
    ("${args}", None, "python"),
    ("${args_no_boolean_flags}", None, "flag"),
    ("${args_no_equals}", Some("--{name} {value}"), "python"),
    ("${args_no_hyphens}", Some("{name}={value}"), "python"),
    ("${args_append_hydra}", Some("+{name}={value}"), "python"),
    ("${args_override_hydra}", Some("++{name}={value}"), "python"),
];

pub struct Command {
    pub words: Vec<String>,
    /// `None` for the default.
    pub style: Option<&'static str>,
    /// `None` if no arguments are passed.
    pub bools: Option<&'static str>,
}

impl Command {
    pub fn of(sweep: &Yaml, notes: &Notes) -> Self {
        let written: Vec<&str> = match sweep.get("command") {
            Some(Yaml::Scalar { written, .. }) => written.split_whitespace().collect(),
            Some(words) => words
                .items()
                .iter()
                .filter_map(|word| word_of(word, notes))
                .collect(),
            None => USUAL_COMMAND.into(),
        };
        let mut command = Self {
            words: Vec::new(),
            style: Some("none"),
            bools: None,
        };
        for word in written {
            let passing = ARGUMENT_MACROS.iter().find(|(name, ..)| *name == word);
            command.words.push(match (word, passing) {
                ("${env}", _) => continue,
                ("${interpreter}", _) => "python".to_owned(),
                ("${program}", _) => {
                    without_placeholders(sweep.get("program").and_then(Yaml::text).unwrap_or_else(|| {
                        notes.add("The sweep names no `program`, so `command` says train.py.");
                        "train.py"
                    }))
                }
                ("${args_json_file}", _) => "{tune.params}".to_owned(),
                ("${args_json}", _) => {
                    notes
                        .add("`${args_json}` is now the path of a JSON file with the parameters, not the JSON itself.");
                    "{tune.params}".to_owned()
                }
                (_, Some((_, style, bools))) if command.bools.is_none() => {
                    (command.style, command.bools) = (*style, Some(*bools));
                    ARGUMENTS.to_owned()
                }
                (_, Some(_)) => {
                    notes.add(format!("`{word}` is left out, since the parameters are passed only once."));
                    continue;
                }
                _ => {
                    if word.contains("${") {
                        notes.add(format!("`{word}` is not filled in: write its value, or use `shell = true`."));
                    }
                    without_placeholders(word)
                }
            });
        }
        command.words.pop_if(|last| last == ARGUMENTS);
        command
    }
}

fn word_of<'a>(word: &'a Yaml, notes: &Notes) -> Option<&'a str> {
    if word.text().is_none() {
        notes.add("An item of `command` is left out, since it is a list or a table and no word.");
    }
    word.text()
}
